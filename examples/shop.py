"""Stands in for your extract, as export-orders does for a command."""

from datetime import date
from decimal import Decimal

import pyarrow as pa

ORDERS_A_DAY = 120


def export_orders(day: date) -> pa.Table:
    """Return a day's orders, the same every time."""
    numbers = range(1, ORDERS_A_DAY + 1)
    return pa.table(
        {
            "order_id": [f"{day}-{number:03}" for number in numbers],
            "date": [day] * ORDERS_A_DAY,
            "amount": pa.array([number + Decimal("0.25") for number in numbers], pa.decimal128(10, 2)),
        }
    )
