"""What the scan gives by chance: users swap their outcomes, all at once, and keep their places.

Shuffling single rows would take one user's hundred rows for a hundred witnesses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import xlogy

_FEWEST_PEERS = 20


@dataclass(frozen=True)
class Cells:
    """One entry for each user and site. Users and sites are numbered from 0."""

    user: np.ndarray
    site: np.ndarray
    rows: np.ndarray
    hits: np.ndarray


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
    swap, rows = _Swap(cells, rng), np.bincount(cells.site, cells.rows)
    return np.array(
        [likelihood_ratios(regions, swap.hits_by_site(), rows).max() for _ in range(replicates)]
    )


class _Swap:
    """Each user takes the outcomes of a peer, who has about as many rows at as many sites.

    A user at several sites lays them over their own rows, from the busiest site down. So whatever
    holds a user's outcomes together, over all rows or at one site, is there in each replicate too.
    """

    def __init__(self, cells: Cells, rng: np.random.Generator) -> None:
        order = np.lexsort((rng.random(len(cells.user)), -cells.rows, cells.user))
        user, site, rows, hits = (column[order] for column in vars(cells).values())
        self._rng, self._user, self._site, self._rows = rng, user, site, rows.astype(np.int64)
        self._totals, sites = np.bincount(user, rows).astype(np.int64), np.bincount(user)
        self._rates = np.bincount(user, hits) / self._totals
        self._peers = _peers(self._totals, sites)
        self._by_peers = np.argsort(self._peers, kind="stable")

        self._roams = roams = (sites > 1)[user]
        spread = np.where(sites > 1, self._totals, 0)
        self._starts = np.cumsum(spread) - spread
        lengths = self._rows[roams]
        ends = np.cumsum(lengths)
        self._ends = ends - self._starts[user[roams]]
        cell = np.repeat(np.arange(len(lengths)), lengths)
        outcomes = np.clip(
            hits[roams][cell] - (np.arange(len(cell)) - (ends - lengths)[cell]), 0, 1
        )
        self._so_far = np.r_[0, np.cumsum(outcomes[np.argsort(cell + rng.random(len(cell)))])]

    def hits_by_site(self) -> np.ndarray:
        giver = np.empty_like(self._by_peers)
        giver[self._by_peers] = np.argsort(self._peers + self._rng.random(len(giver)))
        hits = self._rows * self._rates[giver][self._user]
        roamer = giver[self._user[self._roams]]
        before = self._ends - self._rows[self._roams]
        hits[self._roams] = self._among_first(roamer, self._ends) - self._among_first(
            roamer, before
        )
        return np.bincount(self._site, hits)

    def _among_first(self, user: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The hits. A user's outcomes start again where they run out."""
        rounds, rest = np.divmod(rows, self._totals[user])
        start = self._starts[user]
        return (
            rounds * self._totals[user] * self._rates[user]
            + self._so_far[start + rest]
            - self._so_far[start]
        )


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
