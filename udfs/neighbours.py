"""Where a recommender may send someone next.

A spot is any place that a replay can reach, as an integer. It need not be a known location:
the cell next door may never have been visited.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.spatial import KDTree

from udfs.motion import on_sphere

NOWHERE = -1


class Neighbours(Protocol):
    spots: np.ndarray
    """The spot of each known location."""

    def around(self, spots: np.ndarray) -> np.ndarray:
        """Each spot's candidates, shape (n, c), filled up with `NOWHERE`."""

    def locations(self, spots: np.ndarray) -> np.ndarray:
        """Each spot's index among the known locations, or -1."""

    def names(self, spots: np.ndarray) -> pa.Array: ...


class AdjacentCells:
    """The eight cells around a cell, as far as they are within a grid of `side` by `side`."""

    _SPAN = 2**30  # A spot has two digits in this base: its row and its column, plus half of it.
    _MOVES = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])

    def __init__(self, names: Sequence[str], side: int | None) -> None:
        self._side = side
        self.spots = self._spots(np.array([name.split(":") for name in names], dtype=np.int64))
        self._order = np.argsort(self.spots)
        self._sorted = self.spots[self._order]

    def around(self, spots: np.ndarray) -> np.ndarray:
        cells = self._cells(spots)[:, None] + self._MOVES
        if self._side is None:
            return self._spots(cells)
        inside = ((cells >= 0) & (cells < self._side)).all(axis=-1)
        return np.where(inside, self._spots(cells), NOWHERE)

    def locations(self, spots: np.ndarray) -> np.ndarray:
        found = np.searchsorted(self._sorted, spots).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[found] == spots, self._order[found], -1)

    def names(self, spots: np.ndarray) -> pa.Array:
        rows, columns = (pa.array(part).cast(pa.string()) for part in self._cells(spots).T)
        return pc.binary_join_element_wise(rows, columns, ":")

    def _spots(self, cells: np.ndarray) -> np.ndarray:
        return (cells + self._SPAN // 2) @ np.array([self._SPAN, 1])

    def _cells(self, spots: np.ndarray) -> np.ndarray:
        return np.stack(np.divmod(spots, self._SPAN), axis=-1) - self._SPAN // 2


class NearestPlaces:
    """The `count` known locations nearest to a location, itself left out."""

    def __init__(self, names: Sequence[str], lat: np.ndarray, lon: np.ndarray, count: int) -> None:
        self.spots = np.arange(len(names))
        self._names = pa.array(names, pa.string())
        self._tree = KDTree(on_sphere(lat, lon).T)
        self._count = min(count, len(names) - 1)

    def around(self, spots: np.ndarray) -> np.ndarray:
        distinct, each = np.unique(spots, return_inverse=True)
        _, nearest = self._tree.query(self._tree.data[distinct], k=self._count + 1)
        # Venues can share coordinates, so a location is not always its own nearest.
        itself_last = np.argsort(nearest == distinct[:, None], axis=1, kind="stable")
        return np.take_along_axis(nearest, itself_last[:, :-1], axis=1)[each]

    def locations(self, spots: np.ndarray) -> np.ndarray:
        return spots

    def names(self, spots: np.ndarray) -> pa.Array:
        return self._names.take(spots)
