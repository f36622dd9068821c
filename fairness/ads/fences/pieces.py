"""Which area each hangs on, so that a fence stays in as few pieces as it was."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from fairness.features.geography.terrain import Terrain

_FAR = 1e3  # What a step outside the fence counts for, so that its own areas hang on each other.


def grown_from_middles(
    terrain: Terrain, ids: pd.Index, inside: np.ndarray, is_open: np.ndarray, is_fixed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each area: its parent's position or -1, whether it is a middle, and whether it has one.

    The parent is its neighbour on the shortest way to the middle of a piece of the fence. A list
    that has the parent of each of its areas therefore has no island.
    """
    own = np.flatnonzero(is_open & ids.isin(terrain.areas.ids))
    first, second = terrain.borders(ids[own], ~is_fixed[own])
    points, share = terrain.middles(ids[own]), inside[own]
    is_in = share >= min(0.5, share.max(initial=1e-9))
    is_within = is_in[first] & is_in[second]

    def graph(weights: np.ndarray) -> sparse.csr_array:
        edges = sparse.csr_array((weights, (first, second)), shape=(len(own), len(own)))
        edges.eliminate_zeros()
        return edges

    _, piece = csgraph.connected_components(graph(is_within * 1.0), directed=False)
    apart = ((points - pd.DataFrame(points).groupby(piece).transform("mean")) ** 2).sum(axis=1)
    middles = apart[is_in].groupby(piece[is_in]).idxmin().to_numpy(int)
    parents, is_middle, is_joined = np.full(len(ids), -1), *np.zeros((2, len(ids)), bool)
    if len(middles):
        lengths = np.linalg.norm(points[first] - points[second], axis=1) + 1e-6
        far, before, _ = csgraph.dijkstra(
            graph(lengths * np.where(is_within, 1, _FAR)), False, middles, True, min_only=True
        )
        parents[own[before >= 0]] = own[before[before >= 0]]
        is_middle[own[middles]], is_joined[own] = True, np.isfinite(far)
    return parents, is_middle, is_joined
