"""Extract a day of orders, load it into $LAKE/orders, and notify. Any task may be retried, cleared or backfilled."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

with DAG(
    "orders",
    # Not "@daily", whose data interval is empty in Airflow 3.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2026, 1, 3, tzinfo=UTC),
    end_date=datetime(2026, 1, 4, tzinfo=UTC),  # Only to keep the example short.
    catchup=True,
    default_args={"retries": 3, "retry_delay": timedelta(seconds=5), "append_env": True},
):
    # $EXTRACTS is a folder that every worker sees.
    extract = BashOperator(
        task_id="extract",
        bash_command='export-orders "$DAY" > "$EXTRACTS/$DAY.csv"',
        env={"DAY": "{{ data_interval_start | ds }}"},
    )

    # The run ID comes from the interval, so every try has the same one. The JSON line becomes the task's XCom.
    load = BashOperator(
        task_id="load",
        bash_command="""onceberg write "$LAKE/orders" --start "$START" --end "$END" \
            --key order_id --type 'amount=decimal(10,2)' --json "$EXTRACTS/$DAY.csv" """,
        env={
            "DAY": "{{ data_interval_start | ds }}",
            "START": "{{ data_interval_start | ts }}",
            "END": "{{ data_interval_end | ts }}",
        },
    )

    # Notify after a skip too: the try that committed may have died before it could say so. The receiver drops
    # repeats by snapshot_id, which a skip reports unchanged. Put your webhook in place of echo.
    notify = BashOperator(
        task_id="notify",
        bash_command='echo "$RESULT"',
        env={"RESULT": "{{ ti.xcom_pull(task_ids='load') }}"},
    )

    extract >> load >> notify
