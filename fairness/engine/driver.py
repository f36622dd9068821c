"""The one door through which rows reach the driver."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from fairness.errors import CapacityError
from fairness.settings import Capacity

Keep = Callable[[DataFrame], DataFrame]
"""Materialises a DataFrame that is used twice. Stages ask; only the pipeline decides how."""


def keep_in_memory(frame: DataFrame) -> DataFrame:
    """For a run that stores nothing. Spark frees the blocks once the frame is unreachable."""
    return frame.localCheckpoint()


def count_rows(frame: DataFrame) -> int:
    return frame.count()


def collect_sum(frame: DataFrame, column: str) -> int:
    return frame.agg({column: "sum"}).take(1)[0][0] or 0


def collect_arrow(
    frame: DataFrame, what: str, capacity: Capacity, setting: str = "max_driver_rows"
) -> pa.Table:
    """Rows in no particular order, or a `CapacityError` that names `what` and `setting`."""
    limit: int = getattr(capacity, setting)
    table = frame.limit(limit + 1).toArrow()
    if table.num_rows > limit:
        raise CapacityError(what, setting, limit)
    return table


def collect_large(frame: DataFrame, what: str, capacity: Capacity) -> pa.Table:
    """Counts first, since a limit passes all rows through one task, whose heap millions fill."""
    frame.persist(StorageLevel.DISK_ONLY)
    try:
        if frame.count() > capacity.max_driver_rows:
            raise CapacityError(what, "max_driver_rows", capacity.max_driver_rows)
        return frame.toArrow()
    finally:
        frame.unpersist()


def collect(
    frame: DataFrame, what: str, capacity: Capacity, setting: str = "max_driver_rows"
) -> pd.DataFrame:
    return collect_arrow(frame, what, capacity, setting).to_pandas()


def has_rows(frame: DataFrame) -> bool:
    return not frame.isEmpty()
