"""From replicates to a baseline, an interval and a p-value."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from fairness.evidence.intervals import LEVEL, Interval
from fairness.measuring.measurement import Evidence, Measurement

NO_REPLICATES = "no evidence: the config asks for no replicates"

TIE = 1e-10  # Sums in another order differ in their last bits.


@dataclass(frozen=True)
class Replicates:
    """Harms, as replicates x tests: under chance alone, and over a bootstrap of users."""

    null: np.ndarray
    resampled: np.ndarray
    interval: Interval
    wider_null: np.ndarray | None = None
    """For the p-value, where there is noise that the baseline's definition leaves out."""
    own_baseline: np.ndarray | None = None
    """For each test, NaN or a second opinion on chance, which the interval must also allow."""


def weigh_few(value: float, null: np.ndarray, standard_error: float) -> Evidence:
    """Evidence from a handful of null replicates, through Student's t.

    Counting could give no p-value under 1 / (replicates + 1). `standard_error` is the value's own,
    which exceeds the null's spread where groups really differ.
    """
    count, baseline = len(null), null.mean()
    excess, spread = value - baseline, null.std(ddof=1)
    student = stats.t(count - 1)
    by_chance = max(spread * np.sqrt(1 + 1 / count), TIE)
    margin = max(
        student.isf(LEVEL / 2) * by_chance,
        stats.norm.isf(LEVEL / 2) * np.sqrt(standard_error**2 + spread**2 / count),
    )
    p_value = student.sf(excess / by_chance) if spread > 0 or excess > TIE else 1.0
    return Evidence(baseline, excess - margin, excess + margin, p_value)


def weigh(measured: Measurement, replicates: Replicates, index: int) -> Measurement:
    """The measurement with the evidence of test `index`, in its metric's own direction."""
    comparison, null = measured.metric.comparison, replicates.null[:, index]
    assert comparison is not None
    by_chance, resampled = _known(null), _known(replicates.resampled[:, index])
    if not (len(by_chance) and len(resampled)):
        return replace(measured, reason="no evidence: too few rows to resample")
    harm, baseline, reason = comparison.harm(measured.value), by_chance.mean(), measured.reason
    low, high = replicates.interval(harm, by_chance, resampled)
    if replicates.own_baseline is not None:
        shift = np.nan_to_num(baseline - replicates.own_baseline[index])
        if abs(shift) > high - low:
            reason = (
                "the interval is widened: this group's users have more or fewer rows than others, "
                f"and by those rows chance alone gives {baseline - shift:.3g}"
            )
        low, high = low + min(shift, 0), high + max(shift, 0)
    if replicates.wider_null is not None:
        null = replicates.wider_null[:, index]
    p_value = (1 + np.sum(null >= harm - TIE)) / (1 + len(_known(null)))
    sign = comparison.sign
    low, high = sorted((sign * low, sign * high))
    evidence = Evidence(comparison.parity + sign * baseline, low, high, p_value)
    return replace(measured, evidence=evidence, reason=reason, by_chance=np.append(harm, null))


def _known(replicates: np.ndarray) -> np.ndarray:
    return replicates[~np.isnan(replicates)]
