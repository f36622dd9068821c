"""Proven bounds on an earth mover's distance, which narrow with each search for arcs.

Mass moves from givers, of positive surplus, to takers. Any plan that moves it all costs at least
the distance, and any potentials with p[x] - p[y] <= d(x, y) value it at no more. So the constants
below decide how soon the bounds meet, never whether they hold.
"""

import numpy as np
from scipy import sparse

from fairness.solvers.pairs import NO_PAIRS, PairFinder, select_pairs
from fairness.solvers.scaling import rescaled, safe_exp, safe_ratio
from udfs.pair_search import Pairs

ARCS = 8  # Per user and search.

_PASSES = 8
_FIRST_SLACK, _SLACK = 0.2, 0.02  # An arc this near to paying its way may be needed.
_FIRST_BLURS, _BLURS = (0.05, 0.02, 0.01), (0.006, 0.002)
_SCALINGS = 30


class Bracket:
    """`low <= distance <= high`, with the `potentials` and `arcs` that were found on the way."""

    def __init__(self, finder: PairFinder, surplus: np.ndarray, guess: np.ndarray) -> None:
        self._finder, self._surplus = finder, surplus
        self._givers, self._takers = surplus > 0, surplus < 0
        self.potentials = guess
        self.arcs = NO_PAIRS
        self.low, self.high = 0.0, float(surplus[self._givers].sum())
        self._planned = False
        self._search(_FIRST_SLACK)

    def narrow(self, width: float) -> None:
        """Plan and search in turn until the bounds are `width` apart, or the passes run out."""
        for _ in range(_PASSES):
            if self.high - self.low <= width:
                return
            self.plan()
            if self.high - self.low > width:
                self._search(_SLACK)

    def plan(self) -> None:
        """Spread the mass over the known arcs by Sinkhorn's scaling, which lowers `high`."""
        givers, takers, arcs = self._givers, self._takers, self.arcs
        supply, demand = self._surplus[givers], -self._surplus[takers]
        row, column = (np.cumsum(givers) - 1)[arcs.source], (np.cumsum(takers) - 1)[arcs.target]
        plan = sparse.csr_array(
            (arcs.distance, column, np.searchsorted(row, np.arange(len(supply) + 1))),
            shape=(len(supply), len(demand)),
        )
        upper, lower = self.potentials[givers], self.potentials[takers]
        weight = supply[row] * demand[column] / demand.mean()
        for blur in _BLURS if self._planned else _FIRST_BLURS:
            plan.data = weight * safe_exp((upper[row] - lower[column] - arcs.distance) / blur)
            back = plan.T
            to_hub = supply * safe_exp((upper - 1 - lower.min()) / blur)
            from_hub = demand / demand.sum() * safe_exp((lower.min() - lower) / blur)
            outflow, inflow = np.ones(len(supply)), np.ones(len(demand))
            for _ in range(_SCALINGS):
                sent = plan @ inflow + to_hub * (from_hub * inflow).sum()
                outflow = rescaled(outflow, safe_ratio(supply, sent))
                received = back @ outflow + from_hub * (to_hub * outflow).sum()
                inflow = rescaled(inflow, safe_ratio(demand, received))
            upper, lower = upper + blur * np.log(outflow), lower - blur * np.log(inflow)
        self.potentials, self._planned = np.zeros(len(givers)), True
        self.potentials[givers], self.potentials[takers] = upper, lower

        # Cut back to a plan that overdraws nobody. What it leaves moves at a cost of at most 1.
        flow = outflow[row] * plan.data * inflow[column]
        flow *= np.minimum(safe_ratio(supply, np.bincount(row, flow, len(supply))), 1)[row]
        flow *= np.minimum(safe_ratio(demand, np.bincount(column, flow, len(demand))), 1)[column]
        self.high = min(self.high, float(supply.sum() - (flow * (1 - arcs.distance)).sum()))

    def fit_potentials(self) -> None:
        """Make the potentials just feasible on the known arcs."""
        self._fit_givers()
        self._fit_takers()

    def _search(self, slack: float) -> None:
        """Add each user's best arcs. Potentials feasible on those are so on all, and give `low`."""
        sides = (self._givers, self._takers)
        self._fit_givers()
        outward = self._finder.below(self.potentials, *sides, ARCS, -slack)
        self.arcs = self._finder.distinct(self.arcs, outward)
        self.fit_potentials()
        inward = self._finder.above(self.potentials, *sides, ARCS, -slack)
        self.arcs = self._finder.distinct(self.arcs, inward)
        self._fit_takers()
        self.low = max(self.low, float((self.potentials * self._surplus).sum()))

    def _fit_givers(self) -> None:
        values, arcs = self.potentials, self.arcs
        values[self._givers] = values[self._takers].min() + 1  # No pair is more than 1 apart.
        np.minimum.at(values, arcs.source, values[arcs.target] + arcs.distance)

    def _fit_takers(self) -> None:
        values, arcs = self.potentials, self.arcs
        values[self._takers] = values[self._givers].max() - 1
        np.maximum.at(values, arcs.target, values[arcs.source] - arcs.distance)


def near_tight(arcs: Pairs, potentials: np.ndarray, slack: float) -> Pairs:
    excess = potentials[arcs.source] - potentials[arcs.target] - arcs.distance
    return select_pairs(arcs, excess > -slack)
