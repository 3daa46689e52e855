"""Values that a frame's own library would change, or cannot convert, on their way to Arrow."""

import itertools
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lake import DAY, exists, stored

import onceberg
from onceberg._pandas import from_pandas

EAST = timezone(timedelta(hours=2))
NOON = datetime(2026, 1, 1, 12)
NULLS = [None, np.nan, pd.NA, pd.NaT]


def objects(values):
    return pd.DataFrame({"order_id": range(len(values)), "date": DAY, "odd": pd.Series(values, dtype=object)})


CHANGED = {
    "a time of day after a date": [NOON.date(), NOON],
    "an offset after none": [NOON, NOON.replace(tzinfo=EAST)],
    "no offset after one": [NOON.replace(tzinfo=EAST), NOON],
    "nanoseconds": [NOON, pd.Timestamp("2026-01-01 12:00:00.000000001")],
    "a time with an offset": [time(1), time(1, tzinfo=EAST)],
}
PLACES = {
    "alone": objects,
    "among nulls": lambda values: objects([None, *values, None]),
    "in a list": lambda values: objects([None, values]),
    "in an array": lambda values: objects([np.array(values, dtype=object)]),
    "in dicts": lambda values: objects([{}, None, *({"deep": {"at": value}} for value in values)]),
    "as categories": lambda values: objects(values).assign(
        odd=pd.Categorical.from_codes([0, 1], pd.Index(values, dtype=object))
    ),
    "as the index": lambda values: objects(values).drop(columns="odd").set_index(pd.Index(values, object, name="odd")),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("case", CHANGED)
def test_python_objects_that_would_change_are_rejected(table, case, place):
    with pytest.raises(onceberg.Rejected, match="column 'odd'"):
        onceberg.write(PLACES[place](CHANGED[case]), table, date=DAY)
    assert not exists(table)


SAMPLES = [
    *(True, np.True_, "ab", b"ab"),
    *(5, np.int8(5), np.uint64(2**63), 0.1, np.float32(0.5), Decimal("1.5"), Fraction(1, 3)),
    *(NOON.date(), NOON, np.datetime64(NOON), time(1), timedelta(1), UUID(int=1)),
    *(["a"], (1,), [True], np.array([0.5]), np.array([True]), {"a": 1}, {b"a": 2}, {1}),
]


def comparable(value):
    """Numbers of any class are equal if their values are, and so are collections."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple | set | np.ndarray):
        return [comparable(item) for item in value]
    return isinstance(value, bool), value


def test_any_two_python_objects_are_kept_or_rejected():
    kept, changed = 0, []
    for pair in itertools.product(SAMPLES, repeat=2):
        with suppress(onceberg.Rejected):
            converted = from_pandas(objects(list(pair)))["odd"].to_pylist()
            kept += 1
            if comparable(converted) != comparable(pair):
                changed.append((pair, converted))
    assert changed == []
    assert kept > len(SAMPLES)


@pytest.mark.parametrize(
    "values",
    [
        [date(2026, 1, 1), date(2026, 1, 2)],
        [NOON, pd.Timestamp("2026-01-01 12:00:00.000001")],
        [NOON.replace(tzinfo=EAST), NOON.replace(tzinfo=UTC)],
        [time(1), time(2)],
        [1.5, 2],
        [Decimal("1.5"), 2],
        [b"a", b"\xff"],
        [[1.5], []],
        [{"at": NOON}, {"at": None}],
    ],
)
def test_python_objects_of_one_kind_arrive_among_any_nulls(table, values):
    onceberg.write(objects([*NULLS, *values]), table, date=DAY)
    assert [row["odd"] for row in stored(table)] == [None] * len(NULLS) + values


@pytest.mark.parametrize(
    "column",
    [[1, "x"], [2**70], [1j], [object()], pd.Series(["\ud800"], dtype=object), pd.arrays.SparseArray([0])],
)
def test_a_pandas_column_that_arrow_cannot_hold_is_rejected_by_name(table, column):
    with pytest.raises(onceberg.Rejected, match="column 'odd'.*\n.*astype"):
        onceberg.write(pd.DataFrame({"odd": column}), table, date=DAY)


@pytest.mark.parametrize(
    "frame", [pd.DataFrame([[1, 2]], columns=["a", "a"]), pd.DataFrame({"a": [1]}, pd.Index([2], name="a"))]
)
def test_two_pandas_columns_of_one_name_are_rejected(table, frame):
    with pytest.raises(onceberg.Rejected, match='two columns are named "a"'):
        onceberg.write(frame, table, date=DAY)


def test_a_polars_column_that_arrow_cannot_hold_is_rejected_by_name(table):
    frame = pl.DataFrame({"order_id": [1], "odd": pl.Series([2**100], dtype=pl.Int128)})
    with pytest.raises(onceberg.Rejected, match="column 'odd' is Int128"):
        onceberg.write(frame, table, date=DAY)


def test_a_number_past_the_widest_decimal_is_not_told_to_evolve(table):
    with pytest.raises(onceberg.Rejected, match="out of range for decimal") as raised:
        onceberg.write(duckdb.sql(f"select {2**127 - 1}::hugeint as odd"), table, date=DAY, evolve=True)
    assert raised.value.hint == "Fix the export."


@pytest.mark.parametrize("place", ["{}", "[{}]", "row(1, {})", "{{'deep': map([1], [{}])}}"])
@pytest.mark.parametrize("value", [f"{2**128 - 1}::uhugeint", "timetz '01:00:00+02'", "'101'::bit"])
def test_duckdb_types_that_its_export_would_change_are_rejected(table, value, place):
    rows = duckdb.sql(f"select 1 as order_id, {place.format(value)} as odd")
    with pytest.raises(onceberg.Rejected, match="column 'odd'.*\n.*VARCHAR"):
        onceberg.write(rows, table, date=DAY)
    as_text = rows.select("order_id, odd::varchar as odd")
    onceberg.write(as_text, table, date=DAY)
    assert [(row["order_id"], row["odd"]) for row in stored(table)] == as_text.fetchall()
