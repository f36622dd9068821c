"""DataFrame operations that some engine lacks."""

from collections.abc import Iterable
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F


def stacked(frames: Iterable[DataFrame]) -> DataFrame:
    """By name. A column that a frame lacks is null there, and has the others' type."""
    parts = list(frames)
    types = {field.name: field.dataType for frame in parts for field in frame.schema}

    def completed(frame: DataFrame) -> DataFrame:
        lacking = (name for name in types if name not in frame.columns)
        return frame.select("*", *(F.lit(None).cast(types[name]).alias(name) for name in lacking))

    return reduce(DataFrame.unionByName, map(completed, parts))


def ratio(numerator: Column, denominator: Column) -> Column:
    """Null where the denominator is 0. Sail's `try_divide` takes no fractions."""
    return numerator.cast("double") / F.nullif(denominator.cast("double"), F.lit(0.0))
