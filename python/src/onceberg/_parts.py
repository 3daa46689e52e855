"""What a cluster's worker does with one partition."""

import os
from dataclasses import dataclass, field
from typing import Any

from ._call import arguments, conclude, with_json
from ._child import Child
from ._flags import Location
from ._stream import send
from .options import WriteOptions
from .results import Result


@dataclass(frozen=True, repr=False)  # A cluster logs its tasks' arguments, and the options may hold credentials.
class PartWriter:
    table: Location
    options: dict[str, Any]
    # The driver's, against which a relative path and onceberg.yaml are found.
    folder: str = field(default_factory=os.getcwd)

    def __call__(self, rows: object, number: int, count: int) -> Result:
        """Stage a part. Its warnings are left in the result, for the driver to issue."""
        options = self.options | {"stage": True, "part": (number, count)}
        args = [*arguments("write", self.table, WriteOptions, options), "-"]
        with Child(with_json(args), folder=self.folder if os.path.isdir(self.folder) else None) as child:
            for ask in child.asks():
                send(ask, lambda _: rows)
            child.wait()
            child.warnings.clear()
            return conclude(child, args, Result)[0]
