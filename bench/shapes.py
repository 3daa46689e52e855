"""Make the benchmark's input. The same arguments give the same rows.

usage: shapes.py SHAPE ROWS DAYS FILE...

Each FILE gets the same rows, in the format that its ending names: .arrow, .parquet, .csv or .jsonl.
Every shape has a date column, order_date, that starts on 2026-10-01.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np
import polars
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet

FIRST_DAY = 20_727
MICROS_PER_DAY = 86_400 * 10**6
ROWS_AT_ONCE = 5 * 2**20
ARROW_BATCH_ROWS = 2**16


class Draw:
    """Random columns for one stretch of a table's rows."""

    def __init__(self, first: int, rows: int, total: int, days: int) -> None:
        self.rng = np.random.default_rng([7, first])
        self.rows, self.total = rows, total
        self.ids = np.arange(first, first + rows) + 1
        span = days * MICROS_PER_DAY
        offsets = self.rng.integers(span * first // total, span * (first + rows) // total, rows)
        self.micros = FIRST_DAY * MICROS_PER_DAY + np.sort(offsets)

    def dates(self) -> pa.Array:
        return pa.array((self.micros // MICROS_PER_DAY).astype(np.int32), pa.date32())

    def skewed(self, choices: list[str], nulls: float = 0) -> pa.Array:
        """Values of which the first are the most common."""
        indexes = (np.square(self.rng.random(self.rows)) * len(choices)).astype(np.int32)
        return pa.array(choices).take(pa.array(indexes, mask=self.rng.random(self.rows) < nulls))

    def hex(self, digits: int) -> pa.Array:
        text = self.rng.bytes(self.rows * digits // 2).hex().encode()
        return pa.array(np.frombuffer(text, f"S{digits}")).cast(pa.string())

    def prose(self, words: list[str], least: int, most: int) -> pa.Array:
        """Text that is nearly unique, from a vocabulary with a long tail."""
        offsets = np.concatenate([[0], np.cumsum(self.rng.integers(least, most + 1, self.rows))]).astype(np.int32)
        picks = (self.rng.random(offsets[-1]) ** 4 * len(words)).astype(np.int32)
        return pa.compute.binary_join(pa.ListArray.from_arrays(offsets, pa.array(words).take(picks)), " ")


def orders(draw: Draw) -> pa.Table:
    """Twelve columns of a shop's orders, in time order."""
    fixed, rng, rows = np.random.default_rng(7), draw.rng, draw.rows
    words = "ring bell twice side porch before lunch keep dry glass upstairs left".split()
    remarks = [" ".join(fixed.choice(words, fixed.integers(2, 9))) for _ in range(50_000)]
    return pa.table(
        {
            "order_id": draw.ids,
            "order_date": draw.dates(),
            "created_at": pa.array(draw.micros, pa.timestamp("us", "UTC")),
            "customer_id": rng.integers(1, 2_000_000, rows),
            "quantity": rng.integers(1, 12, rows, np.int32),
            "amount": pa.array(rng.lognormal(3.5, 1, rows).round(2)).cast(pa.decimal128(12, 2)),
            "weight_kg": rng.gamma(2, 1.5, rows).round(3),
            "status": draw.skewed(["delivered", "packed", "open", "refunded", "void"]),
            "sku": draw.skewed([f"SKU-{number:06}" for number in fixed.permutation(20_000)]),
            "token": draw.hex(16),
            "gift": rng.random(rows) < 0.1,
            "note": draw.skewed(remarks, nulls=0.7),
        }
    )


def shuffled(draw: Draw) -> pa.Table:
    """The orders, in no order."""
    return orders(draw).take(draw.rng.permutation(draw.rows))


def changes(draw: Draw) -> pa.Table:
    """Orders to merge into 50 times as many: half have the ID of one of those, on any day, and half are new."""
    ids = np.where(draw.ids % 2 == 0, draw.ids * 50, draw.total * 50 + draw.ids)
    return orders(draw).set_column(0, "order_id", pa.array(ids))


def updates(draw: Draw) -> pa.Table:
    """Orders to merge into 20,000 times as many: each has the ID of a random one of those."""
    ids = 1 + draw.rng.choice(draw.total * 20_000, draw.rows, replace=False)
    return orders(draw).set_column(0, "order_id", pa.array(ids))


def wide(draw: Draw) -> pa.Table:
    """200 columns of features."""
    rng, rows = draw.rng, draw.rows
    kinds: list[Callable[[], Any]] = [
        lambda: rng.normal(0, 1, rows),
        lambda: rng.poisson(20, rows),
        lambda: pa.array(rng.gamma(2, 10, rows).round(2), mask=rng.random(rows) < 0.5),
        lambda: draw.skewed([f"segment-{number}" for number in range(40)]),
        lambda: rng.integers(0, 10**9, rows),
        lambda: rng.random(rows) < 0.3,
    ]
    features = {f"feature_{number}": kinds[number % len(kinds)]() for number in range(198)}
    return pa.table({"order_id": draw.ids, "order_date": draw.dates(), **features})


def text(draw: Draw) -> pa.Table:
    """Reviews: about 450 bytes of text a row."""
    fixed = np.random.default_rng(7)
    words = ["".join(fixed.choice(list("aeiouetnrsldcmhp"), fixed.integers(2, 10))) for _ in range(30_000)]
    page = pa.compute.binary_join_element_wise("https://shop.example/reviews/", draw.hex(24), "")
    return pa.table(
        {
            "order_id": draw.ids,
            "order_date": draw.dates(),
            "page": page,
            "title": draw.prose(words, 3, 9),
            "body": draw.prose(words, 20, 90),
            "language": draw.skewed(["en", "de", "fr", "es", "ja", "pt"]),
        }
    )


SHAPES = {shape.__name__: shape for shape in (orders, shuffled, changes, updates, wide, text)}


class JSONLinesWriter(AbstractContextManager["JSONLinesWriter"]):
    def __init__(self, path: str, _: pa.Schema) -> None:
        self.file = open(path, "wb")

    def write_table(self, table: pa.Table) -> None:
        polars.DataFrame(table).with_columns(polars.selectors.decimal().cast(float)).write_ndjson(self.file)

    def __exit__(self, *_: object) -> None:
        self.file.close()


WRITERS = {
    "arrow": pa.ipc.new_file,
    "parquet": pyarrow.parquet.ParquetWriter,
    "csv": pyarrow.csv.CSVWriter,
    "jsonl": JSONLinesWriter,
}


def main(shape: str, total: int, days: int, paths: list[str]) -> None:
    with ExitStack() as files:
        writers: dict[str, Any] = {}
        for first in range(0, total, ROWS_AT_ONCE):
            table = SHAPES[shape](Draw(first, min(ROWS_AT_ONCE, total - first), total, days))
            for path in paths:
                ending = path.rpartition(".")[2]
                if path not in writers:
                    writers[path] = files.enter_context(WRITERS[ending](path, table.schema))
                writers[path].write_table(table, **({"max_chunksize": ARROW_BATCH_ROWS} if ending == "arrow" else {}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
