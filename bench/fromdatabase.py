"""The `postgres` suite: a load with --from, beside the same rows through psql and CSV."""

import os
import shlex
from pathlib import Path

from arena import FIRST_DAY, Arena, expect_status, first_days, output_of
from measure import Entrant, race

DAYS = 10
COLUMNS = """
    order_id bigint, order_date date, created_at timestamptz, customer_id bigint, quantity integer,
    amount numeric(12,2), weight_kg double precision, status text, sku text, token text, gift boolean, note text
"""
# What CSV needs, for a table of the same types.
CSV_TYPES = ["--type", "quantity=int", "--type", "amount=decimal(12,2)", "--type", "token=string"]


def psql(statement: str) -> list[str]:
    services = Path(os.environ["ONCEBERG_BENCH_PEERS"]).parent
    program = services / "postgres" / "bin" / "psql"
    return [str(program), os.environ["ONCEBERG_TEST_POSTGRES"], "--no-psqlrc", "--quiet", "--command", statement]


def through_csv(arena: Arena, truth: str) -> Entrant:
    """Its peak memory is that of the larger of the two processes, and its CPU time is their sum."""
    tables: list[str] = []
    check_rows = arena.checker("onceberg", [truth])
    query = f"select * from orders where order_date >= '{FIRST_DAY}' and order_date < date '{FIRST_DAY}' + {DAYS}"
    export = psql(f"copy ({query}) to stdout (format csv, header)")

    def prepare() -> list[str]:
        tables.append(arena.fresh())
        write = [arena.binary, "write", tables[-1], "--json", *first_days(DAYS), *CSV_TYPES]
        return ["bash", "-o", "pipefail", "-c", f"{shlex.join(export)} | {shlex.join(write)}"]

    def check(printed: str) -> int:
        expect_status(printed, "committed")
        return check_rows(tables[-1])

    return Entrant("`psql` and CSV", prepare, check)


def postgres(arena: Arena, rounds: int, rows: int) -> None:
    truth, csv = (arena.data("orders", rows, DAYS, ending) for ending in ("arrow", "csv"))
    output_of(psql(f"create unlogged table orders ({COLUMNS})"))
    try:
        quoted = csv.replace("'", "''")
        output_of(psql(f"\\copy orders from '{quoted}' (format csv, header)"))
        output_of(psql("vacuum (freeze, analyze) orders"))
        query = "select * from orders where order_date >= $1 and order_date < $2"
        flags = [*first_days(DAYS), "--from", os.environ["ONCEBERG_TEST_POSTGRES"], "--query", query]
        entrants = [arena.onceberg("`--from`", flags, [truth]), through_csv(arena, truth)]
        race(f"{rows:,} orders from PostgreSQL on this machine", rounds, entrants)
    finally:
        output_of(psql("drop table orders"))
