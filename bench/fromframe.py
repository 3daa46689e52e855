"""The `frame` suite: onceberg.write of a frame that is in memory, beside PyIceberg and Polars."""

import os
import subprocess
from collections.abc import Callable

from arena import REPOSITORY, Arena, output_of, peers_script
from measure import Entrant, print_table, race

DAYS = 10
# They stay out of the peers' environment, where PyArrow would import pandas on the clock.
PACKAGES = ["pandas==3.1.2", "psutil==7.*"]
# Each one's name, and its job in frames.py.
OURS = {"onceberg, from PyArrow": "pyarrow", "onceberg, from Polars": "polars", "onceberg, from pandas": "pandas"}
PEERS = {"PyIceberg": "pyiceberg", "Polars `sink_iceberg`": "polars-iceberg"}


def install(arena: Arena) -> str:
    """Returns a folder with the Python package, which holds the benchmark's binary."""
    folder = str(arena.work / "packages")
    pip = [f"{os.environ['ONCEBERG_BENCH_PEERS']}/bin/pip", "install", "--quiet", "--no-deps", "--target", folder]
    environment = os.environ | {"ONCEBERG_WHEEL_BINARY": arena.binary}
    subprocess.run([*pip, str(REPOSITORY / "python"), *PACKAGES], env=environment, check=True)
    return folder


def frame(arena: Arena, rounds: int, rows: int) -> None:
    source = arena.data("orders", rows, DAYS, "arrow")
    packages = install(arena)

    def command(job: str, *flags: str) -> Callable[[str], list[str]]:
        script = ["env", f"PYTHONPATH={packages}", *peers_script("frames.py", job, source)]
        return lambda folder: [*script, folder, *flags]

    def entrant(name: str, job: str) -> Entrant:
        one = arena.other_tool(name, arena.fresh, command(job), "catalog" if name in PEERS else "onceberg", [source])
        one.peer = name in PEERS
        return one

    jobs = OURS | PEERS
    race(f"{rows:,} orders from memory", rounds, [entrant(name, job) for name, job in jobs.items()])
    added = [[name, output_of(command(job, "--memory")(arena.fresh())).strip()] for name, job in jobs.items()]
    print_table("Memory beyond the frame's own, in one more round", ["Tool", "Peak MiB added"], added)
