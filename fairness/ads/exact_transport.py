"""The exact earth mover's distance, from a few arcs per user."""

import warnings
from typing import NamedTuple

import numpy as np
import ot
from scipy import sparse

from fairness.ads.pairs import PairFinder, select_pairs
from fairness.ads.relaxation import UnsolvedError
from udfs.pair_search import Pairs

_VIOLATED = 1e-9
_PIVOTS = 10**9
_OPTIMAL = 1  # POT's result code.
_ARCS = 8


class Flow(NamedTuple):
    """The cost of a feasible plan, and the potentials that price it."""

    cost: float
    potentials: np.ndarray


def optimal_flow(finder: PairFinder, surplus: np.ndarray) -> Flow:
    """Move the positive `surplus` to the negative, adding arcs until none would lower the cost."""
    high, low = surplus > 0, surplus < 0
    values = high * 1.0
    arcs = finder.distinct(
        finder.below(values, high, low, _ARCS, 0.0), finder.above(values, high, low, _ARCS, 0.0)
    )
    while True:
        flow = flow_on_arcs(arcs, surplus)
        values = flow.potentials
        new = finder.distinct(
            finder.below(values, high, low, _ARCS, _VIOLATED),
            finder.above(values, high, low, _ARCS, _VIOLATED),
        )
        if len(new.source) == 0:
            return flow
        arcs = finder.distinct(arcs, new)


def flow_on_arcs(arcs: Pairs, surplus: np.ndarray) -> Flow:
    """The cheapest plan that uses `arcs`, and a hub through which any pair is 1 apart."""
    high, low = np.flatnonzero(surplus > 0), np.flatnonzero(surplus < 0)
    node = np.empty(len(surplus), np.int64)
    node[high], node[low] = np.arange(len(high)), np.arange(len(low))
    hub_row, hub_column = len(high), len(low)
    rows = [node[arcs.source], node[high], np.full(len(low) + 1, hub_row)]
    columns = [node[arcs.target], np.full(len(high), hub_column), np.arange(len(low) + 1)]
    costs = [arcs.distance, np.ones(len(high)), np.zeros(len(low) + 1)]
    graph = sparse.coo_array(
        (np.concatenate(costs), (np.concatenate(rows), np.concatenate(columns)))
    )
    mass = surplus[high].sum()
    supply, demand = np.append(surplus[high] / mass, 1.0), np.append(-surplus[low] / mass, 1.0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Its code is checked.
        _, log = ot.emd(supply, demand, graph, numItermax=_PIVOTS, log=True)
    if log["result_code"] != _OPTIMAL:
        raise UnsolvedError(log["warning"])
    potentials = np.zeros(len(surplus))
    potentials[high], potentials[low] = log["u"][:-1], -log["v"][:-1]
    return Flow(mass * log["cost"], potentials)
