"""The search for pairs of users whose values differ by more than their distance."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numba import config
from scipy import sparse

from fairness.solvers.distance import kernel_rows
from udfs.pair_search import Pairs, Query, Rows, search_part

Search = Callable[[Rows, Query], Pairs]
Result = TypeVar("Result")

NO_PAIRS = Pairs(*np.empty((2, 0), np.int64), *np.empty((2, 0)))

_USERS_PER_THREAD = 256  # Fewer are done before a thread has started.


def on_every_core(work: Callable[[int, int], Result], users: int) -> list[Result]:
    """Call `work(part, parts)` for each part, on as many threads as numba may use."""
    parts = min(config.NUMBA_NUM_THREADS, users // _USERS_PER_THREAD)  # type: ignore[attr-defined]
    if parts <= 1:
        return [work(0, 1)]
    with ThreadPoolExecutor(parts) as pool:
        return list(pool.map(work, range(parts), [parts] * parts))


def join_pairs(parts: Iterable[Pairs]) -> Pairs:
    return Pairs(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def select_pairs(pairs: Pairs, which: np.ndarray) -> Pairs:
    return Pairs(*(column[which] for column in pairs))


def driver_search(rows: Rows, query: Query) -> Pairs:
    def work(part: int, parts: int) -> Pairs:
        return search_part(rows, query, part, parts)

    return join_pairs(on_every_core(work, len(query.sources)))


class PairFinder:
    """Pairs (x, y) of large excess, `values[x] - values[y] - d(x, y)`, among fixed profiles.

    Sets of users are boolean masks. No answer depends on how the search was divided.
    """

    def __init__(self, profiles: sparse.csr_array, search: Search | None = None) -> None:
        self.users = profiles.shape[0]
        self._rows = kernel_rows(profiles)
        self._search = search or driver_search

    def below(
        self, values: np.ndarray, high: np.ndarray, low: np.ndarray, count: int, floor: float
    ) -> Pairs:
        """For each x in `high`, the `count` users y in `low` of largest excess above `floor`."""
        sources, targets = np.flatnonzero(high), np.flatnonzero(low)
        if len(sources) == 0 or len(targets) == 0:
            return NO_PAIRS
        targets = targets[np.argsort(values[targets], kind="stable")]
        query = Query(sources, values[sources], targets, values[targets], count, floor)
        pairs = self._search(self._rows, query)
        return select_pairs(pairs, np.argsort(pairs.source, kind="stable"))

    def above(
        self, values: np.ndarray, high: np.ndarray, low: np.ndarray, count: int, floor: float
    ) -> Pairs:
        """For each y in `low`, the `count` users x in `high` of largest excess above `floor`."""
        pairs = self.below(-values, low, high, count, floor)
        return Pairs(pairs.target, pairs.source, pairs.distance, pairs.excess)

    def mask(self, *users: np.ndarray) -> np.ndarray:
        return np.bincount(np.concatenate(users), minlength=self.users) > 0

    def distinct(self, *found: Pairs) -> Pairs:
        """Each pair once, in order of x and then y."""
        pairs = join_pairs(found)
        keys = pairs.source * self.users + pairs.target
        return select_pairs(pairs, np.unique(keys, return_index=True)[1])

    def lowest(self, values: np.ndarray, high: np.ndarray, low: np.ndarray) -> np.ndarray:
        """`values`, with each y in `low` at the least that no x in `high` exceeds by over d."""
        result = np.where(low, values[high].max() - 1, values)
        pairs = self.above(result, high, low, count=1, floor=0.0)
        result[pairs.target] += pairs.excess
        return result
