"""DataFrame operations that Spark lacks."""

from collections.abc import Iterable
from functools import reduce

from pyspark.sql import DataFrame


def stacked(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
