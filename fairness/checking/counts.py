"""One query that counts the rows of all inputs."""

from collections.abc import Mapping
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairness.checking.row_counts import RowCounts
from fairness.engine.driver import collect
from fairness.inputs.kind import InputSource
from fairness.inputs.rows import optional
from fairness.settings import Capacity

Counts = Mapping[InputSource, pd.DataFrame]


def count_inputs(rows: Mapping[InputSource, DataFrame], capacity: Capacity) -> Counts:
    """For each input, by reason and by the inputs that a row's user is in (`seen_in`): rows,
    users of kept rows, rows at an unknown venue (`stray`), and sums of coordinates over `points`.
    """
    by_user = reduce(DataFrame.unionByName, (_by_user(s.name, f) for s, f in rows.items()))
    inputs_of_user = F.collect_set("input").over(Window.partitionBy("user"))
    seen_in = F.array_join(F.sort_array(inputs_of_user), " ")
    sums = (F.sum(name).alias(name) for name in ("rows", "stray", "points", "lat", "lon"))
    counted = (
        by_user.withColumn("seen_in", seen_in)
        .groupBy("input", "reason", "seen_in")
        .agg(F.count("user").alias("users"), *sums)
    )
    found = collect(counted, "counts of rows", capacity)
    return {source: found[found["input"] == source.name] for source in rows}


def _by_user(name: str, rows: DataFrame) -> DataFrame:
    user = F.when(F.col("reason").isNull(), optional(rows, "user", "string"))
    by_user = rows.groupBy(user.alias("user"), "reason").agg(
        F.sum("rows").alias("rows"),
        F.sum(F.col("rows") * optional(rows, "stray", "long")).alias("stray"),
        F.count(optional(rows, "lat", "double")).alias("points"),
        F.sum(optional(rows, "lat", "double")).alias("lat"),
        F.sum(optional(rows, "lon", "double")).alias("lon"),
    )
    return by_user.withColumn("input", F.lit(name))


def kept_part(counted: pd.DataFrame) -> pd.DataFrame:
    return counted[counted["reason"].isna()]


def row_counts(counted: pd.DataFrame) -> RowCounts:
    set_aside = {str(k): int(v) for k, v in counted.groupby("reason")["rows"].sum().items()}
    read = int(counted["rows"].sum())
    return RowCounts(read=read, kept=read - sum(set_aside.values()), set_aside=set_aside)
