"""The package as a user gets it: in a new environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from lake import history

REPOSITORY = Path(__file__).resolve().parents[2]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "AWS_"))}
FRAMES = [f"{name}=={version(name)}" for name in ("pyarrow", "pandas", "polars", "duckdb")]

JOB = """
import datetime, shutil
import duckdb, onceberg, pandas, polars

assert shutil.which("go") is None
day = datetime.date(2026, 10, 5)
rows = {"order_id": [1, 2, 3], "date": [day] * 3, "name": ["a", "b", None]}
frame = pandas.DataFrame(rows)
for each in (frame, polars.DataFrame(rows), duckdb.sql("select * from frame order by order_id desc")):
    print(onceberg.write(each, "./lake/orders", date=day, key=["order_id"]).status)
print(*onceberg.rollback("./lake/orders", day).undone)
print("onceberg", onceberg.__version__)
"""


def run(*command, env=ENVIRONMENT, **how):
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, REPOSITORY / "python")
    (built,) = folder.glob("*.whl")
    return built


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_new_environment_writes_skips_and_rolls_back(tmp_path, source):
    programs = tmp_path / "venv" / "bin"
    uv = Path(sys.executable).with_name("uv")
    run(uv, "venv", "--quiet", "--python", sys.executable, programs.parent)
    run(uv, "pip", "install", "--quiet", "--python", programs / "python", *FRAMES)
    no_go = ENVIRONMENT | {"PATH": str(programs)}
    pip = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet"]
    if source == "wheel":
        run(*pip, "--no-index", wheel(tmp_path), env=no_go)
    else:
        run(*pip, f"git+{REPOSITORY.as_uri()}#subdirectory=python")

    *printed, its_version = run("python", "-c", JOB, env=no_go, cwd=tmp_path).splitlines()
    assert printed == ["committed", "skipped", "skipped", "2026-10-05"]
    assert history(tmp_path / "lake" / "orders") == [3, 0]
    assert run("onceberg", "--version", env=no_go).strip() == its_version
    assert "undone" in run("onceberg", "runs", "./lake/orders", env=no_go, cwd=tmp_path)


def test_a_build_without_go_says_what_to_do(tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, REPOSITORY / "python"]
    failed = subprocess.run(build, env=ENVIRONMENT | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert failed.returncode != 0 and "Install Go, or install from a wheel" in failed.stdout + failed.stderr
