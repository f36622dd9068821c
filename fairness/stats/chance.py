"""Null models: what chance alone makes of a statistic, and how far off its value may be.

They work on harms, which are 0 at parity and grow with the disparity, whatever the metric.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from fairness.runtime.seeds import generator
from fairness.stats.audit import Sampling
from fairness.stats.intervals import LEVEL, TIE, Z
from fairness.stats.measurement import Measurement
from fairness.stats.statistic import Draw, Statistic


class NoEvidence(Exception):
    """Its message says why a value cannot be tested."""


@dataclass(frozen=True)
class Noise:
    by_chance: float
    """The mean harm where there is no disparity."""
    below: float
    above: float
    """How far below and above the measured harm the true one may lie, 95 times in 100."""
    null: np.ndarray | None = None
    """The harm in each replicate of chance, from which the p-value is counted."""
    p_value: float = 1
    """Where there are no replicates to count."""


@dataclass(frozen=True)
class Tested:
    """One value that is to be tested."""

    measured: Measurement
    statistic: Statistic
    sampling: Sampling
    is_unmixed: bool = False
    """It is the second estimate, with the labels' errors undone."""

    def harms(self, draw: Draw) -> np.ndarray:
        return self.measured.metric.test.harm(self.statistic(draw, self.is_unmixed))


Chance = Callable[[Tested], Noise]


@dataclass(frozen=True)
class Shuffled:
    """For the size of a difference, which is biased only while it is within its own noise."""

    unseen: float = 0
    """What a few more users of either extreme would add, which no resample shows."""
    noisier: float = 1
    """How much noisier the real group is than a shuffled one, for its busier units."""
    areas: float = math.inf
    """In effect, on the smaller side. Where chance moves users, they are many."""

    def __call__(self, tested: Tested) -> Noise:
        shuffled = tested.harms(Draw.SHUFFLED)
        null = shuffled * self.noisier
        # A small group's bootstrap understates its noise, so the null's sets a floor.
        floor = np.maximum(np.nanquantile(null, 1 - LEVEL), np.nanmean(null))
        student = special.stdtrit(max(self.areas, 2) - 1, 1 - LEVEL / 2)
        resampled, [harm] = tested.harms(Draw.BOOTSTRAPPED), tested.harms(Draw.OBSERVED)
        spread = student * np.nanstd(resampled[np.isfinite(resampled)])
        # The best of several like groups is so by luck. The bootstrap shows about half of that.
        bias = 2 * max(np.nanmean(resampled[np.isfinite(resampled)]) - harm, 0)
        margin, below = np.maximum(spread, floor), np.maximum(spread + bias, floor)
        return Noise(np.nanmean(shuffled), below, np.hypot(margin, self.unseen), null)


@dataclass(frozen=True)
class Paired:
    """For a difference that can go either way. Pairs are toward less harm, and then toward more.

    Chance is the bootstrap's own spread around no difference, so paired users stay paired.
    """

    users: float
    """In effect, on the smaller side."""
    least: float = 0
    """Its deviation if there were no difference. A small group's own rows can show far less."""
    unseen: tuple[float, float] = (0, 0)
    bias: tuple[float, float] = (0, 0)
    wider: float = 1
    """The true deviation, over the bootstrap's."""

    def __call__(self, tested: Tested) -> Noise:
        harms, sampling = tested.harms(Draw.BOOTSTRAPPED), tested.sampling
        is_finite = np.isfinite(harms)
        if is_finite.mean() < 0.5 or self.users < 2 - TIE:
            raise NoEvidence("too few users to resample")
        deviation = np.fmax(self.wider * harms[is_finite].std(), self.least)
        student = special.stdtrit(min(self.users, is_finite.sum()) - 1, 1 - LEVEL / 2)
        below, above = np.hypot(student * deviation, self.unseen) + self.bias

        # The bootstrap's own moves, and normal ones for whatever deviation those lack.
        moves, measured = np.zeros(sampling.replicates), tested.measured
        if len(harms) == len(moves):
            moves[is_finite] = harms[is_finite] - harms[is_finite].mean()
        rng = generator(sampling.seed, "signed", measured.metric.name, *vars(measured.key).values())
        moves += np.sqrt(max(deviation**2 - moves.var(), 0)) * rng.standard_normal(len(moves))
        return Noise(0, below, above, moves * student / Z + self.bias[0])


def convex(tested: Tested) -> Noise:
    """For a distance between two make-ups. A few rows' bootstrap understates their noise."""
    null = tested.harms(Draw.SHUFFLED)
    below, above = convex_margins(tested.harms(Draw.BOOTSTRAPPED), np.nanmean(null))
    return Noise(np.nanmean(null), below, np.fmax(above, Z * np.nanstd(null)), null)


def convex_margins(
    resampled: np.ndarray, most_bias: float = 0, least_bias: float = 0
) -> tuple[float, float]:
    """The lower end takes off all the bias that there may be, and the upper only what is sure.

    On average, a convex statistic of a sample is no less than the true one. That makes the raw
    value a safe start for a pass. The excess over chance is not: in thin cells noise hides real
    differences, and subtracting chance removes both.
    """
    mean = np.nanmean(resampled)
    down, up = np.abs(np.nanquantile(resampled, [LEVEL / 2, 1 - LEVEL / 2]) - mean)
    # The noise grows with the root of the value, so a value that fell short understates it.
    above = np.maximum(down, up)
    above += above**2 / np.maximum(4 * mean, 1e-12)
    return most_bias + (down + up) / 2, above - least_bias


@dataclass(frozen=True)
class FewShuffles:
    """For a distance that is slow to compute, through Student's t.

    Counting could give no p-value under 1 / (replicates + 1). As for any convex statistic, chance
    is taken off the lower end only.
    """

    standard_error: float = 0
    """The value's own, which exceeds the null's spread where groups really differ."""
    overshoot: float = 0
    """The most by which an approximate value exceeds the exact one."""

    def __call__(self, tested: Tested) -> Noise:
        null, [harm] = tested.harms(Draw.SHUFFLED), tested.harms(Draw.OBSERVED)
        count, excess, spread = len(null), harm - null.mean(), null.std(ddof=1)
        deviation = max(spread * np.sqrt(1 + 1 / count), TIE)
        margin = max(
            special.stdtrit(count - 1, 1 - LEVEL / 2) * deviation,
            Z * np.sqrt(self.standard_error**2 + spread**2 / count),
        )
        differs = spread > 0 or excess > TIE
        return Noise(
            null.mean(),
            null.mean() + margin + self.overshoot,
            Z * max(self.standard_error, spread),
            p_value=special.stdtr(count - 1, -excess / deviation) if differs else 1.0,
        )


def unseen_share(users: np.ndarray | float) -> np.ndarray:
    """The share of a population that a sample this size may miss wholly (Agresti and Coull).

    If none of 12 users was targeted, every resample agrees, yet the true rate may be a fifth.
    """
    return Z**2 / (np.asarray(users) + Z**2)
