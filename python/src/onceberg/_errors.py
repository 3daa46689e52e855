"""The binary's exit codes as exceptions, and its warnings."""

import inspect
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any


class Error(Exception):
    """A verb failed. Itself it is exit code 1, such as for a table or a run that does not exist.

    `results` holds what the verb reported all the same, such as each run of a backfill.
    """

    exit_code = 1

    def __init__(self, message: str, hint: str = "", results: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.results = list(results)

    def __str__(self) -> str:
        return f"{self.message}\n{self.hint}".strip()


class Invalid(Error, ValueError):
    """The call is mistyped, or its keywords do not suit the table."""

    exit_code = 2


class Conflict(Error):
    """The run ID is there with other rows, or another run changed the interval first."""

    exit_code = 3


class Rejected(Error):
    """The input is bad or missing, or an audit, a verify or a status check failed."""

    exit_code = 4


class Held(Error):
    """These rows were undone, and stay out without reapply=True."""

    exit_code = 5


class Refused(Error):
    """It would be unsafe, a file of the table is damaged, or the catalog cannot do it."""

    exit_code = 6


class EffectOwed(Error):
    """The rows are in, and a side effect is still owed. The same call again runs it."""

    exit_code = 7


class Temporary(Error):
    """An interruption, a passing failure, or a commit whose outcome is unknown. Make the same call again."""

    exit_code = 75


BY_EXIT_CODE = {kind.exit_code: kind for kind in (Invalid, Conflict, Rejected, Held, Refused, EffectOwed, Temporary)}
# The same call with the same rows would meet these again.
LASTING = (Invalid, Conflict, Rejected, Held, Refused)


class TableWarning(UserWarning):
    """Something to hear about a verb that went ahead. `code` is None unless it concerns a run's rows."""

    def __init__(self, message: str, code: str | None = None, column: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.column = column


def warn(each: Iterable[TableWarning]) -> None:
    """Issue warnings at the line that called this package."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame = frame.f_back
        level += 1
    for warning in each:
        warnings.warn(warning, stacklevel=level)
