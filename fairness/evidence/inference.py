"""From replicates to a baseline, an interval and p-values that hold across a whole run."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from fairness.evidence.intervals import LEVEL, Interval
from fairness.tables import Row

NO_REPLICATES = "no evidence: the config asks for no replicates"

_TIE = 1e-10  # Sums in another order differ in their last bits.


@dataclass(frozen=True)
class Replicates:
    """Arrays of replicates x tests: under chance alone, and over a bootstrap of users."""

    null: np.ndarray
    resampled: np.ndarray
    interval: Interval
    wider_null: np.ndarray | None = None
    """For the p-value, where there is noise that the baseline's definition leaves out."""
    own_baseline: np.ndarray | None = None
    """For each test, NaN or a second opinion on chance, which the interval must also allow."""


def weigh_few(value: float, null: np.ndarray, standard_error: float) -> Row:
    """Evidence from a handful of null replicates, through Student's t.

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

    def add(self, row: Row, replicates: Replicates, index: int) -> None:
        """Writes the evidence on `row`'s value. `adjust` adds `p_adjusted` once all are in."""
        value, null = row["value"], replicates.null[:, index]
        by_chance, resampled = _known(null), _known(replicates.resampled[:, index])
        if not (len(by_chance) and len(resampled)):
            row["reason"] = "no evidence: too few rows to resample"
            return
        row["baseline"] = by_chance.mean()
        row["ci_low"], row["ci_high"] = replicates.interval(value, by_chance, resampled)
        if replicates.own_baseline is not None:
            _allow_for(replicates.own_baseline[index], row)
        if replicates.wider_null is not None:
            null = replicates.wider_null[:, index]
        row["p_value"] = (1 + np.sum(null >= value - _TIE)) / (1 + len(_known(null)))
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


def _allow_for(own_baseline: float, row: Row) -> None:
    shift = np.nan_to_num(row["baseline"] - own_baseline)
    if abs(shift) > row["ci_high"] - row["ci_low"]:
        row["reason"] = (
            "the interval is widened: this group's users have more or fewer rows than others, and "
            f"by those rows chance alone gives {own_baseline:.3g}"
        )
    row["ci_low" if shift < 0 else "ci_high"] += shift


def _known(replicates: np.ndarray) -> np.ndarray:
    return replicates[~np.isnan(replicates)]
