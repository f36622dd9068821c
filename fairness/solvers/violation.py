"""The most by which a policy breaks the bound, over all pairs, without measuring them all.

Call a gainer held if it is at 1, or k d above a loser z. Nobody then exceeds its limit above that
gainer by more than above z, by the triangle inequality. Losers mirror this. So the worst pair is
found with no held gainer as its lower user, and no held loser as its higher.
"""

import numpy as np

from fairness.solvers.neighbours import Neighbours
from fairness.solvers.pairs import select_pairs
from udfs.pair_search import Pairs

_ROUNDING = 1e-12


def largest_violation(
    neighbours: Neighbours, targeting: np.ndarray, k: float, gainer: np.ndarray, rows: Pairs
) -> float:
    """True of any `targeting` in [0, 1]. `gainer` and `rows` only decide how little is searched."""
    slack = k * rows.distance - targeting[rows.source] + targeting[rows.target]
    tight = select_pairs(rows, (slack <= _ROUNDING) & gainer[rows.source] & ~gainer[rows.target])
    held = np.where(gainer, 1 - targeting, targeting) <= _ROUNDING
    held[tight.source] = held[tight.target] = True
    values, everyone = targeting / k, np.ones_like(gainer)
    neighbours.search(values, gainer | ~held, ~gainer | ~held, everyone, _ROUNDING / k)
    return k * float(neighbours.exceeding(values, _ROUNDING / k).excess.max(initial=0.0))
