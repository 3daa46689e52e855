"""Load a day of orders into $LAKE/orders, and notify. Any task may be retried, cleared or backfilled."""

import os
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from airflow.sdk import DAG, task
from airflow.timetables.interval import CronDataIntervalTimetable
from shop import export_orders

with DAG(
    "orders",
    # Not "@daily", whose data interval is empty in Airflow 3.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2026, 1, 3, tzinfo=UTC),
    end_date=datetime(2026, 1, 4, tzinfo=UTC),  # Only to keep the example short.
    catchup=True,
    default_args={"retries": 3, "retry_delay": timedelta(seconds=5)},
):
    # The run ID comes from the interval, so every try has the same one. The result becomes the task's XCom.
    @task.onceberg(table=f"{os.environ.get('LAKE', 's3://lake')}/orders", options={"key": "order_id"})
    def load(data_interval_start: datetime) -> pa.Table:
        return export_orders(data_interval_start.date())

    # Notify after a skip too: the try that committed may have died before it could say so. The receiver drops
    # repeats by snapshot_id, which a skip reports unchanged. Put your webhook in place of print.
    @task
    def notify(result: dict[str, Any]) -> dict[str, Any]:
        message = {"run_id": result["run_id"], "snapshot_id": result["snapshot_id"]}
        print(message)
        return message

    notify(load())
