"""95% intervals for a statistic's excess over chance.

Every statistic here is 0 in a population with no disparity and positive otherwise, so sampling
biases it upward and a percentile interval misses the truth. Each function takes the value, its
replicates under chance alone, and those over a bootstrap of users.
"""

from collections.abc import Callable

import numpy as np
from scipy import stats

LEVEL = 0.05

Interval = Callable[[float, np.ndarray, np.ndarray], tuple[float, float]]


def around_excess(value: float, null: np.ndarray, resampled: np.ndarray) -> tuple[float, float]:
    """The basic bootstrap interval, with the baseline for the bias. For an exact null."""
    low, high = np.quantile(resampled - resampled.mean(), [LEVEL / 2, 1 - LEVEL / 2])
    excess = value - null.mean()
    return excess - max(high, 0), excess - min(low, 0)


def spanning(value: float, null: np.ndarray, resampled: np.ndarray) -> tuple[float, float]:
    """For a null that is a model: spans its estimate of the bias and the bootstrap's own."""
    low, high = around_excess(value, null, resampled)
    shift = null.mean() - (resampled.mean() - value)
    return low + min(shift, 0), high + max(shift, 0)


def around_gap(value: float, null: np.ndarray, resampled: np.ndarray) -> tuple[float, float]:
    """For the size of a difference, which is biased only while it is within its own noise.

    A small group's bootstrap understates that noise, so the null's sets a floor.
    """
    margin = max(
        stats.norm.isf(LEVEL / 2) * resampled.std(), np.quantile(null, 1 - LEVEL), null.mean()
    )
    return value - margin, value + margin
