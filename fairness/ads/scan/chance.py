"""What the scan gives by chance: users swap their outcomes, all at once, and keep their places.

Shuffling single rows would take one user's hundred rows for a hundred witnesses.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from fairness.stats.intervals import TIE

_FEWEST_PEERS = 20
_MOST_TO_SAMPLE = 10**9  # NumPy's limit. The mean serves beyond it.


@dataclass(frozen=True)
class Cells:
    """One entry for each user and site. Users and sites are numbered from 0."""

    user: np.ndarray
    site: np.ndarray
    rows: np.ndarray
    hits: np.ndarray
    is_measured: bool = False
    """Hits are sums of any numbers, and not counts."""
    are_separate: bool = False
    """Each of an entry's rows is a unit of chance."""

    def users(self, among: np.ndarray | slice = slice(None)) -> int:
        return (
            round(self.rows[among].sum()) if self.are_separate else len(np.unique(self.user[among]))
        )

    @cached_property
    def variance(self) -> float:
        """Of one row, where they are measured."""
        mean = self.hits.sum() / self.rows.sum()
        return float(np.average((self.hits / self.rows - mean) ** 2, weights=self.rows))

    def ratios(self, regions: sparse.csr_array, hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each region's log-likelihood ratio: of a normal model, or of Bernoulli trials."""
        if not self.is_measured:
            return likelihood_ratios(regions, hits, rows)
        own, whole = regions @ rows, rows.sum() or 1
        surplus, spread = regions @ hits - own * hits.sum() / whole, own * (1 - own / whole)
        return surplus**2 / np.maximum(2 * self.variance * spread, TIE) * (spread > TIE)


def log_likelihood(hits: np.ndarray | float, rows: np.ndarray | float) -> np.ndarray:
    """Of Bernoulli trials at their own rate."""
    hits = np.clip(hits, 0, rows)
    return xlogy(hits, hits) + xlogy(rows - hits, rows - hits) - xlogy(rows, rows)


def likelihood_ratios(regions: sparse.csr_array, hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each region's, in either direction, from `hits` and `rows` by site."""
    all_hits, all_rows, own_hits, own_rows = hits.sum(), rows.sum(), regions @ hits, regions @ rows
    apart = log_likelihood(own_hits, own_rows) + log_likelihood(
        all_hits - own_hits, all_rows - own_rows
    )
    return np.maximum(apart - log_likelihood(all_hits, all_rows), 0)


def largest_by_chance(
    cells: Cells, regions: sparse.csr_array, replicates: int, rng: np.random.Generator
) -> np.ndarray:
    rows = np.bincount(cells.site, cells.rows)
    if cells.are_separate:  # They are then so many that a site's sum is normal.
        drawn = (rng.normal(0, np.sqrt(cells.variance * rows)) for _ in range(replicates))
    else:
        swap = _Swap(cells, rng)
        drawn = (swap.hits_by_site() for _ in range(replicates))
    return np.array([cells.ratios(regions, np.asarray(hits), rows).max() for hits in drawn])


class _Swap:
    """Each user takes the outcomes of a peer, who has about as many rows at as many sites.

    The user's busiest site gets those of the peer's busiest, and so on down. So whatever holds a
    user's outcomes together, over all rows or at one site, is there in each replicate too.
    """

    def __init__(self, cells: Cells, rng: np.random.Generator) -> None:
        order = np.lexsort((rng.random(len(cells.user)), -cells.rows, cells.user))
        columns = {name: getattr(cells, name)[order] for name in ("user", "site", "rows", "hits")}
        self._cells, self._rng = replace(cells, **columns), rng
        self._sites = np.bincount(cells.user)
        self._first = np.cumsum(self._sites) - self._sites
        self._rank = np.arange(len(order)) - self._first[self._cells.user]
        self._peers = _peers(np.bincount(cells.user, cells.rows), self._sites)
        self._by_peers = np.argsort(self._peers, kind="stable")

    def hits_by_site(self) -> np.ndarray:
        cells, rng, givers = self._cells, self._rng, np.empty_like(self._by_peers)
        givers[self._by_peers] = np.argsort(self._peers + rng.random(len(givers)))
        giver = givers[cells.user]
        given = self._first[giver] + self._rank % self._sites[giver]
        rows, hits = cells.rows[given], cells.hits[given]
        if cells.is_measured:
            return np.bincount(cells.site, cells.rows * hits / rows)
        # The peer's outcomes go round as often as they fit, and a sample of them fills the rest.
        rounds, rest = np.divmod(cells.rows, rows)
        sampled, at = rest * hits / rows, np.flatnonzero((rest > 0) & (rows < _MOST_TO_SAMPLE))
        whole = np.minimum(hits[at] + rng.random(len(at)), rows[at]).astype(np.int64)
        sampled[at] = rng.hypergeometric(whole, rows[at] - whole, rest[at])
        return np.bincount(cells.site, rounds * hits + sampled)


def _peers(rows: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """Numbers the sets of users who swap. Those at one site swap only among themselves."""
    kinds, kind_of, counts = np.unique(
        np.c_[sites > 1, rows, sites], axis=0, return_inverse=True, return_counts=True
    )
    numbers, number = np.empty(len(kinds), int), 0
    for roams in (0, 1):
        own = np.flatnonzero(kinds[:, 0] == roams)
        size, left = 0, counts[own].sum()
        for kind in own:
            if size >= _FEWEST_PEERS and left >= _FEWEST_PEERS:
                number, size = number + 1, 0
            numbers[kind], size, left = number, size + counts[kind], left - counts[kind]
        number += 1
    return numbers[kind_of.ravel()]
