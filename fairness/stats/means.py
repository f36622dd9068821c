"""Groups' means, such as rates, from which gaps, ratios and changes derive.

Arrays are groups x scores.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from fairness.features.groups.members import Members, too_small
from fairness.runtime.seeds import derive_seed, generator
from fairness.stats.audit import Sampling
from fairness.stats.chance import unseen_share
from fairness.stats.controls import Controls
from fairness.stats.dominance import busiest_shares
from fairness.stats.intervals import NOTHING
from fairness.stats.reference import Reference, best_treated, choose_reference
from fairness.stats.sample import Sample
from fairness.stats.statistic import Draw, Statistic
from fairness.stats.strata import Strata

_FAR_BEYOND = 10


@dataclass(frozen=True)
class Means:
    """Σ totals / Σ trials in each group, for several scores that share their replicates."""

    members: Members
    totals: np.ndarray
    """Users x scores."""
    trials: np.ndarray
    """The same, or one column for all scores."""
    sampling: Sampling
    seed: int
    reach: np.ndarray
    """For each score: how far above `origin` a user's mean could plausibly be."""
    strata: Strata | None = None
    baseline: "Means | None" = None
    """Of the same users and scores."""
    worse: Literal["higher", "lower"] = "lower"
    origin: float = 0
    """The lowest plausible mean, which has been taken off `totals`."""
    controls: Controls | None = None
    are_benefits: bool = True
    """They are rates of something good, so the reference must have its rate known well."""

    @classmethod
    def of_rates(
        cls, members: Members, hits: np.ndarray, trials: np.ndarray, sampling: Sampling
    ) -> "Means":
        """`hits` is users x scores."""
        return cls(members, hits, trials[:, None], sampling, 0, np.ones(hits.shape[1])).by(members)

    @classmethod
    def of_scores(
        cls, members: Members, scores: np.ndarray, reach: np.ndarray, sampling: Sampling
    ) -> "Means":
        """`scores` is users x scores, and NaN where a user has none."""
        seed, has_score = derive_seed(sampling.seed, "means"), np.isfinite(scores) * 1.0
        return cls(members, np.nan_to_num(scores), has_score, sampling, seed, reach)

    def by(self, members: Members, share: np.ndarray | None = None) -> "Means":
        """The same scores in other groups, and perhaps only that `share` of each row.

        Only users with a group swap groups, so the others go.
        """
        kept = members.labelled
        kept = kept if share is None else kept[share[kept] > 0]
        part = np.ones((len(kept), 1)) if share is None else share[kept, None]
        members = members.among(kept)
        if members.heads is not None:
            heads = members.heads * part[:, 0]
            if (users := self.members.units) is not None:  # Each is one person in each group.
                heads /= np.bincount(own := members.moving_with(users[kept]).unit_of, heads)[own]
            members = replace(members, heads=heads)
        return replace(
            self,
            members=members,
            totals=self.totals[kept] * part,
            trials=self.trials[kept] * part,
            seed=derive_seed(self.sampling.seed, "rates", members.attribute),
            strata=self.strata and self.strata.among(kept),
            baseline=None,
            controls=self.controls and self.controls.among(kept),
        )

    def trials_of(self, score: int) -> np.ndarray:
        return self.trials[:, min(score, self.trials.shape[1] - 1)]

    @cached_property
    def fitting(self) -> Callable[[int], Callable[[np.ndarray], np.ndarray]]:
        """For a score: the fit on the controls, over the rows that have them all."""
        controls, trials = self.controls, np.broadcast_to(self.trials, self.totals.shape)
        assert controls is not None
        return cache(lambda score: controls.fitting(trials[:, score] * controls.is_complete))

    @cached_property
    def own(self) -> "Side":
        return Side(self, np.asarray)

    @cached_property
    def rest(self) -> "Side":
        """For each group: the other labelled users."""
        return Side(self, all_others)

    @cached_property
    def sums(self) -> Statistic:
        """(totals and trials, groups, scores)"""
        by_column = self.sample(self._columns).sums

        def compute(draw: Draw, unmixed: bool) -> np.ndarray:
            if draw is Draw.SHUFFLED and self.members.alike is not None:
                return self._without_a_difference(unmixed)
            totals, trials = np.split(by_column(draw, unmixed), [len(self.reach)], axis=-1)
            if unmixed and draw is Draw.OBSERVED:  # An estimate stays among the possible values.
                most = np.fmax(self.reach, np.fmax.reduce(self.totals / self.trials, initial=0))
                totals, trials = totals.clip(0, trials.clip(0) * most), trials.clip(0)
            elif unmixed and self.members.units is not None:
                totals, trials = self._at_the_observed_sizes(totals, trials, draw)
            return np.stack(np.broadcast_arrays(totals, trials), axis=1)

        return Statistic(compute)

    def _without_a_difference(self, unmixed: bool) -> np.ndarray:
        """In closed form, since rows that stand for unlike numbers of units cannot swap labels."""
        observed, whole = self.sums(Draw.OBSERVED, unmixed)[0], self.own.moments.sum(axis=1)
        deviation = np.sqrt(variance(whole) * self.own.sum_of_squares(self.trials))
        noise = generator(self.seed, "null").standard_normal(
            (self.sampling.replicates, *deviation.shape)
        )
        totals = observed[1] * whole[1] / whole[0] + deviation * noise
        return np.stack(np.broadcast_arrays(totals, observed[1]), axis=1)

    def _at_the_observed_sizes(
        self, totals: np.ndarray, trials: np.ndarray, draw: Draw
    ) -> tuple[np.ndarray, np.ndarray]:
        """To first order, the same means. Moving areas can leave a small true group with nobody."""
        observed, sizes = self.sums(Draw.OBSERVED, unmixed=True)[0]
        means = (
            observed.sum(axis=0) / sizes.sum(axis=0) if draw is Draw.SHUFFLED else observed / sizes
        )
        return totals + means * (sizes - trials), sizes

    @cached_property
    def within(self) -> "WithinStrata":
        assert self.strata is not None
        return WithinStrata(self, self.strata, self.sample(self.strata.apart(self._columns)))

    def sample(self, counts: sparse.csr_array) -> Sample:
        return Sample(counts, self.members, self.sampling.replicates, self.seed)

    @cached_property
    def is_judged(self) -> np.ndarray:
        """By group: whether it is large enough."""
        return np.array([not too_small(n, self.sampling.min_users) for n in self.members.sizes])

    @cached_property
    def busiest(self) -> np.ndarray:
        each = [busiest_shares(self.members.weights, t, self.members.people) for t in self.trials.T]
        return np.broadcast_to(np.transpose(each), self.own.users.shape)

    @cached_property
    def noisier(self) -> np.ndarray:
        """By group: how much noisier its gap is than a shuffled one's, for its busier units."""
        trials, members = self.members.pooled(self.trials[:, 0]), self.members
        if members.alike is not None or (trials == trials[:1]).all():
            return np.ones(len(self.members.names))

        def variance(sums: np.ndarray) -> np.ndarray:
            return np.add(*(side[..., 0] / side[..., 1] ** 2 for side in (sums, all_others(sums))))

        powers = sparse.csr_array(np.column_stack([trials**2, trials]))
        variances = Sample(
            powers,
            replace(members, weights=members.unit_weights, units=None, heads=None),
            99,
            self.sampling.seed,
        ).statistic(variance)
        return np.fmax(np.sqrt(variances.value / np.nanmean(variances(Draw.SHUFFLED), axis=0)), 1)

    @cached_property
    def references(self) -> list[Reference | None]:
        """By score: what its ratios are against."""
        return [
            choose_reference(self.members, hits, self.trials[:, 0], self.is_judged, self.sampling)
            if self.are_benefits
            else best_treated(self.members, means, self.worse, self.is_judged, self.sampling)
            for hits, means in zip(self.totals.T, self.own.mean.value.T, strict=True)
        ]

    @property
    def _columns(self) -> sparse.csr_array:
        return as_sparse(np.hstack([self.totals, self.trials]))


@dataclass(frozen=True)
class Side:
    """For each group, the users on one side of a comparison."""

    means: Means
    of_groups: Callable[[np.ndarray], np.ndarray]
    """From the groups' sums to this side's."""

    def sum(self, by_user: np.ndarray) -> np.ndarray:
        return self._by_score(self.means.members.weights.T @ by_user)

    def sum_of_squares(self, by_user: np.ndarray) -> np.ndarray:
        """Of what each unit of chance adds to the sum."""
        members = self.means.members
        return self._by_score(
            members.unit_weights.power(2).T @ members.squared(members.pooled(by_user))
        )

    def _by_score(self, by_group: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.of_groups(by_group), (len(by_group), len(self.means.reach)))

    @cached_property
    def mean(self) -> Statistic:
        def mean(sums: np.ndarray) -> np.ndarray:
            totals, trials = np.moveaxis(self.of_groups(sums), 1, 0)
            return np.where(trials > NOTHING, totals / trials + self.means.origin, np.nan)

        return self.means.sums.then(mean)

    @cached_property
    def users(self) -> np.ndarray:
        return self.sum((self.means.trials > 0) * self.means.members.people[:, None])

    @cached_property
    def effective(self) -> np.ndarray:
        """How many units of equal weight they are worth."""
        return self.moments[0] ** 2 / self.sum_of_squares(self.means.trials)

    @cached_property
    def unseen_share(self) -> np.ndarray:
        """Of users, even where chance moves areas. A whole area at an extreme is far-fetched."""
        members = self.means.members
        squares = members.weights.power(2).T @ (self.means.trials**2 / members.people[:, None])
        return unseen_share(self.moments[0] ** 2 / self._by_score(squares))

    @cached_property
    def unseen(self) -> np.ndarray:
        """What a few more users of either extreme would add to the mean."""
        mean = self.mean.value - self.means.origin
        return np.hypot(mean, self.means.reach - mean) * self.unseen_share

    @cached_property
    def moments(self) -> np.ndarray:
        """Of the units' own means, for the powers 0 to 2."""
        members = self.means.members
        totals, trials = members.pooled(self.means.totals), members.pooled(self.means.trials)
        squares = totals**2 / np.maximum(trials, NOTHING)
        return np.stack(
            [self._by_score(members.unit_weights.T @ each) for each in (trials, totals, squares)]
        )

    @cached_property
    def least_change(self) -> np.ndarray:
        """The deviation of the mean less the baseline's, if the two did not differ."""
        now, then = self.means, self.means.baseline
        assert then is not None
        before, is_paired = replace(self, means=then), (now.trials > 0) & (then.trials > 0)
        paired = self.sum_of_squares(is_paired * (now.totals - then.totals))
        alone = sum(
            side.sum_of_squares(~is_paired * side.means.trials) / side.moments[0] ** 2
            for side in (self, before)
        )
        spread = variance(self.moments + before.moments)
        return np.sqrt(paired / (self.moments[0] * before.moments[0]) + spread * alone)

    def room(self, excess: np.ndarray) -> np.ndarray:
        """How far down and up the means could move, if each group had kept its `excess` loss.

        What was lost may have been whole trials, or only their hits.
        """
        kept, mean = self.means.own.moments[0], (self.mean.value - self.means.origin).clip(min=0)
        # A share ends at 1. A distance has no end, and what was lost may be lost for being far.
        top = np.where(self.means.reach == 1, 1, _FAR_BEYOND * self.means.reach)
        lost = self.of_groups(kept * (excess / (1 - excess))[:, None])
        share, to_the_top = lost / (lost + self.moments[0]), (top - mean).clip(min=0)
        up = np.maximum(share * to_the_top, np.minimum(mean * share / (1 - share), to_the_top))
        return np.stack([share * mean, up])


class WithinStrata:
    """Each stratum's gap, averaged by the group's own users there."""

    def __init__(self, means: Means, strata: Strata, sample: Sample) -> None:
        self._shape = 2, len(means.reach), strata.count
        self.gap = sample.statistic(self._gap)
        users, others, _ = self._by_stratum(sample.sums.value)
        self.users, self.others = users.sum(axis=-1), others.sum(axis=-1)
        """The group's users who have others beside them, and those others."""
        shares = users / self.users[..., None]
        self.effective = np.stack(
            [1 / np.where(users > 0, shares**2 / side, 0).sum(axis=-1) for side in (users, others)]
        )
        """Of both those sides."""
        labelled = means.members.labelled
        self.variance = strata.among(labelled).variance_within(
            (means.totals / means.trials)[labelled]
        )

    def _gap(self, sums: np.ndarray) -> np.ndarray:
        users, _, gaps = self._by_stratum(sums)
        return (users * gaps).sum(axis=-1) / users.sum(axis=-1)

    def _by_stratum(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (scores, users), (theirs, others) = (
            np.moveaxis(side.reshape(*side.shape[:-1], *self._shape), -3, 0)
            for side in (sums, all_others(sums))
        )
        is_compared = (users > NOTHING) & (others > NOTHING)
        gaps = np.where(is_compared, scores / users - theirs / others, 0)
        return users * is_compared, np.where(is_compared, others, 0), gaps


def as_sparse(dense: np.ndarray) -> sparse.csr_array:
    """Several times faster than SciPy's own, which first lists every entry's row and column."""
    rows, width = dense.shape
    entries = dense.ravel(), np.tile(np.arange(width), rows), np.arange(rows + 1) * width
    return sparse.csr_array(entries, dense.shape)


def all_others(by_group: np.ndarray) -> np.ndarray:
    """For (..., groups, columns)."""
    return by_group.sum(axis=-2, keepdims=True) - by_group


def variance(moments: np.ndarray) -> np.ndarray:
    trials, totals, squares = moments
    return np.maximum(squares / trials - (totals / trials) ** 2, 0)
