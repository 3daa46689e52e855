"""The benchmark's folder, and the entrants that work in it."""

import datetime
import itertools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from measure import Entrant

FIRST_DAY = datetime.date(2026, 10, 1)
BUCKET = "bench"
RELEASED_COMMIT = "125c12f"
REPOSITORY = Path(__file__).parent.parent
# The peers that load a file: each one's name, its job in peers.py, and its kind of output in outputs.py.
LOADERS = (
    ("Polars `sink_parquet`", "polars", "files"),
    ("Polars `sink_iceberg`", "polars-iceberg", "catalog"),
    ("PyIceberg", "pyiceberg", "catalog"),
    ("DuckDB", "duckdb", "files"),
    ("delta-rs", "delta", "delta"),
)


def script(name: str, *arguments: object) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name(name)), *map(str, arguments)]


def peers_script(name: str, *arguments: object) -> list[str]:
    """Runs a script in the environment that bench/run installs the peers in."""
    return [f"{os.environ['ONCEBERG_BENCH_PEERS']}/bin/python", *script(name, *arguments)[1:]]


def spark_script(name: str, *arguments: object) -> list[str]:
    output_of([str(REPOSITORY / "scripts" / "services"), "install", "spark"])
    services = Path(os.environ["ONCEBERG_BENCH_PEERS"]).parent
    return [str(services / "spark" / "bin" / "python"), *script(name, *arguments)[1:]]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def first_days(days: int) -> list[str]:
    return [
        "--start",
        str(FIRST_DAY),
        "--end",
        str(FIRST_DAY + datetime.timedelta(days)),
        "--date-column",
        "order_date",
    ]


def expect_status(printed: str, status: str) -> None:
    if not printed:
        sys.exit("the command printed no result")
    for line in map(json.loads, printed.splitlines()):
        if line["status"] != status or not line["compared"]:
            sys.exit(f"expected a run that was {status} and compared: {line}")


class Arena:
    def __init__(self, work: Path, inputs: Path | None = None, timeout: int = 0) -> None:
        """`inputs` is a folder that outlives the run. `timeout` bounds a peer's merge, in seconds."""
        self.work = work
        self.inputs = inputs or work / "data"
        self.timeout = timeout
        self.binary = str(work / "onceberg")
        self.serial = itertools.count()

    def kept(self, name: str, command: Callable[[str], list[str]]) -> str:
        """Returns a file among the inputs. The first time, it runs the command that writes it to a given path."""
        path = self.inputs / name
        if not path.exists():
            self.inputs.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"partial-{name}")
            output_of(command(str(partial)))
            partial.rename(path)
        return str(path)

    def build_released(self) -> str:
        """Returns the binary of the released commit, which is built from the git history."""
        return self.kept(f"released-{RELEASED_COMMIT}", lambda path: [str(REPOSITORY / ".ci" / "build-released"), path])

    def data(self, shape: str, rows: int, days: int, ending: str) -> str:
        return self.kept(f"{shape}-{rows}-{days}.{ending}", lambda path: script("shapes.py", shape, rows, days, path))

    def lineitem(self, scale: float) -> str:
        return self.kept(f"lineitem-{scale:g}.parquet", lambda path: peers_script("lineitem.py", scale, path))

    def clear(self) -> None:
        for folder in ("data", "out"):
            shutil.rmtree(self.work / folder, ignore_errors=True)

    def fresh(self, on_s3: bool = False) -> str:
        return f"s3://{BUCKET}/{next(self.serial)}" if on_s3 else str(self.work / "out" / str(next(self.serial)))

    def made_by(self, verb: str, flags: Sequence[str], binary: str = "") -> str:
        """Returns a new table, written off the clock."""
        table = self.fresh()
        output_of([binary or self.binary, verb, table, *flags])
        return table

    def checked(self, kind: str, output: str, truth: Sequence[str]) -> int:
        size = int(output_of(peers_script("outputs.py", kind, output, *truth)))
        shutil.rmtree(output, ignore_errors=True)
        return size

    def checker(self, kind: str, truth: Sequence[str]) -> Callable[[str], int]:
        """Returns a function that deletes an output. It checks the first one's rows, and always returns its size."""
        sizes: list[int] = []

        def check(output: str) -> int:
            if not sizes:
                sizes.append(self.checked(kind, output, truth))
            shutil.rmtree(output, ignore_errors=True)
            return sizes[0]

        return check

    def onceberg(
        self,
        name: str,
        flags: Sequence[str],
        truth: Sequence[str],
        verb: str = "write",
        on_s3: bool = False,
        after: Sequence[str] = (),
        status: str = "committed",
        binary: str = "",
    ) -> Entrant:
        """Writes a new table, or one that a write with the flags in `after` has made. `truth` is what it must hold."""
        tables: list[str] = []
        check_rows = self.checker("onceberg", truth)

        def prepare() -> list[str]:
            tables.append(self.made_by("write", after, binary) if after else self.fresh(on_s3))
            return [binary or self.binary, verb, tables[-1], "--json", *flags]

        def check(printed: str) -> int:
            expect_status(printed, status)
            return check_rows(tables[-1])

        return Entrant(name, prepare, check)

    def onceberg_in_catalog(self, flags: Sequence[str], source: str) -> Entrant:
        """Writes into an empty table that PyIceberg has made, off the clock."""
        folders: list[str] = []
        check_rows = self.checker("catalog", [source])

        def prepare() -> list[str]:
            folders.append(self.made_by_peer("empty", source))
            catalog = ["--catalog", f"sqlite:///{folders[-1]}/catalog.db", "--property", "name=peer"]
            return [self.binary, "write", "bench.rows", "--json", *catalog, *flags, source]

        def check(printed: str) -> int:
            expect_status(printed, "committed")
            return check_rows(folders[-1])

        return Entrant("onceberg", prepare, check)

    def made_by_peer(self, job: str, source: str) -> str:
        folder = self.fresh()
        output_of(peers_script("peers.py", job, source, folder))
        return folder

    def other_tool(
        self, name: str, folder: Callable[[], str], command: Callable[[str], list[str]], kind: str, truth: Sequence[str]
    ) -> Entrant:
        """Times what `command` returns for a folder that `folder` has made ready."""
        folders: list[str] = []
        check_rows = self.checker(kind, truth)

        def prepare() -> list[str]:
            folders.append(folder())
            return command(folders[-1])

        return Entrant(name, prepare, lambda _: check_rows(folders[-1]), times_itself=True, peer=True)

    def peer(
        self,
        name: str,
        job: str,
        source: str,
        truth: str,
        kind: str = "catalog",
        on_s3: bool = False,
        table_exists: bool = False,
    ) -> Entrant:
        def folder() -> str:
            return self.made_by_peer("empty", source) if table_exists and kind == "catalog" else self.fresh()

        def command(folder: str) -> list[str]:
            warehouse = ["--warehouse", self.fresh(on_s3)] if on_s3 else []
            return peers_script("peers.py", job, source, folder, *warehouse)

        return self.other_tool(name, folder, command, kind, [truth])

    def peers(self, source: str, truth: str, table_exists: bool = False) -> list[Entrant]:
        return [self.peer(name, job, source, truth, kind, table_exists=table_exists) for name, job, kind in LOADERS]

    def merging_peers(self, source: str, changes: str) -> list[Entrant]:
        """Each merges into a table of `source`, which is loaded off the clock."""

        def merger(name: str, loader: str, kind: str, command: Callable[[str], list[str]]) -> Entrant:
            entrant = self.other_tool(name, lambda: self.made_by_peer(loader, source), command, kind, [source, changes])
            entrant.timeout = self.timeout
            return entrant

        def job(name: str) -> Callable[[str], list[str]]:
            return lambda folder: peers_script("peers.py", name, changes, folder, "--timeout", self.timeout)

        def spark(folder: str) -> list[str]:
            return spark_script("sparkmerge.py", source, changes, folder, self.timeout, "upsert")

        return [
            merger("delta-rs", "delta", "delta", job("delta-merge")),
            merger("Spark", "empty", "catalog", spark),
            merger("PyIceberg", "pyiceberg", "catalog", job("pyiceberg-merge")),
        ]
