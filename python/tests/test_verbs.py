import dataclasses
import logging
import os
import pickle
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from lake import DAY, history, open_table, orders, stored

import onceberg

NEXT = DAY + timedelta(1)


@pytest.fixture
def loaded(table):
    onceberg.write(orders(), table, date=DAY)
    onceberg.write(orders(2, NEXT, first=3), table, date=NEXT)
    return table


def test_a_result_is_the_json_frozen(table):
    result = onceberg.write(orders(), table, date=datetime(2026, 10, 5), key=["order_id"], meta={"ticket": 7})
    assert (result.status, result.run_id, result.rows, result.created) == ("committed", "2026-10-05", 3, True)
    assert result.snapshot_id == str(open_table(table).current_snapshot().snapshot_id)
    assert result.columns[0] == onceberg.results.Column("order_id", "long", False)
    assert onceberg.runs(table, DAY)[0].meta == {"ticket": "7"}
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.rows = 4


def test_times_and_days(table):
    nine = datetime(2026, 10, 5, 9, tzinfo=UTC)
    rows = pa.table({"order_id": [1], "at": [nine]})
    assert onceberg.write(rows, table, start=nine, end=nine + timedelta(hours=1)).end == "2026-10-05T10:00:00Z"
    assert len(onceberg.status(table, start=datetime(2026, 10, 4, tzinfo=UTC), through=datetime(2026, 10, 6))) == 3
    with pytest.raises(onceberg.Invalid, match="has a time"):
        onceberg.write(rows, table, date=nine)
    with pytest.raises(onceberg.Invalid, match="no time zone"):
        onceberg.write(rows, table, start=datetime(2026, 10, 5, 9), end=nine)


def test_exit_codes_are_exceptions_whose_hints_name_keywords(loaded):
    def failure(kind, verb, *args, **options):
        with pytest.raises(onceberg.Error) as caught:
            verb(*args, **options)
        assert type(caught.value) is kind
        assert "--" not in str(caught.value)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
        return caught.value

    conflict = failure(onceberg.Conflict, onceberg.write, orders(4), loaded, date=DAY)
    assert "`calc_version`" in conflict.hint and 'onceberg.diff(TABLE, "2026-10-05' in conflict.hint
    assert conflict.results[0].run_id == "2026-10-05"
    assert 'outside="drop"' in failure(onceberg.Rejected, onceberg.write, orders(), loaded, date="2026-10-09").hint
    assert "with_later=True" in failure(onceberg.Refused, onceberg.rollback, loaded, DAY).hint
    failure(onceberg.Invalid, onceberg.write, orders(), loaded, date=DAY, mode="upsert")
    failure(onceberg.Error, onceberg.info, loaded + "-none")
    failure(onceberg.Error, onceberg.read, loaded + "-none")
    onceberg.revert(loaded, "2026-10-05", reason="wrong rate")
    assert "reapply=True" in failure(onceberg.Held, onceberg.write, orders(), loaded, date=DAY).hint
    owed = failure(onceberg.EffectOwed, onceberg.write, orders(4), loaded, date=DAY, then={"notify": "false"})
    assert (owed.results[0].status, owed.results[0].effects_owed) == ("committed", ["notify"])
    failure(onceberg.Temporary, onceberg.write, None, loaded, date="2026-10-09", command=["sh", "-c", "kill -9 $PPID"])


def test_a_wrong_keyword_or_value_is_named(table):
    with pytest.raises(TypeError, match="Did you mean on_conflict"):
        onceberg.write(orders(), table, date=DAY, on_conflit="skip")
    with pytest.raises(TypeError, match="dry_run takes True or False"):
        onceberg.write(orders(), table, date=DAY, dry_run="no")
    with pytest.raises(TypeError, match="the table is a name"):
        onceberg.write(table, orders(), date=DAY)


def test_warnings_go_through_warnings(loaded):
    with pytest.warns(onceberg.TableWarning, match="lacks the column name") as caught:
        result = onceberg.write(orders().drop_columns("name"), loaded, date=DAY, calc_version="v2")
    (warning,) = caught
    assert (warning.message.code, warning.message.column, warning.filename) == ("missing-column", "name", __file__)
    assert result.warnings[0].message == str(warning.message)


def test_text_stays_text(table):
    odd = '--json, "x"\n-'
    rows = pa.table({"order_id": [1, 2], 'a,"b"': [odd, "b"], "-n": [1, 2]})
    onceberg.write(rows, "-lake/t", mode="append", run_id="-v", key=['a,"b"', "-n"], meta={"-k": odd})
    assert onceberg.runs("-lake/t", "-v")[0].meta == {"-k": odd}
    assert onceberg.read("-lake/t", where={'a,"b"': odd}, select="-n").read_all().to_pylist() == [{"-n": 1}]
    with pytest.raises(onceberg.Rejected, match='"--reapply now"'):
        onceberg.write(pa.table({"-n": ["--reapply now"]}), "-lake/t", mode="append", run_id="b", missing="null")
    assert onceberg.revert("-lake/t", "-v").undone == ["-v"]

    home = {"catalog": "sqlite:///catalog.db", "warehouse": Path("warehouse").absolute()}
    onceberg.write(rows, "-shop.orders", date=DAY, **home)
    assert onceberg.info("-shop.orders", **home).rows == 2
    onceberg.write(rows, Path("bare"), date=DAY)
    assert history("bare") == [2]


def test_an_audit_can_run_onceberg_and_sees_no_credential_in_the_arguments(table, capsys):
    audit = 'ps -o args= -p $PPID; onceberg cat "$ONCEBERG_TABLE" --run "$ONCEBERG_RUN_ID"'
    onceberg.write(orders(), table, date=DAY, audit=audit, property={"s3.secret-access-key": "hush"})
    printed = capsys.readouterr().err
    assert "onceberg write" in printed and "customer 2" in printed and "hush" not in printed


def test_a_command_is_the_input(table):
    result = onceberg.write(None, table, date=DAY, command=["printf", "order_id,date\n1,%s\n", "{date}"])
    assert (result.rows, stored(table)) == (1, [{"order_id": 1, "date": DAY}])


def test_staging(table):
    for part in (1, 2):
        onceberg.write(orders(1, first=part), table, date=DAY, stage=True, part=(part, 2))
    assert onceberg.publish(table, DAY, key="order_id", expect_sum={"amount": 3.5}).rows == 2
    staged = onceberg.write(orders(1, NEXT), table, date=NEXT, stage=True)
    assert onceberg.discard(table, staged.run_id).branches == [staged.branch]
    assert history(table) == [0, 2]


def test_delete_and_alter(loaded):
    assert onceberg.delete(loaded, keys=pl.DataFrame({"order_id": [0]}), key="order_id", run_id="a").deleted_rows == 1
    assert onceberg.delete(loaded, where={"order_id": 4}, run_id="b").deleted_rows == 1
    altered = onceberg.alter(loaded, rename={"name": "customer"}, drop="amount")
    assert (altered.renamed[0].from_.name, altered.dropped[0].name) == ("name", "amount")
    assert onceberg.delete(loaded, before=NEXT).deleted_rows == 2
    assert stored(loaded) == [{"order_id": 3, "date": NEXT, "customer": "customer 3"}]
    assert onceberg.alter(loaded, format_version=3, add={"rate": "long"}, default={"rate": 7}).upgraded_to == 3
    assert set(onceberg.read(loaded).read_all()["rate"].to_pylist()) == {7}


def test_undo(loaded):
    assert onceberg.revert(loaded, date=DAY, dry_run=True).days == [onceberg.results.UndoneDay(str(DAY), 3, 0)]
    assert onceberg.rollback(loaded, last=True).undone == [str(NEXT)]
    assert [run.state for run in onceberg.runs(loaded)] == ["undone", "applied"]
    assert stored(loaded) == orders().to_pylist()


def test_checks_raise_with_their_days(loaded):
    assert [day.state for day in onceberg.status(loaded, check=True)] == ["loaded", "loaded"]
    with pytest.raises(onceberg.Rejected) as caught:
        onceberg.status(loaded, start=DAY, through=date(2026, 10, 7), check=True)
    assert caught.value.results[-1].state == "missing"
    assert onceberg.verify(loaded, date=DAY, against=orders(), sum="amount")[0].sums == {"amount": "3.75"}
    with pytest.raises(onceberg.Rejected) as caught:
        onceberg.verify(loaded, date=DAY, against=orders(4).to_pandas(), key="order_id")
    assert caught.value.results[0].samples[0].source["order_id"] == 3


def test_diff_cat_and_report(loaded):
    run = onceberg.write(orders(4), loaded, date=DAY, calc_version=2).run_id
    (day,) = onceberg.diff(loaded, run, sum="amount")
    assert (day.added, day.sums["amount"].after) == (1, "7")
    assert onceberg.diff(loaded, run, rows=True).read_all()["order_id"].to_pylist() == [3]
    assert b"customer 3" in onceberg.diff(loaded, run, rows=True, format="csv")
    assert onceberg.cat(loaded, date=NEXT, select=["order_id"]) == b"order_id\n3\n4\n"
    assert onceberg.report(loaded, output=Path("page.html")).bytes == os.path.getsize("page.html")


def test_upkeep_and_register(loaded):
    assert onceberg.maintain.compact(loaded).partitions == 0
    assert onceberg.maintain.repair(loaded, any_day=True).files == []
    assert onceberg.maintain.orphans(loaded, older_than=timedelta(0), no_writers=True).files == 0
    assert onceberg.maintain.expire(loaded, older_than="0", dry_run=True).expired_snapshots == 1
    assert onceberg.maintain.all(loaded, older_than=timedelta(0), no_writers=True).expire.expired_snapshots == 1
    assert onceberg.register(loaded, "shop.orders", catalog="sqlite:///catalog.db").status == "committed"
    assert onceberg.info("shop.orders", catalog="sqlite:///catalog.db").rows == 5


def test_short_names_and_all(loaded, caplog):
    Path("onceberg.yaml").write_text(f"tables:\n  orders:\n    table: {loaded}\n    dedupe: true\n")
    twice = pa.concat_tables([orders(), orders()])
    assert onceberg.write(twice, "orders", date=DAY).status == "skipped"
    with pytest.raises(onceberg.Conflict):
        onceberg.write(twice, "orders", date=DAY, dedupe=False)
    assert [day.table for day in onceberg.verify(all=True)] == ["orders", "orders"]
    assert [each.table for each in onceberg.maintain.all(all=True)] == ["orders"]
    with caplog.at_level(logging.INFO, "onceberg"):
        onceberg.info(loaded, config="onceberg.yaml")
    assert "onceberg.yaml is not read" in caplog.text


def test_a_reader_feeds_other_engines_and_another_write(loaded):
    assert duckdb.from_arrow(onceberg.read(loaded)).sum("order_id").fetchall() == [(10,)]
    onceberg.write(onceberg.read(loaded, date=DAY), loaded + "-copy", date=DAY)
    assert stored(loaded + "-copy") == orders().to_pylist()


def test_a_read_that_fails_midway_raises(table):
    onceberg.write(orders(300_000), table, date=DAY)
    onceberg.write(orders(2, NEXT), table, date=NEXT)
    min(Path(table).rglob("*.parquet"), key=os.path.getsize).unlink()
    with pytest.raises(onceberg.Refused, match="date=2026-10-06"):
        onceberg.read(table).read_all()
