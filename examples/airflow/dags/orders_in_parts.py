"""Fan a day out over mapped tasks, and land all its parts in $LAKE/orders_in_parts as one snapshot."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

PARTS = 3
DAY = "{{ data_interval_start | ds }}"

with DAG(
    "orders_in_parts",
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2026, 2, 1, tzinfo=UTC),
    end_date=datetime(2026, 2, 1, tzinfo=UTC),  # Only to keep the example short.
    catchup=True,
    default_args={"retries": 3, "retry_delay": timedelta(seconds=5), "append_env": True},
):
    # Each part goes to a branch of its own, where readers of the table do not see it.
    stage = BashOperator.partial(
        task_id="stage",
        bash_command="""onceberg write "$LAKE/orders_in_parts" --date "$DAY" --stage --part "$PART" \
            --type 'amount=decimal(10,2)' --json -- export-orders "$DAY" "$PART" """,
    ).expand(env=[{"DAY": DAY, "PART": f"{k}/{PARTS}"} for k in range(1, PARTS + 1)])

    # The run ID of one plain day is its date. The key is checked across the parts.
    publish = BashOperator(
        task_id="publish",
        bash_command='onceberg publish "$LAKE/orders_in_parts" "$DAY" --key order_id --json',
        env={"DAY": DAY},
    )

    stage >> publish
