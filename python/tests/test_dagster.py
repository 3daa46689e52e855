"""The I/O manager in one process. internal/testing/examplestest runs a backfill under Dagster's daemon."""

from datetime import date

import dagster as dg
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lake import exists, history, orders, stored

import onceberg
from onceberg.dagster import OncebergIOManager

DAILY = dg.DailyPartitionsDefinition(start_date="2026-03-01", end_date="2026-04-10", timezone="Europe/Oslo")


@pytest.fixture
def materialize(table):
    def run(*assets, manager=None, **how):
        with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
            resources = {"io_manager": manager or OncebergIOManager(base="./lake")}
            return dg.materialize(assets, resources=resources, instance=instance, **how)

    return run


def of_days(keys):
    days = map(date.fromisoformat, keys)
    return pa.concat_tables(orders(2, day, first=2 * day.day) for day in days)


@dg.asset(name="orders", partitions_def=DAILY, backfill_policy=dg.BackfillPolicy.single_run())
def daily_orders(context):
    return of_days(context.partition_keys)


def between(first, last):
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


def test_a_range_in_one_run_and_a_partition_alone_are_the_same_runs(table, materialize):
    materialize(daily_orders, tags=between("2026-03-28", "2026-03-30"))  # The clocks change on the 29th.
    result = materialize(daily_orders, partition_key="2026-03-29")
    metadata = result.asset_materializations_for_node("orders")[0].metadata
    assert (metadata["status"].value, metadata["run_id"].value) == ("skipped", "2026-03-29")
    assert (history(table), onceberg.info(table).timezone) == ([2, 4, 6], "Europe/Oslo")


@pytest.mark.parametrize("kind", [pa.Table, pa.RecordBatchReader, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_the_next_asset_gets_its_partition_in_the_type_it_names(table, materialize, kind):
    @dg.asset(partitions_def=DAILY, key_prefix="shop")
    def copy(orders: kind):
        assert isinstance(orders, kind)
        return orders

    materialize(daily_orders, partition_key="2026-03-01")
    materialize(daily_orders, copy, partition_key="2026-03-02")
    assert stored("lake/shop/copy") == of_days(["2026-03-02"]).to_pylist()


def test_a_pandas_input_keeps_every_digit_of_integers_beside_nulls(table, materialize):
    @dg.asset(name="orders", partitions_def=DAILY)
    def sparse():
        return pa.table({"order_id": [1, 2], "customer_id": [2**53 + 1, None]})

    @dg.asset(partitions_def=DAILY)
    def copy(orders: pd.DataFrame):
        return orders

    materialize(sparse, copy, partition_key="2026-03-02")
    assert [row["customer_id"] for row in stored("lake/copy")] == [2**53 + 1, None]


def test_a_second_dimension_is_a_scope(table, materialize):
    both = dg.MultiPartitionsDefinition({"day": DAILY, "region": dg.StaticPartitionsDefinition(["eu", "us"])})

    @dg.asset(name="orders", partitions_def=both)
    def regional():
        return of_days(["2026-03-02"])

    @dg.asset(partitions_def=both)
    def copy(orders):
        return orders

    for region in ("eu", "us", "eu"):
        materialize(regional, copy, partition_key=dg.MultiPartitionKey({"day": "2026-03-02", "region": region}))
    assert [row["region"] for row in stored("lake/copy", by="region")] == ["eu", "eu", "us", "us"]


def test_a_conflict_is_not_retried_and_metadata_gives_keywords(table, materialize):
    tries = []

    def changed(**keywords):
        @dg.asset(name="other", partitions_def=DAILY, retry_policy=dg.RetryPolicy(2), metadata={"onceberg": keywords})
        def asset():
            tries.append(1)
            return orders(5, date(2026, 3, 2))

        return asset

    materialize(daily_orders, partition_key="2026-03-02")
    with pytest.raises(dg.Failure, match="Conflict"):
        materialize(changed(table=table), partition_key="2026-03-02")
    assert len(tries) == 1
    materialize(changed(table=table, on_conflict="replace"), partition_key="2026-03-02")
    assert history(table) == [2, 5]


def test_a_table_in_a_catalog(materialize, tmp_path):
    manager = OncebergIOManager(base="shop", catalog="sqlite:///catalog.db", warehouse=str(tmp_path))
    materialize(daily_orders, manager=manager, partition_key="2026-03-02")
    assert onceberg.info("shop.orders", catalog="sqlite:///catalog.db").rows == 2


def test_an_asset_with_no_time_is_refused(table, materialize):
    with pytest.raises(dg.Failure, match="not partitioned by time"):
        materialize(dg.asset(name="orders")(lambda: orders()))
    assert not exists(table)
