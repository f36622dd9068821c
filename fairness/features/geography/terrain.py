"""Where areas lie, for fences: by their outlines, or else roughly, by a point in each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from fairness.features.places.area_map import AreaMap

EARTH_KM = 6_371.0
SHARES = ["inside", "least", "most"]

_HALO = 1.6  # An area known only by its point is taken to lie within its cell, this much enlarged.
_NEIGHBOURS = 3  # A cell reaches no further than this many points away.
_STEP = 0.05  # In degrees: the longest edge whose middle is passed over in measuring distances.


@dataclass(frozen=True, eq=False)
class Terrain:
    areas: AreaMap
    points: pd.DataFrame
    """`lon` and `lat` of the areas that have no outline. Each has the ground nearest to it."""

    @classmethod
    def of(cls, outlined: AreaMap | None, points: pd.DataFrame) -> "Terrain | None":
        points = points.dropna().drop(outlined.ids if outlined else [], errors="ignore")
        if points.empty:
            return cls(outlined, points) if outlined else None
        others = outlined.places[["lon", "lat"]] if outlined else points[:0]
        cells = _cells(np.vstack([points, others]))[: len(points)]
        rows = pd.DataFrame({"name": None, "wkb": shapely.to_wkb(cells)}, points.index)
        if outlined:
            own = pd.DataFrame({"name": outlined.names, "wkb": outlined.wkb}, outlined.ids)
            rows = pd.concat([rows, own]).sort_index()
        return cls(AreaMap(rows.index, rows["name"].to_numpy(), rows["wkb"].to_numpy()), points)

    def shapes(self, ids: pd.Index) -> np.ndarray:
        """Of those that it has."""
        at = self.areas.ids.get_indexer(ids)
        return np.asarray(self.areas.shapes[at[at >= 0]])

    @cached_property
    def _halos(self) -> np.ndarray:
        """The ground that each area may cover."""
        halos, rough = self.areas.shapes.copy(), self.areas.ids.get_indexer(self.points.index)
        corners, of = shapely.get_coordinates(halos[rough], return_index=True)
        middles = self.points.to_numpy()[of]
        halos[rough] = shapely.set_coordinates(halos[rough], middles + _HALO * (corners - middles))
        return halos

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self._halos)

    def covered(self, shape: shapely.Geometry) -> pd.DataFrame:
        """`SHARES` of each area that `shape` may touch."""
        shapely.prepare(shape)
        at = np.sort(self.tree.query(shape, "intersects"))
        ids, is_cut = self.areas.ids[at], ~shapely.covers(shape, self._halos[at])
        whole, inside = self.areas.shapes[at[is_cut]], np.ones(len(at))
        inside[is_cut] = ground(shapely.intersection(whole, shape)) / ground(whole)
        inside, is_unsure = inside.round(9).clip(0, 1), is_cut & ids.isin(self.points.index)
        ends = (np.where(is_unsure, end, inside) for end in (0, 1))
        return pd.DataFrame(dict(zip(SHARES, (inside, *ends), strict=True)), ids)

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        """On the globe, each with the position of its area."""
        hulls = shapely.segmentize(shapely.convex_hull(self.areas.shapes), _STEP)
        hulls[self.areas.ids.get_indexer(self.points.index)] = shapely.points(self.points)
        corners, of = shapely.get_coordinates(hulls, return_index=True)
        return _on_the_globe(corners), of

    def near(self, ids: pd.Index, shape: shapely.Geometry, km: float) -> pd.Index:
        """The areas of which some part is within `km` of those areas or of that shape."""
        from scipy.spatial import cKDTree  # It is slow to load.

        corners, of = self._corners
        edge = _on_the_globe(shapely.get_coordinates(shapely.segmentize(shape, _STEP)))
        own = np.vstack([corners[np.isin(of, self.areas.ids.get_indexer(ids))], edge])
        if not len(own):
            return ids[:0]
        chord = 2 * EARTH_KM * np.sin(min(km / EARTH_KM, np.pi) / 2)
        boxed = ((corners >= own.min(0) - chord) & (corners <= own.max(0) + chord)).all(axis=1)
        apart, _ = cKDTree(own).query(corners[boxed], distance_upper_bound=chord + 1e-9)
        return self.areas.ids[np.unique(of[boxed][np.isfinite(apart)])]

    def borders(self, ids: pd.Index, of: np.ndarray) -> np.ndarray:
        """Two rows of positions in `ids`: each that `of` marks, and an area that it touches."""
        own, shapes = np.flatnonzero(of), self.shapes(ids)
        # Outlines that were simplified one by one leave slivers between neighbours.
        gap = 0.002 * np.sqrt(shapely.area(shapes[own]))
        first, second = shapely.STRtree(shapes).query(shapes[own], "dwithin", distance=gap)
        return np.array([own[first], second])[:, own[first] != second]

    def middles(self, ids: pd.Index) -> np.ndarray:
        """On the globe, in km."""
        return _on_the_globe(self.areas.places.reindex(ids)[["lon", "lat"]].to_numpy())


def ground(shapes: np.ndarray) -> np.ndarray:
    """In km², by Lambert's projection, which keeps areas."""

    def projected(p: np.ndarray) -> np.ndarray:
        return EARTH_KM * np.c_[np.radians(p[:, 0]), np.sin(np.radians(p[:, 1]))]

    return np.asarray(shapely.area(shapely.transform(shapes, projected)))


def _on_the_globe(degrees: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(degrees).T
    return EARTH_KM * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]


def _cells(degrees: np.ndarray) -> np.ndarray:
    """Voronoi's, cut short at a coast. Areas with one point share its cell."""
    from scipy.spatial import cKDTree

    squeeze = np.array([np.cos(np.radians(np.median(degrees[:, 1]))), 1])
    points, of = np.unique((degrees * squeeze).round(6), axis=0, return_inverse=True)
    apart, _ = cKDTree(points).query(points, [min(_NEIGHBOURS + 1, len(points))])
    reach = np.where(apart[:, 0], apart[:, 0], _STEP)
    cells = shapely.buffer(shapely.points(points), reach, quad_segs=3)
    if len(points) > 1:
        frame = shapely.box(*shapely.total_bounds(cells))
        nearest = shapely.voronoi_polygons(
            shapely.multipoints(points), extend_to=frame, ordered=True
        )
        cells = shapely.intersection(cells, shapely.make_valid(shapely.get_parts(nearest)))
    return np.asarray(shapely.transform(cells, lambda corners: corners / squeeze)[of])
