"""A Spark DataFrame's partitions."""

import itertools
import pickle
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ._errors import LASTING, Error, Invalid
from ._parts import PartWriter
from ._progress import Progress
from .results import Result


class SparkPartitions:
    def __init__(self, frame: Any, most: int, progress: Progress) -> None:
        if type(frame).__module__.startswith("pyspark.sql.connect"):
            raise Invalid("a frame of Spark Connect does not tell its partitions", "Pass frame.toArrow() instead.")
        self.count = max(1, min(frame.rdd.getNumPartitions(), most))
        # Spark may plan the frame with more partitions when it runs, or with fewer, whose parts are then empty.
        self._frame = frame.coalesce(self.count)
        self._progress = progress

    def schema(self) -> pa.Schema:
        return self._frame.limit(0).toArrow().schema

    def write(self, writer: PartWriter) -> dict[int, Result]:
        count = self.count

        def write_part(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            yield from _write_part(batches, count, writer)

        self._progress.show(count, -1, "partitions on the cluster")
        rows = self._frame.mapInArrow(write_part, "number long, outcome binary").collect()
        outcomes = {row.number: pickle.loads(row.outcome) for row in rows}
        for outcome in outcomes.values():
            if isinstance(outcome, Error):
                raise outcome
        return outcomes


def _write_part(batches: Iterator[pa.RecordBatch], count: int, writer: PartWriter) -> Iterator[pa.RecordBatch]:
    """A failure that would come again goes to the driver as a value. Any other fails the task, which Spark retries."""
    from pyspark import TaskContext

    first = next((batch for batch in batches if batch.num_rows > 0), None)
    if first is None:
        return
    task = TaskContext.get()
    assert task
    number = task.partitionId() + 1
    outcome: Result | Error
    try:
        outcome = writer(itertools.chain([first], batches), number, count)
    except LASTING as error:
        outcome = error
    for _ in batches:  # Spark expects its input to be read to the end.
        pass
    yield pa.record_batch({"number": [number], "outcome": [pickle.dumps(outcome)]})
