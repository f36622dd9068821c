"""Profiles: each user's shares of visits by cell. Users are apart by their total variation."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from udfs.pair_search import Rows


def visit_shares(counts: sparse.sparray | np.ndarray) -> sparse.csr_array:
    """Scale a users x cells table of visits so that each row sums to 1.

    >>> visit_shares(np.array([[3, 1], [0, 2]])).toarray().tolist()
    [[0.75, 0.25], [0.0, 1.0]]
    """
    shares = sparse.csr_array(counts, dtype=np.float64, copy=True)
    if shares.ndim != 2:
        raise ValueError("Visit counts must be a table of users by cells.")
    if not np.all(np.isfinite(shares.data) & (shares.data >= 0)):
        raise ValueError("Visit counts must be finite and not negative.")
    shares.sum_duplicates()
    shares.eliminate_zeros()
    cells_visited = np.diff(shares.indptr)
    if not cells_visited.all():
        raise ValueError(f"Row {cells_visited.argmin()} has no visits. Leave such users out.")
    shares.data /= np.repeat(shares.sum(axis=1), cells_visited)
    return shares


def mix_scales(profiles: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """Profiles whose total variation is the mean of those at several granularities.

    That is a metric bounded by 1 which knows near from far: neighbours who share no fine cell
    still share the coarse ones.
    """
    if len({scale.shape[0] for scale in profiles}) != 1:
        raise ValueError("Give at least one granularity, with the same users in each.")
    return sparse.csr_array(sparse.hstack(profiles, format="csr") / len(profiles))


def checked_profiles(profiles: sparse.csr_array) -> sparse.csr_array:
    """The profiles in canonical form. Every solver's proof needs rows that sum to 1."""
    profiles = sparse.csr_array(profiles, dtype=np.float64)
    if not profiles.has_canonical_format:
        profiles = profiles.copy()
        profiles.sum_duplicates()
    if not (np.all(profiles.data >= 0) and np.all(np.abs(profiles.sum(axis=1) - 1) < 1e-9)):
        raise ValueError("Each profile must be shares that sum to 1. Use visit_shares(counts).")
    return profiles


def merge_identical(profiles: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """The distinct profiles in order of first appearance, and each user's row among them."""
    entries = np.rec.fromarrays([profiles.indices, profiles.data])
    packed, ends = entries.tobytes(), (profiles.indptr.astype(np.int64) * entries.itemsize).tolist()
    seen: dict[bytes, int] = {}
    row_of = np.array(
        [seen.setdefault(packed[start:end], len(seen)) for start, end in pairwise(ends)], np.int64
    )
    return profiles[np.unique(row_of, return_index=True)[1]], row_of


def kernel_rows(profiles: sparse.csr_array) -> Rows:
    """Plain arrays of fixed types, so that each kernel is compiled once."""
    return Rows(
        profiles.indptr.astype(np.int64),
        profiles.indices.astype(np.int32),
        np.ascontiguousarray(profiles.data),
        int(profiles.shape[1]),
    )
