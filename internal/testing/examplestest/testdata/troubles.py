"""Tasks that go wrong, for airflow_test.go. Each writes the table of its own name."""

import os
import signal
import time
from datetime import UTC, date, datetime, timedelta

import onceberg
from airflow.sdk import DAG, task
from onceberg.airflow import OncebergWriteOperator
from shop import export_orders

LAKE = os.environ["LAKE"]
DAY = date(2026, 3, 1)


def load_other_rows(context):
    onceberg.write(export_orders(DAY)[:1], f"{LAKE}/conflicts", date=DAY)


def lose_the_endpoint(context):
    os.environ["AWS_ENDPOINT_URL"] = os.environ["AWS_ENDPOINT_URL_S3"] = "http://127.0.0.1:1"


with DAG(
    "troubles",
    schedule="@once",
    start_date=datetime(2026, 3, 1, tzinfo=UTC),
    catchup=True,
    is_paused_upon_creation=False,
    default_args={"retries": 2, "retry_delay": timedelta(seconds=1), "options": {"date": str(DAY)}},
):
    OncebergWriteOperator(
        task_id="conflicts",
        table=LAKE + "/{{ task.task_id }}",
        rows=lambda interval: export_orders(interval.date),
        pre_execute=load_other_rows,
    )

    @task.onceberg(table=f"{LAKE}/stopped", conn_id="lake", pre_execute=lose_the_endpoint)
    def stopped(ti):
        yield export_orders(DAY)[:60]
        if ti.try_number == 1:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(1)
            return
        yield export_orders(DAY)[60:]

    stopped()
