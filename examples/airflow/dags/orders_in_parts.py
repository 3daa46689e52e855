"""Fan a day out over mapped tasks, and land all its parts in $LAKE/orders_in_parts as one snapshot."""

import os
from datetime import UTC, datetime, timedelta

import onceberg
from airflow.sdk import DAG, task
from airflow.timetables.interval import CronDataIntervalTimetable
from onceberg.airflow import OncebergWriteOperator

TABLE = f"{os.environ.get('LAKE', 's3://lake')}/orders_in_parts"
PARTS = ["1/3", "2/3", "3/3"]

with DAG(
    "orders_in_parts",
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2026, 2, 1, tzinfo=UTC),
    end_date=datetime(2026, 2, 1, tzinfo=UTC),  # Only to keep the example short.
    catchup=True,
    default_args={"retries": 3, "retry_delay": timedelta(seconds=5)},
):
    # Each part goes to a branch of its own, where readers of the table do not see it.
    stage = OncebergWriteOperator.partial(task_id="stage", table=TABLE).expand_kwargs(
        [
            {
                "command": ["export-orders", "{date}", part],
                "options": {"stage": True, "part": part, "type": {"amount": "decimal(10,2)"}},
            }
            for part in PARTS
        ]
    )

    # The run ID of one plain day is its date. The key is checked across the parts.
    @task
    def publish(data_interval_start: datetime) -> str | None:
        return onceberg.publish(TABLE, data_interval_start.date(), key="order_id").snapshot_id

    stage >> publish()
