"""The exact earth mover's distance, by POT's network simplex on a few arcs per user."""

from typing import NamedTuple

import numpy as np
import ot
from scipy import sparse

from fairness.solvers.bracket import ARCS, Bracket, near_tight
from fairness.solvers.pairs import PairFinder
from fairness.solvers.relaxation import UnsolvedError
from udfs.pair_search import Pairs

_TOLERANCE = 1e-9
_PIVOTS = 10**10
_OPTIMAL = 1  # POT's result code.
_START_WIDTH = 0.008  # POT starts afresh in each round, so it pays to choose its first arcs well.
_SLACK = 0.02


class Flow(NamedTuple):
    cost: float
    potentials: np.ndarray


def optimal_flow(finder: PairFinder, surplus: np.ndarray) -> Flow:
    """Move the positive `surplus` to the negative, adding arcs until none would lower the cost.

    The potentials are feasible for every giver and taker, and value the surplus at the cost.
    """
    start = Bracket(finder, surplus, np.zeros(len(surplus)))
    start.narrow(_START_WIDTH)
    start.plan()
    start.fit_potentials()
    potentials, sides = start.potentials, (surplus > 0, surplus < 0)
    arcs = near_tight(start.arcs, potentials, _SLACK)
    while True:
        cost, potentials = _flow_on_arcs(arcs, surplus, potentials)
        outward = finder.below(potentials, *sides, ARCS, _TOLERANCE)
        if len(outward.source) == 0:
            break
        inward = finder.above(potentials, finder.mask(outward.source), sides[1], ARCS, _TOLERANCE)
        known = len(arcs.source)
        arcs = finder.distinct(
            arcs, outward, inward, near_tight(start.arcs, potentials, _SLACK / 4)
        )
        if len(arcs.source) == known:
            raise UnsolvedError("POT's potentials break one of its own arcs")
    gap = cost - (potentials * surplus).sum()
    if abs(gap) > 10 * _TOLERANCE:
        raise UnsolvedError(f"a duality gap of {gap:.1e} remains")
    return Flow(cost, potentials)


def _flow_on_arcs(arcs: Pairs, surplus: np.ndarray, guess: np.ndarray) -> Flow:
    """The cheapest plan that uses `arcs`, and a hub through which any pair is 1 apart."""
    givers, takers = np.flatnonzero(surplus > 0), np.flatnonzero(surplus < 0)
    node = np.empty(len(surplus), np.int64)
    node[givers], node[takers] = np.arange(len(givers)), np.arange(len(takers))
    hub_row, hub_column = len(givers), len(takers)
    row = np.r_[node[arcs.source], :hub_row, np.full(hub_column + 1, hub_row)]
    column = np.r_[node[arcs.target], np.full(hub_row, hub_column), : hub_column + 1]
    distance = np.r_[arcs.distance, np.ones(hub_row), np.zeros(hub_column + 1)]
    mass = surplus[givers].sum()
    supply, demand = np.r_[surplus[givers] / mass, 1.0], np.r_[-surplus[takers] / mass, 1.0]

    # Costs net of good potentials have the same optimum, and the simplex finds it twice as fast.
    hub = guess[takers].min()
    upper, lower = np.r_[guess[givers], hub], np.r_[guess[takers], hub]
    upper += (distance - upper[row] + lower[column]).min()
    net = np.maximum(distance - upper[row] + lower[column], 0.0)
    order = np.random.default_rng(0).permutation(len(net))  # Its pivot rule scans in blocks.
    graph = sparse.coo_array((net[order], (row[order], column[order])))
    _, log = ot.emd(supply, demand, graph, numItermax=_PIVOTS, log=True, center_dual=False)
    if log["result_code"] != _OPTIMAL:
        raise UnsolvedError(log["warning"])

    cost = log["cost"] + (supply * upper).sum() - (demand * lower).sum()
    potentials = np.zeros(len(surplus))
    potentials[givers], potentials[takers] = (upper + log["u"])[:-1], (lower - log["v"])[:-1]
    potentials[surplus != 0] -= potentials[takers].min()
    return Flow(float(mass * cost), potentials)
