"""Which of many areas each point is in."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import shapely

NOWHERE = -1

_CELLS_FOR_AN_AREA = 16
_MOST_IDLE = 16

Load = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Gives the areas' ids and their WKB."""


class AreaIndex:
    """A grid that lists the areas near each cell, so that points need not become geometries.

    Its lines follow the areas, so it is as fine in a city as it is coarse in the country.
    """

    def __init__(self, shapes: np.ndarray) -> None:
        self._shapes, self._bounds = shapes, shapely.bounds(shapes).reshape(-1, 4).T.copy()
        shapely.prepare(shapes)
        steps = np.linspace(0, 1, math.isqrt(_CELLS_FOR_AN_AREA * len(shapes)) + 2)
        self._xs, self._ys = (
            np.unique(np.quantile(self._bounds[axis::2] if len(shapes) else [0, 1], steps))
            for axis in (0, 1)
        )
        xs, ys = self._xs[:, None], self._ys
        cells = shapely.box(xs[:-1], ys[:-1], xs[1:], ys[1:]).ravel()
        cell, area = shapely.STRtree(shapes).query(cells)
        self._near = area[np.lexsort((area, cell))]
        self._starts = np.searchsorted(np.sort(cell), np.arange(len(cells) + 1))

    def locate(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Positions among the shapes, or `NOWHERE`. On a border or in an overlap, the first."""
        found = self._first(lon, lat)
        if self._xs[0] < -180 or self._xs[-1] > 180:
            lost = found == NOWHERE
            found[lost] = self._first(lon[lost] - np.copysign(360, lon[lost]), lat[lost])
        return found

    def _first(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        xs, ys, found = self._xs, self._ys, np.full(len(x), NOWHERE)
        left = np.flatnonzero((x >= xs[0]) & (x <= xs[-1]) & (y >= ys[0]) & (y <= ys[-1]))
        cell = np.searchsorted(xs[1:-1], x[left]) * (len(ys) - 1)
        cell += np.searchsorted(ys[1:-1], y[left])
        tried, end = self._starts[cell], self._starts[cell + 1]
        while (is_open := (tried < end) & (found[left] == NOWHERE)).any():
            left, tried, end = left[is_open], tried[is_open], end[is_open]
            area, px, py = self._near[tried], x[left], y[left]
            west, south, east, north = self._bounds[:, area]
            near = np.flatnonzero((px >= west) & (px <= east) & (py >= south) & (py <= north))
            inside = near[shapely.intersects_xy(self._shapes[area[near]], px[near], py[near])]
            found[left[inside]] = area[inside]
            tried += 1
        return found


_idle: dict[str, list[tuple[np.ndarray, AreaIndex]]] = {}


@contextmanager
def borrowed(name: str, load: Load) -> Iterator[tuple[np.ndarray, AreaIndex]]:
    """The ids and the index of this `name`. A thread needs its own, since GEOS cannot share one."""
    try:
        own = _idle[name].pop()
    except (KeyError, IndexError):
        ids, wkb = load()
        own = ids, AreaIndex(shapely.from_wkb(wkb))
    yield own
    if len(_idle) > _MOST_IDLE:
        _idle.clear()
    _idle.setdefault(name, []).append(own)
