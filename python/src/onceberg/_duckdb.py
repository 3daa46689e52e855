"""Reject the types of DuckDB whose values its export to Arrow would change without a word."""

from collections.abc import Iterator
from typing import Any

from ._errors import Rejected

_LOSSES = {
    "uhugeint": "a UHUGEINT, whose largest values DuckDB exports as negative ones",
    "time with time zone": "a TIMETZ, which DuckDB exports without its offset",
    "bit": "a BIT, which DuckDB exports in a form of its own",
}
_NESTED = {"list", "array", "struct", "tuple", "map"}


def check_relation(relation: Any) -> None:
    for name, kind in zip(relation.columns, relation.types, strict=True):
        for leaf in _leaves(kind):
            if leaf in _LOSSES:
                raise Rejected(f"column {name!r} holds {_LOSSES[leaf]}", "Cast it in the query, such as to VARCHAR.")


def _leaves(kind: Any) -> Iterator[str]:
    if kind.id not in _NESTED:
        yield kind.id
        return
    for _, child in kind.children:
        if not isinstance(child, int):  # An array's size is among them.
            yield from _leaves(child)
