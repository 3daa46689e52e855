"""Check that a table's last snapshot replaced the files that held a key and no others, and say how many.

usage: rewritten.py TABLE KEYS
"""

import sys

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
from pyiceberg.table import StaticTable


def holds_any(path: str, keys: pa.ChunkedArray) -> bool:
    ids = pyarrow.parquet.ParquetFile(path.removeprefix("file://")).read(["order_id"])["order_id"]
    return bool(pa.compute.any(pa.compute.is_in(ids, keys)).as_py())


def main(folder: str, path: str) -> None:
    table = StaticTable.from_metadata(folder)
    before, after = (
        {task.file.file_path for task in table.scan(snapshot_id=entry.snapshot_id).plan_files()}
        for entry in table.history()[-2:]
    )
    keys = pyarrow.csv.read_csv(path)["order_id"]
    holding = {file for file in before if holds_any(file, keys)}
    if before - after != holding:
        sys.exit(f"{len(holding)} files held a key, and these were replaced: {sorted(before - after)}")
    print(f"onceberg replaced {len(holding)} of {len(before)} files: those that held a key.")


if __name__ == "__main__":
    main(*sys.argv[1:])
