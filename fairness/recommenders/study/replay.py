"""Running fitted recommenders on the executors.

The trips and scorers travel with the function, which Spark broadcasts, so a task's only input
is a range of indexes and nothing is shuffled.
"""

from collections.abc import Mapping
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from udfs.replay import CANDIDATES, REPLAYED, ValidationTrips
from udfs.scorers import Scorer


def replay_trips(
    spark: SparkSession,
    validation: ValidationTrips | None,
    scorers: Mapping[str, Scorer],
    steps: int,
) -> DataFrame:
    """From each trip's last training location, take the top recommendation `steps` times."""
    schema = from_arrow_schema(REPLAYED)
    if validation is None or not scorers:
        return spark.createDataFrame([], schema)
    follow = partial(validation.replay, scorers=scorers, steps=steps)
    return spark.range(len(validation.starts)).mapInArrow(follow, schema)


def score_held_out(
    spark: SparkSession, validation: ValidationTrips | None, scorers: Mapping[str, Scorer]
) -> DataFrame:
    """Every validation step's candidates. A step has no relevant one if the truth is not nearby."""
    schema = from_arrow_schema(CANDIDATES)
    if validation is None or not scorers:
        return spark.createDataFrame([], schema)
    score = partial(validation.candidates, scorers=scorers)
    return spark.range(len(validation.held_out)).mapInArrow(score, schema)
