"""Write orders from Dask workers: a range of days, or one large day in parts.

Dask runs a task again when its worker dies, even one that had finished. Every command here is safe to repeat.
Each worker needs onceberg and export-orders on its PATH, and the AWS_* settings of the store.
"""

import argparse
import subprocess
from datetime import date, timedelta

from distributed import Client

# Any task may be the one that creates the table, so each names the types that matter.
TYPES = ["--type", "amount=decimal(10,2)"]


def onceberg(*args: str) -> str:
    """Run onceberg and return its result line."""
    done = subprocess.run(["onceberg", *args], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"onceberg exited {done.returncode}: {done.stderr}")
    return done.stdout.strip()


def write_day(day: str, table: str) -> str:
    # After --, nothing commits unless the export exits 0. A pipe from a dying worker would look like a short day.
    return onceberg("write", table, "--date", day, *TYPES, "--", "export-orders", day)


def stage_part(part: str, table: str, day: str) -> str:
    return onceberg("write", table, "--date", day, *TYPES, "--stage", "--part", part, "--", "export-orders", day, part)


def publish(staged: list[str], table: str, day: str) -> str:
    return "\n".join([*staged, onceberg("publish", table, day, "--key", "order_id")])


def load_days(client: Client, table: str, first: date, last: date) -> str:
    days = [str(first + timedelta(n)) for n in range((last - first).days + 1)]
    return "\n".join(client.gather(client.map(write_day, days, table=table, retries=2, pure=False)))


def load_parts(client: Client, table: str, day: date, count: int) -> str:
    parts = [f"{k}/{count}" for k in range(1, count + 1)]
    staged = client.map(stage_part, parts, table=table, day=str(day), retries=2, pure=False)
    return client.submit(publish, staged, table, str(day), retries=2, pure=False).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", help="such as tcp://127.0.0.1:8786")
    parser.add_argument("table", help="such as s3://lake/orders")
    verbs = parser.add_subparsers(dest="verb", required=True)
    days = verbs.add_parser("days", help="one task and one snapshot a day")
    days.add_argument("first", type=date.fromisoformat)
    days.add_argument("last", type=date.fromisoformat)
    parts = verbs.add_parser("parts", help="many tasks and one snapshot for one day")
    parts.add_argument("day", type=date.fromisoformat)
    parts.add_argument("count", type=int)
    args = parser.parse_args()

    with Client(args.scheduler) as client:
        if args.verb == "days":
            print(load_days(client, args.table, args.first, args.last))
        else:
            print(load_parts(client, args.table, args.day, args.count))


if __name__ == "__main__":
    main()
