"""Answers queries about Iceberg tables with PyIceberg, one JSON object a line each way."""

import json
import math
import sys
from decimal import Decimal
from typing import Any

from pyiceberg.expressions import AlwaysTrue, BooleanExpression, EqualTo, IsNaN, IsNull, Reference
from pyiceberg.expressions.literals import literal
from pyiceberg.table import StaticTable
from pyiceberg.types import DecimalType, DoubleType, FloatType, IntegerType, LongType


def row_filter(table: StaticTable, column: str, text: str) -> BooleanExpression:
    if not column:
        return AlwaysTrue()
    term = Reference(column)
    if text == "null":
        return IsNull(term=term)
    kind = table.schema().find_field(column).field_type
    value: Any = text
    if isinstance(kind, (FloatType, DoubleType)):
        value = float(text)
        if math.isnan(value):
            return IsNaN(term=term)
    elif isinstance(kind, (IntegerType, LongType)):
        value = int(text)
    elif isinstance(kind, DecimalType):
        value = Decimal(text)
    return EqualTo(term=term, value=literal(value))


def spell(value: object) -> str:
    if value is None:
        return "null"
    return json.dumps(value) if isinstance(value, bool) else str(value)


def answer(query: dict[str, Any]) -> dict[str, Any]:
    table = StaticTable.from_metadata(query["Table"], query["Properties"] or {})
    snapshot = table.snapshot_by_name(query["Branch"] or "main")
    if snapshot is None or snapshot.summary is None:
        raise LookupError("no such branch")
    scan = table.scan(
        row_filter(table, query["Column"], query["Value"]),
        snapshot_id=snapshot.snapshot_id if query["Branch"] else None,
    )
    return {
        "Rows": [{name: spell(value) for name, value in row.items()} for row in scan.to_arrow().to_pylist()],
        "Snapshots": len(table.snapshots()),
        "Summary": snapshot.summary.additional_properties,
    }


def main() -> None:
    for line in sys.stdin:
        try:
            reply = answer(json.loads(line))
        except Exception as error:  # The test reports it, and the next query still needs an answer.
            reply = {"Error": repr(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
