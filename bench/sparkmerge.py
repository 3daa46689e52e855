"""Load one Parquet file and merge another by order_id, and print the seconds that Spark took for the merge.

usage: sparkmerge.py INPUT CHANGES FOLDER TIMEOUT upsert|update [KEY=VALUE...]

It runs with the Python of the spark service, on the empty table that peers.py has made. The clock starts once Spark has
loaded INPUT and merged a few rows into another table, so that it is warm. Both tables get the properties at the end.
An update inserts no row, which lets Spark broadcast the changes.
SIGALRM ends a merge that takes more than TIMEOUT seconds.
"""

import os
import signal
import sys
import time
from typing import Any

from pyspark.sql import SparkSession


def start(folder: str) -> Any:
    os.environ.update(JAVA_HOME=f"{sys.prefix}/lib/jvm", SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.master": "local[*]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.driver.extraClassPath": f"{sys.prefix}/jars/*",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
        "spark.sql.warehouse.dir": f"{folder}/spark",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.iceberg.compression-codec": "zstd",
        "spark.sql.iceberg.compression-level": "1",
        "spark.sql.catalog.peer": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.peer.type": "jdbc",
        "spark.sql.catalog.peer.uri": f"jdbc:sqlite:{folder}/catalog.db",
        "spark.sql.catalog.peer.clients": "1",
        "spark.sql.catalog.peer.warehouse": f"file://{folder}",
        "spark.sql.catalog.scratch": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.scratch.type": "hadoop",
        "spark.sql.catalog.scratch.warehouse": f"file://{folder}/scratch",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def merge(spark: Any, table: str, rows: Any, kind: str) -> None:
    rows.createOrReplaceTempView("changes")
    inserts = {"upsert": "when not matched then insert *", "update": ""}[kind]
    spark.sql(
        f"merge into {table} old using changes on old.order_id = changes.order_id"
        f" when matched then update set * {inserts}"
    )


def stop(spark: Any) -> None:
    """Waits for the JVM, which counts towards this process's peak memory only then."""
    jvm = spark.sparkContext._gateway.proc
    spark.stop()
    jvm.stdin.close()
    jvm.wait()


def main(source: str, path: str, folder: str, timeout: str, kind: str, *settings: str) -> None:
    spark = start(folder)
    properties = ", ".join("'{}' = '{}'".format(*setting.split("=")) for setting in settings)
    if properties:
        spark.sql(f"alter table peer.bench.rows set tblproperties ({properties})")
    spark.read.parquet(source).writeTo("peer.bench.rows").append()
    few = spark.read.parquet(path).limit(1000)
    few.writeTo("scratch.bench.few").partitionedBy(few["order_date"]).create()
    if properties:
        spark.sql(f"alter table scratch.bench.few set tblproperties ({properties})")
    merge(spark, "scratch.bench.few", few, kind)
    signal.alarm(int(timeout))
    started = time.perf_counter()
    merge(spark, "peer.bench.rows", spark.read.parquet(path), kind)
    print(time.perf_counter() - started)
    signal.alarm(0)
    stop(spark)


if __name__ == "__main__":
    main(*sys.argv[1:])
