"""Write a cluster's frame: the workers stage its partitions as parts, and the driver publishes them as one snapshot.

How a frame is partitioned may differ from one attempt to the next. So if the table has the run already, the workers
only hash their rows, and the sum of their digests is compared with the run's.
"""

import dataclasses
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, Protocol

import pyarrow as pa

from . import _verbs
from ._call import arguments, call
from ._child import Interval
from ._dask import DaskPartitions
from ._errors import Conflict, Error, Invalid, TableWarning, warn
from ._flags import Location, only
from ._frames import is_a
from ._parts import PartWriter
from ._progress import Progress
from ._spark import SparkPartitions
from .options import DiscardOptions, InfoOptions, PublishOptions, WriteOptions
from .results import Result, RunWarning

# Every part is a commit to a branch, so a frame of more partitions has them joined.
_MOST_PARTS = 256
_NEEDS_ALL_ROWS = ("dedupe", "latest_by", "sequence_by", "delete_when")


class Partitions(Protocol):
    count: int

    def schema(self) -> pa.Schema:
        """Settle the columns' types over all the partitions."""

    def write(self, writer: PartWriter) -> Mapping[int, Result]:
        """Give the writer each partition that has rows, on the workers. The parts are numbered from 1."""


def write(frame: object, table: Location, options: dict[str, Any], progress: bool | None) -> Result:
    _check(options)
    writer = PartWriter(table, options | {"then": None})
    known = _ask_table(writer)
    if known and options.get("on_conflict") == "skip":
        return _skip(table, options)
    kind = DaskPartitions if is_a(frame, "dask.dataframe", "DataFrame") else SparkPartitions
    line = Progress(progress)
    partitions = kind(frame, _MOST_PARTS, line)
    try:
        if known:
            return _compare(partitions, table, options)
        return _land(partitions, writer, options)
    finally:
        line.clear()


def _check(options: Mapping[str, Any]) -> None:
    for name in _NEEDS_ALL_ROWS:
        if options.get(name):
            hint = "Do that on the cluster first, or collect the rows and write those. `key` checks the result."
            raise Invalid(f"a cluster's frame cannot take `{name}`, since no worker sees the others' rows", hint)
    if options.get("audit"):
        raise Invalid("a cluster's frame cannot take `audit`", "Write it with stage=True, check it, and then publish.")
    if options.get("part"):
        raise Invalid("a cluster's frame cannot take `part`", "Leave it out: its partitions are the parts.")
    if options.get("then") and options.get("stage"):
        raise Invalid("a staged run has no side effects", "Give `then` to publish, which makes the commit.")


def _exists(table: Location, options: Mapping[str, Any]) -> bool:
    try:
        _verbs.info(table, **only(InfoOptions, options))
    except Error as error:
        if type(error) is not Error:
            raise
        return False  # If it is there and cannot be read, the parts say so.
    return True


def _ask_table(writer: PartWriter) -> bool:
    """Report whether the table has the run, so that no part of it can be staged. This also checks the options."""
    if not _exists(writer.table, writer.options):
        return False
    try:
        return PartWriter(writer.table, writer.options | {"dry_run": True})(None, 1, 1).status == "skipped"
    except Conflict:
        return True


def _skip(table: Location, options: Mapping[str, Any], side_effects: bool = True) -> Result:
    """Return the run that the table has, without reading any rows."""

    def undone(_: Interval | None) -> None:
        raise Conflict("the run was undone while it was being compared", "Make the same call again.")

    skipping = {
        **options,
        "on_conflict": "skip",
        "reapply": None,
        "then": options.get("then") if side_effects else None,
    }
    return call([*arguments("write", table, WriteOptions, skipping), "-"], Result, undone)[0]


def _compare(partitions: Partitions, table: Location, options: dict[str, Any]) -> Result:
    hasher = PartWriter(table, options | {"then": None, "dry_run": True, "run_id": f"compare-{uuid.uuid4()}"})
    parts = partitions.write(hasher).values()
    stored = _skip(table, options, side_effects=False)
    if _digest(parts) != stored.digest:
        rows = sum(part.rows for part in parts)
        raise Conflict(
            f"run {stored.run_id} is in the table with other rows: {stored.rows:,} there, and {rows:,} in the frame",
            'To record a correction, give it a new calc_version or source_version. Or add on_conflict="replace".',
        )
    return dataclasses.replace(_skip(table, options) if options.get("then") else stored, compared=True)


def _land(partitions: Partitions, writer: PartWriter, options: dict[str, Any]) -> Result:
    if options.get("evolve") or not _exists(writer.table, options):
        partitions.schema()
    staged = dict(partitions.write(writer))
    if not staged:
        args = [*arguments("write", writer.table, WriteOptions, options), "-"]
        return call(args, Result, lambda _: partitions.schema().empty_table())[0]
    if not options.get("dry_run"):
        for number in sorted(set(range(1, partitions.count + 1)) - staged.keys()):
            staged[number] = writer(None, number, partitions.count)
    parts = list(staged.values())
    if any(part.status == "skipped" for part in parts):  # Another attempt has published the run meanwhile.
        return _compare(partitions, writer.table, options)
    whole = _joined(parts)
    if not options.get("stage") and not options.get("dry_run"):
        whole = _publish(whole, writer.table, options)
    warn(TableWarning(each.message, each.code, each.column) for each in whole.warnings)
    return whole


def _publish(staged: Result, table: Location, options: Mapping[str, Any]) -> Result:
    """Publish just the rows that this call staged: another attempt at the run could have replaced some parts."""
    terms = only(PublishOptions, options)
    try:
        _expect(staged, _verbs.publish(table, staged.run_id, **terms | {"dry_run": True}))
        published = _verbs.publish(table, staged.run_id, **terms)
    except Error:
        with suppress(Error):
            _verbs.discard(table, staged.run_id, **only(DiscardOptions, options))
        raise
    _expect(staged, published)
    return dataclasses.replace(
        published,
        created=staged.created,
        columns=staged.columns or published.columns,
        outside_rows=staged.outside_rows,
        warnings=_distinct([*staged.warnings, *published.warnings]),
    )


def _expect(staged: Result, published: Result) -> None:
    if published.digest != staged.digest:
        raise Conflict(
            f"another attempt has staged other rows for run {staged.run_id} meanwhile",
            "Let only one attempt run at a time, and make the same call again.",
            [published],
        )


def _joined(parts: list[Result]) -> Result:
    return dataclasses.replace(
        parts[0],
        snapshot_id=None,
        branch=None,
        rows=sum(part.rows for part in parts),
        replaced_rows=max(part.replaced_rows for part in parts),
        files=sum(part.files for part in parts),
        outside_rows=sum(part.outside_rows for part in parts),
        digest=_digest(parts),
        created=any(part.created for part in parts),
        columns=max((part.columns for part in parts), key=len),
        warnings=_distinct([warning for part in parts for warning in part.warnings]),
    )


def _distinct(warnings: list[RunWarning]) -> list[RunWarning]:
    return list({(warning.code, warning.column): warning for warning in warnings}.values())


def _digest(parts: Iterable[Result]) -> str:
    """A digest of version 1 is the sum of its rows' 128-bit hashes."""
    total = sum(int((part.digest or "").removeprefix("1:"), 16) for part in parts)
    return f"1:{total % 2**128:032x}"
