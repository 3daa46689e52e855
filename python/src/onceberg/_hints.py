"""Reword the binary's messages for Python: keywords for flags, and calls for commands."""

import functools
import json
import re
import shlex
from contextlib import suppress
from typing import Any, get_args, get_type_hints

from . import _flags, options

_WORD = r"""(?:'[^']*'|\\'|"(?:[^"\\]|\\.)*"|[^\s'"`])+"""
_PIECE = re.compile(
    r"""(?P<quoted>"(?:[^"\\\n]|\\.)*")"""  # The user's own text, which stays.
    r"|`onceberg (?P<inline>[a-z][^`\n]*)`"
    r"|(?<=^  |: )onceberg (?P<listed>[a-z]+ TABLE.*)"
    rf"|(?<![\w/.-])--(?P<flag>[a-z][a-z-]*[a-z])(?![\w-])(?: (?!--)(?P<next>{_WORD}))?"
    r"|(?P<phrase>[Rr]un the same command|standard input)",
    re.MULTILINE,
)
_PHRASES = {
    "Run the same command": "Make the same call",
    "run the same command": "make the same call",
    "standard input": "the frame",
}
_PLACEHOLDER = re.compile(r"[A-Z][A-Z_]*")
# What tells a flag's value from the next word of the sentence.
_VALUE = re.compile(r"""['"].*|[^(]*[\d%/=].*|[A-Z][A-Z_,]*|dmy|mdy|excel|epoch-.*|tab|date""")
# These keywords are no options, since they take frames or choose what is returned.
_PARAMETERS = {"keys": _flags.one, "against": _flags.one, "output": _flags.one, "rows": _flags.switch}


@functools.cache
def _keywords() -> dict[str, tuple[str, _flags.Speller, set[str]]]:
    """Return each flag's keyword, speller and choices."""
    found: dict[str, Any] = {name: (name, speller, set()) for name, speller in _PARAMETERS.items()}
    for name, kind in vars(options).items():
        if not name.endswith("Options"):
            continue
        for keyword, hint in get_type_hints(kind).items():
            choices = {choice for member in get_args(hint) for choice in get_args(member) if isinstance(choice, str)}
            found[_flags.flag_of(keyword)[2:]] = (keyword, _flags.spellers(kind)[keyword], choices)
    return found


def reword(message: str) -> str:
    return _PIECE.sub(_piece, message)


def _piece(found: re.Match[str]) -> str:
    if found["phrase"]:
        return _PHRASES[found["phrase"]]
    if found["inline"]:
        return f"`{_call(found['inline'])}`"
    if found["listed"]:
        return _call(found["listed"])
    if found["flag"] in _keywords():
        return _in_sentence(found["flag"], found["next"] or "")
    return found[0]


def _in_sentence(flag: str, following: str) -> str:
    keyword, speller, choices = _keywords()[flag]
    value = following.rstrip(".,;:")
    if value.count(")") > value.count("("):
        value = value.removesuffix(")")
    if speller is _flags.switch:
        return f"{keyword}=True {reword(following)}".rstrip()
    is_value = "=" in value if speller is _flags.pairs else value in choices or _VALUE.fullmatch(value)
    if not is_value:
        return f"`{keyword}` {reword(following)}".rstrip()
    return _argument(flag, value) + following.removeprefix(value)


def _argument(flag: str, word: str) -> str:
    keyword, speller, _ = _keywords()[flag]
    value = _unquote(word)
    if speller is _flags.pairs:
        name, _, item = value.partition("=")
        return f"{keyword}={{{_literal(name)}: {_literal(item) if item else '...'}}}"
    if speller is _flags.columns and "," in value:
        return f"{keyword}=[{', '.join(map(_literal, value.split(',')))}]"
    is_count = value.isdigit() and speller is _flags.one
    return f"{keyword}={value if is_count else _literal(value)}"


def _call(command: str) -> str:
    verb, *words = re.findall(_WORD, command)
    if verb == "maintain" and words:
        verb += "." + words.pop(0)
    if words == ["--help"]:
        return f"help(onceberg.{verb})"
    arguments = []
    while words:
        word = words.pop(0)
        flag = word.removeprefix("--")
        if flag == word or flag not in _keywords():
            arguments.append(word if word == "..." else _literal(_unquote(word)))
        elif _keywords()[flag][1] is _flags.switch:
            arguments.append(f"{_keywords()[flag][0]}=True")
        else:
            arguments.append(_argument(flag, words.pop(0) if words else "VALUE"))
    if verb in ("write", "backfill") and arguments[:2] == ["TABLE", "..."]:
        arguments[:2] = ["ROWS", "TABLE", "..."]
    return f"onceberg.{verb}({', '.join(arguments)})"


def _unquote(word: str) -> str:
    with suppress(ValueError):
        if word.startswith(("'", '"')):
            return "".join(shlex.split(word))
    return word


def _literal(value: str) -> str:
    return value if _PLACEHOLDER.fullmatch(value) else json.dumps(value, ensure_ascii=False)
