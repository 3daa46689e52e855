"""The `vectors` suite: a merge-on-read of a few random keys into a large table of format v3."""

import json
import sys
from pathlib import Path

from arena import Arena, expect_status, first_days, spark_script
from measure import Entrant, race

DAYS = 10
ROWS_PER_KEY = 20_000
PROPERTIES = ("format-version=3", "write.merge.mode=merge-on-read")


def size_of(table: str) -> int:
    return sum(path.stat().st_size for path in Path(table).rglob("*") if path.is_file())


def newest_summary(table: str) -> dict[str, str]:
    folder = Path(table, "metadata")
    version = (folder / "version-hint.text").read_text()
    summary: dict[str, str] = json.loads((folder / f"v{version}.metadata.json").read_text())["snapshots"][-1]["summary"]
    return summary


def ours(arena: Arena, source: str, changes: str, keys: int, notes: list[str]) -> Entrant:
    sizes: dict[str, int] = {}
    check_rows = arena.checker("onceberg", [source, changes])

    def prepare() -> list[str]:
        table = arena.made_by("write", [*first_days(DAYS), *(f"--table-property={p}" for p in PROPERTIES), source])
        sizes[table] = size_of(table)
        merge = ["--mode", "merge", "--key", "order_id", "--run-id", "changes"]
        return [arena.binary, "write", table, "--json", *merge, changes]

    def check(printed: str) -> int:
        expect_status(printed, "committed")
        table, before = sizes.popitem()
        summary = newest_summary(table)
        if "deleted-data-files" in summary or summary.get("added-position-deletes") != str(keys):
            sys.exit(f"expected {keys} deleted positions, and no data file rewritten: {summary}")
        written = size_of(table) - before
        notes.append(
            f"onceberg rewrote no data file, and wrote {written:,} bytes: {written / before:.3%} of the table."
        )
        return check_rows(table)

    return Entrant("onceberg", prepare, check)


def vectors(arena: Arena, rounds: int, rows: int) -> None:
    keys = 4 * rows // ROWS_PER_KEY
    source = arena.data("orders", keys * ROWS_PER_KEY, DAYS, "parquet")
    changes = arena.data("updates", keys, DAYS, "parquet")
    notes: list[str] = []

    def command(folder: str) -> list[str]:
        return spark_script("sparkmerge.py", source, changes, folder, arena.timeout, "update", *PROPERTIES)

    spark = arena.other_tool(
        "Spark", lambda: arena.made_by_peer("empty", source), command, "catalog", [source, changes]
    )
    spark.timeout = arena.timeout
    title = f"A merge-on-read of {keys:,} random keys into {keys * ROWS_PER_KEY:,} orders"
    race(title, rounds, [ours(arena, source, changes, keys, notes), spark])
    print(f"\n{notes[0]}", flush=True)
