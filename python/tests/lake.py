"""Rows for the tests, and PyIceberg's view of a table."""

import time
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyiceberg.table import StaticTable

DAY = date(2026, 10, 5)


def orders(count=3, day=DAY, first=0):
    ids = range(first, first + count)
    return pa.table(
        {
            "order_id": pa.array(ids, pa.int64()),
            "date": pa.array([day] * count, pa.date32()),
            "name": pa.array([f"customer {n}" for n in ids], pa.string()),
            "amount": pa.array([n + 0.25 for n in ids], pa.float64()),
        }
    )


def with_prices(rows):
    return rows.append_column("price", pa.array([Decimal(n) / 4 for n in rows["order_id"].to_pylist()]))


def open_table(table):
    return StaticTable.from_metadata(str(table))


def stored(table, by="order_id"):
    return open_table(table).scan().to_arrow().sort_by(by).to_pylist()


def history(table):
    """Return the number of rows in each snapshot of main, oldest first. There must be no other branch."""
    opened = open_table(table)
    assert set(opened.refs()) == {"main"}
    totals = []
    snapshot = opened.current_snapshot()
    while snapshot:
        totals.insert(0, int(snapshot.summary["total-records"]))
        snapshot = opened.snapshot_by_id(snapshot.parent_snapshot_id)
    return totals


def exists(table):
    return any(Path(table).glob("metadata/*.metadata.json"))


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result
