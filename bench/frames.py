"""Write a frame that is already in memory, and print the seconds that it took.

With --memory it prints the most MiB that this process and its children held beyond what it held at the start.
A peer's table is made off the clock, and onceberg's on it.
"""

import argparse
import datetime
import gc
import os
import threading
import time
from contextlib import suppress

import peers  # isort: skip  It loads SQLite first.
import onceberg
import pandas
import polars
import psutil
import pyarrow as pa
from arena import FIRST_DAY

SAMPLE_SECONDS = 0.002


def prepare(job: str, path: str, folder: str) -> peers.Work:
    rows = pa.ipc.open_file(pa.OSFile(path)).read_all()
    days = pa.compute.count_distinct(rows[peers.DAY]).as_py()
    schema = rows.schema
    if job.startswith("polars"):
        rows = polars.DataFrame(rows)
        schema = rows.schema.to_arrow(compat_level=polars.CompatLevel.oldest())
    elif job == "pandas":
        # Dates and decimals keep their Arrow types, where they would otherwise be Python objects.
        arrow_backed = {kind: pandas.ArrowDtype(kind) for kind in (pa.date32(), schema.field("amount").type)}
        rows = rows.to_pandas(types_mapper=arrow_backed.get)
    if job not in ("pyiceberg", "polars-iceberg"):
        end = FIRST_DAY + datetime.timedelta(days)
        return lambda: onceberg.write(rows, folder, start=FIRST_DAY, end=end, date_column=peers.DAY)

    os.makedirs(folder)
    place = peers.Job(path, folder, "")
    table = peers.table_for(peers.open_catalog(place), place, schema)
    if job == "pyiceberg":
        return lambda: table.append(rows)
    zstd = {"compression": "zstd", "compression_level": 1}
    return lambda: rows.lazy().sink_iceberg(table, mode="append", maintain_order=False, **zstd)


def added_mebibytes(work: peers.Work) -> float:
    this = psutil.Process()
    before = peak = this.memory_info().rss
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        with suppress(psutil.NoSuchProcess):
            # Until it has started the binary, a child shows this process's memory as its own.
            children = [child for child in this.children() if child.name() == "onceberg"]
            peak = max(peak, sum(each.memory_info().rss for each in (this, *children)))
        time.sleep(SAMPLE_SECONDS)
    return (peak - before) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["pyarrow", "polars", "pandas", "pyiceberg", "polars-iceberg"])
    parser.add_argument("input")
    parser.add_argument("folder")
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    work = prepare(arguments.job, arguments.input, arguments.folder)
    gc.collect()
    pa.default_memory_pool().release_unused()
    if arguments.memory:
        print(f"{added_mebibytes(work):.0f}")
        return
    started = time.perf_counter()
    work()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
