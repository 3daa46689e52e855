import threading
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest
from lake import history, orders, stored

import onceberg

JANUARY = {"start": date(2026, 1, 1), "through": date(2026, 1, 31)}


class Extract:
    def __init__(self, broken=(), empty=()):
        self.days = []
        self.threads = set()
        self.broken = broken
        self.empty = empty

    def __call__(self, interval):
        day = interval.date.day
        self.days.append(day)
        self.threads.add(threading.current_thread())
        assert interval.end - interval.start == timedelta(1)
        if day not in self.empty:
            yield orders(2, interval.date, first=2 * day)
        if day in self.broken:
            raise KeyError(day)


def test_the_function_is_called_only_for_the_days_that_are_needed(table):
    onceberg.write(orders(2, date(2026, 1, 9), first=18), table, date="2026-01-09")
    extract = Extract()
    results = onceberg.backfill(extract, table, **JANUARY)
    assert sorted(extract.days) == [day for day in range(1, 32) if day != 9]
    assert extract.threads == {threading.current_thread()}
    assert [result.status for result in results] == ["committed"] * 8 + ["skipped"] + ["committed"] * 22
    assert history(table) == list(range(2, 64, 2))

    extract.days.clear()
    assert {result.status for result in onceberg.backfill(extract, table, **JANUARY)} == {"skipped"}
    assert extract.days == []
    assert len(onceberg.revert(table, backfill=results[0].backfill_id).undone) == 30


def test_days_share_commits(table):
    onceberg.backfill(Extract(), table, start="2025-01-01", through="2025-12-31")
    versions = [int(path.name[1:].split(".")[0]) for path in Path(table).glob("metadata/v*.metadata.json")]
    assert len(history(table)) == 365 and max(versions) < 365


@pytest.mark.parametrize("jobs", [None, 3])
def test_a_day_that_raises_stops_no_other_and_is_retried_alone(table, jobs):
    with pytest.raises(KeyError, match="2 of 31 runs failed: 2026-01-04, 2026-01-20") as caught:
        onceberg.backfill(Extract(broken=[20, 4], empty=[20]), table, jobs=jobs, on_empty="commit", **JANUARY)
    assert caught.value.args == (4,)
    assert {row["date"].day for row in stored(table)} == set(range(1, 32)) - {4, 20}
    extract = Extract()
    onceberg.backfill(extract, table, jobs=jobs, **JANUARY)
    assert sorted(extract.days) == [4, 20]


def test_jobs_run_at_once(table):
    onceberg.write(orders(), table, date="2026-10-05")
    together = threading.Barrier(3, timeout=60)

    def extract(interval):
        together.wait()
        return orders(1, interval.date)

    assert len(onceberg.backfill(extract, table, start="2026-01-01", through="2026-01-03", jobs=3)) == 3


def test_a_rejected_day_is_raised_with_every_result(table):
    with pytest.raises(onceberg.Rejected, match="^2026-01-07: ") as caught:
        onceberg.backfill(Extract(empty=[7, 9]), table, **JANUARY)
    assert [result.status for result in caught.value.results].count("committed") == 29
    assert onceberg.backfill(Extract(empty=[7, 9]), table, on_empty="skip", **JANUARY)[6].status == "empty"


def test_merges_stop_at_the_day_that_raises(table):
    extract = Extract(broken=[3])
    with pytest.raises(KeyError):
        onceberg.backfill(extract, table, mode="merge", key="order_id", **JANUARY)
    assert (extract.days, history(table)) == ([1, 2, 3], [2, 4])


def test_hours_have_the_tables_offset(table):
    starts = []

    def extract(interval):
        starts.append(interval.start.isoformat())
        return pa.table({"order_id": [1], "at": [interval.start.astimezone(UTC)]})

    start = datetime(2026, 10, 25, 0, tzinfo=UTC)
    onceberg.backfill(extract, table, start=start, end=start + timedelta(hours=2), every="hour", timezone="Europe/Oslo")
    assert starts == ["2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00"]


def test_a_frame_is_split_by_day(table):
    rows = pa.concat_tables(orders(2, date(2026, 1, day), first=2 * day) for day in range(1, 32))
    assert [result.rows for result in onceberg.backfill(rows.to_pandas(), table, **JANUARY)] == [2] * 31
    assert stored(table) == rows.to_pylist()


def test_a_mistake_is_one_error(table):
    with pytest.raises(onceberg.Invalid, match="the interval has no end"):
        onceberg.backfill(Extract(), table, start="2026-01-01")
