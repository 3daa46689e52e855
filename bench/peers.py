"""Do one of the benchmark's jobs with another tool, and print the seconds that it took after its imports.

Each writes zstd Parquet at level 1: lineitem by month of shipping, and any other input by order_date. `polars` and
`duckdb` make no table and no commit. An Iceberg table is bench.rows, in a SQLite catalog in FOLDER.
"""

import argparse
import os
import signal
import sqlite3  # noqa: F401  It needs conda's libstdc++, so it loads before a wheel brings in the system's.
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet

# What a reader cannot guess from the orders' CSV. main.py gives onceberg the same.
CSV_TYPES = {"created_at": pa.timestamp("us", "UTC"), "amount": pa.decimal128(12, 2), "token": pa.string()}
TABLE = "bench.rows"
DAY = "order_date"
SHIPPED = "l_shipdate"

Work = Callable[[], object]


@dataclass
class Job:
    path: str
    folder: str
    warehouse: str

    @property
    def ending(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def by_month(self) -> bool:
        return os.path.basename(self.path).startswith("lineitem")

    @property
    def key(self) -> str:
        """The partition column of a tool that has no transforms, and so must add the month as a column."""
        return "month" if self.by_month else DAY

    @property
    def files(self) -> str:
        return f"{self.folder}/rows"


def s3_properties() -> dict[str, str]:
    return {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}


def load(job: Job) -> pa.Table:
    match job.ending:
        case "csv":
            options = pyarrow.csv.ConvertOptions(column_types=CSV_TYPES, strings_can_be_null=True)
            return pyarrow.csv.read_csv(job.path, convert_options=options)
        case "parquet":
            return pyarrow.parquet.read_table(job.path)
        case _:
            return pa.ipc.open_file(pa.memory_map(job.path)).read_all()


def listed_orders(job: Job) -> str:
    ids = ", ".join(map(str, load(job)["order_id"].to_pylist()))
    return f"order_id in ({ids})"


def open_catalog(job: Job) -> Any:
    import pyiceberg.io.pyarrow  # noqa: F401  It would be imported lazily, on the clock.
    from pyiceberg.catalog.sql import SqlCatalog

    warehouse = job.warehouse or f"file://{job.folder}"
    return SqlCatalog("peer", uri=f"sqlite:///{job.folder}/catalog.db", warehouse=warehouse, **s3_properties())


def table_for(catalog: Any, job: Job, schema: pa.Schema) -> Any:
    """Returns the table, which it makes unless the `empty` job has."""
    from pyiceberg.transforms import MonthTransform

    if catalog.table_exists(TABLE):
        return catalog.load_table(TABLE)
    catalog.create_namespace("bench")
    fields = pa.schema([field.remove_metadata().with_nullable(True) for field in schema])
    with catalog.create_table_transaction(TABLE, fields) as creation, creation.update_spec() as spec:
        if job.by_month:
            spec.add_field(SHIPPED, MonthTransform())
        else:
            spec.add_identity(DAY)
    return catalog.load_table(TABLE)


def empty(job: Job) -> Work:
    return lambda: table_for(open_catalog(job), job, pyarrow.parquet.read_schema(job.path))


def pyiceberg(job: Job) -> Work:
    catalog = open_catalog(job)

    def work() -> None:
        rows = load(job)
        table_for(catalog, job, rows.schema).append(rows, {"run-id": "all"})

    return work


def pyiceberg_backfill(job: Job) -> Work:
    catalog = open_catalog(job)

    def work() -> None:
        rows = load(job)
        table = table_for(catalog, job, rows.schema)
        for day in rows[DAY].unique().sort().to_pylist():
            if str(day) not in {snapshot.summary["run-id"] for snapshot in table.snapshots() if snapshot.summary}:
                table.append(rows.filter(pa.compute.field(DAY) == day), {"run-id": str(day)})

    return work


def pyiceberg_merge(job: Job) -> Work:
    catalog = open_catalog(job)
    return lambda: catalog.load_table(TABLE).upsert(load(job), join_cols=["order_id"])


def pyiceberg_delete(job: Job) -> Work:
    catalog = open_catalog(job)
    return lambda: catalog.load_table(TABLE).delete(listed_orders(job))


def scan(pl: Any, job: Job) -> Any:
    if job.ending == "csv":
        types = pl.DataFrame(pa.schema(CSV_TYPES | {DAY: pa.date32()}).empty_table()).schema
        return pl.scan_csv(job.path, schema_overrides=types)
    return pl.scan_parquet(job.path) if job.ending == "parquet" else pl.scan_ipc(job.path)


def polars(job: Job) -> Work:
    import polars as pl

    def work() -> None:
        rows = scan(pl, job)
        if job.by_month:
            rows = rows.with_columns(month=pl.col(SHIPPED).dt.truncate("1mo"))
        target = pl.PartitionBy(job.files, key=job.key, include_key=False)
        rows.sink_parquet(target, compression="zstd", compression_level=1, maintain_order=False, mkdir=True)

    return work


def polars_iceberg(job: Job) -> Work:
    import polars as pl

    catalog = open_catalog(job)

    def work() -> None:
        rows = scan(pl, job)
        table = table_for(catalog, job, rows.collect_schema().to_arrow(compat_level=pl.CompatLevel.oldest()))
        rows.sink_iceberg(table, mode="append", compression="zstd", compression_level=1, maintain_order=False)

    return work


def duckdb(job: Job) -> Work:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    connection.execute("set enable_progress_bar = false")

    def work() -> None:
        match job.ending:
            case "csv":
                types = {"created_at": "timestamptz", "amount": "decimal(12,2)", "token": "varchar"}
                rows = connection.read_csv(job.path, dtype=types)
            case "parquet":
                rows = connection.read_parquet(job.path)
            case _:
                rows = connection.from_arrow(load(job))
        if job.by_month:
            rows = rows.project(f"*, date_trunc('month', {SHIPPED})::date as month")
        rows.create_view("input")
        options = f"format parquet, compression zstd, compression_level 1, partition_by ({job.key})"
        connection.execute(f"copy input to ? ({options})", [job.files])

    return work


def delta(job: Job) -> Work:
    from deltalake import WriterProperties, write_deltalake

    def work() -> None:
        rows = load(job)
        if job.by_month:
            rows = rows.append_column("month", pa.compute.floor_temporal(rows[SHIPPED], unit="month"))
        zstd = WriterProperties(compression="ZSTD", compression_level=1)
        write_deltalake(job.files, rows, partition_by=[job.key], writer_properties=zstd)

    return work


def delta_merge(job: Job) -> Work:
    from deltalake import DeltaTable, WriterProperties

    def work() -> None:
        zstd = WriterProperties(compression="ZSTD", compression_level=1)
        merge = DeltaTable(job.files).merge(
            load(job), "old.order_id = new.order_id", source_alias="new", target_alias="old", writer_properties=zstd
        )
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    return work


def delta_delete(job: Job) -> Work:
    from deltalake import DeltaTable, WriterProperties

    zstd = WriterProperties(compression="ZSTD", compression_level=1)
    return lambda: DeltaTable(job.files).delete(listed_orders(job), writer_properties=zstd)


JOBS = {
    job.__name__.replace("_", "-"): job
    for job in (
        empty,
        pyiceberg,
        pyiceberg_backfill,
        pyiceberg_merge,
        pyiceberg_delete,
        polars,
        polars_iceberg,
        duckdb,
        delta,
        delta_merge,
        delta_delete,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("input")
    parser.add_argument("folder")
    parser.add_argument("--warehouse", default="", help="an s3:// URL for an Iceberg table's files; default: FOLDER")
    parser.add_argument("--timeout", type=int, default=0, help="the seconds after which SIGALRM ends the job")
    arguments = parser.parse_args()
    os.makedirs(arguments.folder, exist_ok=True)
    work = JOBS[arguments.job](Job(arguments.input, arguments.folder, arguments.warehouse))
    signal.alarm(arguments.timeout)
    started = time.perf_counter()
    work()
    print(time.perf_counter() - started)
    signal.alarm(0)


if __name__ == "__main__":
    main()
