"""`delivery_variance`: how far the impressions' make-up is from that of the eligible audience."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairness.ads.metrics import DELIVERY_VARIANCE, ELIGIBLE_SHARE, IMPRESSION_SHARE
from fairness.features.groups.members import too_small
from fairness.runtime.head_count import head_count
from fairness.stats.audit import Sampling
from fairness.stats.causes import Cause
from fairness.stats.chance import convex
from fairness.stats.estimator import Estimand, estimate
from fairness.stats.measurement import Key, Measurement
from fairness.stats.statistic import Statistic


def variance_measurements(
    key: Key,
    names: Sequence[str],
    sums: Statistic,
    heads: np.ndarray,
    sampling: Sampling,
    **doubts: Any,
) -> list[Measurement]:
    """The variance, and then each group's two shares.

    `sums` is (impressions and the audience's weight, groups), and `heads` each group's people.
    `doubts` go to its `Estimand`.
    """
    impressions, eligible = sums.value
    small = [too_small(size, sampling.min_users) for size in heads]
    whole = Measurement(DELIVERY_VARIANCE, key, users=head_count(heads.sum()))
    if small.count(None) < 2:
        return [whole.withheld(too_small(0, sampling.min_users, " in all groups but one"))]
    if not impressions.any():
        return [whole.noting(Cause.NO_VALUE, "undefined: no user with a group had an impression")]
    shares = (
        Measurement(metric, replace(key, group=name), share, head_count(size)).withheld(why)
        for metric, own in ((IMPRESSION_SHARE, impressions), (ELIGIBLE_SHARE, eligible))
        for name, share, size, why in zip(names, own / own.sum(), heads, small, strict=True)
    )
    return [estimate(whole, Estimand(sums.then(_variance), convex, **doubts), sampling), *shares]


def _variance(sums: np.ndarray) -> np.ndarray:
    sums = sums.clip(min=0)  # Undoing the labels' errors can overshoot.
    shares = sums / sums.sum(axis=2, keepdims=True)
    return np.abs(shares[:, 0] - shares[:, 1]).sum(axis=1) / 2
