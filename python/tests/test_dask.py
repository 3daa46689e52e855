import os
import signal
from decimal import Decimal
from pathlib import Path

import dask
import dask.dataframe as dd
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster
from lake import DAY, exists, history, open_table, orders, stored, wait_for

import onceberg


@pytest.fixture(autouse=True)
def objects_stay_objects():
    with dask.config.set({"dataframe.convert-string": False}):
        yield


def spread(rows, partitions):
    return dd.from_pandas(rows.to_pandas(), npartitions=partitions)


def test_64_partitions_land_as_one_snapshot_though_a_worker_is_killed(table, tmp_path):
    rows = orders(6400)
    at_once = onceberg.write(rows, table + "-at-once", date=DAY)
    armed = tmp_path / "armed"
    armed.touch()

    def die_midway(partition):
        if exists(table) and len(open_table(table).refs()) > 20:
            try:
                armed.rename(tmp_path / "fired")
            except FileNotFoundError:
                return partition
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    frame = spread(rows, 64)
    frame = frame.map_partitions(die_midway, meta=frame._meta)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback)
    with cluster, Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        first = onceberg.write(frame, table, date=DAY, key="order_id")
        assert len(before - set(client.run(os.getpid).values())) == 1
        again = onceberg.write(frame, table, date=DAY, key="order_id")
    assert (first.status, first.rows, first.files, first.digest) == ("committed", 6400, 64, at_once.digest)
    assert (again.status, again.compared, again.snapshot_id) == ("skipped", True, first.snapshot_id)
    assert history(table) == [0, 6400]  # The branches of a new table start from an empty snapshot.
    assert stored(table) == rows.to_pylist()


@pytest.mark.parametrize("first", [orders(12), spread(orders(12), 3)], ids=["at once", "in parts"])
def test_a_repeat_is_compared_however_it_is_partitioned(table, first):
    onceberg.write(first, table, date=DAY)
    backwards = orders(12).sort_by([("order_id", "descending")])
    for partitions in (1, 3, 4):
        again = onceberg.write(spread(backwards, partitions), table, date=DAY)
        assert (again.status, again.compared) == ("skipped", True)
        with pytest.raises(onceberg.Conflict, match="with other rows"):
            onceberg.write(spread(orders(12, first=1), partitions), table, date=DAY)
    assert stored(table) == orders(12).to_pylist()


def test_replace_undo_and_reapply(table):
    onceberg.write(spread(orders(4), 2), table, date=DAY)
    assert onceberg.write(spread(orders(6), 3), table, date=DAY, on_conflict="replace").replaced_rows == 4
    assert onceberg.write(spread(orders(6), 2), table, date=DAY, on_conflict="replace").status == "skipped"
    onceberg.rollback(table, DAY)
    with pytest.raises(onceberg.Held):
        onceberg.write(spread(orders(6), 3), table, date=DAY, on_conflict="replace")
    assert history(table)[-1] == 4
    onceberg.write(spread(orders(6), 3), table, date=DAY, reapply=True, on_conflict="replace")
    assert stored(table) == orders(6).to_pylist()


def test_a_partition_that_raises_commits_nothing_and_a_skip_computes_none(table):
    def check(partition):
        if partition["order_id"].max() == 11:
            raise KeyError("late")
        return partition

    onceberg.write(orders(), table, date=DAY)
    frame = spread(orders(12), 4)
    frame = frame.map_partitions(check, meta=frame._meta)
    with pytest.raises(KeyError):
        onceberg.write(frame, table, date=DAY, calc_version=2)
    assert stored(table) == orders().to_pylist()
    assert onceberg.write(frame, table, date=DAY, on_conflict="skip").status == "skipped"
    onceberg.write(spread(orders(5), 4), table, date=DAY, calc_version=2)
    assert history(table) == [3, 5]


def test_a_key_is_checked_across_partitions(table):
    with pytest.raises(onceberg.Rejected, match="order_id"):
        onceberg.write(spread(pa.concat_tables([orders(), orders()]), 2), table, date=DAY, key="order_id")
    assert history(table) == [0]


def test_empty_partitions_and_objects_get_the_types_of_the_whole(table):
    whole = orders(8).to_pandas().assign(price=[None] * 4 + [Decimal("1.5"), None, Decimal("10.25"), None])
    frame = dd.from_pandas(whole, npartitions=4)
    at_once = onceberg.write(whole[whole.order_id >= 2], table + "-at-once", date=DAY)
    result = onceberg.write(frame[frame.order_id >= 2], table, date=DAY)
    assert (result.digest, result.columns, result.created) == (at_once.digest, at_once.columns, True)
    with pytest.raises(onceberg.Rejected, match="no rows"):
        onceberg.write(frame[frame.order_id < 0], table, date="2026-10-06")


def test_a_dry_run_staging_and_side_effects(table):
    frame = spread(orders(6), 3)
    assert (onceberg.write(frame, table, date=DAY, dry_run=True).rows, exists(table)) == (6, False)
    assert onceberg.write(frame, table, date=DAY, stage=True).status == "staged"
    assert stored(table) == []
    with pytest.raises(onceberg.EffectOwed):
        onceberg.write(frame, table, date=DAY, then={"notify": "false"})
    assert onceberg.write(frame, table, date=DAY, then={"notify": "touch told"}).effects_done == ["notify"]
    assert Path("told").exists() and stored(table) == orders(6).to_pylist()
    with pytest.raises(onceberg.Invalid, match="no worker sees"):
        onceberg.write(frame, table, date=DAY, dedupe=True)


def test_a_merge_in_parts_and_its_repeat(table):
    onceberg.write(orders(4), table, date=DAY)
    changes = orders(4, first=2).to_pandas().assign(name="new")
    options = {"mode": "merge", "key": "order_id", "run_id": "changes"}
    assert onceberg.write(dd.from_pandas(changes, npartitions=2), table, **options).status == "committed"
    assert onceberg.write(dd.from_pandas(changes, npartitions=3), table, **options).status == "skipped"
    assert [row["name"] for row in stored(table)] == ["customer 0", "customer 1", *["new"] * 4]


def test_parts_of_two_attempts_are_not_mixed(table):
    def let_another_attempt_in(partition):
        if partition["order_id"].min() == 0:
            return partition
        wait_for(lambda: len(open_table(table).refs()) > 1)
        onceberg.write(partition, table, date=DAY, stage=True, part=(1, 2), calc_version=2)
        return partition

    onceberg.write(orders(), table, date=DAY)
    frame = spread(orders(4), 2)
    with dask.config.set(num_workers=2), pytest.raises(onceberg.Conflict, match="another attempt"):
        onceberg.write(frame.map_partitions(let_another_attempt_in, meta=frame._meta), table, date=DAY, calc_version=2)
    assert history(table) == [3]
