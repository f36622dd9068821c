"""The pairs that the LP may need: each gainer's nearest losers, and what later searches add.

No value is below 0, so a gainer whose value is within the radius of its nearest losers is too low
to exceed any other loser. Only the rest, who are exposed, are ever searched again.
"""

import numpy as np

from fairness.solvers.pairs import PairFinder, select_pairs
from udfs.pair_search import Pairs

_NEAREST = 16
_MANY_USERS = 250_000  # From here, lists twice as long spare more searching than they cost.
_ROWS_PER_GAINER = 8
_MOST_ROWS_PER_GAINER = 64  # One who is far too high is the worst pair of nearly every loser.


class Neighbours:
    """Values are targeting / k, so that they compare with distances. They lie between 0 and 1."""

    def __init__(self, finder: PairFinder, gainer: np.ndarray) -> None:
        self._finder, self._gainer = finder, gainer
        self._count = _NEAREST if finder.users < _MANY_USERS else 2 * _NEAREST
        self._known = finder.below(np.zeros(finder.users), gainer, ~gainer, self._count, floor=-1.0)
        furthest = select_pairs(self._known, _ranks(self._known.source) == self._count - 1)
        self._radius = gainer * 1.0
        self._radius[furthest.source] = furthest.distance

    def widen(self, values: np.ndarray, slack: float) -> None:
        """Learn pairs of the exposed that are within `slack` of their limit."""
        finder, loser = self._finder, ~self._gainer
        exposed = self._gainer & (values > self._radius)
        down = finder.below(values, exposed, loser, self._count, -slack)
        up = finder.above(lowered(values, down), exposed, loser, 1, -slack)
        self._known = finder.distinct(self._known, down, up)

    def search(
        self,
        values: np.ndarray,
        high: np.ndarray,
        low: np.ndarray,
        suspect: np.ndarray,
        floor: float,
    ) -> None:
        """Learn each suspect's worst pair of an x in `high` and a y in `low`, if above `floor`."""
        finder = self._finder
        exposed = high & (values > self._radius + floor)
        # A radius says nothing of other gainers, whom the price of parity may turn into losers.
        turned = finder.below(values, high & ~exposed, low & self._gainer, 1, floor)
        down = finder.below(values, exposed & suspect, low, self._count, floor)
        may_have_more = np.bincount(down.source, minlength=finder.users) == self._count
        up = finder.above(values, (exposed & ~suspect) | may_have_more, low & suspect, 1, floor)
        if any(len(found.source) for found in (turned, down, up)):
            self._known = finder.distinct(self._known, turned, down, up)

    def exceeding(self, values: np.ndarray, floor: float) -> Pairs:
        """The known pairs whose excess is above `floor`."""
        known = self._known
        excess = values[known.source] - values[known.target] - known.distance
        return select_pairs(known._replace(excess=excess), excess > floor)

    def worst(self, values: np.ndarray, floor: float) -> Pairs:
        """Of those, each x's few worst and each y's worst. Every row slows HiGHS."""
        pairs = self.exceeding(values, floor)
        pairs = select_pairs(pairs, np.argsort(-pairs.excess, kind="stable"))
        most = np.where(_ranks(pairs.target) == 0, _MOST_ROWS_PER_GAINER, _ROWS_PER_GAINER)
        return select_pairs(pairs, _ranks(pairs.source) < most)


def lowered(values: np.ndarray, pairs: Pairs) -> np.ndarray:
    """`values`, with each x brought down until none of its `pairs` has an excess."""
    result = values.copy()
    np.minimum.at(result, pairs.source, values[pairs.target] + pairs.distance)
    return result


def _ranks(users: np.ndarray) -> np.ndarray:
    """How often each entry's user has come before."""
    order, counts = np.argsort(users, kind="stable"), np.bincount(users)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(users)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks
