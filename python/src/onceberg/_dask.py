"""A Dask DataFrame's partitions, on whichever scheduler Dask is set to use."""

import functools
from typing import Any

import pyarrow as pa

from ._frames import fitted, widest
from ._pandas import from_pandas
from ._parts import PartWriter
from ._progress import Progress
from .results import Result


class DaskPartitions:
    def __init__(self, frame: Any, most: int, progress: Progress) -> None:
        frame = frame.optimize()  # That may join partitions, so they are counted afterwards.
        self._frame = frame.repartition(npartitions=most) if frame.npartitions > most else frame
        self._pieces = self._frame.to_delayed()
        self._progress = progress
        self._schema: pa.Schema | None = None
        self.count = len(self._pieces)

    def schema(self) -> pa.Schema:
        """Only its values give a column of Python objects a type, and one partition may have too few of them."""
        import dask

        if self._schema is None and any(kind == "O" for kind in self._frame.dtypes):
            schemas = dask.compute(*map(dask.delayed(_schema_of), self._pieces))
            self._schema = widest(list(schemas))
        return _schema_of(self._frame._meta) if self._schema is None else self._schema

    def write(self, writer: PartWriter) -> dict[int, Result]:
        import dask

        self._progress.show(self.count, -1, "partitions on the cluster")
        # As an argument, the writer would be taken apart into the graph, and its credentials with it.
        write_part = functools.partial(_write_part, count=self.count, schema=self._schema, writer=writer)
        task = dask.delayed(write_part, name="onceberg-write", pure=False)
        tasks = [task(piece, number) for number, piece in enumerate(self._pieces, 1)]
        return {number: result for number, result in enumerate(dask.compute(*tasks), 1) if result}


def _schema_of(partition: Any) -> pa.Schema:
    return from_pandas(partition).schema


def _write_part(partition: Any, number: int, count: int, schema: pa.Schema | None, writer: PartWriter) -> Result | None:
    if len(partition) == 0:
        return None
    batches = from_pandas(partition).to_batches()
    return writer([batch if schema is None else fitted(batch, schema) for batch in batches], number, count)
