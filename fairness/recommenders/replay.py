"""Running fitted recommenders on the executors.

The trips and scorers travel with the function, which Spark broadcasts, so a task's only input
is a range of indexes and nothing is shuffled.
"""

from collections.abc import Mapping
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from udfs.replay import CANDIDATES, REPLAYED, Course
from udfs.scorers import Scorer


def replay_trips(
    spark: SparkSession, course: Course | None, scorers: Mapping[str, Scorer], steps: int
) -> DataFrame:
    """From each trip's last training location, take the top recommendation `steps` times."""
    schema = from_arrow_schema(REPLAYED)
    if course is None or not scorers:
        return spark.createDataFrame([], schema)
    follow = partial(course.replay, scorers=scorers, steps=steps)
    return spark.range(len(course.starts)).mapInArrow(follow, schema)


def score_held_out(
    spark: SparkSession, course: Course | None, scorers: Mapping[str, Scorer]
) -> DataFrame:
    """Every validation step's candidates. A step has no relevant one if the truth is not nearby."""
    schema = from_arrow_schema(CANDIDATES)
    if course is None or not scorers:
        return spark.createDataFrame([], schema)
    score = partial(course.candidates, scorers=scorers)
    return spark.range(len(course.held_out)).mapInArrow(score, schema)
