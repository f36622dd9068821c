"""The weakest strength that meets the limit, on the lists that were held out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from fairness.recommenders.chance import with_evidence_on_divergences
from fairness.recommenders.counts import Counts
from fairness.recommenders.criteria import divergences
from fairness.recommenders.cube import LOG, Cube
from fairness.recommenders.settings import Criterion, Recommenders, Rerank
from fairness.recommenders.slices import mean_over_users, measure_slices
from fairness.runtime.engine.driver import collect
from fairness.runtime.table import Row
from fairness.stats.audit import AuditData
from fairness.stats.measurement import Measurement

LEFT = [*LOG, "worst_excess", "worst_high", "allowed"]
"""The worst harm less chance, how high an audit could put it, and what the limit allows."""

_MOST_REPLICATES = 199


def divergence_left(
    criterion: Criterion, section: Recommenders, data: AuditData, cube: Cube, contributed: DataFrame
) -> Iterator[Row]:
    """`LEFT`, by the audit's own estimator, for each strength up to the first that passes."""
    slices = divergences(contributed)
    slices = mean_over_users(slices) if criterion.given == "user" else slices
    table, fewest = collect(slices, "re-ranked slices", data.capacity), data.sampling.min_users
    logs: dict[tuple[str, int], list[Measurement]] = defaultdict(list)
    for each in measure_slices(table, [criterion], data.groups, fewest, data.min_cell_users):
        if each.metric.name == criterion.name and each.value is not None:
            logs[str(each.key.recommender), each.key.steps or 0].append(each)
    sampling = replace(data.sampling, replicates=min(data.sampling.replicates, _MOST_REPLICATES))
    data = replace(data, sampling=sampling)
    counts, passed = Counts(cube, contributed, [criterion], {}, section.alpha, data), set()
    for name, steps in sorted(logs):
        is_configured = (
            section.rerank and section.rerank.strengths[steps] == section.rerank.strength
        )
        limit = data.limit_of(criterion.name, name)
        if limit is None or (name in passed and not is_configured):
            continue
        own = with_evidence_on_divergences(logs[name, steps], counts, None, section.locations)
        excess, high = np.max(list(map(_excess_and_high, own)), axis=0).round(6)
        passed |= {name} if high < limit and steps else set()
        yield dict(zip(LEFT, (name, steps, max(excess, 0), high, limit), strict=True))


def _excess_and_high(measured: Measurement) -> tuple[float, float]:
    """The next audit will have twice the lists that are held out, and so a narrower interval."""
    value, evidence = measured.value or 0, measured.evidence
    if evidence is None:
        return value, value
    excess = value - evidence.by_chance
    return excess, excess + (evidence.ci_high - excess) / np.sqrt(2)


def exposure_left(ratios: Iterable[Row], settings: Rerank, data: AuditData) -> Iterator[Row]:
    """`LEFT`, from each kind's ratio at each strength."""
    rows = pd.DataFrame(ratios, columns=["recommender", "strength", "value"]).dropna()
    for (name, strength), own in rows.groupby(["recommender", "strength"]):
        if (floor := data.limit_of(settings.criterion, name)) is not None:
            steps, harm = settings.strengths.index(strength), 1 - own["value"].min()
            yield dict(zip(LEFT, (name, steps, harm, harm, 1 - floor), strict=True))


def chosen_strength(left: pd.DataFrame, settings: Rerank) -> float:
    """Of one recommender: the weakest that passes, or else that seems to, or else the best."""
    if settings.strength is not None or (left := left.dropna(subset="allowed")).empty:
        return settings.fallback
    fits = (left[left[end] < left["allowed"]] for end in ("worst_high", "worst_excess"))
    best = next((each for each in fits if len(each)), left.nsmallest(1, "worst_excess"))
    return settings.strengths[int(best["steps"].min())]
