"""Signals, a dying parent, and progress."""

import gc
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from jupyter_client.manager import start_new_kernel
from lake import DAY, history, orders, wait_for

import onceberg

JOB = """
import multiprocessing, pathlib, signal, sys, time
import onceberg, pyarrow as pa

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has its background jobs ignore it.

def stall():
    if "fork" in sys.argv:
        multiprocessing.get_context("fork").Process(target=time.sleep, args=[600]).start()
    pathlib.Path("stalled").touch()
    time.sleep(600)

def rows(interval):
    if "before the first row" not in sys.argv:
        yield pa.table({"order_id": range(100_000)})
    stall()

options = dict(calc_version=2, on_empty="commit", missing="null")
if "backfill" in sys.argv:
    onceberg.backfill(rows, sys.argv[1], start="2026-10-05", through="2026-10-09", **options)
elif "audit" in sys.argv:
    options["audit"] = "touch stalled; sleep 600"
    onceberg.write(pa.table({"order_id": [1]}), sys.argv[1], date="2026-10-05", **options)
else:
    onceberg.write(rows, sys.argv[1], date="2026-10-05", **options)
"""


def has_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGINT", "SIGKILL"])
@pytest.mark.parametrize("when", ["midway", "before the first row", "backfill", "audit", "fork"])
def test_the_child_stops_with_its_parent_and_commits_nothing(table, when, how):
    onceberg.write(orders(), table, date=DAY)
    with subprocess.Popen([sys.executable, "-c", JOB, table, when], start_new_session=True) as job:
        try:
            wait_for(Path("stalled").exists)
            (child,) = [each for each in psutil.Process(job.pid).children() if each.name() == "onceberg"]
            family = [child, *child.children(recursive=True)]
            if how == "Ctrl-C":
                os.killpg(job.pid, signal.SIGINT)
            else:
                job.send_signal(getattr(signal, how))
            wait_for(lambda: all(map(has_gone, family)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
    if when == "audit":
        onceberg.discard(table, "2026-10-05+calc=2")
    assert history(table) == [3]


def test_an_abandoned_reader_leaves_no_process(table):
    onceberg.write(orders(500_000), table, date=DAY)
    reader = onceberg.read(table)
    (child,) = [each for each in psutil.Process().children() if each.name() == "onceberg"]
    del reader
    gc.collect()
    assert not child.is_running()


def test_a_reader_whose_process_is_killed_raises(table):
    onceberg.write(orders(500_000), table, date=DAY)
    reader = onceberg.read(table)
    (child,) = [each for each in psutil.Process().children() if each.name() == "onceberg"]
    child.kill()
    with pytest.raises(onceberg.Temporary):
        reader.read_all()


BACKFILL = """
import onceberg, pyarrow as pa
onceberg.backfill(lambda _: pa.table({"n": [1]}), "./lake/t", start="2026-01-01", through="2026-01-31")
"""


def test_progress_shows_on_a_terminal_and_not_in_a_log(table):
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", BACKFILL], stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    assert "█| 31/31 days" in shown.decode() and shown.endswith(b" \r")
    assert subprocess.run([sys.executable, "-c", BACKFILL], capture_output=True, check=True).stderr == b""


def test_progress_shows_in_a_notebook(table, tmp_path):
    manager, client = start_new_kernel(cwd=tmp_path, env=os.environ | {"IPYTHONDIR": str(tmp_path)})
    messages = []
    try:
        reply = client.execute_interactive(BACKFILL, output_hook=messages.append, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    assert "31/31 days" in "".join(message["content"].get("text", "") for message in messages)
