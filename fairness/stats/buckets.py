"""Sums users into buckets, so that resampling costs the same however many there are.

After Chamandy et al., "Estimating Uncertainty for Massive Data Streams", 2012. Everything here
takes units of chance, as rows.
"""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

Rows = TypeVar("Rows", sparse.csr_array, np.ndarray)

BUCKETED_FROM = 20_000  # Units. Fewer are each moved alone.
_BUCKETS = 1_024  # A deviation from so many is off by about 2%.
_SMALL_GROUP = 2 * _BUCKETS


def summed(counts: Rows, into: np.ndarray) -> Rows:
    """A row for each number in `into`."""
    rows = np.arange(len(into) + 1)
    return (
        sparse.csc_array(
            (np.ones(len(into)), into, rows), (into.max(initial=-1) + 1, len(into))
        ).tocsr()
        @ counts
    )


def buckets_to_resample(weights: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """By unit: its bucket, which a bootstrap counts as a whole. A small group's are single."""
    units = weights.shape[0]
    if units < BUCKETED_FROM:
        return np.arange(units)
    is_single = weights @ (np.bincount(weights.indices, minlength=weights.shape[1]) <= _SMALL_GROUP)
    alone = _BUCKETS - 1 + np.cumsum(is_single > 0)
    return np.where(is_single > 0, alone, rng.integers(_BUCKETS, size=units))


def by_bucket(
    counts: sparse.csr_array, weights: sparse.csr_array, bucket: np.ndarray
) -> sparse.csr_array:
    """(groups · columns) x buckets: what each bucket adds to each sum."""
    members, buckets = weights.tocoo(), int(bucket.max(initial=-1)) + 1
    pair, pairs = pd.factorize(members.col.astype(np.int64) * buckets + bucket[members.row])
    into = sparse.csr_array((members.data, (pair, members.row)), (len(pairs), len(bucket)))
    sums = (into @ counts).tocoo()
    group, own = np.divmod(pairs[sums.row], max(buckets, 1))
    shape = weights.shape[1] * counts.shape[1], buckets
    return sparse.csr_array((sums.data, (group * counts.shape[1] + sums.col, own)), shape)


@dataclass(frozen=True)
class Deck:
    """What a shuffle deals: cards swap their labels with others of their `suit`."""

    counts: sparse.csr_array
    labels: sparse.csr_array
    suit: np.ndarray


def deck_of(
    counts: sparse.csr_array,
    weights: sparse.csr_array,
    strata: np.ndarray,
    rng: np.random.Generator,
) -> Deck:
    """Each card sums units that are drawn without regard to their groups.

    Cards that a group is dealt are then a random set of units, of the group's size, just as if
    units were shuffled. Cards come in three sizes, so that the smallest group can be made up.
    """
    units = len(strata)
    if units < BUCKETED_FROM:
        return Deck(counts, weights, strata)
    strata = pd.factorize(strata, sort=True)[0]
    labels = _main_labels(weights)
    kind = strata * (weights.shape[1] + 1) + labels
    kinds, heads = np.unique(kind, return_counts=True)
    sizes, cards = _cards(heads, kinds // (weights.shape[1] + 1))

    of_card = np.repeat(np.arange(cards.size), cards.ravel())
    own_kind, level = np.divmod(of_card, len(sizes))
    size = np.array(sizes)[level]
    # Uncertain labels differ within a kind, so its cards of each size sample them evenly.
    along = (np.arange(len(size)) - np.searchsorted(of_card, of_card) + 0.5) / cards.flat[of_card]
    by_label = np.lexsort((weights.power(2).sum(axis=1), kind))
    sampled = by_label[(np.cumsum(heads)[own_kind] - heads[own_kind] * along).astype(int)]
    dealt = weights[sampled]
    scale = weights.sum(axis=0) / np.maximum(size @ dealt, 1e-300)

    at_random = rng.permutation(units)
    card = np.empty(units, np.int64)
    card[at_random[np.argsort(strata[at_random], kind="stable")]] = np.repeat(
        np.arange(len(size)), size
    )
    suit = strata[sampled] * len(sizes) + level
    return Deck(summed(counts, card), sparse.csr_array(dealt * scale), suit)


def _main_labels(weights: sparse.csr_array) -> np.ndarray:
    """By unit: its likeliest group, counted from 1, or 0 without any."""
    members = weights.tocoo()
    order, labels = np.argsort(members.data, kind="stable"), np.zeros(weights.shape[0], np.int64)
    labels[members.row[order]] = members.col[order] + 1
    return labels


def _cards(heads: np.ndarray, stratum: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The sizes of cards, and how many of each make up each number of `heads`.

    Each stratum keeps units back for the smaller sizes, to give those a full suit.
    """
    large = int(heads.sum()) // _BUCKETS
    sizes, left, cards = [large, math.isqrt(large), 1], heads.copy(), []
    part = heads / np.bincount(stratum, heads)[stratum]
    for size, smaller in zip(sizes, [*sizes[1:], 0], strict=True):
        cards.append((left - (part * _BUCKETS * smaller).astype(int)).clip(0) // size)
        left -= cards[-1] * size
    return sizes, np.column_stack(cards)
