"""The verbs that give the binary no rows, or only keys or rows to compare with, and return its JSON."""

import datetime as dt
from typing import Unpack

from . import _flags, results
from . import options as kinds
from ._call import Producer, arguments, call
from ._flags import Location, listed
from ._frames import Files, Frame, files_in, is_files

RunID = str | dt.date


def operands(*run_ids: RunID | None) -> list[str]:
    return [_flags.operand(_flags.run_id(each)) for each in run_ids if each is not None]


def _input(flag: str, rows: Frame | Files | None) -> tuple[list[str], Producer | None]:
    if rows is None:
        return [], None
    if is_files(rows):
        return [f"{flag}={_flags.file(name)}" for name in files_in(rows)], None
    return [f"{flag}=-"], lambda _: rows


@listed
def publish(table: Location, run_id: RunID, **options: Unpack[kinds.PublishOptions]) -> results.Result:
    """Land a staged run, with all its parts, as one snapshot."""
    return call(arguments("publish", table, kinds.PublishOptions, options) + operands(run_id), results.Result)[0]


@listed
def discard(table: Location, run_id: RunID, **options: Unpack[kinds.DiscardOptions]) -> results.Discarded:
    """Remove a staged run's branches."""
    return call(arguments("discard", table, kinds.DiscardOptions, options) + operands(run_id), results.Discarded)[0]


@listed
def delete(
    table: Location, *, keys: Frame | Files | None = None, **options: Unpack[kinds.DeleteOptions]
) -> results.Result:
    """Delete rows as one run: by `where`, by `before`, or those whose `key` is in the frame or files `keys`."""
    flags, producer = _input("--keys", keys)
    return call(arguments("delete", table, kinds.DeleteOptions, options) + flags, results.Result, producer)[0]


@listed
def alter(table: Location, **options: Unpack[kinds.AlterOptions]) -> results.Altered:
    """Add, rename, drop or retype columns, and set properties, in one commit."""
    return call(arguments("alter", table, kinds.AlterOptions, options), results.Altered)[0]


@listed
def rollback(table: Location, run_id: RunID | None = None, **options: Unpack[kinds.RollbackOptions]) -> results.Undone:
    """Go back to the state before a run."""
    return call(arguments("rollback", table, kinds.RollbackOptions, options) + operands(run_id), results.Undone)[0]


@listed
def revert(table: Location, *run_ids: RunID, **options: Unpack[kinds.RevertOptions]) -> results.Undone:
    """Undo some runs, and keep the later ones."""
    return call(arguments("revert", table, kinds.RevertOptions, options) + operands(*run_ids), results.Undone)[0]


@listed
def runs(table: Location, run_id: RunID | None = None, **options: Unpack[kinds.RunsOptions]) -> list[results.Run]:
    """List the history, newest first, or the commits of one run."""
    return call(arguments("runs", table, kinds.RunsOptions, options) + operands(run_id), results.Run)


@listed
def status(table: Location | None = None, **options: Unpack[kinds.StatusOptions]) -> list[results.DayStatus]:
    """Tell which days are loaded. With check=True, a gap raises Rejected."""
    return call(arguments("status", table, kinds.StatusOptions, options), results.DayStatus)


@listed
def info(table: Location, **options: Unpack[kinds.InfoOptions]) -> results.Info:
    """Describe the table, and how other engines open it."""
    return call(arguments("info", table, kinds.InfoOptions, options), results.Info)[0]


@listed
def verify(
    table: Location | None = None, *, against: Frame | Files | None = None, **options: Unpack[kinds.VerifyOptions]
) -> list[results.VerifiedDay]:
    """Check each day's files and rows, also against a frame or files. A difference raises Rejected, with the days."""
    flags, producer = _input("--against", against)
    return call(arguments("verify", table, kinds.VerifyOptions, options) + flags, results.VerifiedDay, producer)


@listed
def report(table: Location, *, output: Location, **options: Unpack[kinds.ReportOptions]) -> results.Report:
    """Write one HTML page of the days, the runs and a run's changes."""
    args = [*arguments("report", table, kinds.ReportOptions, options), f"--output={_flags.file(output)}"]
    return call(args, results.Report)[0]


@listed
def register(table: Location, name: str, **options: Unpack[kinds.RegisterOptions]) -> results.Registered:
    """Move a table that is named by its path into `catalog`, as NAMESPACE.TABLE."""
    return call(arguments("register", table, kinds.RegisterOptions, options) + operands(name), results.Registered)[0]
