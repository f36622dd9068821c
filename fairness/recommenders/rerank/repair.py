"""Re-ranks candidates toward a criterion's target, and measures what each strength costs.

A candidate's value is its merit, which is its score on a scale of 0 to 1, plus a price for showing
that place to that group. Prices are fitted on the driver and applied to every request in Spark.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.recommenders.criteria import contributions
from fairness.recommenders.cube import LOG, Cube, build_cube
from fairness.recommenders.rerank.choosing import LEFT, chosen_strength
from fairness.recommenders.rerank.curve import (
    accuracy,
    divergence,
    scores_by_group,
    tally,
    with_history,
)
from fairness.recommenders.rerank.holding_out import (
    NOTHING,
    Split,
    is_held_out,
    is_measured,
    splits,
)
from fairness.recommenders.rerank.lists import REQUEST, at_strengths, in_original_order, with_prices
from fairness.recommenders.rerank.prices import ENTRY, PricingProblem, fit_prices
from fairness.recommenders.rerank.sample import collect_target, sample_requests
from fairness.recommenders.settings import Criterion, Recommenders, ReferenceGroup, Rerank
from fairness.runtime.engine.driver import Keep, collect
from fairness.runtime.engine.frames import stacked
from fairness.runtime.settings import Capacity
from fairness.runtime.table import Row
from fairness.stats.audit import Sampling
from fairness.tables import RERANK_CURVE

_LIST = [*REQUEST, "rank", "location", "score"]
_AS_SHARES = {"class": "place", "weight": "share"}

NO_PLACES = "the criterion is about users alone, and re-ranking only changes places"
NO_GROUPS = "the criterion needs groups, and there are none"
NO_CLASSES = "the criterion needs venues with classes, and there are none"
NO_SLICES = "no slice has both a target and enough held-out users to be judged"
NO_ROOM = (
    "every candidate is shown and ranks count alike, so order changes nothing: "
    "lower rerank.length or set position_weighting"
)


@dataclass(frozen=True)
class Goal:
    criterion: Criterion
    cube: Cube
    """It supplies history, groups and classes."""
    table: DataFrame | None = None
    """The criterion's target, if it is fixed."""
    attribute: str | None = None
    """Whose groups get prices, if not every attribute's."""
    left: Callable[[Cube, DataFrame], Iterable[Row]] | None = None
    """`choosing.LEFT`, from the cube of the re-ranked lists and its contributions."""


@dataclass(frozen=True)
class Fitted:
    prices: pd.DataFrame
    """recommender, `ENTRY`, and a column `price_<i>` for each strength"""
    attributes: list[str]
    shares: DataFrame | None
    """site, place, share; none where prices are for locations"""
    measured: DataFrame
    """The lists that the curve is of, at every strength. `steps` is the strength's place."""
    contributed: DataFrame
    """Their `criteria.contributions`."""
    scores: pd.DataFrame
    """The columns of `tables.RERANK_SCORES`."""


@dataclass(frozen=True)
class Reranked:
    lists: DataFrame
    """recommender, user, request, rank, location, score, the input's further columns, held_out"""
    curve: pd.DataFrame
    """The columns of `tables.RERANK_CURVE`."""
    chosen: dict[str, float]
    """Each recommender's strength."""
    fitted: Fitted | None = None


def rerank(
    candidates: DataFrame,
    goal: Goal,
    section: Recommenders,
    sampling: Sampling,
    capacity: Capacity,
    keep: Keep,
) -> Reranked:
    """All lists at the chosen strength, and the curve of the held-out ones over all strengths.

    `candidates` has recommender, user, request, location, site, a finite `score`, `rank` (null if
    the scores give the order) and `relevant` (true for at most one in a request; null if unknown).
    """
    assert section.rerank is not None
    settings, criterion, cube = section.rerank, goal.criterion, goal.cube
    further = [name for name in candidates.columns if name not in (*_LIST, "site", "relevant")]
    ranked = keep(in_original_order(candidates, further, section, settings, sampling.seed))
    split = splits(ranked, criterion, settings, sampling.min_users, capacity)
    ranked = ranked.withColumn("held_out", is_held_out(split, sampling))
    stored = [*_LIST, *further, "held_out"]

    if reason := _obstacle(criterion, cube.memberships, cube.classes):
        shown = ranked.withColumn("rank", F.col("position")).where(F.col("exposure") > 0)
        steps = settings.strengths.index(settings.fallback)
        chosen = dict.fromkeys(split, settings.fallback)
        curve = pd.DataFrame({"recommender": list(split), "steps": steps, "reason": reason})
        return Reranked(shown.select(*stored), _as_curve(curve, settings, chosen), chosen)

    memberships = _groups(goal)
    classes = cube.classes if criterion.place_axis == "class" else None
    shares = None if classes is None else classes.withColumnsRenamed(_AS_SHARES)
    members = _members(ranked, memberships, criterion)
    problem = PricingProblem(
        collect(members, "users to re-rank for", capacity),
        None if shares is None else collect(shares, "classes of places", capacity),
        collect_target(cube, goal.table, criterion, capacity),
        criterion,
        section.alpha,
    )
    to_fit = ranked.where(~F.col("held_out"))
    sample = sample_requests(to_fit, members, criterion, sampling.seed, capacity)
    prices = _fit(sample, problem, settings, split)
    priced = keep(with_prices(ranked, members, shares, prices))

    measured = at_strengths(priced.where(is_measured(split)), settings.strengths, section, settings)
    tallied = keep(tally(measured))
    reranked = build_cube(tallied, None, memberships, classes, keep, cube.weighs_users_alike)
    reranked = with_history(reranked, cube)
    targets = {criterion.name: goal.table} if goal.table else {}
    contributed = keep(contributions(reranked, [criterion], section.alpha, targets))
    divergences = divergence(contributed, criterion, sampling.min_users)
    raw = collect(divergences, "re-ranked slices", capacity)
    left = pd.DataFrame(goal.left(reranked, contributed) if goal.left else (), columns=LEFT)
    curve = accuracy(tallied, capacity).merge(raw, "left", LOG).merge(left, "left", LOG)
    chosen = {name: chosen_strength(left[left["recommender"] == name], settings) for name in split}
    scores = pd.DataFrame(columns=["steps"])
    if memberships is not None:
        scores = scores_by_group(tallied, memberships, 2 * sampling.min_users, capacity)

    def lists_at(strength: float) -> DataFrame:
        names = [name for name in chosen if chosen[name] == strength]
        own = priced.where(F.col("recommender").isin(names))
        return at_strengths(own, [strength], section, settings).select(*stored)

    attributes = sorted(set(problem.members["attribute"]) - {""})
    return Reranked(
        stacked(map(lists_at, sorted(set(chosen.values())))),
        _as_curve(_explained(curve, split), settings, chosen),
        chosen,
        Fitted(prices, attributes, shares, measured, contributed, _by_strength(scores, settings)),
    )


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


def _groups(goal: Goal) -> DataFrame | None:
    memberships, target = goal.cube.memberships, goal.criterion.target
    if memberships is None or goal.criterion.user_axis != "group":
        return None
    attribute = target.attribute if isinstance(target, ReferenceGroup) else goal.attribute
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


def _fit(
    sample: pd.DataFrame, problem: PricingProblem, settings: Rerank, split: Mapping[str, Split]
) -> pd.DataFrame:
    columns = ["recommender", *ENTRY, *(f"price_{i}" for i in range(len(settings.strengths)))]
    fitted = [
        fit_prices(
            requests, problem, settings.strengths, shrinks=split[str(name)].held_out != NOTHING
        ).assign(recommender=name)
        for name, requests in sample.groupby("recommender")
    ]
    return pd.concat(fitted)[columns] if fitted else pd.DataFrame(columns=columns)


def _explained(curve: pd.DataFrame, split: Mapping[str, Split]) -> pd.DataFrame:
    """Adds `held_out` and `reason`."""
    of_rows = [split[name] for name in curve.recommender]
    reason = curve.has_room.map({False: NO_ROOM}).where(curve.kl.notna(), NO_SLICES)
    return curve.assign(
        held_out=[each.held_out for each in of_rows],
        reason=reason.where(reason.notna(), [each.reason for each in of_rows]),
    )


def _by_strength(rows: pd.DataFrame, settings: Rerank) -> pd.DataFrame:
    return rows.assign(strength=rows["steps"].map(dict(enumerate(settings.strengths))))


def _as_curve(rows: pd.DataFrame, settings: Rerank, chosen: Mapping[str, float]) -> pd.DataFrame:
    rows = _by_strength(rows, settings).assign(metric=settings.criterion)
    return RERANK_CURVE.conform(rows.assign(chosen=rows.strength == rows.recommender.map(chosen)))
