"""From replicates to a baseline, an interval and p-values that hold across a whole run."""

import numpy as np
from scipy import stats

from fairness.tables import Row

LEVEL = 0.05
NO_REPLICATES = "no evidence: the config asks for no replicates"

_TIE = 1e-10  # Sums in another order differ in their last bits.


def weigh(value: float, null: np.ndarray, resampled: np.ndarray) -> Row:
    """Evidence on a statistic that is 0 in a population with no disparity, and positive otherwise.

    `null` holds its values under chance alone, and `resampled` those over a bootstrap of users.
    The plug-in value is biased upward, and there are two estimates of by how much: the baseline,
    which is right near 0, and the bootstrap's, which is right far from it. The interval spans both.
    """
    null, resampled = null[~np.isnan(null)], resampled[~np.isnan(resampled)]
    baseline = null.mean()
    low, high = np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2])
    centres = (value - baseline + resampled.mean(), 2 * value)
    excess = value - baseline
    return {
        "baseline": baseline,
        "ci_low": min(min(centres) - high, excess),
        "ci_high": max(max(centres) - low, excess),
        "p_value": (1 + np.sum(null >= value - _TIE)) / (1 + len(null)),
    }


def weigh_few(value: float, null: np.ndarray, standard_error: float) -> Row:
    """The same from a handful of null replicates, through Student's t.

    Counting could give no p-value under 1 / (replicates + 1). `standard_error` is the value's own,
    which exceeds the null's spread where groups really differ.
    """
    count, baseline = len(null), null.mean()
    excess, spread = value - baseline, null.std(ddof=1)
    student = stats.t(count - 1)
    by_chance = max(spread * np.sqrt(1 + 1 / count), _TIE)
    margin = max(
        student.isf(LEVEL / 2) * by_chance,
        stats.norm.isf(LEVEL / 2) * np.sqrt(standard_error**2 + spread**2 / count),
    )
    return {
        "baseline": baseline,
        "ci_low": excess - margin,
        "ci_high": excess + margin,
        "p_value": student.sf(excess / by_chance) if spread > 0 or excess > _TIE else 1.0,
    }


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


class Family:
    """Tests whose chance of any false alarm is held to 5% together (Westfall and Young's max-T).

    Holm would multiply the smallest possible p-value, 1 / (replicates + 1), by the number of
    tests. Comparing with the largest standardised statistic of each replicate has no such floor.
    """

    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._scores: list[np.ndarray] = []

    def add(self, row: Row, value: float, null: np.ndarray, resampled: np.ndarray) -> None:
        """Writes the evidence into `row`. `adjust` adds `p_adjusted` once every test is in."""
        if np.isnan(null).all() or np.isnan(resampled).all():
            row["reason"] = "no evidence: too few rows to resample"
            return
        row.update(weigh(value, null, resampled))
        # Square roots make divergences and gaps about normal, so no one long tail rules.
        roots = np.sqrt(np.round(np.maximum(np.append(value, null), 0), 10))
        spread = np.nanstd(roots)
        scores = (roots - np.nanmean(roots)) / spread if spread > _TIE else roots * np.nan
        self._rows.append(row)
        self._scores.append(np.nan_to_num(scores, nan=-1e9))

    def adjust(self) -> None:
        if not self._rows:
            return
        scores = np.array(self._scores)
        weakest_first = np.argsort(scores[:, 0], kind="stable")
        scores = scores[weakest_first]
        # Stepping down: each test competes only with itself and the weaker ones.
        largest = np.maximum.accumulate(scores, axis=0)
        shares = (largest >= scores[:, :1] - _TIE).mean(axis=1)
        adjusted = np.maximum.accumulate(shares[::-1])[::-1]
        for index, p_adjusted in zip(weakest_first, adjusted, strict=True):
            row = self._rows[index]
            row["p_adjusted"] = max(p_adjusted, row["p_value"])
