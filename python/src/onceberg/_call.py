"""Run one verb, and turn what the binary said into results, warnings or an exception."""

import json
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from . import _flags, results
from ._child import Child, Interval
from ._errors import BY_EXIT_CODE, Error, Temporary, warn
from ._hints import reword
from ._stream import send

Line = TypeVar("Line")
# Returns the rows of an interval, in any form that _frames reads.
Producer = Callable[[Interval | None], object]

_FAILURE_FIELDS = {"table", "status", "error", "hint"}


def arguments(verb: str, table: _flags.Location | None, kind: type, options: Mapping[str, object]) -> list[str]:
    """Operands and further flags may follow."""
    if table is not None and not isinstance(table, str) and not hasattr(table, "__fspath__"):
        raise TypeError(f"the table is a name, a URL or a path, and not {type(table).__name__}")
    named = [] if table is None else [_flags.operand(_flags.location(table))]
    return [*verb.split(), *named, *_flags.flags(kind, options)]


def call(args: Sequence[str], kind: type[Line], producer: Producer | None = None, **how: Any) -> list[Line]:
    """Return a result for each line of JSON. `how` is for Child. An exception of the producer is raised as it is."""
    with Child(with_json(args), **how) as child:
        for ask in child.asks():
            assert producer
            send(ask, producer)
        return conclude(child, args, kind)


def with_json(args: Sequence[str]) -> list[str]:
    flags_end = args.index("--") if "--" in args else len(args)
    return [*args[:flags_end], "--json", *args[flags_end:]]


def conclude(child: Child, args: Sequence[str], kind: type[Line]) -> list[Line]:
    child.wait()
    *whole, _ = bytes(child.output).split(b"\n")
    lines = [json.loads(line, parse_float=Decimal) for line in whole]
    found = [results._parse(kind, _reworded(line)) for line in lines if line.keys() - _FAILURE_FIELDS]
    check(child, args, found)
    return found


def check(child: Child, args: Sequence[str], found: Sequence[object] = ()) -> None:
    """Wait for the child, issue its warnings, and raise if it failed."""
    code = child.wait()
    warn(child.warnings)
    if code == 0:
        return
    causes = [failure for failure in child.failures if failure.code == code]
    if causes:
        others = [failure.message for failure in child.failures if failure is not causes[0]]
        raise BY_EXIT_CODE.get(code, Error)("\n".join([causes[0].message, *others]), causes[0].hint, found)
    ending = f"was killed by signal {-code}" if code < 0 else f"ended with exit code {code}"
    if (code < 0 or code == Temporary.exit_code) and "--last=true" not in args:
        raise Temporary(f"onceberg {ending}, so the outcome is unknown", "Make the same call again.", found)
    raise Error(f"onceberg {ending}", "onceberg.runs() shows what is in the table.", found)


def _reworded(line: dict[str, Any]) -> dict[str, Any]:
    for field in ("error", "hint"):
        if line.get(field):
            line[field] = reword(line[field])
    for warning in line.get("warnings", []):
        warning["message"] = reword(warning["message"])
    return line
