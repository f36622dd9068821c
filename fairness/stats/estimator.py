"""The one way from a statistic to a value, an interval and a p-value.

A metric gives an `Estimand`. What holds for every metric is decided here.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fairness.features.groups.members import Members, too_small
from fairness.runtime.head_count import head_count
from fairness.stats.audit import Sampling
from fairness.stats.causes import Cause, Note
from fairness.stats.chance import Chance, NoEvidence, Noise, Tested
from fairness.stats.dominance import DOMINATED
from fairness.stats.intervals import TIE, quietly
from fairness.stats.ledger import Ledger
from fairness.stats.measurement import Evidence, Measurement
from fairness.stats.metric import Form
from fairness.stats.shut_out import ShutOut
from fairness.stats.statistic import Draw, Statistic

NO_REPLICATES = "the config asks for no replicates"

_UNKNOWN_MIX = (
    "uncertain labels shrink this comparison by an unknown amount; known labels would decide it"
)
_MOST_LEFT_OUT = 0.1
_NEGLIGIBLE = 0.0005
_FEWEST_AREAS = 10
_TOO_FEW_AREAS = (
    "this attribute belongs to areas, and the group or the others live in fewer than "
    f"{_FEWEST_AREAS}; smaller areas, or users' own groups, would decide it"
)


@dataclass(frozen=True)
class Estimand:
    """What is to be estimated for one group, and what could make the estimate mislead."""

    statistic: Statistic
    """One number for each replicate."""
    chance: Chance | None = None
    """A value that compares nothing has none."""
    members: Members | None = None
    """The groups that it rests on, whose labels may be uncertain."""
    can_unmix: bool = True
    """Whether the statistic can be had with the labels' errors undone."""
    users: float | None = None
    others: float = math.inf
    """The users whom those are compared with."""
    worst: float = 1
    """The largest harm that there can be."""
    busiest: float = 0
    """The largest share that one user has of a side's rows."""
    left_out: float = 0
    """The share of the group that has nobody like it to be compared with."""
    above_others: float | None = None
    """How far the group is above the other side, if that gives the value a direction."""
    if_undefined: str = "nobody in any group was targeted"
    """Why the value may be no number."""
    if_unserved: float | None = None
    """The value of a group that is shown nothing, if that is any harm."""
    if_lost: Callable[[np.ndarray], np.ndarray] | None = None
    """How far down and up the value could move, from the share that each group lost in excess.

    Without it, a lost share of a side can move it by that share of `worst`.
    """


def estimate(
    blank: Measurement, estimand: Estimand, sampling: Sampling, shut_out: ShutOut | None = None
) -> Measurement:
    """`blank` names the metric and the key. If it has a value, such as Spark's, that one stands."""
    if estimand.users is not None:
        blank = replace(blank, users=head_count(estimand.users))
    if (
        shut_out
        and estimand.if_unserved is not None
        and not sampling.ledger.explains_absence(blank.metric, blank.key)
    ):
        direction = None if estimand.above_others is None else "lower"
        return replace(as_shut_out(blank, shut_out, estimand.if_unserved), direction=direction)
    if small := _why_too_small(estimand, sampling.min_users):
        return blank.withheld(small)
    value = estimand.statistic.value if blank.value is None else blank.value
    if not np.isfinite(value):
        return blank.noting(Cause.NO_VALUE, f"undefined: {estimand.if_undefined}")

    direction = {1: "higher", -1: "lower"}.get(np.sign(round(estimand.above_others or 0, 12)))
    blank = replace(blank, value=value, direction=direction)
    measured = _allowing_for_labels(_tested(blank, estimand, sampling), blank, estimand, sampling)
    if estimand.members and measured.evidence:
        measured = _allowing_for_loss(measured, estimand, estimand.members, sampling.ledger)
    if estimand.left_out >= 0.005:
        measured = _with_left_out(measured, estimand)
    if estimand.busiest > 0.5:
        measured = without_pass(measured, estimand.worst, DOMINATED.text)
    if measured.metric.unit == "nats":  # Its largest value depends on the config.
        measured = replace(measured, highest=estimand.worst)
    return measured


def with_evidence(measured: Measurement, noise: Noise) -> Measurement:
    """From harms back to the metric's own direction."""
    comparison, harm = measured.metric.test, measured.metric.test.harm(measured.value)
    p_value, harms = noise.p_value, None
    if noise.null is not None:
        p_value = (1 + np.sum(noise.null >= harm - TIE)) / (1 + np.sum(~np.isnan(noise.null)))
        harms = np.append(harm, noise.null)
    low, high = sorted(comparison.sign * end for end in (harm - noise.below, harm + noise.above))
    by_chance = comparison.parity + comparison.sign * noise.by_chance
    return replace(measured, evidence=Evidence(by_chance, low, high, p_value, harms=harms))


def as_shut_out(blank: Measurement, shut_out: ShutOut, value: float) -> Measurement:
    """`value` is the metric's for a group that is shown nothing at all."""
    measured = replace(blank, value=value, notes=(shut_out.note,), is_approximate=bool(blank.users))
    return with_evidence(measured, Noise(0, 0, 0, p_value=shut_out.p_value))


def widened(measured: Measurement, *harms: float) -> Measurement:
    """With an interval that holds `harms` too."""
    if (evidence := measured.evidence) is None:
        return measured
    ends = [evidence.ci_low, evidence.ci_high, *(measured.metric.test.sign * h for h in harms)]
    return replace(measured, evidence=replace(evidence, ci_low=min(ends), ci_high=max(ends)))


def without_pass(measured: Measurement, worst: float, why: str) -> Measurement:
    """Where no bound holds, the interval runs to the `worst` harm that there can be."""
    if measured.evidence is None or Note(Cause.NO_PASS, why) in measured.notes:
        return measured
    return widened(measured, worst).noting(Cause.NO_PASS, why)


def spanning(measured: Measurement, other: Measurement, worst: float) -> Measurement:
    """With `low`, `high` and an interval that hold those of a second estimate too."""
    values = _estimates(measured, other)
    measured = replace(measured, low=min(values), high=max(values))
    if other.evidence is None:
        return without_pass(measured, worst, _UNKNOWN_MIX)
    ends = np.clip([other.evidence.ci_low, other.evidence.ci_high], -worst, worst)
    return widened(measured, *measured.metric.test.sign * ends)


def _why_too_small(estimand: Estimand, min_users: int) -> str | None:
    if estimand.users is None:
        return None
    others = min(estimand.others, min_users)
    return too_small(estimand.users, min_users) or too_small(others, min_users, " to compare with")


def _tested(
    measured: Measurement, estimand: Estimand, sampling: Sampling, unmixed: bool = False
) -> Measurement:
    if estimand.chance is None:
        return measured
    if not sampling.replicates:
        return measured.noting(Cause.NO_EVIDENCE, NO_REPLICATES)
    if estimand.members and _fewest_areas(estimand.members, measured.key.group) < _FEWEST_AREAS:
        return measured.noting(Cause.NO_EVIDENCE, _TOO_FEW_AREAS)
    try:
        with quietly():
            noise = estimand.chance(Tested(measured, estimand.statistic, sampling, unmixed))
    except NoEvidence as why:
        return measured.noting(Cause.NO_EVIDENCE, str(why))
    if np.isnan(noise.by_chance + noise.below + noise.above):
        return measured.noting(Cause.NO_EVIDENCE, "too few rows to resample")
    return with_evidence(measured, noise)


def _allowing_for_labels(
    measured: Measurement, blank: Measurement, estimand: Estimand, sampling: Sampling
) -> Measurement:
    """Uncertain labels mix the groups, which shrinks every gap. A second estimate undoes that."""
    if (members := estimand.members) is None:
        return measured
    if measured.evidence:
        measured = measured.noting(Cause.ASSUMPTION, members.assumption)
    if members.errors is None:
        return measured
    if estimand.can_unmix and members.undoable_errors:
        [value] = estimand.statistic(Draw.OBSERVED, unmixed=True)
        if np.isfinite(value):
            second = _tested(replace(blank, value=value), estimand, sampling, unmixed=True)
            return spanning(measured, second, estimand.worst)
    return without_pass(measured, estimand.worst, _UNKNOWN_MIX)


def _fewest_areas(members: Members, group: str | None) -> float:
    """On either side, where the labels belong to areas. Without a group, in the largest two."""
    if members.units is None:
        return math.inf
    holds = members.unit_weights > 0
    if group is None:
        return np.sort(holds.sum(axis=0))[-2:].min()
    is_own = np.array([name == group for name in members.names], float)
    return min(int(np.count_nonzero(holds @ side)) for side in (is_own, 1 - is_own))


def _allowing_for_loss(
    measured: Measurement, estimand: Estimand, members: Members, ledger: Ledger
) -> Measurement:
    """A verdict stands only if it would, whatever some groups lost beyond the others."""
    if (excess := ledger.excess(measured.metric, measured.key, members.attribute)) is None:
        return measured
    assert measured.evidence is not None
    shares = excess.of(members.names)
    with quietly():
        if estimand.if_lost:
            down, up = np.nan_to_num(estimand.if_lost(shares), nan=estimand.worst).clip(min=0)
        else:
            is_own = np.array([name == measured.key.group for name in members.names])
            others = np.average(shares, weights=members.sizes * ~is_own + TIE)
            down = up = estimand.worst * (shares[is_own].sum() + others)
    if max(down, up) < _NEGLIGIBLE:
        return measured
    values, evidence = _estimates(measured), measured.evidence
    evidence = replace(evidence, ci_low=evidence.ci_low - down, ci_high=evidence.ci_high + up)
    measured = replace(measured, low=min(values) - down, high=max(values) + up, evidence=evidence)
    return measured.noting(Cause.UNEVEN_LOSS, excess.why)


def _estimates(*measurements: Measurement) -> list[float]:
    return [v for m in measurements for v in (m.value, m.low, m.high) if v is not None]


def _with_left_out(measured: Measurement, estimand: Estimand) -> Measurement:
    """Where a group lives apart, its strata have nobody else, and any bias there goes unseen."""
    lack, remedy = "has no stratum, or nobody in it to be compared with", "larger strata"
    if measured.metric.comparison and measured.metric.test.form is Form.GAP_ADJUSTED:
        lack, remedy = "is unlike all others in what is held equal", "fewer controls"
    said = f"{estimand.left_out:.0%} of the group {lack}"
    if estimand.left_out <= _MOST_LEFT_OUT:
        return measured.noting(Cause.REMARK, said)
    return without_pass(measured, estimand.worst, f"{said}; {remedy} would decide it")
