"""Read any kind of frame as Arrow batches. No library but PyArrow is imported: its frame shows that it is there."""

import io
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, Protocol, TypeGuard

import pyarrow as pa

from ._duckdb import check_relation
from ._errors import Rejected
from ._flags import Location
from ._pandas import from_pandas

# The binary reads a batch of this size in memory, and a much larger one through a temporary file.
_BATCH_BYTES = 4 << 20
_LEAST_ROWS = 1024
_POLARS_ROWS = 1 << 15
# How much of an iterator is held while a column has had only nulls, and so has no type yet.
_LOOKAHEAD_BYTES = 64 << 20
_PLAIN_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    def collect_schema(self) -> object: ...


Frame = ArrowStream | LazyFrame | Iterable[ArrowStream | LazyFrame]
Files = Location | list[str] | list[os.PathLike[str]] | tuple[Location, ...]


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_files(value: object) -> TypeGuard[Files]:
    return all(isinstance(name, str | os.PathLike) for name in files_in(value))


def files_in(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) and value else [value]


def is_spread(value: object) -> bool:
    """Report whether it is a cluster's frame."""
    return is_a(value, "dask.dataframe", "DataFrame") or is_a(value, "pyspark.sql", "DataFrame")


def batches_of(rows: object) -> Generator[pa.RecordBatch, None, None]:
    """Yield at least one batch, all of one schema and of a bounded size. None stands for no rows."""
    nothing = True
    for batch in _of_one_schema(_pieces(() if rows is None else rows)):
        nothing = False
        step = max(_LEAST_ROWS, batch.num_rows * _BATCH_BYTES // max(_size(batch), 1))
        for start in range(0, max(batch.num_rows, 1), step):
            yield _without_views(batch.slice(start, step))
    if nothing:
        yield _empty(pa.schema([]))


def _pieces(rows: Any) -> Iterator[pa.RecordBatch]:
    if is_a(rows, "pandas", "DataFrame"):
        rows = from_pandas(rows)
    elif is_a(rows, "duckdb", "DuckDBPyRelation"):
        check_relation(rows)
    elif is_a(rows, "pyarrow.dataset", "Dataset"):
        rows = rows.scanner().to_reader()
    elif is_a(rows, "pyarrow.dataset", "Scanner"):
        rows = rows.to_reader()

    if isinstance(rows, pa.RecordBatch):
        yield rows
    elif isinstance(rows, pa.Table):
        yield from _of_stream(rows.to_reader())
    elif is_a(rows, "polars", "DataFrame") or is_a(rows, "polars", "LazyFrame"):
        yield from _of_polars(rows)
    elif is_spread(rows) or isinstance(rows, str | os.PathLike):
        raise TypeError("a path or a cluster's frame cannot be streamed here. Give it to write as its whole input")
    elif isinstance(rows, io.IOBase):
        raise TypeError("cannot read rows from an open file. Give its path, or read it into a frame")
    elif hasattr(rows, "__arrow_c_stream__"):
        yield from _of_stream(rows)
    elif isinstance(rows, Iterable) and not isinstance(rows, Mapping | bytes) and not _is_array(rows):
        for piece in rows:
            yield from _pieces(piece)
    else:
        raise TypeError(
            f"cannot read rows from {type(rows).__name__}. Give a frame, an iterator of frames, or a path. "
            "pyarrow.table makes a frame of a dict of columns, and pyarrow.Table.from_pylist of a list of dicts"
        )


def _is_array(rows: Any) -> bool:
    """Report whether it is NumPy's, and of plain values. One of objects could hold frames."""
    return is_a(rows, "numpy", "ndarray") and rows.dtype != object


def _of_stream(rows: Any) -> Iterator[pa.RecordBatch]:
    try:
        # A reader is read directly, so that an exception in it keeps its class.
        reader = rows if isinstance(rows, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(rows)
    except pa.ArrowInvalid as error:
        raise TypeError(f"this {type(rows).__name__} is no frame of named columns: {error}") from None
    yield _empty(reader.schema)
    yield from reader


def _of_polars(frame: Any) -> Iterator[pa.RecordBatch]:
    polars = sys.modules["polars"]
    schema = frame.collect_schema()
    plain = polars.CompatLevel.oldest()
    for name, kind in schema.items():
        if kind == polars.Object:  # Polars would export the objects' addresses.
            raise Rejected(f"column {name!r} holds Python objects", "Convert it to a type of Polars.")
        try:
            polars.Series(dtype=kind).to_arrow(compat_level=plain)
        except pa.ArrowInvalid:
            hint = "Cast it to another type, such as Decimal(38, 0) or String."
            raise Rejected(f"column {name!r} is {kind}, and Arrow has no such type", hint) from None
    yield _empty(polars.DataFrame(schema=schema).to_arrow(compat_level=plain).schema)
    lazy = isinstance(frame, polars.LazyFrame)
    for piece in frame.collect_batches() if lazy else frame.iter_slices(_POLARS_ROWS):
        yield from piece.to_arrow(compat_level=plain).to_batches()


def _of_one_schema(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """pandas infers the types of each chunk anew, and a stream can have only one schema."""
    held: list[pa.RecordBatch] = []
    size = 0
    schema = None
    for batch in batches:
        held.append(batch)
        size += _size(batch)
        schema = batch.schema if schema is None else widest([schema, batch.schema])
        if size > _LOOKAHEAD_BYTES or batch.num_rows > 0 and pa.null() not in schema.types:
            break
    while held:
        yield fitted(held.pop(0), schema)
    for batch in batches:
        yield fitted(batch, schema)


_ONE_SCHEMA = "Give every chunk the same columns and types, such as with pandas' dtype argument."


def widest(schemas: list[pa.Schema]) -> pa.Schema:
    if all(schema == schemas[0] for schema in schemas):
        return schemas[0]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise Rejected(f"the chunks of the input differ: {error}", _ONE_SCHEMA) from None


def fitted(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Cast a batch to a schema, if that changes no value."""
    if batch.schema == schema:
        return batch
    if sorted(batch.schema.names) != sorted(schema.names):
        raise Rejected(f"a chunk has the columns {batch.schema.names}, and not {schema.names}", _ONE_SCHEMA)
    return pa.RecordBatch.from_arrays([_cast(batch[field.name], field) for field in schema], schema=schema)


def _cast(column: pa.Array, field: pa.Field) -> pa.Array:
    if column.type == field.type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    try:
        widest([pa.schema([field]), pa.schema([field.with_type(column.type)])])  # Text does not become a number.
        cast = column.cast(field.type)
        if cast.cast(column.type).equals(column):
            return cast
    except (Rejected, pa.ArrowException):
        pass
    raise Rejected(f"column {field.name!r} is {field.type} in one chunk, and {column.type} in another", _ONE_SCHEMA)


def _has_views(batch: pa.RecordBatch) -> bool:
    return any(kind in _PLAIN_TYPES for kind in batch.schema.types)


def _size(batch: pa.RecordBatch) -> int:
    """A view may point anywhere in its buffers, so they count whole."""
    return batch.get_total_buffer_size() if _has_views(batch) else batch.nbytes


def _without_views(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A slice of a view column would be sent with all the text of the whole column."""
    if not _has_views(batch):
        return batch
    return batch.cast(pa.schema(field.with_type(_PLAIN_TYPES.get(field.type, field.type)) for field in batch.schema))


def _empty(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)
