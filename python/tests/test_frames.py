import io
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from lake import DAY, exists, history, orders, stored

import onceberg


def as_files(rows):
    pq.write_table(rows[:10], "-first,1.parquet")
    pq.write_table(rows[10:], "second.parquet")
    return ["-first,1.parquet", Path("second.parquet")]


KINDS = {
    "batch": lambda rows: rows.to_batches()[0],
    "reader": lambda rows: rows.to_reader(7),
    "iterator": lambda rows: iter(rows.to_batches(7)),
    "dataset": ds.dataset,
    "scanner": lambda rows: ds.dataset(rows).scanner(),
    "views": lambda rows: rows.set_column(2, "name", rows["name"].cast(pa.string_view())),
    "pandas": lambda rows: rows.to_pandas(),
    "pandas, shuffled": lambda rows: rows.to_pandas().sample(frac=1, random_state=1),
    "pandas, with a named index": lambda rows: rows.to_pandas().set_index("order_id"),
    "pandas, with a column as its index": lambda rows: rows.to_pandas().set_index("order_id", drop=False),
    "pandas, with half an index": lambda rows: rows.to_pandas().set_index("name", append=True),
    "pandas chunks": lambda rows: (batch.to_pandas() for batch in rows.to_batches(7)),
    "polars": pl.DataFrame,
    "polars, lazy": lambda rows: pl.LazyFrame(rows).filter(pl.col("order_id") >= 0),
    "polars, categorical": lambda rows: pl.DataFrame(rows).cast({"name": pl.Categorical}),
    "duckdb": duckdb.from_arrow,
    "files": as_files,
    "function": lambda rows: lambda interval: rows if interval.date == DAY else None,
    "function of files": lambda rows: lambda interval: as_files(rows),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_frame_is_the_same_rows(table, kind):
    rows = orders(50)
    first = onceberg.write(KINDS[kind](rows), table, date=DAY)
    again = onceberg.write(rows, table, date=DAY)
    assert (first.status, again.status, again.compared) == ("committed", "skipped", True)
    assert stored(table) == rows.to_pylist()


@pytest.mark.parametrize("kind", ["views", "pandas", "polars", "polars, lazy", "duckdb"])
def test_a_frame_of_many_batches_arrives_whole(table, kind):
    rows = orders(300_000)
    onceberg.write(rows, table, date=DAY)
    assert onceberg.write(KINDS[kind](rows), table, date=DAY).status == "skipped"


@pytest.mark.parametrize("kind", [pa.large_string(), pa.large_binary()])
@pytest.mark.parametrize("hidden", [b"hidden", b"\xff\xfe"])
def test_bytes_that_lie_under_a_null_are_no_value(table, kind, hidden):
    _, offsets, content = pa.array([b"first", hidden, "é".encode()], pa.large_binary()).buffers()
    names = pa.Array.from_buffers(kind, 3, [pa.py_buffer(bytes([0b101])), offsets, content])
    onceberg.write(orders().set_column(2, "name", names), table, date=DAY)
    assert [row["name"] for row in stored(table)] == names.to_pylist()
    assert onceberg.write(orders().set_column(2, "name", pa.array(names.to_pylist())), table, date=DAY).compared


def test_nanoseconds_in_a_new_table_of_format_v3_are_kept_with_a_warning(table):
    frame = pd.DataFrame({"order_id": [1], "seen": pd.to_datetime(["2026-10-05 09:30:00.000000001"])})
    with pytest.warns(onceberg.TableWarning, match='Spark.*type={"seen": "timestamp"}'):
        onceberg.write(frame, table, date=DAY, table_property={"format-version": "3"})
    assert stored(table)[0]["seen"] == frame["seen"][0]


def test_an_unnamed_index_of_labels_is_left_out_with_a_warning(table):
    frame = orders().to_pandas().set_axis(["a", "b", "c"])
    with pytest.warns(onceberg.TableWarning, match="rename_axis") as caught:
        onceberg.write(frame, table, date=DAY)
    assert caught[0].filename == __file__
    assert stored(table) == orders().to_pylist()


class Broken(Exception):
    pass


def failing(after):
    yield from orders(after).to_batches()
    raise Broken


def failing_lazily():
    def check(batch):
        raise Broken

    return pl.LazyFrame(orders()).map_batches(check)


def failing_query():
    return duckdb.sql(f"select if(i < 3e6, i, error('late')) order_id, date '{DAY}' as date from range(4000000) t(i)")


@pytest.mark.parametrize(
    "rows, error",
    [
        (lambda: failing(0), Broken),
        (lambda: failing(200_000), Broken),
        (lambda: pa.RecordBatchReader.from_batches(orders().schema, failing(5)), Broken),
        (lambda: lambda interval: 1 / 0, ZeroDivisionError),
        (failing_lazily, Broken),
        (failing_query, (OSError, duckdb.Error)),
    ],
)
def test_a_producer_that_raises_commits_nothing(table, rows, error):
    onceberg.write(orders(), table, date=DAY)
    with pytest.raises(error):
        onceberg.write(rows(), table, date=DAY, calc_version=2, on_empty="commit")
    assert history(table) == [3]


def test_chunks_get_one_schema_where_no_value_changes(table):
    text = "order_id,note,count\n1,,5\n2,,6\n3,late,\n4,,7\n5,,\n6,,\n"
    chunks = [pd.DataFrame({"order_id": [0], "note": [None], "count": [None]})]
    chunks += [pd.read_csv(io.StringIO(text), chunksize=3).get_chunk(), pd.DataFrame({"count": [8], "note": [None]})]
    chunks[-1]["order_id"] = 9
    onceberg.write(iter(chunks), table, date=DAY)
    assert [(row["note"], row["count"]) for row in stored(table)] == [
        (None, None),
        (None, 5),
        (None, 6),
        ("late", None),
        (None, 8),
    ]


@pytest.mark.parametrize(
    "later", [{"n": [1.5]}, {"n": ["007"]}, {"n": [1], "more": [2]}, {"n": [Decimal("0.1")]}, {"n": [True]}]
)
def test_chunks_that_disagree_are_rejected(table, later):
    with pytest.raises(onceberg.Rejected, match="every chunk the same columns and types"):
        onceberg.write([pa.table({"n": [1]}), pa.table(later)], table, date=DAY)
    assert not exists(table)


@pytest.mark.parametrize(
    "rows, error, message",
    [
        ({"a": [1]}, TypeError, "pyarrow.table"),
        ([{"a": 1}], TypeError, "from_pylist"),
        (np.zeros((2, 2)), TypeError, "from ndarray"),
        (io.StringIO("a\n1\n"), TypeError, "Give its path"),
        (None, onceberg.Invalid, "the rows are None"),
        (pd.Series([1]), TypeError, "is no frame"),
        (pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), onceberg.Rejected, "Python objects"),
    ],
)
def test_what_is_no_frame_empties_no_day(table, rows, error, message):
    onceberg.write(orders(), table, date=DAY)
    with pytest.raises(error, match=message):
        onceberg.write(rows, table, date=DAY, calc_version=2, on_empty="commit")
    assert history(table) == [3]


@pytest.mark.parametrize("nothing", [orders(0), pl.DataFrame(orders(0)), [], lambda interval: None])
def test_no_rows_are_judged_by_on_empty(table, nothing):
    onceberg.write(orders(), table, date=DAY)
    with pytest.raises(onceberg.Rejected, match='on_empty="skip"'):
        onceberg.write(nothing, table, date=DAY, calc_version=2)
    onceberg.write(nothing, table, date=DAY, calc_version=2, on_empty="commit")
    assert history(table) == [3, 0]


def test_a_rejection_stops_the_reading_of_an_endless_input(table):
    def endless():
        while True:
            yield orders(1000)

    with pytest.raises(onceberg.Rejected, match="the frame row 1: date is 2026-10-05"):
        onceberg.write(endless(), table, date="2026-10-06")


def test_a_skip_that_does_not_compare_reads_nothing(table):
    onceberg.write(orders(), table, date=DAY)
    assert onceberg.write(failing(0), table, date=DAY, on_conflict="skip").status == "skipped"


def test_nested_values_and_times_come_back(table):
    row = {"order_id": 1, "at": datetime(2026, 10, 5, 9, tzinfo=UTC), "tags": ["a", None], "to": {"city": "Åre"}}
    onceberg.write(pl.DataFrame([row]), table, date=DAY)
    assert stored(table) == [row | {"date": DAY}]
    assert onceberg.read(table).read_all().to_pylist() == [row | {"date": DAY}]
