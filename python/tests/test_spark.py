import json
import os
import subprocess
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

from lake import DAY, exists, history, stored

import onceberg


def test_64_partitions_land_as_one_snapshot_on_a_local_cluster(table, tmp_path):
    prefix = Path(os.environ["ONCEBERG_TEST_PYSPARK"]).parent.parent
    (jars,) = prefix.glob("lib/python3.??/site-packages/pyspark/jars")
    home = tmp_path / "spark"  # The workers write below it.
    home.mkdir()
    for folder in ("bin", "jars", "python"):
        (home / folder).symlink_to(jars.parent / folder)
    environment = os.environ | {
        "JAVA_HOME": str(prefix / "lib" / "jvm"),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true",
        "PYSPARK_PYTHON": str(prefix / "bin" / "python"),
        "PYTHONPATH": str(Path(onceberg.__file__).parent.parent),
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_SCALA_VERSION": "2.13",
    }
    job = [prefix / "bin" / "python", Path(__file__).with_name("spark_job.py")]
    got = json.loads(subprocess.run(job, env=environment, stdout=subprocess.PIPE, check=True, timeout=900).stdout)

    assert {name: outcome["status"] for name, outcome in got.items()} == {
        "at once": "committed",
        "first": "committed",
        "again": "skipped",
        "shuffled": "skipped",
        "other rows": "Conflict",
        "wrong day": "Rejected",
        "gaps": "committed",
        "variant": "Rejected",
        "empty": "Rejected",
    }
    assert (got["first"]["files"], got["first"]["digest"]) == (64, got["at once"]["digest"])
    assert history(table) == [0, 6400]  # The branches of a new table start from an empty snapshot.
    at = datetime(2026, 10, 5, 9, tzinfo=UTC)
    assert stored(table) == [
        {"order_id": n, "date": DAY, "at": at, "price": Decimal(n) / 4, "tags": ["a", str(n)]} for n in range(6400)
    ]
    assert [row["order_id"] for row in stored("lake/gaps")] == [2, 7]
    assert not exists("lake/empty")
