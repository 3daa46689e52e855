"""Dagster: an I/O manager that keeps each time-partitioned asset in a table, and each partition as one run."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dagster as dg
import pyarrow as pa

from ._backfill import backfill
from ._errors import LASTING, Invalid
from ._flags import only
from ._read import read
from ._write import write
from .options import InfoOptions
from .results import Result

__all__ = ["OncebergIOManager"]

_EVERY = {"0 * * * *": "hour", "0 0 * * *": "day", "0 0 1 * *": "month"}


@dataclass
class _Stretch:
    """Partitions that follow one another in time. The scope is their key in a second dimension."""

    start: datetime
    end: datetime
    scope: dict[str, str]
    partitions: int = 1


class OncebergIOManager(dg.ConfigurableIOManager):
    """Write what an asset returns, and load it for the assets after it.

    The asset shop/orders is the table BASE/shop/orders, or in a catalog BASE.shop.orders. An asset's metadata may give
    keywords of `onceberg.write`, and another `table`, as a dict under the key "onceberg".
    """

    base: str
    catalog: str | None = None
    warehouse: str | None = None
    properties: dict[str, str] | None = None

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        if obj is None and context.dagster_type.is_nothing:
            return
        try:
            results = self._write(context, obj)
        except LASTING as error:
            raise dg.Failure(f"{type(error).__name__}: {error}", allow_retries=False) from error
        for result in results:
            context.log.info(f"{result.status} {result.run_id}: {result.rows} rows, snapshot {result.snapshot_id}")
        if len(results) == 1:
            (result,) = results
            fields = {name: getattr(result, name) for name in ("status", "run_id", "snapshot_id", "digest")}
            context.add_output_metadata({**fields, "dagster/partition_row_count": result.rows})

    def load_input(self, context: dg.InputContext) -> Any:
        assert context.upstream_output
        table, options = self._settings(context.upstream_output)
        home = only(InfoOptions, options)
        scope = dict(options.get("scope") or {})
        if not context.has_asset_partitions:
            return _as_type(read(table, where=scope, **home), context.dagster_type.typing_type)
        stretches = _stretches(context.asset_partitions_def, context.asset_partition_keys)
        readers = (read(table, start=each.start, end=each.end, where=scope | each.scope, **home) for each in stretches)
        # With no partition to load, only the table's columns are wanted.
        first = next(readers, None) or read(table, **home).schema.empty_table().to_reader()

        def batches() -> Iterator[pa.RecordBatch]:
            yield from first
            for reader in readers:
                yield from reader

        return _as_type(pa.RecordBatchReader.from_batches(first.schema, batches()), context.dagster_type.typing_type)

    def _settings(self, context: dg.OutputContext) -> tuple[str, dict[str, Any]]:
        given = context.definition_metadata.get("onceberg", {})
        given = given.value if isinstance(given, dg.MetadataValue) else given
        options = {"catalog": self.catalog, "warehouse": self.warehouse, "property": self.properties, **given}
        separator = "." if options["catalog"] else "/"
        table = options.pop("table", None) or separator.join([self.base.rstrip(separator), *context.asset_key.path])
        return table, options

    def _write(self, context: dg.OutputContext, rows: Any) -> list[Result]:
        if not context.has_asset_partitions:
            raise _not_by_time()
        table, options = self._settings(context)
        by_time = _time_dimension(context.asset_partitions_def)
        stretch, *others = _stretches(context.asset_partitions_def, context.asset_partition_keys)
        options.setdefault("timezone", by_time.timezone)
        options.setdefault("attempt", f"{context.run_id}/{context.step_key}")
        options["scope"] = dict(options.get("scope") or {}) | stretch.scope
        options |= {"start": stretch.start, "end": stretch.end}
        if not others and stretch.partitions == 1:
            return [write(rows, table, **options)]
        every = _EVERY.get(by_time.cron_schedule)
        if others or not every:
            message = "one Dagster run can write several partitions only if they are hours, days or months in a row"
            raise Invalid(message, "Give the asset a backfill policy of one partition a run.")
        return backfill(rows, table, **options | {"every": every})


def _not_by_time() -> Invalid:
    hint = "Give it time partitions, or another I/O manager, or call onceberg.write in the asset."
    return Invalid("the asset is not partitioned by time", hint)


def _time_dimension(definition: dg.PartitionsDefinition) -> dg.TimeWindowPartitionsDefinition:
    if isinstance(definition, dg.MultiPartitionsDefinition) and definition.has_time_window_dimension:
        return definition.time_window_partitions_def
    if isinstance(definition, dg.TimeWindowPartitionsDefinition):
        return definition
    raise _not_by_time()


def _stretches(definition: dg.PartitionsDefinition, keys: Sequence[str]) -> list[_Stretch]:
    by_time = _time_dimension(definition)
    each = []
    for key in keys:
        scope = {}
        if isinstance(definition, dg.MultiPartitionsDefinition):
            scope = dict(definition.get_partition_key_from_str(key).keys_by_dimension)
            key = scope.pop(definition.time_window_dimension.name)
        window = by_time.time_window_for_partition_key(key)
        each.append(_Stretch(window.start, window.end, scope))
    each.sort(key=lambda one: (list(one.scope.values()), one.start.timestamp()))
    joined = each[:1]
    for one in each[1:]:
        if one.scope == joined[-1].scope and one.start.timestamp() == joined[-1].end.timestamp():
            joined[-1].end = one.end
            joined[-1].partitions += 1
        else:
            joined.append(one)
    return joined


def _as_type(reader: pa.RecordBatchReader, wanted: Any) -> Any:
    """An input with no annotation gets a pyarrow.Table."""
    pandas = sys.modules.get("pandas")
    polars = sys.modules.get("polars")
    if wanted is pa.RecordBatchReader:
        return reader
    if pandas and wanted is pandas.DataFrame:
        # With NumPy's types, one null would make a column floats, and round its large values.
        return reader.read_pandas(types_mapper={pa.int32(): pandas.Int32Dtype(), pa.int64(): pandas.Int64Dtype()}.get)
    if polars and wanted in (polars.DataFrame, polars.LazyFrame):
        return wanted(reader.read_all())
    return reader.read_all()
