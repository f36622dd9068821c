"""The earth mover's distance between two groups of users (Riederer and Chaintreau §5.2)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from fairness.ads.distance import checked_profiles, merge_identical
from fairness.ads.exact_transport import optimal_flow
from fairness.ads.pairs import PairFinder
from fairness.ads.relaxation import UnsolvedError


@dataclass(frozen=True)
class Emd:
    """A distance, or else a `failure` and no numbers. `low` and `high` bound an approximation."""

    value: float | None
    method: Literal["exact", "approximate"]
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    failure: str | None = None


class Transport:
    """Distances between any two weightings of the same users, whose profiles are prepared once."""

    def __init__(self, profiles: sparse.csr_array) -> None:
        self._profiles, self._row_of = merge_identical(checked_profiles(profiles))
        self._finder = PairFinder(self._profiles)

    def distance(
        self,
        left: np.ndarray,
        right: np.ndarray,
        *,
        clusters: int | None = None,
        bounds: bool = True,
        seed: int = 0,
    ) -> Emd:
        left, right = self._shares(left), self._shares(right)
        surplus = np.bincount(self._row_of, left - right)
        surplus[np.abs(surplus) <= 1e-12 * np.bincount(self._row_of, left + right)] = 0.0
        if not (np.any(surplus > 0) and np.any(surplus < 0)):
            return Emd(0.0, "exact", standard_error=0.0)
        try:
            cost, potentials = optimal_flow(self._finder, surplus)
        except UnsolvedError as error:
            return Emd(None, "exact", failure=f"the EMD was not solved: {error}")
        potentials = self._finder.lowest(potentials, surplus > 0, surplus == 0)[self._row_of]
        error = np.sqrt(_variance_of_mean(potentials, left) + _variance_of_mean(potentials, right))
        return Emd(cost, "exact", standard_error=float(error))

    def _shares(self, weights: np.ndarray) -> np.ndarray:
        weights = np.asarray(weights, dtype=np.float64)
        if weights.shape != self._row_of.shape:
            raise ValueError("Give each side one weight for each profile.")
        if not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
            raise ValueError("Each side's weights must be finite, not negative and not all 0.")
        return weights / weights.sum()


def earth_movers_distance(
    profiles: sparse.csr_array,
    left: np.ndarray,
    right: np.ndarray,
    *,
    clusters: int | None = None,
    bounds: bool = True,
    seed: int = 0,
) -> Emd:
    """`Transport.distance`, for a single pair of groups."""
    return Transport(profiles).distance(left, right, clusters=clusters, bounds=bounds, seed=seed)


def _variance_of_mean(values: np.ndarray, shares: np.ndarray) -> float:
    """The weighted variance over the effective number of users."""
    spread = (shares * (values - (shares * values).sum()) ** 2).sum()
    return float(spread * (shares**2).sum())
