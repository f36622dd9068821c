"""Whom each real log leaves out: whole groups, and users who have no group."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import pandas as pd
from pyspark.sql import functions as F

from fairness.features.groups.members import Groups
from fairness.recommenders.cube import Cube
from fairness.recommenders.settings import Criterion
from fairness.runtime.engine.driver import collect
from fairness.runtime.settings import Capacity
from fairness.runtime.table import Row
from fairness.stats.audit import AuditData
from fairness.stats.causes import Cause
from fairness.stats.estimator import as_shut_out
from fairness.stats.measurement import Measurement
from fairness.stats.shut_out import ShutOut, shut_out


def head_counts(cube: Cube, capacity: Capacity) -> pd.DataFrame:
    """recommender, attribute, who, people. History has no recommender, and everyone no `who`."""
    is_total = F.col("place").isNull() & (F.col("axis") == "location") & F.col("steps").isNull()
    heads = cube.by_group.where(is_total).select("recommender", "attribute", "who", "people")
    return collect(heads, "users by group", capacity)


def with_shut_out(
    measurements: list[Measurement],
    criteria: Sequence[Criterion],
    heads: pd.DataFrame,
    alpha: float,
    data: AuditData,
) -> list[Measurement]:
    """A group that is shown nothing has the largest divergence that there is."""
    by_group = {criterion.name for criterion in criteria if criterion.given == "group"}
    heads = heads.fillna({"recommender": ""})

    @cache
    def absent(recommender: str, attribute: str) -> dict[str, ShutOut]:
        def sizes(log: str) -> pd.Series:
            rows = heads[(heads["recommender"] == log) & (heads["attribute"] == attribute)]
            return rows.set_index("who")["people"]

        # A table of groups may cover the world, so history says best who could be served here.
        known = data.groups.sizes(attribute) if data.history is None else sizes("")
        return shut_out(sizes(recommender), known, data.sampling.min_users)

    def judged(measured: Measurement) -> Measurement:
        key = measured.key
        if not measured.has(Cause.TOO_SMALL) or key.steps or measured.metric.name not in by_group:
            return measured
        if data.sampling.ledger.explains_absence(measured.metric, key):
            return measured
        out = absent(key.recommender, key.attribute).get(str(key.group))
        return as_shut_out(measured, out, -math.log(alpha)) if out else measured

    return list(map(judged, measurements))


def unlabelled(heads: pd.DataFrame, groups: Groups) -> Iterator[Row]:
    for recommender, rows in heads.groupby("recommender"):
        users = round(rows.loc[rows["attribute"].isna(), "people"].sum())
        for attribute in groups.attributes:
            labelled = round(rows.loc[rows["attribute"] == attribute, "people"].sum())
            yield {
                "recommender": recommender,
                "attribute": attribute,
                "users": users,
                "unlabelled": users - labelled,
            }
