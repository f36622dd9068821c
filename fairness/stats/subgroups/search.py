"""Finds a candidate in half of the users, and measures it in the other half, as any group is.

Having been chosen then inflates neither its size nor its evidence.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.features.groups.members import CROSS, Members, Roster
from fairness.runtime.head_count import head_count
from fairness.runtime.seeds import derive_seed
from fairness.runtime.table import Row
from fairness.stats.controls import Controls
from fairness.stats.derived import by_group
from fairness.stats.intervals import NOTHING, Z, quietly
from fairness.stats.means import Means
from fairness.stats.measurement import Key, Measurement
from fairness.stats.metric import Form, Metric
from fairness.stats.subgroups import finding
from fairness.stats.subgroups.confirming import SMALL_SUBGROUP
from fairness.stats.subgroups.finding import Candidate, Labels, Scoring

_TO_BE_FOUND = 4.5  # Standard errors past the limit, for about four times in five.
_PROMISING = 0.5

_Find = Callable[[np.ndarray, Scoring], Candidate | None]


@dataclass
class Search:
    limit_of: Callable[[str, str], float | None]
    homes: pd.Series
    """Each user's area, by key."""
    places: pd.DataFrame | None = None
    rows: list[Row] = field(default_factory=list)
    """`tables.SUBGROUPS`"""
    areas: list[Row] = field(default_factory=list)
    """`tables.SUBGROUP_AREAS`"""

    def run(
        self,
        metrics: Sequence[Metric],
        key: Key,
        whole: Means,
        score: int,
        roster: Roster,
        found: Sequence[Measurement],
        over_homes: bool = True,
    ) -> None:
        """For those `metrics` that have a limit. `whole` is of everyone, and `found` by group."""
        system, sampling = str(key.recommender or key.campaign), whole.sampling
        limits = {m: self.limit_of(m.name, system) for m in metrics if m.comparison}
        limited = {metric: limit for metric, limit in limits.items() if limit is not None}
        if not (limited and sampling.replicates and whole.trials_of(score).any()):
            return
        ways = list(self._ways(roster, whole.members, over_homes))
        for metric, limit in limited.items():
            with quietly():
                harms = _Harms(metric, limit, key, whole, score, roster, found)
                for search, searched, units, find in ways:
                    row, candidate = harms.searched(search, units, find)
                    self.rows.append(row | {"search": search, "searched": searched})
                    self.areas += (
                        row | {"area": a} for a in (candidate.areas if candidate else ())
                    )

    def _ways(
        self, roster: Roster, everyone: Members, over_homes: bool
    ) -> Iterator[tuple[str, str, np.ndarray | None, _Find]]:
        """Each has its name, what it looks over, and the units of chance if those are not rows."""
        plain = [members for members in roster.each if CROSS not in members.attribute]
        every = [labels for labels in map(Labels.of, plain) if (labels.of_user >= 0).any()]
        own = [labels for labels in every if not labels.is_of_areas]
        areas = next((members.areas for members in plain if members.areas is not None), None)
        for search, labels, units in (("users", own, everyone.units), ("areas", every, areas)):
            has_cells = len(labels) > 1 or any(each.bands for each in labels)
            if has_cells and (search == "users" or len(own) < len(every)):
                find = partial(finding.among_attributes, labels, needs_areas=search == "areas")
                yield f"groups of {search}", ", ".join(e.attribute for e in labels), units, find
        if over_homes and len(self.homes):
            find = partial(finding.among_areas, self.homes.reindex(roster.users), self.places)
            yield "homes", "home areas", None, find


class _Harms:
    """What is left of each user's score, turned so that more is worse."""

    def __init__(
        self,
        metric: Metric,
        limit: float,
        key: Key,
        whole: Means,
        score: int,
        roster: Roster,
        found: Sequence[Measurement],
    ) -> None:
        self._metric, self._key, self._whole, self._score = metric, key, whole, score
        self._users, test = roster.users, metric.test
        controls = _held_equal(metric, limit, whole, roster, found)
        self._trials = whole.trials_of(score) * controls.is_complete
        scores = whole.totals[:, score] / np.maximum(whole.trials_of(score), NOTHING)
        sign = test.sign if test.is_signed else 1 if whole.worse == "higher" else -1
        self._harm = sign * self._trials * (scores - controls.fitting(self._trials)(scores))
        mean = self._trials @ scores / self._trials.sum() + whole.origin
        self._allowed = test.allowed(limit) * (abs(mean) if test.parity else 1)

    def searched(
        self, search: str, units: np.ndarray | None, find: _Find
    ) -> tuple[Row, Candidate | None]:
        sampling = self._whole.sampling
        # With the same halves, two results that differ by a few users would give those away.
        share = self._half(units, derive_seed(sampling.seed, search, self._metric.name, self._key))
        by_user = self._sums(units)
        seen, unseen = by_user * share[:, None], by_user * (1 - share[:, None])
        fewest = 1.5 * sampling.min_users
        candidate = find(seen, Scoring(seen.sum(axis=0), self._allowed, fewest))
        _, trials, variance, people = by_user.sum(axis=0) * SMALL_SUBGROUP / 2
        row = {"metric": self._metric.name, **self._key.as_row()}
        if people >= fewest:
            row["missed"] = float(
                f"{self._allowed + _TO_BE_FOUND * np.sqrt(variance) / trials:.2g}"
            )
        if candidate is None or not candidate.score > _PROMISING:
            return row, None
        # Otherwise it only repeats a group's own finding, or was chance.
        confirming = Scoring(candidate.is_labelled @ unseen, 0, fewest)
        if not confirming(candidate.is_inside @ unseen) > Z:
            return row, None
        return row | self._measured(candidate, units, 1 - share), candidate

    def _half(self, units: np.ndarray | None, seed: int) -> np.ndarray:
        """Each row's share in it. A user stays in one half, so that nights find the same."""
        heads = self._whole.members.heads
        if units is None and heads is not None:
            draws = np.maximum(heads.round(), 1).astype(np.int64)
            return np.random.default_rng(seed).binomial(draws, 0.5) / draws
        keys = self._users.to_numpy(np.int64) if units is None else units
        return (pd.util.hash_array(keys ^ seed) >> 63).astype(float)

    def _sums(self, units: np.ndarray | None) -> np.ndarray:
        """By row: harm, trials, what it adds to the variance of a sum of harms, and people."""
        trials, people = self._trials, self._whole.members.people
        unit = np.arange(len(trials)) if units is None else pd.factorize(units)[0]
        harm, size = np.bincount(unit, self._harm), np.bincount(unit, trials)
        spread = np.sum(harm**2 / np.maximum(size, NOTHING)) / size.sum()
        variance = spread * trials * (trials / people if units is None else size[unit])
        return np.c_[self._harm, trials, variance, people * (trials > 0)]

    def _measured(self, candidate: Candidate, units: np.ndarray | None, share: np.ndarray) -> Row:
        whole, metric, key = self._whole, self._metric, self._key
        sides = np.c_[candidate.is_inside, candidate.is_labelled & ~candidate.is_inside]
        names = [candidate.name, "the others"]
        members = Members(
            candidate.attribute, names, sparse.csr_array(sides * 1.0), heads=whole.members.heads
        )
        members = members if units is None else members.moving_with(units)
        system = key.recommender or key.campaign
        ledger = whole.sampling.ledger.regrouped(Roster(self._users, [members]), metric, system)
        sampling = replace(
            whole.sampling, ledger=ledger, reference_groups={members.attribute: names[1]}
        )
        means = replace(whole, sampling=sampling).by(members, share)
        measured = by_group(metric, key, means, self._score)[0]
        if measured.evidence is None:
            return {}
        own, rest = means.own.mean.value[:, self._score]
        size = head_count(whole.by(members, (self._trials > 0) * 1.0).members.sizes[0])
        return measured.as_row() | {"own": own, "rest": rest, "size": size}


def _held_equal(
    metric: Metric, limit: float, whole: Means, roster: Roster, found: Sequence[Measurement]
) -> Controls:
    """What the metric itself holds equal, and the groups that are past its limit as a whole."""
    test, rows = metric.test, len(roster.users)
    past = {
        (m.key.attribute, m.key.group)
        for m in found
        if m.metric is metric and m.evidence
        if min(test.sign * m.evidence.ci_low, test.sign * m.evidence.ci_high) > test.allowed(limit)
    }
    numbers = [
        members.column(at)
        for members in roster.each
        for at, name in enumerate(members.names)
        if (members.attribute, name) in past
    ]
    categories = np.zeros((rows, 0), int)
    if test.form is Form.GAP_WITHIN and whole.strata:
        categories = whole.strata.of_user[:, None]
    if test.form is Form.GAP_ADJUSTED and whole.controls:
        numbers, categories = [*numbers, *whole.controls.numbers.T], whole.controls.categories
    return Controls(np.column_stack([np.zeros((rows, 0)), *numbers]), categories)
