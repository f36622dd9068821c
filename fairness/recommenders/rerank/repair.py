"""Re-ranks candidates toward a criterion's target, and measures what each strength costs.

A candidate's value is its merit, which is its score on a scale of 0 to 1, plus a price for showing
that place to that group. Prices are fitted on the driver and applied to every request in Spark.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.engine.driver import Keep, collect
from fairness.measuring.audit import Sampling
from fairness.recommenders.cube import LOG, Cube, build_cube
from fairness.recommenders.rerank.curve import accuracy, divergence, tally
from fairness.recommenders.rerank.lists import REQUEST, at_strengths, in_original_order, with_prices
from fairness.recommenders.rerank.prices import ENTRY, PricingProblem, fit_prices
from fairness.recommenders.rerank.sample import collect_target, sample_requests
from fairness.recommenders.settings import Criterion, Recommenders, Rerank
from fairness.settings import Capacity
from fairness.tables import RERANK_CURVE

_LIST = [*REQUEST, "rank", "location", "score"]
_AS_SHARES = {"class": "place", "weight": "share"}

NO_PLACES = "the criterion is about users alone, and re-ranking only changes places"
NO_GROUPS = "the criterion needs groups, and there are none"
NO_CLASSES = "the criterion needs venues with classes, and there are none"
NO_SLICES = "no slice has both a target and enough users to be judged"
NO_ROOM = (
    "every candidate is shown and ranks count alike, so order changes nothing: "
    "lower rerank.length or set position_weighting"
)


@dataclass(frozen=True)
class Reranked:
    lists: DataFrame
    """recommender, user, request, rank, location, score and any further columns of the input"""
    curve: pd.DataFrame
    """The columns of `tables.RERANK_CURVE`."""


def rerank(
    candidates: DataFrame,
    cube: Cube,
    tables: Mapping[str, DataFrame],
    section: Recommenders,
    sampling: Sampling,
    capacity: Capacity,
    keep: Keep,
) -> Reranked:
    """The lists at the chosen strength, and the curve over all strengths.

    `candidates` has recommender, user, request, location, site, a finite `score`, `rank` (null if
    the scores give the order) and `relevant` (true for at most one in a request; null if unknown).
    `cube` supplies history, groups and classes, and `tables` the fixed targets.
    """
    assert section.rerank is not None
    settings, memberships, classes = section.rerank, cube.memberships, cube.classes
    criterion = next(each for each in section.all_criteria if each.name == settings.criterion)
    further = [name for name in candidates.columns if name not in (*_LIST, "site", "relevant")]
    ranked = keep(in_original_order(candidates, further, section, settings, sampling.seed))

    if reason := _obstacle(criterion, memberships, classes):
        shown = ranked.withColumn("rank", F.col("position")).where(F.col("exposure") > 0)
        names = collect(ranked.select("recommender").distinct(), "recommenders", capacity)
        curve = names.assign(steps=settings.strengths.index(settings.strength), reason=reason)
        return Reranked(shown.select(*_LIST, *further), _as_curve(curve, settings))

    memberships = _groups(memberships, criterion, settings.attribute)
    classes = classes if criterion.place_axis == "class" else None
    shares = None if classes is None else classes.withColumnsRenamed(_AS_SHARES)
    members = _members(ranked, memberships, criterion)
    problem = PricingProblem(
        collect(members, "users to re-rank for", capacity),
        None if shares is None else collect(shares, "classes of places", capacity),
        collect_target(cube, tables, criterion, capacity),
        criterion,
        section.alpha,
    )
    prices = _fit(
        sample_requests(ranked, members, criterion, sampling.seed, capacity), problem, settings
    )
    priced = keep(with_prices(ranked, members, shares, prices))

    tallied = keep(tally(at_strengths(priced, settings.strengths, section, settings)))
    reranked = build_cube(tallied, None, memberships, classes, keep, cube.weighs_users_alike)
    left = divergence(reranked, cube, criterion, tables, section.alpha, sampling.min_users)
    curve = accuracy(tallied, capacity).merge(
        collect(left, "re-ranked slices", capacity), on=LOG, how="left"
    )
    curve["reason"] = curve.has_room.map({False: NO_ROOM}).where(curve.kl.notna(), NO_SLICES)
    chosen = at_strengths(priced, [settings.strength], section, settings)
    return Reranked(chosen.select(*_LIST, *further), _as_curve(curve, settings))


def _obstacle(
    criterion: Criterion, memberships: DataFrame | None, classes: DataFrame | None
) -> str | None:
    if criterion.place_axis is None:
        return NO_PLACES
    if criterion.user_axis == "group" and memberships is None:
        return NO_GROUPS
    if criterion.place_axis == "class" and classes is None:
        return NO_CLASSES
    return None


def _groups(
    memberships: DataFrame | None, criterion: Criterion, attribute: str | None
) -> DataFrame | None:
    if memberships is None or criterion.user_axis != "group":
        return None
    return memberships.where(F.col("attribute") == attribute) if attribute else memberships


def _members(ranked: DataFrame, groups: DataFrame | None, criterion: Criterion) -> DataFrame:
    """user, attribute, who, membership: whose prices apply to each user."""
    if groups is not None:
        return groups.where(F.col("weight") > 0).select(
            "user", "attribute", F.col("group").alias("who"), F.col("weight").alias("membership")
        )
    who = F.col("user") if criterion.user_axis == "user" else F.lit("")
    sides = {"attribute": F.lit(""), "who": who, "membership": F.lit(1.0)}
    return ranked.select("user").distinct().withColumns(sides)


def _fit(sample: pd.DataFrame, problem: PricingProblem, settings: Rerank) -> pd.DataFrame:
    columns = ["recommender", *ENTRY, *(f"price_{i}" for i in range(len(settings.strengths)))]
    fitted = [
        fit_prices(requests, problem, settings.strengths).assign(recommender=name)
        for name, requests in sample.groupby("recommender")
    ]
    return pd.concat(fitted)[columns] if fitted else pd.DataFrame(columns=columns)


def _as_curve(rows: pd.DataFrame, settings: Rerank) -> pd.DataFrame:
    strength = rows.steps.map(dict(enumerate(settings.strengths)))
    return RERANK_CURVE.conform(
        rows.assign(
            metric=settings.criterion, strength=strength, chosen=strength == settings.strength
        )
    )
