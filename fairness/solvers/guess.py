"""A guess at the LP's optimum, which chooses HiGHS's first rows and basis.

The LP's dual is a transport problem: each gainer sends its gain to losers at the cost of their
distance, or keeps it at the cost 1 / k, and a loser takes at most its loss. Sinkhorn's scaling
solves a blurred form of that. The constants below decide how long HiGHS takes, never its answer.
"""

import numpy as np
from scipy import sparse

from fairness.solvers.neighbours import Neighbours, lowered
from fairness.solvers.scaling import rescaled, safe_exp, safe_ratio
from udfs.pair_search import Pairs

_BLURS = (0.05, 0.05, 0.03, 0.015, 0.007, 0.003, 0.0015)
_WIDENING_BLURS = (0.05, 0.03, 0.007)
_WIDENING_SLACK = 3  # In blurs,
_REACH = 12  # and so is the slack beyond which a pair carries next to nothing.
_SCALINGS = 30


def guess_values(neighbours: Neighbours, gains: np.ndarray, top: float) -> np.ndarray:
    """Roughly the best values between 0 and `top`. `neighbours` learns the pairs they need."""
    values = top * (gains > 0)
    values = lowered(values, neighbours.exceeding(values, 0.0))
    for blur in _BLURS:
        values = _scaled(neighbours.exceeding(values, -_REACH * blur), gains, values, top, blur)
        if blur in _WIDENING_BLURS:
            neighbours.widen(values, _WIDENING_SLACK * blur)
    return values


def _scaled(
    pairs: Pairs, gains: np.ndarray, values: np.ndarray, top: float, blur: float
) -> np.ndarray:
    """The values at which, roughly, every gain is sent or kept and no loser takes too much."""
    gainers, row = _numbered(pairs.source)
    losers, column = _numbered(pairs.target)
    supply, room = gains[gainers], -gains[losers]
    # Weighted so, a pair that fills the smaller of its users has no slack, whatever their sizes.
    flow = np.minimum(supply[row], room[column]) * safe_exp(pairs.excess / blur)
    plan = sparse.csr_array((flow, (row, column)), shape=(len(gainers), len(losers)))
    back = plan.T
    kept = supply * safe_exp((values[gainers] - top) / blur)
    at_zero = safe_exp(values[losers] / blur)
    outflow, inflow = np.ones(len(gainers)), np.ones(len(losers))
    for _ in range(_SCALINGS):
        outflow = rescaled(outflow, safe_ratio(supply, plan @ inflow + kept))
        outflow = np.minimum(outflow, np.exp(_REACH))  # Any higher, and pairs left out would count.
        inflow = np.minimum(rescaled(inflow, safe_ratio(room, back @ outflow)), at_zero)
    result = np.clip(top * (gains > 0), values - _REACH * blur, values + _REACH * blur)
    result[gainers] = values[gainers] + blur * np.log(outflow)
    result[losers] = values[losers] - blur * np.log(inflow)
    return np.clip(result, 0.0, top)


def _numbered(users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct users, and each entry's position among them, without a sort."""
    present = np.bincount(users) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[users]
