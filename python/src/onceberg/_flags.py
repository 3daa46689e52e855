"""Turn Python values into the binary's arguments.

A keyword's annotation carries the function that spells its value, so a flag is declared in one place.
"""

import datetime as dt
import difflib
import functools
import inspect
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, TypeVar, get_args, get_type_hints
from uuid import UUID

from ._errors import Invalid

Location = str | os.PathLike[str]
Value = str | int | float | bool | Decimal | UUID | dt.date | dt.time
Speller = Callable[[Any], list[str]]


def text(value: object) -> str:
    match value:
        case str():
            return str.__str__(value)  # An enum's member gives its value.
        case bool():
            return "true" if value else "false"
        case dt.date() | dt.time():
            return value.isoformat()
        case numbers.Number() | UUID():
            return str(value)
        case os.PathLike():
            return location(value)
    raise TypeError(f"takes text, a number or a date, and not {type(value).__name__}")


def location(value: Location) -> str:
    """Keep a path a path: Path("./orders") has lost its slash, and would pass for a short name."""
    if isinstance(value, str):
        return value
    return os.path.join(os.curdir, value) if os.sep not in os.fspath(value) else os.fspath(value)


def file(value: Location) -> str:
    name = location(value)
    return "./-" if name == "-" else name


def operand(value: str) -> str:
    """Mark an argument that the binary would otherwise take for a flag."""
    return "\0" + value if value.startswith("-") else value


def run_id(value: str | dt.date) -> str:
    return day(value)[0]


def one(value: object) -> list[str]:
    return [text(value)]


def switch(value: object) -> list[str]:
    if not isinstance(value, bool):
        raise TypeError(f"takes True or False, and not {type(value).__name__}")
    return one(value)


def several(value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [text(item) for item in value]
    return one(value)


def columns(value: object) -> list[str]:
    """Quote each name, since the binary splits this flag's value at commas."""
    return ['"' + name.replace('"', '""') + '"' for name in several(value)]


def pairs(value: object) -> list[str]:
    if not isinstance(value, Mapping):
        raise TypeError(f"takes a dict, and not {type(value).__name__}")
    if any("=" in text(name) for name in value):
        raise ValueError("cannot take a name that has = in it")
    return [f"{text(name)}={text(item)}" for name, item in value.items()]


def day(value: object) -> list[str]:
    if not isinstance(value, dt.datetime):
        return one(value)
    if value.time() != dt.time():
        raise ValueError(f"takes a day, and {value} has a time. Pass its .date(), or use start and end for times")
    return one(value.date())


def moment(value: object) -> list[str]:
    """A midnight with no zone is a day."""
    if not isinstance(value, dt.datetime) or value.tzinfo is not None:
        return one(value)
    if value.time() != dt.time():
        raise ValueError(f"cannot be {value}, which has no time zone. Give it a tzinfo")
    return day(value)


def age(value: object) -> list[str]:
    return [f"{value.total_seconds():f}s"] if isinstance(value, dt.timedelta) else one(value)


def part(value: object) -> list[str]:
    return ["/".join(several(value))]


Text = Annotated[str | None, one]
Version = Annotated[str | int | None, one]
Place = Annotated[Location | None, one]
Count = Annotated[int | None, one]
Amount = Annotated[int | str | None, one]
Snapshot = Annotated[int | str | None, one]
Switch = Annotated[bool | None, switch]
Texts = Annotated[str | Sequence[str] | None, several]
Columns = Annotated[str | Sequence[str] | None, columns]
Names = Annotated[Mapping[str, str] | None, pairs]
Values = Annotated[Mapping[str, Value] | None, pairs]
Day = Annotated[str | dt.date | None, day]
Moment = Annotated[str | dt.date | None, moment]
Age = Annotated[str | dt.timedelta | None, age]
Part = Annotated[tuple[int, int] | str | None, part]


@functools.cache
def spellers(kind: type) -> dict[str, Speller]:
    """Return the keywords of a TypedDict of options, each with its speller."""
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(kind, include_extras=True).items()}


def flag_of(keyword: str) -> str:
    return "--" + keyword.removesuffix("_").replace("_", "-")


def flags(kind: type, options: Mapping[str, object]) -> list[str]:
    """Spell the options. None is left out. No error shows a value that could be secret."""
    known = spellers(kind)
    words = []
    for name, value in options.items():
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            raise TypeError(f"unexpected keyword argument {name!r}" + (f". Did you mean {near[0]}?" if near else ""))
        if value is None:
            continue
        spell = day if name == "start" and options.get("through") is not None else known[name]
        try:
            words += [f"{flag_of(name)}={word}" for word in spell(value)]
        except TypeError as error:
            raise TypeError(f"{name} {error}") from None
        except ValueError as error:
            raise Invalid(f"{name} {error}") from None
    return words


def only(kind: type, options: Mapping[str, object]) -> dict[str, Any]:
    """Return those of the options that another verb takes too."""
    return {name: value for name, value in options.items() if name in spellers(kind)}


Function = TypeVar("Function", bound=Callable[..., Any])


def listed(function: Function) -> Function:
    """List a function's **options in its signature, for help() and a notebook's completion."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    (kind,) = get_args(options.annotation)
    for name, hint in get_type_hints(kind).items():
        named.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint))
    function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
    return function
