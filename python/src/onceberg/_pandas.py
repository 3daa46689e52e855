"""Convert a pandas frame to Arrow, with no value changed."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any

import pyarrow as pa

from ._errors import Rejected, TableWarning, warn

_ONE_TYPE = 'Give it one type first, such as with astype("string").'
_ONE_KIND_OF_TIME = "Convert it first with pandas.to_datetime(). With utc=True, a time with no offset is UTC."


def from_pandas(frame: Any) -> pa.Table:
    """Make columns of the index's levels that have names, and leave out the others."""
    columns = [(str(name), values) for name, values in (*_named_levels(frame), *frame.items())]
    return pa.table([_convert(name, values) for name, values in columns], [name for name, _ in columns])


def _named_levels(frame: Any) -> Iterator[tuple[object, Any]]:
    index_of = sys.modules["pandas"].Index
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and values.dtype.kind not in "iu" and len(values) > 0:
            message = "the frame's index has no name, and is left out. To keep it, name it with rename_axis()."
            warn([TableWarning(message, "dropped")])
        elif name is not None and not (name in frame.columns and values.equals(index_of(frame[name]))):
            yield name, values


def _convert(name: str, values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        converted = pa.array(values, from_pandas=True)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise Rejected(f"column {name!r} cannot be converted to Arrow: {error}", _ONE_TYPE) from None
    kind = converted.type
    if values.dtype.name == "category":
        values, kind = values.dtype.categories, kind.value_type
    if values.dtype == object:
        for problem, hint in _changes(values.to_numpy(), kind):
            raise Rejected(f"column {name!r} holds {problem}", hint)
    return converted


def _changes(objects: Iterable[Any], kind: pa.DataType) -> Iterator[tuple[str, str]]:
    """Yield what PyArrow has changed in Python objects to make them fit the type that it guessed, and the way out."""
    if pa.types.is_struct(kind):
        records = [each for each in objects if isinstance(each, dict)]
        for field in kind:
            yield from _changes((record.get(field.name) for record in records), field.type)
    elif pa.types.is_list(kind):
        yield from _changes(itertools.chain.from_iterable(filter(_holds_objects, objects)), kind.value_type)
    elif pa.types.is_timestamp(kind):
        moments = [each for each in objects if _is_moment(each)]
        if len({each.utcoffset() is None for each in moments}) > 1:
            yield "both times that have an offset and times that have none", _ONE_KIND_OF_TIME
        if kind.unit != "ns" and any(getattr(each, "nanosecond", 0) for each in moments):
            yield "Timestamp objects whose nanoseconds would be lost", _ONE_KIND_OF_TIME
    elif pa.types.is_date(kind) and _has(objects, datetime):
        yield "both dates and datetimes, whose times of day would be lost", _ONE_KIND_OF_TIME
    elif pa.types.is_time(kind) and any(isinstance(each, time) and each.tzinfo for each in objects):
        yield "a time of day with a zone, and Iceberg has no such type", _ONE_TYPE
    elif pa.types.is_floating(kind) and _has(objects, bool):
        yield "both numbers and True or False", _ONE_TYPE
    elif pa.types.is_binary(kind) and _has(objects, str):
        yield "both text and bytes", _ONE_TYPE


def _holds_objects(value: Any) -> bool:
    """Report whether it is a collection, and not a null or an array that has a type already."""
    return isinstance(value, Iterable) and getattr(value, "dtype", "object") == "object"


def _is_moment(value: object) -> bool:
    return isinstance(value, datetime) and value is not sys.modules["pandas"].NaT


def _has(objects: Iterable[Any], kind: type) -> bool:
    found = set(map(type, objects)) - {type(sys.modules["pandas"].NaT)}  # That null is a datetime.
    return any(issubclass(each, kind) for each in found)
