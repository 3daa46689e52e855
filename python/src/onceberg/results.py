"""What the verbs return: each line of the binary's JSON as a frozen dataclass, with the same names and values."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_type_hints


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    required: bool


@dataclass(frozen=True)
class RunWarning:
    code: str
    column: str | None
    message: str


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    status: str
    # These are set only on a result that an exception carries.
    error: str | None = None
    hint: str | None = None


@dataclass(frozen=True, kw_only=True)
class _OfTable:
    # The table's short name, under all=True.
    table: str | None = None


@dataclass(frozen=True)
class Result(_Outcome):
    """One run of write, backfill, publish or delete."""

    run_id: str
    snapshot_id: str | None
    rows: int
    replaced_rows: int
    files: int
    digest: str | None
    compared: bool
    start: str | None
    end: str | None
    backfill_id: str | None
    superseded_by: list[str]
    branch: str | None
    duplicate_rows: int
    outside_rows: int
    deleted_rows: int
    late_rows: int
    unmatched_keys: int
    created: bool
    columns: list[Column]
    effects_done: list[str]
    effects_owed: list[str]
    warnings: list[RunWarning]


@dataclass(frozen=True)
class Discarded(_Outcome):
    run_id: str | None
    branches: list[str]


@dataclass(frozen=True)
class ColumnChange:
    from_: Column
    to: Column


@dataclass(frozen=True)
class Altered(_Outcome):
    added: list[Column]
    dropped: list[Column]
    renamed: list[ColumnChange]
    retyped: list[ColumnChange]
    reordered: bool
    set: list[str]
    unset: list[str]
    upgraded_to: int | None
    snapshot_id: str | None
    rows: int
    files: int
    no_longer_revertible: list[str]


@dataclass(frozen=True)
class UndoneDay:
    date: str | None
    rows_out: int
    rows_back: int


@dataclass(frozen=True)
class Commit:
    run_id: str
    snapshot_id: str | None


@dataclass(frozen=True)
class Undone(_Outcome):
    """A rollback or a revert."""

    snapshot_id: str | None
    undone: list[str]
    restored: list[str]
    external_commits: int
    days: list[UndoneDay]
    withheld_rows: int
    schema_kept: bool
    blocked: list[str]
    still_applied: list[Commit]


@dataclass(frozen=True)
class Run:
    """One commit in the table's history."""

    run_id: str | None
    state: str
    snapshot_id: str | None
    mode: str | None
    rows: int
    replaced_rows: int | None
    start: str | None
    end: str | None
    scope: dict[str, str]
    before: str | None
    selected_by: list[str]
    committed_at: str | None
    attempt: str | None
    revertible: bool
    expired: bool
    digest: str | None
    source_version: str | None
    calc_version: str | None
    meta: dict[str, str]
    backfill_id: str | None
    supersedes: list[str]
    superseded_by: list[str]
    effects_done: list[str]
    effects_owed: list[str]
    undone_at: str | None
    undone_by: str | None
    undone_with: str | None
    undone_in: str | None
    reason: str | None
    undid: list[str]
    branches: list[str]
    parts: int
    operation: str | None
    engine: str | None


@dataclass(frozen=True)
class DayStatus(_OfTable):
    date: str
    state: str
    rows: int | None
    run_id: str | None
    partial: bool
    staged_run_id: str | None
    missing_scopes: list[dict[str, str]]
    unusual: bool
    usual_rows: int | None


@dataclass(frozen=True)
class Info:
    table: str
    uuid: str
    format_version: int
    location: str
    metadata_location: str
    snapshot_id: str | None
    updated_at: str | None
    columns: list[Column]
    partitions: list[str]
    date_column: str | None
    timezone: str
    rows: int
    files: int
    bytes: int
    delete_files: int
    snapshots: int
    runs: int
    staged_runs: int
    ledger_bytes: int
    properties: dict[str, str]
    open_in: dict[str, str]


@dataclass(frozen=True)
class Totals:
    before: str
    after: str


@dataclass(frozen=True)
class DayDiff:
    date: str | None
    added: int
    removed: int
    changed: int
    moved_in: int
    moved_out: int
    columns: dict[str, int]
    sums: dict[str, Totals]


@dataclass(frozen=True)
class Sample:
    kind: str
    source: dict[str, Any] | None
    table: dict[str, Any] | None
    columns: list[str]


@dataclass(frozen=True)
class VerifiedDay(_OfTable):
    date: str | None
    ok: bool
    rows: int
    unique_keys: int
    sums: dict[str, str]
    compared: bool
    problems: list[str]
    notes: list[str]
    source_rows: int | None
    missing: int | None
    extra: int | None
    changed: int | None
    samples: list[Sample]


@dataclass(frozen=True)
class Report(_Outcome):
    output: str
    bytes: int


@dataclass(frozen=True)
class Registered(_Outcome):
    home: str | None
    metadata_location: str | None


@dataclass(frozen=True)
class Compacted(_Outcome, _OfTable):
    snapshot_id: str | None
    partitions: int
    files_before: int
    files_after: int | None
    bytes_before: int
    bytes_after: int | None
    delete_files: int


@dataclass(frozen=True)
class Expired(_Outcome, _OfTable):
    expired_snapshots: int
    kept_snapshots: int
    removed_refs: list[str]
    no_longer_revertible: list[str]
    files: int
    metadata_files: int
    bytes_freed: int


@dataclass(frozen=True)
class Orphans(_Outcome, _OfTable):
    files: int
    bytes_freed: int
    young_files: int
    orphans: list[str]
    unswept: list[str]


@dataclass(frozen=True)
class Maintained(_Outcome, _OfTable):
    compact: Compacted | None
    expire: Expired | None
    orphans: Orphans | None


@dataclass(frozen=True)
class Repaired(_Outcome, _OfTable):
    snapshot_id: str | None
    files: list[str]
    rows: int
    runs: list[str]


_Line = TypeVar("_Line")
_fields = functools.cache(get_type_hints)


def _parse(kind: type[_Line], line: dict[str, Any]) -> _Line:
    fields = _fields(kind)  # type: ignore[arg-type]
    values = {}
    for name, hint in fields.items():
        key = name.removesuffix("_")
        if key in line:
            values[name] = _nested(hint, line[key])
    return kind(**values)


def _nested(hint: Any, value: Any) -> Any:
    """Parse the dataclasses in a field, which may be optional, a list or a dict of them."""
    inner: Any = next(filter(dataclasses.is_dataclass, (hint, *get_args(hint))), None)
    if inner is None or value is None:
        return value
    if isinstance(value, list):
        return [_parse(inner, item) for item in value]
    if str in get_args(hint):
        return {key: _parse(inner, item) for key, item in value.items()}
    return _parse(inner, value)
