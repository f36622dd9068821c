"""Sums by group, as observed and as chance could have made them. Units move, never rows."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse, special

from fairness.features.groups.members import Members
from fairness.runtime.seeds import generator
from fairness.stats.buckets import Deck, buckets_to_resample, by_bucket, deck_of
from fairness.stats.statistic import Draw, Statistic
from udfs.jit import kernel

FEW_REPLICATES = 100  # A mean or a deviation needs fewer than a tail does.

_BATCH_REPLICATES = 50
_BATCH_ENTRIES = 4_000_000


@dataclass(frozen=True)
class Sample:
    """`counts` is users x columns. Its sums have the shape (replicates, groups, columns).

    The units of chance are the users, or their areas where `members` says so. Many move in
    buckets. Draws depend on the seed and the members alone, so samples of the same users share
    their replicates. That pairs two systems, and shows the correction across tests how they move
    together. It needs batches of one size, which wide samples get by giving the same `batch`.
    """

    counts: sparse.csr_array
    members: Members
    replicates: int
    seed: int
    strata: np.ndarray | None = None
    """By user. Users then swap groups only with others of their stratum."""
    batch: int | None = None

    @cached_property
    def sums(self) -> Statistic:
        """For few columns, since every replicate's sums are kept."""
        by_label = self.statistic(np.asarray)
        return Statistic(
            lambda draw, unmixed: self._unmixed(by_label(draw), draw) if unmixed else by_label(draw)
        )

    def statistic(self, of_sums: Callable[[np.ndarray], np.ndarray]) -> Statistic:
        """It keeps only what `of_sums` makes of each batch of replicates."""

        def batch(draw: Draw, unmixed: bool, start: int) -> np.ndarray:
            sums = self._drawn(draw, start)
            with np.errstate(divide="ignore", invalid="ignore"):  # Each thread has its own.
                return of_sums(self._unmixed(sums, draw, start) if unmixed else sums)

        def compute(draw: Draw, unmixed: bool) -> np.ndarray:
            if draw is Draw.OBSERVED:
                return batch(draw, unmixed, 0)
            starts = range(0, self.replicates, self._batch_size(draw))
            with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
                return np.concatenate([*pool.map(lambda at: batch(draw, unmixed, at), starts)])

        return Statistic(compute)

    def _batch_size(self, draw: Draw) -> int:
        moved = len(self._deck.suit) if draw is Draw.SHUFFLED else self._by_bucket.shape[1]
        entries = max(moved // 4, len(self.members.names) * self.counts.shape[1], 1)
        return self.batch or int(np.clip(_BATCH_ENTRIES // entries, 1, _BATCH_REPLICATES))

    def _drawn(self, draw: Draw, start: int) -> np.ndarray:
        groups, columns = len(self.members.names), self.counts.shape[1]
        if draw is Draw.OBSERVED:
            return (self.members.unit_weights.T.tocsr() @ self._by_unit).toarray()[None]
        rng = generator(self.seed, draw.value, start)
        size = min(self._batch_size(draw), self.replicates - start)
        if draw is Draw.BOOTSTRAPPED:
            shape = size, self._by_bucket.shape[1]
            times = _poisson_quantiles()[rng.integers(2**16, size=shape, dtype=np.uint16)]
            sums = self._by_bucket @ np.ascontiguousarray(times.T, np.float64)
            if self.members.alike is not None:  # Its rows were scaled, so only their moves count.
                sums += (self._drawn(Draw.OBSERVED, 0).ravel() - self._by_bucket.sum(1))[:, None]
            return np.ascontiguousarray(sums.T).reshape(size, groups, columns)
        sums = np.zeros((columns, size, groups))
        _deal(*self._matrices, self._shuffles(rng, size), sums.reshape(columns, -1), groups)
        return np.ascontiguousarray(sums.transpose(1, 2, 0))

    def _shuffles(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """For each replicate and card: the card whose labels it gets."""
        order, ends = self._by_suit
        labels = np.tile(order, (size, 1))
        for block in np.split(labels, ends, axis=1):
            rng.permuted(block, axis=1, out=block)
        if len(ends):
            labels[:, order] = labels.copy()
        return labels

    def _unmixed(self, sums: np.ndarray, draw: Draw, start: int = 0) -> np.ndarray:
        """The true groups' sums. A last group of the unlabelled stays as it is."""
        errors, rng = self.members.errors, generator(self.seed, "label errors", start)
        assert errors is not None
        labelled, others = np.split(sums, [len(errors.rates)], axis=1)
        unmixed = errors.unmixed(labelled, rng if draw is Draw.BOOTSTRAPPED else None)
        return np.concatenate([unmixed, others], axis=1)

    @cached_property
    def _by_unit(self) -> sparse.csr_array:
        return self.members.pooled(self.counts)

    @cached_property
    def _by_bucket(self) -> sparse.csr_array:
        weights, counts = self.members.unit_weights, self._by_unit
        if self.members.alike is not None:  # The sum of n units varies √n times as much as one.
            counts = sparse.diags_array(self.members.alike**-0.5) @ counts
        bucket = buckets_to_resample(weights, generator(self.seed, "buckets"))
        return by_bucket(counts, weights, bucket)

    @cached_property
    def _deck(self) -> Deck:
        units = self.members.one_of_each
        strata = np.zeros(len(units), int) if self.strata is None else self.strata[units]
        rng = generator(self.seed, "deck")
        return deck_of(self._by_unit, self.members.unit_weights, strata, rng)

    @cached_property
    def _by_suit(self) -> tuple[np.ndarray, np.ndarray]:
        """The cards in order of their suits, and where each suit ends."""
        order = np.argsort(self._deck.suit, kind="stable").astype(np.int32)
        return order, np.flatnonzero(np.diff(self._deck.suit[order])) + 1

    @cached_property
    def _matrices(self) -> tuple[np.ndarray, ...]:
        return *_arrays(self._deck.counts), *_arrays(self._deck.labels)


@cache
def _poisson_quantiles() -> np.ndarray:
    """Looking a draw up here is twenty times faster than NumPy's own Poisson sampler."""
    steps = special.pdtr(np.arange(12), 1)
    return np.searchsorted(steps, (np.arange(2**16) + 0.5) / 2**16).astype(np.uint8)


def _arrays(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unsigned, so that the kernel need not check each index for counting from the end."""
    return (
        matrix.indptr.astype(np.uint64),
        matrix.indices.astype(np.uint32),
        matrix.data.astype(np.float64),
    )


@kernel
def _deal(
    count_starts: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    member_starts: np.ndarray,
    groups: np.ndarray,
    memberships: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    group_count: int,
) -> None:
    """In each replicate, card c counts in the groups of card `labels[c]`.

    `sums` is columns x (replicates · groups). The replicates are the inner loop, since a card has
    too few entries for the processor to predict their number.
    """
    slots, weights = np.empty(sums.shape[1], np.uint32), np.empty(sums.shape[1])
    for card in range(labels.shape[1]):
        filled = 0
        for replicate in range(len(labels)):
            label = labels[replicate, card]
            for member in range(member_starts[label], member_starts[label + 1]):
                slots[filled] = replicate * group_count + groups[member]
                weights[filled] = memberships[member]
                filled += weights[filled] != 0
        for entry in range(count_starts[card], count_starts[card + 1]):
            out, count = sums[columns[entry]], counts[entry]
            for at in range(filled):
                out[slots[at]] += weights[at] * count
