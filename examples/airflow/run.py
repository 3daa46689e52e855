#!/usr/bin/env python3
"""Start Airflow 3 on 127.0.0.1, let the example DAGs catch up, print the tables' runs, and stop.

Run it in an environment with onceberg[airflow]. AWS_* must lead to the store, such as a MinIO with a bucket named lake.
Airflow keeps its state in SQLite, unless AIRFLOW__DATABASE__SQL_ALCHEMY_CONN names another database.
"""

import argparse
import configparser
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import onceberg

HERE = Path(__file__).resolve().parent
# Each DAG writes the table of its own name. This is how many runs it has to catch up on.
RUNS = {"orders": 2, "orders_in_parts": 1}
SERVERS = [["api-server"], ["dag-processor"], ["scheduler", "--skip-serve-logs"]]
PATIENCE_SECONDS = 600
# This file shows that a folder is the example's home.
MARKER = "onceberg-example"


def configure(home: Path, port: int, password: str) -> None:
    """Write the settings into Airflow's home, where the airflow command in another shell finds them too."""
    url = f"http://127.0.0.1:{port}"
    settings: dict[str, dict[str, Any]] = {
        "core": {
            "dags_folder": HERE / "dags",
            "load_examples": False,
            "parallelism": 2,
            "hostname_callable": "socket.gethostname",
            "execution_api_server_url": f"{url}/execution/",
            "simple_auth_manager_passwords_file": home / "passwords.json",
            "dagbag_import_timeout": 180,
        },
        "api": {"host": "127.0.0.1", "port": port, "base_url": url, "secret_key": secrets.token_hex()},
        "api_auth": {"jwt_secret": secrets.token_hex(64)},
        "database": {"sql_alchemy_conn": f"sqlite:///{home}/airflow.db?timeout=60"},
        "dag_processor": {"parsing_processes": 1, "dag_file_processor_timeout": 240},
        "scheduler": {"enable_health_check": False},
        "workers": {"execution_api_timeout": 60},
        "metrics": {"statsd_on": False, "otel_on": False},
        "traces": {"otel_on": False},
    }
    config = configparser.ConfigParser(interpolation=None)
    config.read_dict(settings)
    with open(home / "airflow.cfg", "w") as file:
        config.write(file)
    (home / "passwords.json").write_text(json.dumps({"admin": password}))


@contextmanager
def airflow(home: Path, args: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Run an airflow command in the background, and in the end stop it with its children."""
    with open(home / f"{args[0]}.log", "ab") as log:
        process = subprocess.Popen(["airflow", *args], stdout=log, stderr=log, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def request(url: str, method: str = "GET", body: object = None, token: str = "") -> Any:
    """Call Airflow's API. Return None if it cannot answer yet."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), timeout=60) as response:
            return json.load(response)
    except OSError:
        return None


def catch_up(url: str, password: str, servers: list[subprocess.Popen[bytes]]) -> None:
    """Unpause the DAGs once Airflow is ready, and wait until their runs have succeeded."""

    def wait_for(what: str, attempt: Callable[..., Any], *args: object) -> Any:
        print("waiting for", what, flush=True)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := attempt(*args)):
            if time.monotonic() > deadline or any(server.poll() is not None for server in servers):
                sys.exit(f"gave up on {what}: see the logs in {os.environ['AIRFLOW_HOME']}")
            time.sleep(1)
        return result

    login = {"username": "admin", "password": password}
    token = wait_for("Airflow", request, f"{url}/auth/token", "POST", login)["access_token"]

    def succeeded(dag: str) -> bool:
        page = request(f"{url}/api/v2/dags/{dag}/dagRuns", token=token)
        states = [run["state"] for run in page["dag_runs"]] if page else []
        if "failed" in states:
            sys.exit(f"a run of {dag} failed: see the logs in {os.environ['AIRFLOW_HOME']}")
        return states.count("success") >= RUNS[dag]

    for dag in RUNS:
        wait_for(f"the DAG {dag}", request, f"{url}/api/v2/dags/{dag}", "PATCH", {"is_paused": False}, token)
    for dag in RUNS:
        wait_for(f"the runs of {dag}", succeeded, dag)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="a folder for this Airflow's settings, database and logs")
    parser.add_argument("--lake", default="s3://lake", help="where the tables go (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8080, help="of the web pages and the API (default: %(default)s)")
    parser.add_argument("--stay", action="store_true", help="keep Airflow running until Ctrl-C")
    args = parser.parse_args()
    home, url, password = args.home.resolve(), f"http://127.0.0.1:{args.port}", secrets.token_urlsafe()
    if not shutil.which("airflow"):
        parser.error("airflow is not on PATH")
    if (home / "airflow.cfg").exists() and not (home / MARKER).exists():
        parser.error(f"{home} is another Airflow's home: name a new folder")

    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / MARKER).touch()
    configure(home, args.port, password)
    os.environ.update(
        AIRFLOW_HOME=str(home),
        LAKE=args.lake,
        PYTHONPATH=os.pathsep.join(filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")])),  # For shop.py.
        PATH=os.environ["PATH"] + os.pathsep + str(HERE.parent),  # For export-orders.
        SCARF_ANALYTICS="false",
        no_proxy="127.0.0.1," + os.environ.get("no_proxy", os.environ.get("NO_PROXY", "")),
    )
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

    with airflow(home, ["db", "migrate"]) as migration:
        if migration.wait() != 0:
            sys.exit(f"cannot make Airflow's database: see {home}/db.log")
    with ExitStack() as stack:
        catch_up(url, password, [stack.enter_context(airflow(home, server)) for server in SERVERS])
        for table in RUNS:
            for run in onceberg.runs(f"{args.lake}/{table}"):
                print(table, run.run_id, run.state, run.rows, "rows, from", run.attempt)
        if args.stay:
            print(f"Airflow is at {url}, with its login in {home}/passwords.json. Ctrl-C stops it.", flush=True)
            signal.pause()


if __name__ == "__main__":
    main()
