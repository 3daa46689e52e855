"""Convert a pandas frame to Arrow, with no value changed."""

import itertools
import numbers
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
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
    distinct = values.dtype.categories if values.dtype.name == "category" else values
    if distinct.dtype == "object":
        _check_objects(name, distinct.to_numpy())
    try:
        return pa.array(values, from_pandas=True)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise Rejected(f"column {name!r} cannot be converted to Arrow: {error}", _ONE_TYPE) from None


def _check_objects(name: str, objects: Any) -> None:
    """PyArrow takes a type from the first objects, and forces the rest into it: after a date, 5 is 1970-01-06."""
    objects = objects[sys.modules["pandas"].notna(objects)]
    kinds = sorted({_kind_of(each) for each in set(map(type, objects))})
    match kinds:
        case [one, other, *_]:
            hint = _ONE_KIND_OF_TIME if {*kinds} <= {"date", "datetime", "datetime64"} else _ONE_TYPE
            raise Rejected(f"column {name!r} holds both a {one} and a {other}", hint)
        case ["dict"]:
            _check_dicts(name, objects)
        case ["list"]:
            _check_objects(name, _array_of(itertools.chain.from_iterable(map(_telling_items, objects))))
        case ["datetime"] if len({each.utcoffset() is None for each in objects}) > 1:
            raise Rejected(f"column {name!r} holds times with an offset and without", _ONE_KIND_OF_TIME)
        case ["datetime"] if any(getattr(each, "nanosecond", 0) for each in objects):
            raise Rejected(f"column {name!r} holds Timestamp objects with nanoseconds", _ONE_KIND_OF_TIME)
        case ["time"] if any(each.tzinfo for each in objects):
            raise Rejected(f"column {name!r} holds a time of day with a zone, which Iceberg lacks", _ONE_TYPE)


def _check_dicts(name: str, records: Iterable[dict[object, object]]) -> None:
    fields = defaultdict(list)
    for record in records:
        for key, value in record.items():
            fields[key].append(value)
    for key, values in fields.items():
        if not isinstance(key, str):
            raise Rejected(f"column {name!r} holds a dict whose keys are not text", "Convert the keys first.")
        _check_objects(name, _array_of(values))


def _kind_of(cls: type) -> str:
    """Name the classes whose objects can share a column."""
    numpy = sys.modules["numpy"]
    kinds = {
        "bool": (bool, numpy.bool_),
        "timedelta64": numpy.timedelta64,  # NumPy counts it among the integers.
        "number": numbers.Number,
        "str": str,
        "bytes object": (bytes, bytearray, memoryview),
        "datetime": datetime,
        "date": date,
        "time": time,
        "timedelta": timedelta,
        "dict": dict,
        "list": (list, tuple, set, frozenset, numpy.ndarray),
    }
    return next((kind for kind, classes in kinds.items() if issubclass(cls, classes)), cls.__name__)


def _telling_items(items: Any) -> Any:
    """One item stands for all those of an array that has a type."""
    if not isinstance(items, sys.modules["numpy"].ndarray):
        return items
    return items.flat if items.dtype == "object" else items.flat[:1]


def _array_of(objects: Iterable[object]) -> Any:
    return sys.modules["numpy"].fromiter(objects, object)
