"""The keywords of each verb. Each is the flag of that name, and None leaves it out."""

from typing import Annotated, Literal, TypedDict

from ._flags import (
    Age,
    Amount,
    Columns,
    Count,
    Day,
    Moment,
    Names,
    Part,
    Place,
    Snapshot,
    Switch,
    Text,
    Texts,
    Values,
    Version,
    one,
)


class _Catalog(TypedDict, total=False):
    catalog: Text
    warehouse: Place
    property: Values
    verbose: Switch


class _Table(_Catalog, total=False):
    config: Place


class _Change(_Table, total=False):
    dry_run: Switch


class _Memory(TypedDict, total=False):
    memory: Amount


class _All(TypedDict, total=False):
    all: Switch


class _Interval(TypedDict, total=False):
    date: Day
    start: Moment
    end: Moment
    through: Day


class _Input(TypedDict, total=False):
    format: Annotated[Literal["csv", "tsv", "jsonl", "json", "parquet", "arrow"] | None, one]
    encoding: Text
    date_format: Text
    decimal: Text
    null: Texts
    delimiter: Text
    quotes: Annotated[Literal["doubled", "backslash", "none"] | None, one]
    skip_lines: Count
    skip_footer: Count
    no_header: Switch
    columns: Columns
    trim: Switch
    keep_blank_rows: Switch


class _Query(TypedDict, total=False):
    from_: Text
    query: Text


class _Commit(_Change, _Memory, total=False):
    key: Columns
    reapply: Switch
    then: Names


class _Identity(TypedDict, total=False):
    run_id: Text
    attempt: Text
    meta: Values


class PublishOptions(_Commit, total=False):
    expect_rows: Count
    expect_sum: Values


class _Run(PublishOptions, _Interval, _Identity, _Input, _Query, total=False):
    scope: Values
    mode: Annotated[Literal["replace", "append", "merge", "dynamic", "overwrite"] | None, one]
    delete_when: Values
    sequence_by: Text
    source_version: Version
    calc_version: Version
    ignore_column: Texts
    on_conflict: Annotated[Literal["fail", "skip", "replace"] | None, one]
    on_empty: Annotated[Literal["fail", "skip", "commit"] | None, one]
    outside: Annotated[Literal["fail", "drop", "keep"] | None, one]
    missing: Annotated[Literal["null", "keep", "fail"] | None, one]
    dedupe: Switch
    min_rows: Amount
    latest_by: Text
    evolve: Switch
    strict: Switch
    audit: Text
    stage: Switch
    must_exist: Switch
    date_column: Text
    timezone: Text
    type: Names
    partition_by: Texts
    no_partition: Switch
    sort_by: Columns
    table_property: Values


class WriteOptions(_Run, total=False):
    part: Part


class BackfillOptions(_Run, total=False):
    every: Annotated[Literal["hour", "day", "month"] | None, one]
    jobs: Count
    backfill_id: Text


class DiscardOptions(_Change, total=False):
    pass


class DeleteOptions(_Commit, _Interval, _Identity, _Input, total=False):
    where: Values
    before: Day


class AlterOptions(_Change, _Memory, total=False):
    add: Names
    default: Values
    rename: Names
    drop: Texts
    type: Names
    rewrite: Switch
    sort_by: Columns
    no_sort: Switch
    set: Values
    unset: Texts
    format_version: Count


class RollbackOptions(_Change, total=False):
    last: Switch
    to_snapshot: Snapshot
    with_later: Switch
    reason: Text


class RevertOptions(_Change, _Memory, total=False):
    date: Day
    snapshot: Snapshot
    backfill: Text
    block: Switch
    reason: Text


class RunsOptions(_Table, _Interval, total=False):
    state: Columns
    backfill: Text
    limit: Count


class StatusOptions(_Table, _Interval, _All, total=False):
    scope: Values
    check: Switch


class InfoOptions(_Table, total=False):
    pass


class _Rows(_Table, _Interval, _Memory, total=False):
    snapshot: Snapshot


class ReadOptions(_Rows, total=False):
    run: Text
    select: Columns
    where: Values


class _Totals(TypedDict, total=False):
    key: Columns
    sum: Columns


class DiffOptions(_Rows, _Totals, total=False):
    since: Snapshot


class VerifyOptions(_Table, _Interval, _Memory, _All, _Totals, _Input, _Query, total=False):
    against_query: Switch
    ignore_column: Columns
    dedupe: Switch


class ReportOptions(_Rows, _Totals, total=False):
    run: Text


class RegisterOptions(_Catalog, total=False):
    dry_run: Switch


class _Aged(_Change, _All, total=False):
    older_than: Age


class ExpireOptions(_Aged, total=False):
    keep: Count


class OrphansOptions(_Aged, total=False):
    no_writers: Switch


class CompactOptions(_Change, _All, _Interval, _Memory, total=False):
    pass


class MaintainOptions(_Aged, _Interval, _Memory, total=False):
    keep: Count
    no_writers: Switch


class RepairOptions(_Change, _All, _Interval, total=False):
    any_day: Switch
