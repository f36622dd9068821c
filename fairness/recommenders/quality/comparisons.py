"""From each user's scores to means, gaps and changes by group. This needs no Spark."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairness.features.groups.members import Groups, Members, Roster, everyone
from fairness.recommenders.quality.metrics import OUTCOME_RATE, Quality
from fairness.recommenders.settings import Compare
from fairness.recommenders.strata import Stratification
from fairness.stats.audit import Sampling
from fairness.stats.causes import Cause
from fairness.stats.derived import by_group
from fairness.stats.estimator import spanning
from fairness.stats.intervals import quietly
from fairness.stats.means import Means
from fairness.stats.measurement import Key, Measurement, Population
from fairness.stats.metric import Metric
from fairness.stats.shut_out import ShutOut, shut_out
from fairness.stats.strata import Strata

_SAME_USERS = 0.2  # Of the smaller log's users, who are in both. Arms of a test share fewer.
_FAR = 0.99  # The quantile of distances that an unseen user is taken to have.


@dataclass(frozen=True)
class QualityComparisons:
    scores: Mapping[str, pd.DataFrame]
    """For each recommender, by user: a column for each quality, NaN where it does not apply."""
    qualities: Sequence[Quality]
    groups: Groups
    sampling: Sampling
    compare: Compare | None = None
    within: Stratification | None = None
    with_outcomes: pd.Index | None = None
    """The users who have one, served or not."""
    with_same_requests: Collection[str] = ()
    """The recommenders that were given the baseline's requests."""
    _baselines: dict[str, Means] = field(default_factory=dict)

    def measurements(self) -> list[Measurement]:
        with quietly():
            return [m for name in sorted(self.scores) for m in self._of_recommender(name)]

    def unserved(self, name: str) -> pd.Index:
        """The baseline's users who got no list, unless the two are arms with users of their own."""
        if self.compare is None or self.compare.missing_lists == "ignore":
            return pd.Index([])
        own, theirs = self.scores[name].index, self.scores[self.compare.baseline].index
        has_same_users = own.isin(theirs).sum() >= _SAME_USERS * min(len(own), len(theirs))
        return theirs.difference(own) if has_same_users or self.compare.missing_lists else own[:0]

    def answered(self, name: str) -> pd.Series:
        """By user, where it is under 1: the share of the baseline's requests that got a list."""
        if self.compare is None or self.compare.missing_lists == "ignore":
            return pd.Series()
        if name not in self.with_same_requests:
            return pd.Series()
        shares = self.scores[name]["lists"] / self.scores[self.compare.baseline]["lists"]
        return shares[shares < 1]

    @cached_property
    def _users(self) -> pd.Index:
        first, *others = (rows.index for rows in self.scores.values())
        return first.append(others).unique().sort_values()

    @cached_property
    def _members(self) -> list[Members]:
        return [self.groups.members(name, self._users) for name in self.groups.attributes]

    @cached_property
    def _reach(self) -> np.ndarray:
        every = pd.concat(self.scores.values())
        return np.array([1 if q.is_share else every[q.name].quantile(_FAR) for q in self.qualities])

    def _matrix(self, name: str, with_misses: bool = False) -> np.ndarray:
        names = [quality.name for quality in self.qualities]
        rows = self.scores[name].reindex(self._users)[names]
        if self.compare and (with_misses or self.compare.missing_lists == "miss"):
            hits = [q.name for q in self.qualities if q.is_share and q is not OUTCOME_RATE]
            lost = self.unserved(name)
            rows.loc[lost, hits] = 0 * self.scores[self.compare.baseline].loc[lost, hits]
            if len(part := self.answered(name)):
                rows.loc[part.index, hits] = rows.loc[part.index, hits].fillna(0).mul(part, axis=0)
        return rows.to_numpy(float)

    def _means(self, name: str, members: Members, with_misses: bool = False) -> Means:
        baseline = self.compare.baseline if self.compare else None
        if name == baseline and members.attribute in self._baselines:
            return self._baselines[members.attribute]
        # As for a divergence, the whole log has a value however small it is.
        sampling = self.sampling if members.attribute else replace(self.sampling, min_users=1)
        means = Means.of_scores(members, self._matrix(name, with_misses), self._reach, sampling)
        if self.within and members.attribute and self.within.applies_to(members.attribute):
            means = replace(means, strata=Strata.of(self.within.by_user, self._users))
        if name == baseline:
            self._baselines[members.attribute] = means
        elif baseline is not None:
            means = replace(means, baseline=self._means(baseline, members))
        return means

    def _of_recommender(self, name: str) -> Iterator[Measurement]:
        own: list[Measurement] = []
        for members in (everyone(len(self._users)), *self._members):
            means = self._means(name, members)
            own += self._means_and_gaps(name, means)
            if means.baseline:
                yield from self._changes(name, means)
        self._search(name, own)
        yield from self._with_populations(own, np.isfinite(self._matrix(name)))

    def _search(self, name: str, found: list[Measurement]) -> None:
        if search := self.sampling.search:
            means = Means.of_scores(
                everyone(len(self._users)), self._matrix(name), self._reach, self.sampling
            )
            if self.within:
                means = replace(means, strata=Strata.of(self.within.by_user, self._users))
            for score, quality in enumerate(self.qualities):
                gaps = [quality.gap, *[quality.gap_within] * bool(self.within)]
                search.run(gaps, Key(name), means, score, Roster(self._users, self._members), found)

    def _means_and_gaps(self, name: str, means: Means) -> Iterator[Measurement]:
        attribute, absent = means.members.attribute, {}
        if attribute and self.with_outcomes is not None:
            absent = self._shut_out(attribute, name, self.with_outcomes, self.with_outcomes)
        for score, quality in enumerate(self.qualities):
            yield from by_group(quality.mean, Key(name), means, score)
            if attribute and quality is not OUTCOME_RATE:
                out = absent if quality.is_share else {}
                yield from by_group(quality.gap, Key(name), means, score, out)
                if means.strata:
                    yield from by_group(quality.gap_within, Key(name), means, score)

    def _changes(self, name: str, means: Means) -> Iterator[Measurement]:
        assert self.compare is not None
        attribute, served = means.members.attribute, self.scores[self.compare.baseline].index
        absent = self._shut_out(attribute, name, self._users, served) if attribute else {}
        has_lost = len(self.unserved(name)) + len(self.answered(name))
        is_open = has_lost and self.compare.missing_lists is None
        strict = self._means(name, means.members, with_misses=True) if is_open else None
        for score, quality in enumerate(self.qualities):
            has_gap = bool(attribute) and quality is not OUTCOME_RATE
            for metric in (quality.change, *[quality.gap_change] * has_gap):
                found = by_group(
                    metric, Key(name), means, score, absent if quality.is_share else {}
                )
                if strict:
                    found = [*map(_allowing_for, by_group(metric, Key(name), strict, score), found)]
                yield from found

    def _shut_out(
        self, attribute: str, name: str, among: pd.Index, known: pd.Index
    ) -> dict[str, ShutOut]:
        served = self.groups.sizes(attribute, among.intersection(self.scores[name].index))
        return shut_out(served, self.groups.sizes(attribute, known), self.sampling.min_users)

    def _with_populations(
        self, found: list[Measurement], has_score: np.ndarray
    ) -> Iterator[Measurement]:
        """Scores that the same users have are sums over the same sets."""
        alike: dict[bytes, list[int]] = {}
        for column in range(len(self.qualities)):
            alike.setdefault(has_score[:, column].tobytes(), []).append(column)
        for columns in alike.values():
            own = {m.name for at in columns for m in _own_metrics(self.qualities[at])}
            users = np.flatnonzero(has_score[:, columns[0]])
            members = [members.among(users) for members in self._members if len(users)]
            population = Population(members, has_overall_rate=True)
            yield from (replace(m, among=population) for m in found if m.metric.name in own)


def _own_metrics(quality: Quality) -> tuple[Metric, ...]:
    return quality.mean, quality.gap, quality.gap_within


def _allowing_for(with_misses: Measurement, measured: Measurement) -> Measurement:
    """A model that gives up on its hardest users would otherwise look better for it."""
    if None in (measured.value, with_misses.value) or measured.has(Cause.SHUT_OUT):
        return measured
    if with_misses.value == measured.value:
        return measured
    return spanning(measured, with_misses, 2).noting(
        Cause.REMARK,
        "some of the baseline's users or requests got no list, and the interval allows for those "
        "being misses; recommenders.compare.missing_lists says whether they are",
    )
