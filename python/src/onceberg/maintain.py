"""The verbs of `onceberg maintain`.

Each returns one result for a table. With all=True in place of the table, it returns a list: one for each table in
onceberg.yaml.
"""

from collections.abc import Mapping
from typing import Unpack, overload

from ._call import Line, arguments, call
from ._flags import Location, listed
from .options import CompactOptions, ExpireOptions, MaintainOptions, OrphansOptions, RepairOptions
from .results import Compacted, Expired, Maintained, Orphans, Repaired

__all__ = ["all", "compact", "expire", "orphans", "repair"]


def _run(
    verb: str, table: Location | None, kind: type, options: Mapping[str, object], line: type[Line]
) -> Line | list[Line]:
    lines = call(arguments(f"maintain {verb}", table, kind, options), line)
    return lines if table is None else lines[0]


@overload
def all(table: Location, **options: Unpack[MaintainOptions]) -> Maintained: ...
@overload
def all(**options: Unpack[MaintainOptions]) -> list[Maintained]: ...
@listed
def all(table: Location | None = None, **options: Unpack[MaintainOptions]) -> Maintained | list[Maintained]:
    """Compact, expire and delete orphans, in that order."""
    return _run("all", table, MaintainOptions, options, Maintained)


@overload
def compact(table: Location, **options: Unpack[CompactOptions]) -> Compacted: ...
@overload
def compact(**options: Unpack[CompactOptions]) -> list[Compacted]: ...
@listed
def compact(table: Location | None = None, **options: Unpack[CompactOptions]) -> Compacted | list[Compacted]:
    """Join each partition's small files, in a snapshot that changes no row."""
    return _run("compact", table, CompactOptions, options, Compacted)


@overload
def expire(table: Location, **options: Unpack[ExpireOptions]) -> Expired: ...
@overload
def expire(**options: Unpack[ExpireOptions]) -> list[Expired]: ...
@listed
def expire(table: Location | None = None, **options: Unpack[ExpireOptions]) -> Expired | list[Expired]:
    """Remove old snapshots, and the files that only they need."""
    return _run("expire", table, ExpireOptions, options, Expired)


@overload
def orphans(table: Location, **options: Unpack[OrphansOptions]) -> Orphans: ...
@overload
def orphans(**options: Unpack[OrphansOptions]) -> list[Orphans]: ...
@listed
def orphans(table: Location | None = None, **options: Unpack[OrphansOptions]) -> Orphans | list[Orphans]:
    """Delete the files that no snapshot needs."""
    return _run("orphans", table, OrphansOptions, options, Orphans)


@overload
def repair(table: Location, **options: Unpack[RepairOptions]) -> Repaired: ...
@overload
def repair(**options: Unpack[RepairOptions]) -> list[Repaired]: ...
@listed
def repair(table: Location | None = None, **options: Unpack[RepairOptions]) -> Repaired | list[Repaired]:
    """Drop missing and damaged files, and list the runs to write again."""
    return _run("repair", table, RepairOptions, options, Repaired)
