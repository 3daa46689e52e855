"""Two daily assets, in $LAKE/orders and $LAKE/revenue. Any partition may be retried, or backfilled again."""

import os
from datetime import date

import dagster as dg
import pyarrow as pa
from onceberg.dagster import OncebergIOManager
from shop import export_orders

# The end is only to keep the example short.
DAYS = dg.DailyPartitionsDefinition(start_date="2026-01-01", end_date="2026-01-04")


@dg.asset(partitions_def=DAYS, metadata={"onceberg": {"key": "order_id"}})
def orders(context: dg.AssetExecutionContext) -> pa.Table:
    return export_orders(date.fromisoformat(context.partition_key))


@dg.asset(partitions_def=DAYS)
def revenue(orders: pa.Table) -> pa.Table:
    return orders.group_by("date").aggregate([("amount", "sum")])


defs = dg.Definitions(
    assets=[orders, revenue],
    jobs=[dg.define_asset_job("daily")],
    resources={"io_manager": OncebergIOManager(base=os.environ.get("LAKE", "s3://lake"))},
    executor=dg.in_process_executor,
)
