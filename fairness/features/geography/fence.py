"""A campaign's fence: what its rows include, less what they exclude."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyproj
import shapely

from fairness.features.geography.atlas import Atlas
from fairness.features.geography.terrain import SHARES

EARTH = pyproj.Geod(ellps="WGS84")
NOTHING = shapely.Polygon()

_CORNERS = 1_024  # Of a circle, whose area is then short by 6 parts in a million.


class Circle(NamedTuple):
    lat: float
    lon: float
    radius_m: float


def circle(lat: float, lon: float, radius_m: float) -> shapely.Geometry:
    """On the ellipsoid. It may run past the 180th meridian."""
    ones, bearings = np.ones(_CORNERS), np.linspace(0, 360, _CORNERS, endpoint=False)
    x, y, _ = EARTH.fwd(lon * ones, lat * ones, bearings, radius_m * ones)
    return shapely.make_valid(shapely.Polygon(np.c_[lon + (x - lon + 180) % 360 - 180, y]))


@dataclass(frozen=True)
class Side:
    """The rows that include, or those that exclude."""

    areas: frozenset[str] = frozenset()
    shape: shapely.Geometry = NOTHING
    circles: tuple[Circle, ...] = ()
    """What `shape` is made of, unless it has polygons too."""
    unplaced: tuple[str, ...] = ()
    """Targeting that is on no map of ours, such as a metro area."""

    def __bool__(self) -> bool:
        return bool(self.areas or self.unplaced) or not self.shape.is_empty


@dataclass(frozen=True, eq=False)
class Fence:
    """With nothing included it covers the whole market. An exclusion outranks an inclusion."""

    atlas: Atlas
    included: Side = Side()
    excluded: Side = Side()
    stray_shapes: int = 0
    """How many of them touch no area."""
    market: "Fence | None" = None
    """As the input `markets` gives it."""

    @property
    def has_shapes(self) -> bool:
        return not (self.included.shape.is_empty and self.excluded.shape.is_empty)

    @cached_property
    def drawn(self) -> shapely.Geometry:
        return shapely.difference(self.included.shape, self.excluded.shape)

    @property
    def outline(self) -> bytes | None:
        """For maps: what its shapes include or, if they include nothing, what they exclude."""
        shape = self.excluded.shape if self.drawn.is_empty else self.drawn
        return for_maps(shape) if self.has_shapes else None

    @property
    def named_areas(self) -> frozenset[str]:
        return self.included.areas | self.excluded.areas

    @property
    def unplaced(self) -> tuple[str, ...]:
        own = *self.included.unplaced, *self.excluded.unplaced
        return (*own, *self.market.unplaced) if self.market else own

    @cached_property
    def unknown_areas(self) -> frozenset[str]:
        known = self.atlas.known_areas
        own = frozenset(area for area in self.named_areas if area not in known)
        return own | self.market.unknown_areas if self.market else own

    @cached_property
    def _covered(self) -> list[pd.DataFrame]:
        """By what its shapes include, and by what they exclude."""
        assert self.atlas.terrain is not None
        return list(map(self.atlas.terrain.covered, (self.drawn, self.excluded.shape)))

    @cached_property
    def touched(self) -> pd.Index:
        """The known areas of which it includes some part."""
        ids = pd.Index(sorted(self.included.areas - self.unknown_areas), dtype=object)
        if self.has_shapes and self.atlas.terrain:
            ids = ids.union(self._covered[0].index)
        return ids[self.shares(ids)["inside"] > 0]

    def shares(self, ids: pd.Index) -> pd.DataFrame:
        """The share of each area's ground that is `inside`, and the `least` and `most` it can be.

        Shapes pass over an area that is on no map, though it could be wholly in one.
        """
        is_listed = ids.isin(self.included.areas)[:, None] | (not self.included)
        shares = np.tile(is_listed, 3).astype(float)
        if self.has_shapes and self.atlas.terrain:
            drawn, cut = (each.reindex(ids, fill_value=0).to_numpy(float) for each in self._covered)
            is_unlocated = ids.isin(self.atlas.unlocated)
            drawn[is_unlocated, 2] = not self.drawn.is_empty
            cut[is_unlocated, 2] = not self.excluded.shape.is_empty
            shares = np.where(is_listed, 1 - cut[:, [0, 2, 1]], drawn)
        return pd.DataFrame(shares * ~ids.isin(self.excluded.areas)[:, None], ids, SHARES)

    def holds(self, homes: pd.DataFrame) -> pd.Series:
        """Each home's chance of being inside: 0 or 1, unless a shape cuts an area that it names."""
        area, areas, known = homes["area"], self.atlas.areas, self.atlas.known_areas
        is_listed = area.isin(self.included.areas)
        if not self.included:
            is_listed = area.isin(areas.ids if areas else known) | known.empty
        chance = is_listed.astype(float)
        if self.has_shapes:
            lat, lon = homes["lat"].to_numpy(float), homes["lon"].to_numpy(float)
            is_in, is_out = (
                shapely.intersects_xy(side.shape, lon, lat)
                for side in (self.included, self.excluded)
            )
            by_point = ((is_listed | is_in) & ~is_out).astype(float)
            chance = by_point.where(homes["lat"].notna(), area.map(self.shares(known)["inside"]))
        if self.market and not self.included:
            chance = np.minimum(chance, self.market.holds(homes))
        return chance.mask(area.isin(self.excluded.areas), 0).fillna(0)


def for_maps(shape: shapely.Geometry) -> bytes:
    return bytes(shapely.to_wkb(shapely.simplify(shape, 0.002 * np.sqrt(shape.area))))
