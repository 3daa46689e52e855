"""Do one of the benchmark's jobs with another tool, and print the seconds that it took after its imports.

usage: peers.py pyiceberg|duckdb|pyiceberg-backfill INPUT FOLDER [WAREHOUSE]

Each writes zstd Parquet, partitioned by order_date. DuckDB makes no table and no commit, so it is only a bound.
PyIceberg keeps its catalog in FOLDER, and its files there too unless WAREHOUSE is an s3:// URL.
"""

import os
import sys
import time
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

# What a reader cannot guess from the orders' CSV. main.py gives onceberg the same.
CSV_TYPES = {"created_at": pa.timestamp("us", "UTC"), "amount": pa.decimal128(12, 2), "token": pa.string()}


def s3_properties() -> dict[str, str]:
    return {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}


def load(path: str) -> pa.Table:
    match path.rpartition(".")[2]:
        case "csv":
            options = pyarrow.csv.ConvertOptions(column_types=CSV_TYPES, strings_can_be_null=True)
            return pyarrow.csv.read_csv(path, convert_options=options)
        case "parquet":
            return pyarrow.parquet.read_table(path)
        case _:
            return pa.ipc.open_file(pa.memory_map(path)).read_all()


def with_pyiceberg(path: str, folder: str, warehouse: str, by_day: bool) -> Callable[[], None]:
    import pyiceberg.io.pyarrow  # noqa: F401  It would be imported lazily, on the clock.
    from pyiceberg.catalog.sql import SqlCatalog

    def job() -> None:
        rows = load(path)
        catalog = SqlCatalog("peer", uri=f"sqlite:///{folder}/catalog.db", warehouse=warehouse, **s3_properties())
        catalog.create_namespace("bench")
        with catalog.create_table_transaction("bench.rows", rows.schema) as creation:
            creation.update_spec().add_identity("order_date").commit()
            if not by_day:
                creation.append(rows, {"run-id": "all"})
        if by_day:
            table = catalog.load_table("bench.rows")
            for day in rows["order_date"].unique().sort().to_pylist():
                if str(day) not in {snapshot.summary["run-id"] for snapshot in table.snapshots() if snapshot.summary}:
                    table.append(rows.filter(pa.compute.field("order_date") == day), {"run-id": str(day)})

    return job


def with_duckdb(path: str, folder: str) -> Callable[[], None]:
    import duckdb

    def job() -> None:
        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        readers = {"csv": connection.read_csv, "parquet": connection.read_parquet}
        reader = readers.get(path.rpartition(".")[2])
        rows = reader(path) if reader else connection.from_arrow(load(path))  # type: ignore[operator]
        rows.write_parquet(f"{folder}/rows", compression="zstd", partition_by=["order_date"])

    return job


def main(peer: str, path: str, folder: str, warehouse: str = "") -> None:
    os.makedirs(folder)
    if peer == "duckdb":
        job = with_duckdb(path, folder)
    else:
        job = with_pyiceberg(path, folder, warehouse or f"file://{folder}", by_day=peer == "pyiceberg-backfill")
    started = time.perf_counter()
    job()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
