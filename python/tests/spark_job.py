"""Run by test_spark.py in Spark's own Python. It prints what each write came to, as JSON."""

import dataclasses
import json
import sys

from pyspark.sql import SparkSession

import onceberg

spark = SparkSession.builder.config(
    map={
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.master.rest.enabled": "false",
        "spark.ui.enabled": "false",
        "spark.log.level": "ERROR",
        "spark.sql.session.timeZone": "America/New_York",
    }
).getOrCreate()


def orders(count, partitions):
    return spark.range(0, count, 1, partitions).selectExpr(
        "id as order_id",
        "date '2026-10-05' as date",
        "timestamp '2026-10-05 09:00:00Z' as at",
        "cast(id / 4 as decimal(10,2)) as price",
        "array('a', string(id)) as tags",
    )


def outcome(rows, table, **options):
    try:
        return dataclasses.asdict(onceberg.write(rows, table, **{"date": "2026-10-05"} | options))
    except onceberg.Error as error:
        return {"status": type(error).__name__}


frame = orders(6400, 64)
outcomes = {
    "at once": outcome(frame.toArrow(), "./lake/at-once"),
    "first": outcome(frame, "./lake/orders", key="order_id"),
    "again": outcome(frame, "./lake/orders", key="order_id"),
    "shuffled": outcome(frame.repartition(3), "./lake/orders", key="order_id"),
    "other rows": outcome(orders(6401, 2), "./lake/orders", key="order_id"),
    "wrong day": outcome(orders(10, 2), "./lake/orders", date="2026-10-06"),
    "gaps": outcome(orders(8, 4).where("order_id in (2, 7)"), "./lake/gaps"),
    "variant": outcome(orders(1, 1).selectExpr("date", "parse_json('[1]') as doc"), "./lake/variant", strict=True),
    "empty": outcome(orders(8, 1).where("order_id < 0"), "./lake/empty"),
}
json.dump(outcomes, sys.stdout)
spark.stop()
