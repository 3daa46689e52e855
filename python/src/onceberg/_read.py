"""The verbs that return rows."""

import weakref
from collections.abc import Iterator
from typing import Literal, Unpack, overload

import pyarrow as pa

from ._call import arguments, call, check
from ._child import Child
from ._errors import Invalid
from ._flags import Location, listed
from ._verbs import RunID, operands
from .options import DiffOptions, ReadOptions
from .results import DayDiff

Format = Literal["csv", "jsonl", "arrow", "parquet"]


@listed
def read(table: Location, **options: Unpack[ReadOptions]) -> pa.RecordBatchReader:
    """Stream the table's rows in order of day. A failure on the way is raised by the reader."""
    return _reader(arguments("cat", table, ReadOptions, options))


@listed
def cat(table: Location, *, format: Format = "csv", **options: Unpack[ReadOptions]) -> bytes:
    """Return the table's rows as the content of a file. `read` streams them instead."""
    return _content(arguments("cat", table, ReadOptions, options), format)


@overload
def diff(
    table: Location, run_id: RunID | None = None, *, rows: Literal[False] = False, **options: Unpack[DiffOptions]
) -> list[DayDiff]: ...
@overload
def diff(
    table: Location, run_id: RunID | None = None, *, rows: Literal[True], format: Format, **options: Unpack[DiffOptions]
) -> bytes: ...
@overload
def diff(
    table: Location, run_id: RunID | None = None, *, rows: Literal[True], **options: Unpack[DiffOptions]
) -> pa.RecordBatchReader: ...
@listed
def diff(
    table: Location,
    run_id: RunID | None = None,
    *,
    rows: bool = False,
    format: Format | None = None,
    **options: Unpack[DiffOptions],
) -> list[DayDiff] | bytes | pa.RecordBatchReader:
    """Count what a run changed on each day. With rows=True return those rows: as a reader, or in a `format`."""
    args = arguments("diff", table, DiffOptions, options) + operands(run_id)
    if rows:
        return _content([*args, "--rows"], format) if format else _reader([*args, "--rows"])
    if format:
        raise Invalid("`format` is for the rows", "Add rows=True.")
    return call(args, DayDiff)


def _content(args: list[str], format: Format) -> bytes:
    with Child([*args, f"--format={format}"]) as child:
        check(child, args)
        return bytes(child.output)


def _reader(args: list[str]) -> pa.RecordBatchReader:
    child = Child([*args, "--format=arrow"], prints_rows=True)
    try:
        stream = _open(child, args)
    except BaseException:
        _abandon(child)
        raise
    batches = _batches(child, args, stream)
    weakref.finalize(batches, _abandon, child)
    return pa.RecordBatchReader.from_batches(stream.schema, batches)


def _open(child: Child, args: list[str]) -> pa.RecordBatchReader:
    try:
        return pa.ipc.open_stream(child.stdout)
    except (pa.ArrowInvalid, OSError) as error:
        unreadable = error
    child.stdout.close()
    check(child, args)
    raise unreadable


def _batches(child: Child, args: list[str], stream: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """PyArrow takes a stream that stops between batches for a whole one, so only the exit code tells."""
    unreadable = None
    try:
        try:
            yield from stream
        except (pa.ArrowInvalid, OSError) as error:
            unreadable = error
        child.stdout.close()
        check(child, args)
        if unreadable:
            raise unreadable
    finally:
        _abandon(child)


def _abandon(child: Child) -> None:
    child.stdout.close()  # The child may be waiting to write.
    child.close()
