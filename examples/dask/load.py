"""Write orders from Dask workers: a range of days, or one large day in parts.

Dask runs a task again when its worker dies, even one that had finished. Every write here is safe to repeat.
Each worker needs the onceberg package, examples/ on its PYTHONPATH, and the AWS_* settings of the store.
"""

import argparse
from datetime import date, timedelta

import dask.dataframe
import onceberg
import pandas as pd
from distributed import Client
from shop import export_orders


def write_day(day: date, table: str) -> onceberg.Result:
    return onceberg.write(export_orders(day), table, date=day)


def load_days(client: Client, table: str, first: date, last: date) -> list[onceberg.Result]:
    days = [first + timedelta(n) for n in range((last - first).days + 1)]
    return client.gather(client.map(write_day, days, table=table, retries=2, pure=False))


def load_parts(table: str, day: date, count: int) -> list[onceberg.Result]:
    orders = export_orders(day).to_pandas(types_mapper=pd.ArrowDtype)
    frame = dask.dataframe.from_pandas(orders, npartitions=count)
    return [onceberg.write(frame, table, date=day, key="order_id")]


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
            results = load_days(client, args.table, args.first, args.last)
        else:
            results = load_parts(args.table, args.day, args.count)
    for result in results:
        print(result.status, result.run_id, result.rows, "rows")


if __name__ == "__main__":
    main()
