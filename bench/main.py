"""The benchmark's suites. Start them with bench/run, which provides the binary, Python, MinIO and PostgreSQL."""

import argparse
import itertools
import os
import platform
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from arena import BUCKET, FIRST_DAY, RELEASED_COMMIT, REPOSITORY, Arena, expect_status, first_days, output_of, script
from deletes import delete
from fromdatabase import postgres
from fromframe import frame
from hourly import hourly
from measure import Entrant, print_standings, race
from sortedload import sort
from vectors import vectors

DAYS = 10
DEFAULT_ROWS = 5_000_000
CSV_TYPES = ["--type", "created_at=timestamptz", "--type", "amount=decimal(12,2)", "--type", "token=string"]


def both_binaries(
    arena: Arena, flags: list[str], truth: str, after: Sequence[str] = (), status: str = "committed"
) -> list[Entrant]:
    binaries = {"onceberg": arena.binary, f"onceberg at `{RELEASED_COMMIT}`": arena.build_released()}
    return [
        arena.onceberg(name, flags, [truth], after=after, status=status, binary=binary)
        for name, binary in binaries.items()
    ]


def formats(arena: Arena, rounds: int, rows: int) -> None:
    truth = arena.data("orders", rows, DAYS, "arrow")
    for name in ("Arrow", "Parquet", "CSV"):
        source = arena.data("orders", rows, DAYS, name.lower())
        ours = both_binaries(arena, [*first_days(DAYS), source, *(CSV_TYPES if name == "CSV" else [])], truth)
        race(f"{rows:,} orders from {name}", rounds, ours + arena.peers(source, truth))


def variants(arena: Arena, rounds: int, rows: int) -> None:
    arrow, csv = (arena.data("orders", rows, DAYS, ending) for ending in ("arrow", "csv"))
    race(f"{rows:,} orders from CSV, with no --type", rounds, both_binaries(arena, [*first_days(DAYS), csv], arrow))
    flags = [*first_days(DAYS), arrow]
    race("A retry that skips", rounds, both_binaries(arena, flags, arrow, after=flags, status="skipped"))


def lineitem(arena: Arena, rounds: int, rows: int) -> None:
    scale = rows / DEFAULT_ROWS
    source = arena.lineitem(scale)
    # onceberg makes only tables that are partitioned by day.
    ours = arena.onceberg_in_catalog(["--start", "1992-01-01", "--end", "1999-01-01"], source)
    peers = arena.peers(source, source, table_exists=True)
    race(f"`lineitem` at scale {scale:g} from Parquet", rounds, [ours, *peers])


def race_shape(arena: Arena, rounds: int, shape: str, rows: int, title: str) -> None:
    source = arena.data(shape, rows, DAYS, "arrow")
    ours = arena.onceberg("onceberg", [*first_days(DAYS), source], [source])
    race(f"{rows:,} {title} from Arrow", rounds, [ours, *arena.peers(source, source)])


def text(arena: Arena, rounds: int, rows: int) -> None:
    race_shape(arena, rounds, "text", rows // 5, "rows of free text")


def shapes(arena: Arena, rounds: int, rows: int) -> None:
    race_shape(arena, rounds, "wide", rows // 10, "rows of 200 columns")
    race_shape(arena, rounds, "shuffled", rows, "shuffled orders")


def minio(arena: Arena, rounds: int, rows: int) -> None:
    output_of(script("outputs.py", "bucket", BUCKET))
    source = arena.data("orders", rows, DAYS, "arrow")
    ours = arena.onceberg("onceberg", [*first_days(DAYS), source], [source], on_s3=True)
    race(
        f"{rows:,} orders from Arrow to MinIO",
        rounds,
        [ours, arena.peer("PyIceberg", "pyiceberg", source, source, on_s3=True)],
    )


def growth(arena: Arena, rounds: int, rows: int, ending: str, flags: list[str], title: str) -> None:
    entrants = []
    for count in (rows, rows * 10):
        source, truth = (arena.data("orders", count, DAYS, kind) for kind in (ending, "arrow"))
        entrants.append(arena.onceberg(f"{count:,} rows", [*first_days(DAYS), *flags, source], [truth]))
    race(title, rounds, entrants)


def scale(arena: Arena, rounds: int, rows: int) -> None:
    growth(arena, rounds, rows, "arrow", [], "Ten times the orders, arrow to disk")


def budget(arena: Arena, rounds: int, rows: int) -> None:
    for ending in ("arrow", "parquet", "csv", "jsonl"):
        growth(
            arena,
            rounds,
            rows // 5,
            ending,
            ["--memory", "64MiB"],
            f"Ten times the orders with --memory 64MiB, {ending}",
        )


def startup(arena: Arena, rounds: int, _: int) -> None:
    source, truth = (arena.data("orders", 1, 1, ending) for ending in ("csv", "arrow"))
    race("One row to a new table", rounds, [arena.onceberg("onceberg", [*first_days(1), *CSV_TYPES, source], [truth])])


def merge(arena: Arena, rounds: int, rows: int) -> None:
    source, changes = arena.data("orders", rows, DAYS, "parquet"), arena.data("changes", rows // 50, DAYS, "parquet")
    load = [*first_days(DAYS), source]
    flags = ["--mode", "merge", "--key", "order_id", "--run-id", "changes", changes]
    ours = arena.onceberg("onceberg", flags, [source, changes], after=load)
    race(f"A merge of {rows // 50:,} orders into {rows:,}", rounds, [ours, *arena.merging_peers(source, changes)])


def backfill(arena: Arena, rounds: int, _: int) -> None:
    days, rows = 365, 365 * 72
    source, truth = (arena.data("orders", rows, days, ending) for ending in ("csv", "arrow"))
    ours = arena.onceberg("onceberg", [*first_days(days), *CSV_TYPES, source], [truth], verb="backfill")
    race(
        f"Backfill: {days} snapshots from one CSV",
        rounds,
        [ours, arena.peer("PyIceberg", "pyiceberg-backfill", source, truth)],
    )


def history(arena: Arena, rounds: int, _: int) -> None:
    day = arena.data("orders", 100, 1, "arrow")

    def one_more(runs: int, expired: bool) -> Entrant:
        table = arena.made_by("backfill", [*first_days(runs), arena.data("orders", runs * 100, runs, "arrow")])
        versions = itertools.count()

        def prepare() -> list[str]:
            if expired:
                output_of([arena.binary, "maintain", "expire", table, "--older-than", "0s", "--keep", "10"])
            return [
                arena.binary,
                "write",
                table,
                "--json",
                "--date",
                str(FIRST_DAY),
                "--calc-version",
                str(next(versions)),
                day,
            ]

        def check(printed: str) -> int | None:
            expect_status(printed, "committed")
            return None

        return Entrant(f"{runs:,} runs{', expired' if expired else ''}", prepare, check)

    race(
        "One more write, which replaces the oldest day",
        rounds,
        [one_more(10, False), one_more(3650, True), one_more(3650, False)],
    )


def distant(arena: Arena, _rounds: int, _rows: int) -> None:
    # In a process of its own, because it holds large rows, and a child's peak memory starts from its parent's.
    subprocess.run(script("distant.py", "--binary", arena.binary), check=True)


SUITES: dict[str, Callable[[Arena, int, int], None]] = {
    suite.__name__: suite
    for suite in (
        formats,
        frame,
        lineitem,
        text,
        variants,
        shapes,
        minio,
        distant,
        scale,
        budget,
        startup,
        merge,
        vectors,
        delete,
        backfill,
        history,
        hourly,
        sort,
        postgres,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time onceberg beside other writers.")
    parser.add_argument("suites", nargs="*", choices=SUITES, help="default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=DEFAULT_ROWS, help="a multiple of 100; lineitem scales with it")
    parser.add_argument("--data", type=Path, help="a folder that keeps the inputs and the released binary between runs")
    parser.add_argument("--timeout", type=int, default=300, help="the seconds that a peer's merge may take")
    parser.add_argument("--work", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    pins = (REPOSITORY / "bench" / "requirements.txt").read_text().splitlines()
    peers = ", ".join(pin for pin in pins if not pin.startswith("#"))
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}; {peers}; medians of {arguments.rounds}",
        flush=True,
    )
    arena = Arena(arguments.work, arguments.data and arguments.data.resolve(), arguments.timeout)
    for name in arguments.suites or SUITES:
        SUITES[name](arena, arguments.rounds, arguments.rows)
        arena.clear()
    print_standings()


if __name__ == "__main__":
    main()
