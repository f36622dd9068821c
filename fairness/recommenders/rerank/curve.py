"""What each strength gains and costs, measured on the real lists by the audit's own code."""

from dataclasses import replace

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.recommenders.criteria import divergences
from fairness.recommenders.cube import LOG, Cube
from fairness.recommenders.settings import Criterion
from fairness.runtime.engine.driver import collect
from fairness.runtime.engine.frames import ratio
from fairness.runtime.settings import Capacity


def tally(lists: DataFrame) -> DataFrame:
    """Sums lists into a log for the cube, with what `accuracy` needs beside each weight."""
    has_truth = (F.col("rank") == 1) & F.col("relevant").isNotNull()
    return lists.groupBy(*LOG, "user", "location", "site").agg(
        F.sum("exposure").alias("weight"),
        F.sum(F.col("exposure") * F.col("merit")).alias("merit"),
        F.sum(F.when(F.col("relevant"), 1 / F.col("rank")).otherwise(0)).alias("reciprocal_ranks"),
        F.count_if(has_truth).alias("truths"),
        F.max("has_room").alias("has_room"),
    )


def accuracy(tallied: DataFrame, capacity: Capacity) -> pd.DataFrame:
    """recommender, steps, score_kept, mrr, has_room, users"""
    totals = tallied.groupBy(*LOG).agg(
        F.sum("merit").alias("merit"),
        ratio(F.sum("reciprocal_ranks"), F.sum("truths")).alias("mrr"),
        F.max("has_room").alias("has_room"),
        F.count_distinct("user").alias("users"),
    )
    rows = collect(totals, "re-ranked recommenders", capacity).sort_values(LOG)
    return rows.assign(score_kept=rows.merit / rows.groupby("recommender").merit.transform("first"))


def scores_by_group(
    tallied: DataFrame, memberships: DataFrame, enough: int, capacity: Capacity
) -> pd.DataFrame:
    """recommender, steps, attribute, group, score_kept"""
    key = ["recommender", "attribute", "group"]
    by_user = tallied.groupBy(*LOG, "user").agg(F.sum("merit").alias("merit"))
    groups = by_user.join(memberships, "user", how="inner").groupBy(*key, "steps")
    totals = groups.agg(
        F.sum(F.col("merit") * F.col("weight")).alias("merit"), F.sum("weight").alias("users")
    )
    rows = collect(totals.where(F.col("users") >= enough), "groups' scores", capacity)
    original = rows.sort_values("steps").groupby(key).merit.transform("first")
    return rows.assign(score_kept=(rows.merit / original).round(3))


def with_history(reranked: Cube, audited: Cube) -> Cube:
    is_history = F.col("recommender").isNull()
    return replace(
        reranked,
        by_user=reranked.by_user.unionByName(audited.by_user.where(is_history)),
        by_group=reranked.by_group.unionByName(audited.by_group.where(is_history)),
    )


def divergence(contributed: DataFrame, criterion: Criterion, enough: int) -> DataFrame:
    """recommender, steps, attribute, kl, worst_kl, over the slices with `enough` users."""
    # Slices of one user each are only ever shown pooled, so it is the pool that must be large.
    fewest = 1 if criterion.given == "user" else enough
    slices = divergences(contributed).where(
        F.col("value").isNotNull() & (F.round(F.least("users", "target_users"), 6) >= fewest)
    )
    pooled = slices.groupBy(*LOG, "attribute").agg(
        (F.sum(F.col("value") * F.col("users")) / F.sum("users")).alias("kl"),
        F.max("value").alias("worst_kl"),
        F.round(F.sum("users"), 6).alias("pooled"),
    )
    return pooled.where(F.col("pooled") >= enough)
