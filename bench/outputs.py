"""Check that an output holds exactly its input's rows, and print the size of its data files.

usage: outputs.py onceberg|catalog|delta|files OUTPUT INPUT [MERGED]
       outputs.py bucket NAME

The first word says what lists OUTPUT's files: a table's folder, the catalog of peers.py, a Delta log or nothing.
DuckDB compares a count and a sum of row hashes. With MERGED, the rows expected are those of INPUT with that file
merged in by order_id, or without its orders if it has no other column. The second form makes a bucket.
"""

import os
import re
import sqlite3  # noqa: F401  As in peers.py.
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
from peers import DAY, TABLE, Job, open_catalog, s3_properties


def open_partitioned(folder: str, paths: list[str]) -> tuple[pyarrow.dataset.Dataset, int]:
    days = pyarrow.dataset.partitioning(pa.schema({DAY: pa.date32()}), flavor="hive")
    return pyarrow.dataset.dataset(paths, partitioning=days, partition_base_dir=folder), sum(
        map(os.path.getsize, paths)
    )


def open_output(kind: str, output: str) -> tuple[pyarrow.dataset.Dataset | pa.RecordBatchReader, int]:
    # Each kind imports its own library, since an import takes as long as the check.
    job = Job("", output, "")
    if kind == "files":
        return open_partitioned(job.files, [str(path) for path in Path(job.files).rglob("*.parquet")])
    if kind == "delta":
        from deltalake import DeltaTable

        return open_partitioned(job.files, DeltaTable(job.files).file_uris())
    if kind == "onceberg":
        from pyiceberg.table import StaticTable

        table = StaticTable.from_metadata(output, s3_properties())
    else:
        table = open_catalog(job).load_table(TABLE)
    tasks = table.scan().plan_files()
    files = [task.file for task in tasks]
    size = sum(file.file_size_in_bytes for file in files)
    if any(task.delete_files for task in tasks):
        return table.scan().to_arrow_batch_reader(), size
    store = pyarrow.fs.LocalFileSystem()
    if files[0].file_path.startswith("s3:"):
        store = pyarrow.fs.S3FileSystem(
            endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"]
        )
    paths = [re.sub("^(s3|file):(//)?", "", file.file_path) for file in files]
    return pyarrow.dataset.dataset(paths, filesystem=store), size


def open_input(path: str) -> pyarrow.dataset.Dataset:
    return pyarrow.dataset.dataset(path, format=path.rpartition(".")[2])


def main(kind: str, output: str, source: str, merged: str = "") -> None:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set enable_progress_bar = false")
    written, size = open_output(kind, output)
    connection.register("written", written)
    connection.register("source", open_input(source))
    expected = "source"
    if merged:
        changes = open_input(merged)
        connection.register("merged", changes)
        added = "" if changes.schema.names == ["order_id"] else "union all from merged"
        expected = f"(from source anti join merged using (order_id) {added})"
    # A tool may have chosen other types for text, so both sides are hashed as the input's types.
    types = connection.sql("select column_name, column_type from (describe source)").fetchall()
    row = ", ".join(f'cast("{name}" as {type_name})' for name, type_name in types)

    def fingerprint(rows: str) -> str:
        return str(connection.sql(f"select count(*), sum(hash({row})) from {rows}").fetchall())

    remembered = Path(f"{merged or source}.duckdb-{duckdb.__version__}.fingerprint")
    if not remembered.exists():
        remembered.write_text(fingerprint(expected))
    want, got = remembered.read_text(), fingerprint("written")
    if want != got:
        sys.exit(f"{output} holds other rows than {source}: count and hash {got}, want {want}")
    print(size)


if __name__ == "__main__":
    if sys.argv[1] == "bucket":
        import boto3

        boto3.client("s3").create_bucket(Bucket=sys.argv[2])
    else:
        main(*sys.argv[1:])
