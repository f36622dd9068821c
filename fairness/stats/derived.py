"""A mean's gaps, ratios and changes. A metric's `form` says which it is."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fairness.features.groups.members import too_small
from fairness.stats.adjusted import adjusted_gap
from fairness.stats.causes import Cause
from fairness.stats.chance import Paired, Shuffled, unseen_share
from fairness.stats.estimator import Estimand, estimate, without_pass
from fairness.stats.intervals import quietly
from fairness.stats.means import Means, Side, variance
from fairness.stats.measurement import Key, Measurement, unmeasured
from fairness.stats.metric import Form, Metric
from fairness.stats.shut_out import ShutOut
from fairness.stats.statistic import Statistic

At = tuple[int, int]
"""A group and a score."""


def by_group(
    metric: Metric, key: Key, means: Means, score: int = 0, shut_out: Mapping[str, ShutOut] = {}
) -> list[Measurement]:
    """One measurement for each group, of any metric that derives from that score's mean."""
    members, form = means.members, metric.comparison.form if metric.comparison else None
    derive = _change_of_gap if metric.changed and metric.changed.comparison else _FORMS[form]
    if form is Form.RATIO and metric.test.worse != means.worse:
        derive = partial(_ratio, is_inverse=True)

    def one(group: int, name: str) -> Measurement:
        own = replace(key, attribute=members.attribute or None, group=name or None)
        estimand = derive(means, (group, score))
        measured = estimate(Measurement(metric, own), estimand, means.sampling, shut_out.get(name))
        return _naming_the_reference(measured, means, score) if form is Form.RATIO else measured

    with quietly():
        return [one(group, name) for group, name in enumerate(members.names)]


def _mean(means: Means, at: At) -> Estimand:
    return Estimand(
        means.own.mean[at],
        members=means.members,
        users=means.own.users[at],
        busiest=means.busiest[at],
    )


def _signed(
    means: Means, at: At, added: Sequence[Side], taken: Sequence[Side], **more: Any
) -> Estimand:
    """The means of some sides, less those of others."""

    def if_lost(excess: np.ndarray) -> np.ndarray:
        rooms = [side.room(excess)[:, *at] for side in added]
        return np.sum([*rooms, *(side.room(excess)[::-1, *at] for side in taken)], axis=0)

    worst = 2 * means.reach[at[1]]
    estimand = replace(_mean(means, at), worst=worst, if_lost=if_lost, **more)
    return replace(estimand, above_others=estimand.statistic.value)


def _gap(means: Means, at: At) -> Estimand:
    own, rest = means.own, means.rest
    effective, theirs = np.array([own.effective[at], rest.effective[at]]), rest.mean.value[at]
    spread = variance(own.moments[:, :, at[1]].sum(axis=1))
    unseen = np.hypot(own.unseen[at], rest.unseen[at])
    chance = Paired(effective.min(), np.sqrt(spread * sum(1 / effective)), (unseen, unseen))
    unserved = -theirs if theirs > 0 else None
    gap = own.mean[at] - rest.mean[at]
    return _signed(
        means,
        at,
        [own],
        [rest],
        statistic=gap,
        chance=chance,
        others=rest.users[at],
        if_unserved=unserved,
    )


def _distance(means: Means, at: At) -> Estimand:
    gap, unseen = _gap(means, at), np.hypot(means.own.unseen[at], means.rest.unseen[at])
    units = min(side.effective[at] for side in (means.own, means.rest))
    signed = gap.statistic.value

    def if_lost(excess: np.ndarray) -> np.ndarray:
        """A gap that could close could also open the other way."""
        assert gap.if_lost is not None
        down, up = gap.if_lost(excess)
        narrower, wider = (up, down) if signed < 0 else (down, up)
        return np.array([narrower, max(wider, narrower - 2 * abs(signed))])

    return replace(
        gap,
        if_lost=if_lost,
        statistic=gap.statistic.then(np.abs),
        chance=_shuffled(means, at, unseen, units),
        worst=means.reach[at[1]],
        if_unserved=_mean_of_the_judged(means, at[1]) or None,
    )


def _shuffled(means: Means, at: At, unseen: float, units: float) -> Shuffled:
    return Shuffled(
        unseen, means.noisier[at[0]], math.inf if means.members.units is None else units
    )


def _ratio(means: Means, at: At, is_inverse: bool = False) -> Estimand:
    """Over the best-treated group's mean. A floor on something harmful takes the inverse."""
    (group, score), reference = at, means.references[at[1]]
    among = means.is_judged if reference is None else reference.among
    best_of = partial(np.fmin.reduce, initial=np.inf)
    if means.worse == "lower":
        best_of = partial(np.fmax.reduce, initial=0)

    # Over a harm that the reference is wholly spared, the ratio is as high as its rows can show.
    least_seen = (
        means.own.unseen[reference.group, score] if reference and means.worse == "higher" else 0
    )

    def over(own: np.ndarray, best: np.ndarray) -> np.ndarray:
        """It is 1 for the best group itself, even where that is spared a harm altogether."""
        ratio = best / own if is_inverse else own / np.where(best == 0, least_seen, best)
        is_spared = (own == 0) & (best == 0) & (means.worse == "higher")
        return np.where(is_spared, 1, np.where((own < 0) | (best < 0), np.nan, ratio))

    best = means.own.mean[among, score].then(partial(best_of, axis=1))
    ratio, rates = means.own.mean[at].then(over, best), means.own.mean.value[:, score]
    rivals = among & (np.arange(len(among)) != group)

    def if_lost(excess: np.ndarray) -> np.ndarray:
        down, up = means.own.room(excess)[..., score]
        ends = rates - down, rates + up
        least, most = sorted(
            over(own[group], best_of([*theirs[rivals], *own[[group] * int(among[group])]]))
            for own, theirs in (ends, ends[::-1])
        )
        return np.array([ratio.value - least, most - ratio.value])

    is_reference = reference is not None and group == reference.group
    unseen = (
        0
        if is_reference
        else means.own.unseen[at] / (rates[group] if is_inverse else best.value or least_seen)
    )
    units = means.own.effective[[group, reference.group if reference else group], score].min()
    return replace(
        _mean(means, at),
        statistic=ratio,
        chance=_shuffled(means, at, unseen, units),
        if_lost=if_lost,
        worst=1 if is_inverse or means.worse == "lower" else np.inf,
        others=math.inf if reference else 0,
        if_unserved=0.0 if _mean_of_the_judged(means, score) else None,
        if_undefined=Estimand.if_undefined if means.are_benefits else "a ratio needs means above 0",
    )


def _naming_the_reference(measured: Measurement, means: Means, score: int) -> Measurement:
    reference = means.references[score]
    if reference is None or measured.has(Cause.TOO_SMALL) or measured.has(Cause.SHUT_OUT):
        return measured
    if not means.is_judged[reference.group]:
        why = "the reference group has too few users here"
        return unmeasured(measured.metric, measured.key, why, measured.users)
    if (
        measured.metric.test.worse == "higher"
        and measured.value not in (None, 1)
        and not means.own.mean.value[reference.group, score]
    ):
        why = "the reference's mean is 0, so the true ratio may be any higher"
        measured = without_pass(replace(measured, is_approximate=True), np.inf, why)
    return measured if measured.value is None else measured.noting(Cause.REMARK, reference.note)


def _mean_of_the_judged(means: Means, score: int) -> float:
    """A smaller group's outcomes must not show in a value that is published."""
    trials, totals, _ = means.own.moments[:, means.is_judged, score].sum(axis=1)
    return totals / trials if trials else 0.0


def _gap_within(means: Means, at: At) -> Estimand:
    within = means.within
    effective = within.effective[:, *at]
    unseen = means.reach[at[1]] * np.hypot(*unseen_share(effective))
    least = np.sqrt(within.variance[at[1]] * sum(1 / effective))
    return _signed(
        means,
        at,
        [means.own],
        [means.rest],
        statistic=within.gap[at],
        chance=Paired(min(*effective, means.own.effective[at]), least, (unseen, unseen)),
        users=within.users[at],
        others=within.others[at],
        left_out=1 - within.users[at] / means.own.users[at],
        can_unmix=False,  # Labels that come from a home area are the same for all who live there.
    )


def _adjusted(means: Means, at: At) -> Estimand:
    return _signed(means, at, [means.own], [means.rest], **adjusted_gap(means, *at))


def _change(means: Means, at: At) -> Estimand:
    assert means.baseline is not None
    before = means.baseline.own
    was_served = before.mean.value[at] > 0 and not too_small(
        before.users[at], means.sampling.min_users
    )
    change, chance = _moved(means.own, before, at)
    return _signed(
        means,
        at,
        [means.own],
        [before],
        statistic=change,
        chance=chance,
        others=before.users[at],
        if_unserved=-before.mean.value[at] if was_served else None,
    )


def _change_of_gap(means: Means, at: At) -> Estimand:
    assert means.baseline is not None
    before = means.baseline
    own, of_own = _moved(means.own, before.own, at)
    rest, of_rest = _moved(means.rest, before.rest, at)
    least, unseen = np.hypot((of_own.least, of_own.unseen[0]), (of_rest.least, of_rest.unseen[0]))
    chance = Paired(min(of_own.users, of_rest.users), least, (unseen, unseen))
    others = min(side.users[at] for side in (before.own, before.rest, means.rest))
    sides = (means.own, before.rest), (means.rest, before.own)
    return _signed(means, at, *sides, statistic=own - rest, chance=chance, others=others)


def _moved(now: Side, before: Side, at: At) -> tuple[Statistic, Paired]:
    effective = min(now.effective[at], before.effective[at])
    unseen = now.means.reach[at[1]] * max(now.unseen_share[at], before.unseen_share[at])
    return now.mean[at] - before.mean[at], Paired(effective, now.least_change[at], (unseen, unseen))


_FORMS: Mapping[Form | None, Callable[[Means, At], Estimand]] = {
    None: _mean,
    Form.GAP: _gap,
    Form.DISTANCE: _distance,
    Form.RATIO: _ratio,
    Form.GAP_WITHIN: _gap_within,
    Form.GAP_ADJUSTED: _adjusted,
    Form.CHANGE: _change,
}
