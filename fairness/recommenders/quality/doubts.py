"""What would flatter a model. Its hits then get no pass, and the run warns."""

from collections.abc import Iterator, Mapping

import pandas as pd
from scipy import special

from fairness.recommenders.quality.comparisons import QualityComparisons
from fairness.recommenders.quality.hits import HIT_SCORES
from fairness.recommenders.quality.metrics import OUTCOME_RATE
from fairness.stats.estimator import without_pass
from fairness.stats.intervals import LEVEL, Z
from fairness.stats.measurement import Measurement

_NO_HITS = "no list holds any outcome; check that both inputs have the same venue ids"
_CROWDED = (
    "some lists have several venues at one rank, which inflates their hits; if those are several "
    "requests, map `request` or `time` under `columns`"
)
_HEADLESS = (
    "many lists have no rank 1, so the rows of one request seem to have different times; map "
    "`request` under `columns`"
)
_ONLY_CLICKS = (
    "nearly every outcome is in its list, as in a log of clicks alone, so no list can miss; add "
    "the rows that were not clicked, with `relevant` = 0, or limit outcome_rate_change"
)
_DRIVEN_AWAY = (
    "fewer of these users have any outcome than under the baseline, and hits count only those who "
    "stayed; see outcome_rate_change"
)
_LONGER = "its lists are longer than the baseline's, which earns them hits; set recommenders.top_k"


def doubts_of(comparisons: QualityComparisons) -> dict[str, str]:
    """By recommender."""
    found = {name: _doubt(rows) for name, rows in comparisons.scores.items()}
    return {name: doubt for name, doubt in found.items() if doubt}


def _doubt(rows: pd.DataFrame) -> str | None:
    cases = {
        _NO_HITS: rows["hit_rate"].max() == 0,
        _CROWDED: rows["is_crowded"].mean() > 0.01,
        _HEADLESS: rows["is_headless"].mean() > 0.5,
        _ONLY_CLICKS: rows["recall"].mean() > 0.99 and rows["hit_rate"].notna().mean() < 0.9,
    }
    return next((doubt for doubt, applies in cases.items() if applies), None)


def doubts_of_changes(
    comparisons: QualityComparisons, doubts: Mapping[str, str], top_k: int | None
) -> dict[str, str]:
    """By recommender: why it cannot be held against the baseline."""
    if comparisons.compare is None:
        return {}
    baseline, scores = comparisons.compare.baseline, comparisons.scores
    if baseline in doubts:
        return {name: f"in the baseline, {doubts[baseline]}" for name in scores if name != baseline}
    longest = scores[baseline]["longest"].max()
    return {
        n: _LONGER for n, rows in scores.items() if not top_k and rows["longest"].max() > longest
    }


def doubted(
    measured: Measurement, doubts: Mapping[str, str], of_changes: Mapping[str, str]
) -> Measurement:
    name = str(measured.key.recommender)
    doubt = doubts.get(name) or (of_changes.get(name) if measured.metric.changed else None)
    if doubt is None or not _is_of_hits(measured):
        return measured
    return without_pass(measured, 1, doubt)


def whom_it_leaves_out(comparisons: QualityComparisons) -> Iterator[str]:
    users, every = comparisons.with_outcomes, pd.concat(comparisons.scores.values())
    assert users is not None
    scored = every["hit_rate"].dropna().index
    unlisted = (~users.isin(every.index)).sum()
    unmatched = (~users.isin(scored)).sum() - unlisted
    if unlisted:
        yield (
            f"outcomes: {unlisted:,} of its {len(users):,} users got no list, so no hit rate "
            "counts them."
        )
    if unmatched:
        yield (
            f"outcomes: {unmatched:,} of its {len(users):,} users have a list, but no outcome that "
            "belongs to one by its `request` or `time`, so no hit rate counts them."
        )
    for name in comparisons.scores:
        if lost := len(comparisons.unserved(name)):
            yield f"{name}: it has no list for {lost:,} users whom the baseline served."
        if lost := len(comparisons.answered(name)):
            yield f"{name}: for {lost:,} users, it has no list for some of the baseline's requests."
    groups, fewest = comparisons.groups, comparisons.sampling.min_users
    for attribute in groups.attributes:
        listed, known = (groups.sizes(attribute, own.unique()) for own in (every.index, scored))
        lacking = (listed >= 10 * fewest) & (known.reindex(listed.index, fill_value=0) < fewest)
        if lacking.any():
            yield (
                f"outcomes: {lacking.sum():,} large groups of {attribute} have lists and almost no "
                "outcomes, so their hits are not judged. Check that the export has all users."
            )


def without_passes_on_those_who_stayed(found: list[Measurement]) -> list[Measurement]:
    """Hits count only users with an outcome, so a model that drives users away loses none."""
    changes = [(m.key, m.evidence) for m in found if m.metric is OUTCOME_RATE.change and m.evidence]
    # A fall must be beyond chance among all groups, or one would block most fair releases.
    stricter = -special.ndtri(LEVEL / 2 / max(len(changes), 1)) / Z
    fell = {
        key
        for key, ends in changes
        if (ends.ci_low + ends.ci_high) + stricter * (ends.ci_high - ends.ci_low) < 0
    }
    return [
        without_pass(m, 1, _DRIVEN_AWAY)
        if m.key in fell and m.metric.changed and _is_of_hits(m)
        else m
        for m in found
    ]


def _is_of_hits(measured: Measurement) -> bool:
    return measured.metric.name.startswith(tuple(HIT_SCORES))
