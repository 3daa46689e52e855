"""Check that an output holds exactly its input's rows, and print the size of its data files.

usage: outputs.py onceberg|pyiceberg|duckdb OUTPUT INPUT [MERGED]
       outputs.py bucket NAME

PyIceberg lists a table's files, and DuckDB compares a count and a sum of row hashes. With MERGED, the rows expected
are those of INPUT with that file merged in by order_id. The second form makes a bucket.
"""

import os
import sys
from pathlib import Path

import boto3
import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs
from peers import s3_properties
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable


def open_output(kind: str, output: str) -> tuple[pyarrow.dataset.Dataset, int]:
    if kind == "duckdb":
        days = pyarrow.dataset.partitioning(pa.schema({"order_date": pa.date32()}), flavor="hive")
        size = sum(path.stat().st_size for path in Path(output).rglob("*.parquet"))
        return pyarrow.dataset.dataset(f"{output}/rows", partitioning=days), size
    if kind == "onceberg":
        scan = StaticTable.from_metadata(output, s3_properties()).scan()
    else:
        scan = (
            SqlCatalog("peer", uri=f"sqlite:///{output}/catalog.db", **s3_properties()).load_table("bench.rows").scan()
        )
    files = [task.file for task in scan.plan_files()]
    store = pyarrow.fs.LocalFileSystem()
    if files[0].file_path.startswith("s3:"):
        store = pyarrow.fs.S3FileSystem(
            endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"]
        )
    paths = [file.file_path.partition("://")[2] for file in files]
    return pyarrow.dataset.dataset(paths, filesystem=store), sum(file.file_size_in_bytes for file in files)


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
        connection.register("merged", open_input(merged))
        expected = "(from source anti join merged using (order_id) union all from merged)"
    # A tool may have chosen other types for text, so both sides are hashed as the input's types.
    types = connection.sql("select column_name, column_type from (describe source)").fetchall()
    row = ", ".join(f'cast("{name}" as {type_name})' for name, type_name in types)

    def fingerprint(rows: str) -> str:
        return str(connection.sql(f"select count(*), sum(hash({row})) from {rows}").fetchone())

    remembered = Path(f"{merged or source}.fingerprint")
    if not remembered.exists():
        remembered.write_text(fingerprint(expected))
    want, got = remembered.read_text(), fingerprint("written")
    if want != got:
        sys.exit(f"{output} holds other rows than {source}: count and hash {got}, want {want}")
    print(size)


if __name__ == "__main__":
    if sys.argv[1] == "bucket":
        boto3.client("s3").create_bucket(Bucket=sys.argv[2])
    else:
        main(*sys.argv[1:])
