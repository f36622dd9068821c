"""One query that counts the rows of all inputs."""

import datetime as dt
from collections.abc import Mapping
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairness.checking.row_counts import RowCounts
from fairness.engine.driver import collect
from fairness.inputs.kind import InputSource
from fairness.inputs.rows import optional
from fairness.reading.convert import FILE_COLUMNS
from fairness.settings import Capacity

Counts = Mapping[InputSource, pd.DataFrame]


_FIRST_DAY, _LAST_DAY = dt.date(1900, 1, 1), dt.date(9000, 1, 1)
_DAY_KEY = ["system", "day", "reason", FILE_COLUMNS]


def count_inputs(
    rows: Mapping[InputSource, DataFrame], capacity: Capacity, since: dt.date | None = None
) -> tuple[Counts, Counts]:
    """Each input's counts by user, and by day.

    The first, by reason and by the inputs that a row's user is in (`seen_in`): rows, users of
    kept rows, rows at an unknown venue (`stray`), and sums of coordinates over `points`.
    The second, by `_DAY_KEY`: rows and roughly their users. Before the window, it starts `since`.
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
    both = counted.unionByName(_by_day(rows, since), allowMissingColumns=True)
    found = collect(both, "counts of rows", capacity)
    of_users, of_days = found[found["seen_in"].notna()], found[found["seen_in"].isna()]
    return (
        {s: of_users.loc[of_users["input"] == s.name, counted.columns] for s in rows},
        {s: of_days.loc[of_days["input"] == s.name, [*_DAY_KEY, "rows", "users"]] for s in rows},
    )


def _by_day(rows: Mapping[InputSource, DataFrame], since: dt.date | None) -> DataFrame:
    def keyed(source: InputSource, frame: DataFrame) -> DataFrame:
        system = source.kind.name_column if source.kind.names_systems else None
        day = optional(frame, "day", "date")
        # Spark's calendar is longer than Python's, and a stray row can be of any year.
        day = F.when(day < _FIRST_DAY, _FIRST_DAY).when(day > _LAST_DAY, _LAST_DAY).otherwise(day)
        return frame.select(
            F.lit(source.name).alias("input"),
            optional(frame, system or "", "string").alias("system"),
            day.alias("day"),
            F.coalesce(optional(frame, FILE_COLUMNS, "string"), F.lit("")).alias(FILE_COLUMNS),
            optional(frame, "user", "string").alias("user"),
            "reason",
            "rows",
        )

    reason = F.coalesce("reason", F.lit(""))
    is_old = (reason == "before_window") & (F.col("day") < F.lit(since) if since else F.lit(True))
    # An exact count of users would shuffle nearly every row.
    users = F.approx_count_distinct("user", 0.1).alias("users")
    return (
        reduce(DataFrame.unionByName, (keyed(*each) for each in rows.items()))
        .where((reason != "after_date") & ~is_old)
        .groupBy("input", *_DAY_KEY)
        .agg(F.sum("rows").alias("rows"), users)
    )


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
