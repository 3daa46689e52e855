"""The package against the binary's own help, and as a type checker sees it."""

import functools
import inspect
import re
import subprocess
import sys

import pytest

import onceberg
from onceberg._child import BINARY
from onceberg._hints import reword

# These are about the shell. Python has help(), __version__, and results in the place of --json.
SHELL_VERBS = {"completion", "help"}
SHELL_FLAGS = {"help", "json"}


def help_of(*verb):
    return subprocess.run([BINARY, *verb, "--help"], capture_output=True, text=True, check=True).stdout


def completions(*words):
    printed = subprocess.run([BINARY, "__complete", *words], capture_output=True, text=True, check=True).stdout
    return [line.split("\t")[0] for line in printed.splitlines() if not line.startswith(":")]


def verbs(*path):
    below = [word for word in completions(*path, "") if word not in SHELL_VERBS and not word.startswith("-")]
    return [verb for word in below for verb in verbs(*path, word)] if below else [path]


@pytest.mark.parametrize("verb", verbs(), ids=" ".join)
def test_every_verb_and_flag_has_its_counterpart(verb):
    function = functools.reduce(getattr, verb, onceberg)
    flags = {word[2:] for word in completions(*verb, "--") if word.startswith("--")} - SHELL_FLAGS
    parameters = inspect.signature(function).parameters.values()
    keywords = {each.name: each for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert "catalog" in flags
    assert {name.removesuffix("_").replace("_", "-") for name in keywords} - {"command", "progress"} == flags

    for flag, choices in re.findall(r"--([a-z-]+) ((?:[a-z]+\|)+[a-z]+)", help_of(*verb)):
        annotation = str(keywords[flag.replace("-", "_")].annotation)
        assert set(re.findall(r"'([a-z]+)'", annotation)) == set(choices.split("|"))


def test_no_verb_was_overlooked():
    assert {("write",), ("maintain", "expire")} < set(verbs())


def test_importing_the_package_imports_no_frame_or_scheduler():
    code = "import onceberg, sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "polars", "duckdb", "dask", "pyspark", "airflow", "dagster"} & set(loaded)


def test_a_type_checker_sees_keywords_and_results(tmp_path):
    (tmp_path / "job.py").write_text(
        "import onceberg\n"
        "rows: int = onceberg.write('a.csv', './t', date='2026-10-05', key=['id'], mode='merge').rows\n"
        "onceberg.write('a.csv', './t', dat='2026-10-05')\n"
        "onceberg.backfill(lambda interval: interval.begin, './t')\n"
        "onceberg.revert('./t', block='yes')\n"
        "onceberg.maintain.expire('./t').snapshots\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--no-site-packages", "job.py"]
    (tmp_path / "onceberg").symlink_to(BINARY.parent.parent)
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={}).stdout
    assert re.findall(r"^job.py:(\d+): error", printed, re.MULTILINE) == ["3", "4", "5", "6"], printed


@pytest.mark.parametrize(
    "said, reworded",
    [
        ("Fix the export, or add --outside drop.", 'Fix the export, or add outside="drop".'),
        ("add --type 'a b=decimal(10,2)' --evolve.", 'add type={"a b": "decimal(10,2)"} evolve=True.'),
        ("--key columns cannot be null", "`key` columns cannot be null"),
        ("Add --from and --query, or --skip-lines 2.", "Add `from_` and `query`, or skip_lines=2."),
        ("(or --before DAY)", "(or before=DAY)"),
        (
            "Use `onceberg maintain expire TABLE --older-than 0`.",
            'Use `onceberg.maintain.expire(TABLE, older_than="0")`.',
        ),
        ('"--reapply" in in/--key.csv is no --flag', '"--reapply" in in/--key.csv is no --flag'),
    ],
)
def test_hints_are_reworded(said, reworded):
    assert reword(said) == reworded
