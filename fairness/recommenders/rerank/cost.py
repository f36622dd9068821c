"""What each strength does to real hits, for each group, on the lists that were held out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.recommenders.cube import LOG
from fairness.recommenders.quality.comparisons import QualityComparisons
from fairness.recommenders.quality.hits import hits_by_user, outcomes_of_lists
from fairness.recommenders.quality.metrics import HIT_RATE, NDCG
from fairness.recommenders.settings import Compare, Recommenders, Rerank
from fairness.runtime.engine.driver import collect_large
from fairness.runtime.table import Row
from fairness.runtime.user_keys import user_key
from fairness.stats.audit import AuditData
from fairness.stats.causes import Cause
from fairness.stats.measurement import Measurement

_QUALITIES = HIT_RATE, NDCG


@dataclass(frozen=True)
class RerankCost:
    """What `tables.RERANK_COST` is made from."""

    settings: Rerank
    min_users: int
    hits: Mapping[str, list[Measurement]] = field(default_factory=dict)
    """By recommender. In their keys, `recommender` is the position of a strength."""
    exposure: Sequence[Row] = ()
    chosen: Mapping[str, float] = field(default_factory=dict)

    def rows(self) -> Iterator[Row]:
        strengths = self.settings.strengths
        of_hits = (
            row | {"recommender": name, "strength": strengths[int(row["recommender"])]}
            for name, measurements in self.hits.items()
            for row in _rows(measurements)
        )
        for row in (*self.exposure, *of_hits):
            yield row | {"chosen": row["strength"] == self.chosen.get(row["recommender"])}


def cost_in_hits(measured: DataFrame, data: AuditData, section: Recommenders) -> RerankCost:
    """`measured` has the lists at every strength, whose place is `steps`."""
    assert section.rerank is not None
    log, outcomes = data.tables["recommendations"], data.tables["outcomes"]
    truths = data.keep(outcomes_of_lists(log, outcomes, section.outcome_hours, data.zone))
    lists = measured.withColumn("list", F.col("request"))
    hits = hits_by_user(lists, truths, LOG, section.rerank.length).dropna(subset="hit_rate")
    hits = hits.withColumn("user", user_key())
    scores = collect_large(hits, "scores of re-ranked lists", data.capacity).to_pandas().round(12)
    # With the audit's own means, those of a few held-out users would tell those of the others.
    sampling = replace(data.sampling, min_users=2 * data.sampling.min_users, search=None)
    found = {}
    for name, rows in scores.groupby("recommender"):
        by_strength = {str(at): own.set_index("user") for at, own in rows.groupby("steps")}
        comparisons = QualityComparisons(
            by_strength, _QUALITIES, data.groups, sampling, Compare(baseline="0")
        )
        found[name] = comparisons.measurements()
    return RerankCost(section.rerank, sampling.min_users, found)


def _rows(measurements: list[Measurement]) -> Iterator[Row]:
    changes = {(m.metric.changed, m.key): m for m in measurements if m.metric.changed}
    for mean in (m for m in measurements if m.metric in [q.mean for q in _QUALITIES]):
        key, change = mean.key, changes.get((mean.metric, mean.key))
        row: Row = {"recommender": key.recommender, "attribute": key.attribute, "group": key.group}
        row["metric"] = mean.metric.name
        notes = (note for each in (mean, change) if each for note in each.notes)
        if concealed := next((note for note in notes if note.cause is Cause.CONCEALED), None):
            yield row | {"reason": str(concealed)}
            continue
        row |= {"value": mean.value, "users": mean.users, "reason": (change or mean).reason}
        if change:
            told = pd.Series(change.as_row()).reindex(["value", "ci_low", "ci_high"])
            row |= dict(zip(("change", "low", "high"), told, strict=True))
        yield row
