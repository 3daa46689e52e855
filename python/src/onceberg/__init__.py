"""Write a batch job's output into an Apache Iceberg table exactly once, and undo it.

Every verb of the onceberg binary is a function here, and every flag a keyword argument.
"""

from importlib.metadata import version as _version

from . import maintain, options, results
from ._backfill import backfill
from ._child import Interval
from ._errors import Conflict, EffectOwed, Error, Held, Invalid, Refused, Rejected, TableWarning, Temporary
from ._read import cat, diff, read
from ._verbs import alter, delete, discard, info, publish, register, report, revert, rollback, runs, status, verify
from ._write import write
from .results import Result

__version__ = _version("onceberg")

__all__ = [
    "Conflict",
    "EffectOwed",
    "Error",
    "Held",
    "Interval",
    "Invalid",
    "Refused",
    "Rejected",
    "Result",
    "TableWarning",
    "Temporary",
    "__version__",
    "alter",
    "backfill",
    "cat",
    "delete",
    "diff",
    "discard",
    "info",
    "maintain",
    "options",
    "publish",
    "read",
    "register",
    "report",
    "results",
    "revert",
    "rollback",
    "runs",
    "status",
    "verify",
    "write",
]
