"""Write one run, from any kind of input."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, Unpack

from . import _flags, _spread
from ._call import Producer, arguments, call
from ._child import Interval
from ._errors import Invalid
from ._flags import Location
from ._frames import Files, Frame, files_in, is_files, is_spread
from .options import WriteOptions
from .results import Result


class DaskFrame(Protocol):
    def to_delayed(self) -> object: ...


class SparkFrame(Protocol):
    @property
    def sparkSession(self) -> object: ...


Rows = Frame | Files | DaskFrame | SparkFrame


@_flags.listed
def write(
    rows: Rows | Callable[[Interval], Rows | None] | None,
    table: Location,
    *,
    command: Sequence[Location] | None = None,
    progress: bool | None = None,
    **options: Unpack[WriteOptions],
) -> Result:
    """Commit a run's rows as one snapshot, unless the table has this run already. The first write creates the table.

    `rows` is a frame of PyArrow, pandas, Polars, DuckDB, Dask or Spark, an iterator of frames, one or more paths, or a
    function that returns one of those for the run's Interval. It is None with `command`, or with `from_` and `query`.
    If reading the rows raises, nothing is committed, and the exception is raised here.
    """
    if rows is None or command is not None or is_files(rows):
        args = arguments("write", table, WriteOptions, options) + external_input(rows, command)
        return call(args, Result, no_input, progress=progress)[0]
    if is_spread(rows):
        return _spread.write(rows, table, dict(options), progress)
    return write_lazily(producer_of(rows), table, options, progress)


class _Elsewhere(Exception):
    """A function has returned rows that do not go through this process."""


def write_lazily(producer: Producer, table: Location, options: Mapping[str, Any], progress: bool | None) -> Result:
    """Call the producer only if the rows are needed."""

    def local_rows(interval: Interval | None) -> object:
        rows = producer(interval)
        if is_files(rows) or is_spread(rows):
            raise _Elsewhere(rows)
        return rows

    args = [*arguments("write", table, WriteOptions, options), "-"]
    try:
        return call(args, Result, local_rows, by_interval=True, progress=progress)[0]
    except _Elsewhere as elsewhere:
        (rows,) = elsewhere.args
    return write(rows, table, progress=progress, **options)


def is_function(rows: object) -> bool:
    return callable(rows) and not hasattr(rows, "__arrow_c_stream__")


def producer_of(rows: Any) -> Producer:
    def for_interval(interval: Interval | None) -> object:
        if interval is None:
            raise Invalid("the run has no interval to call the function with", "Add date, or pass the rows themselves.")
        return rows(interval)

    return for_interval if is_function(rows) else lambda _: rows


def external_input(files: object, command: Sequence[Location] | None) -> list[str]:
    """Return the arguments that name an input which the binary reads by itself."""
    if command is None:
        return [] if files is None else [_flags.operand(_flags.file(name)) for name in files_in(files)]
    if files is not None:
        raise Invalid("both rows and a command are named as the input", "With command, pass None for the rows.")
    if isinstance(command, str):
        raise TypeError("command takes a list of words, such as ['./export', '{date}'], and not str")
    return ["--", *_flags.several(command)]


def no_input(_: Interval | None) -> None:
    """None is a mistake here, and never an input with no rows, which could empty a day."""
    raise Invalid("the rows are None", "Pass a frame or a path, or add command, or from_ and query.")
