"""The `delete` suite: 100 keys out of the orders, where they are in every file and where they are in few."""

import json
import sys

from arena import Arena, first_days, output_of, peers_script, script
from measure import Entrant, race

DAYS = 10
KEYS = 100
# Each peer's name, its jobs in peers.py that load and delete, and its kind of output in outputs.py.
PEERS = (("delta-rs", "delta", "delta-delete", "delta"), ("PyIceberg", "pyiceberg", "pyiceberg-delete", "catalog"))


def keys_among_first(arena: Arena, rows: int, of: int) -> str:
    """Returns a CSV of order IDs that are evenly spread over the first rows."""
    path = arena.inputs / f"keys-{rows}-of-{of}.csv"
    ids = [1 + rows * number // KEYS for number in range(KEYS)]
    path.write_text("".join(f"{line}\n" for line in ["order_id", *ids]))
    return str(path)


def ours(arena: Arena, source: str, keys: str, rewritten: list[str]) -> Entrant:
    tables: list[str] = []
    check_rows = arena.checker("onceberg", [source, keys])

    def prepare() -> list[str]:
        tables.append(arena.made_by("write", [*first_days(DAYS), source]))
        return [arena.binary, "delete", tables[-1], "--json", "--keys", keys, "--key", "order_id", "--run-id", "keys"]

    def check(printed: str) -> int:
        if json.loads(printed)["deleted_rows"] != KEYS:
            sys.exit(f"expected {KEYS} deleted rows: {printed}")
        rewritten.append(output_of(script("rewritten.py", tables[-1], keys)))
        return check_rows(tables[-1])

    return Entrant("onceberg", prepare, check)


def peer(arena: Arena, source: str, keys: str, name: str, loader: str, job: str, kind: str) -> Entrant:
    def command(folder: str) -> list[str]:
        return peers_script("peers.py", job, keys, folder)

    return arena.other_tool(name, lambda: arena.made_by_peer(loader, source), command, kind, [source, keys])


def delete(arena: Arena, rounds: int, rows: int) -> None:
    source = arena.data("orders", rows, DAYS, "arrow")
    for where, among in (("every day", rows), ("two days", rows * 3 // (2 * DAYS))):
        keys = keys_among_first(arena, among, rows)
        rewritten: list[str] = []
        entrants = [ours(arena, source, keys, rewritten), *(peer(arena, source, keys, *each) for each in PEERS)]
        race(f"Deleting {KEYS} keys of {where} from {rows:,} orders", rounds, entrants)
        print(f"\n{rewritten[0]}", end="", flush=True)
