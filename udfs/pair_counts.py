"""Count the pairs of users whose rates are further apart than k times their distance."""

import numpy as np

from udfs.jit import kernel
from udfs.pair_search import Rows

_ROUNDING = 1e-9  # A gap this small is not a violation,
_IDENTICAL = 1e-12  # and profiles this close are the same.


@kernel
def count_violations(
    rows: Rows,
    visitors: Rows,
    lows: np.ndarray,
    highs: np.ndarray,
    ks: np.ndarray,
    part: int,
    parts: int,
) -> tuple[np.ndarray, float]:
    """Pairs with `low - high > k * d` for each k, and the largest `(low - high) / d`.

    Users are in ascending order of `highs`, and `visitors` is the transpose of `rows`.
    Only pairs whose higher user is one of every `parts`-th are counted.
    """
    counts = np.zeros(len(ks), np.int64)
    steepest = 0.0
    slopes = np.empty(len(highs))
    for user in range(part, len(lows), parts):
        low = lows[user] - _ROUNDING
        reach = np.searchsorted(highs, low)
        if reach == 0:
            continue
        slopes[:reach] = 1.0
        for entry in range(rows.starts[user], rows.starts[user + 1]):
            cell, share = rows.cells[entry], rows.shares[entry]
            for slot in range(visitors.starts[cell], visitors.starts[cell + 1]):
                other = visitors.cells[slot]
                if other >= reach:
                    break
                slopes[other] -= min(share, visitors.shares[slot])
        for other in range(reach):
            distance = slopes[other]
            slopes[other] = (low - highs[other]) / distance if distance > _IDENTICAL else np.inf
        for other in range(reach):
            if slopes[other] > steepest:
                steepest = slopes[other]
        for position, k in enumerate(ks):
            violated = 0
            for other in range(reach):
                violated += slopes[other] > k
            counts[position] += violated
    return counts, steepest
