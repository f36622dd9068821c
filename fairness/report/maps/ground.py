"""Where a run's areas and places lie: in Web Mercator's metres, from a point among them.

So a map runs on across the 180th meridian, and its numbers are small enough for a browser.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyproj
import shapely

from fairness.features.places import scheme_of
from fairness.features.places.area import AreaScheme
from fairness.features.places.scheme import PlaceScheme
from fairness.report import words
from fairness.report.lookup import once_for_each_run
from fairness.report.places import places
from fairness.results.shareable import Results

_MOST_AREAS_ON_A_PAGE = 20_000
_MOST_CORNERS = 200_000
_MOST_LANDMARKS = 80
_LAST_LATITUDE = 85


@dataclass(frozen=True)
class Site:
    """An area, a place or a region."""

    label: str
    """What is written beside its number."""
    title: str
    point: np.ndarray
    outline: shapely.Geometry | None = None
    area: int | None = None
    """Its position in `Ground.areas`, if it is one of them."""


class Ground:
    def __init__(self, results: Results, most_areas: float = math.inf) -> None:
        self.results, self.place = results, cache(self._place)
        areas = results.details["areas"]
        self._areas = areas if len(areas) <= most_areas else _in_markets(results)[: int(most_areas)]
        tables = (
            results.details[name] for name in ("areas", "places", "scan_regions", "offer_areas")
        )
        known = np.vstack([table[["lon", "lat"]].dropna() for table in tables])
        lon, lat = known[0] if len(known) else (0, 0)
        # Tiles are laid out from the equator at Greenwich.
        self.origin = np.array(pyproj.Proj(proj="webmerc")(lon, _clipped(lat)))
        self._mercator = pyproj.Proj(proj="webmerc", lon_0=lon, y_0=-self.origin[1])

    def project(self, degrees: np.ndarray) -> np.ndarray:
        """From rows of longitude and latitude to rows of x and y."""
        return np.column_stack(self._mercator(degrees[:, 0], _clipped(degrees[:, 1])))

    def degrees(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack(self._mercator(points[:, 0], points[:, 1], inverse=True))

    @cached_property
    def areas(self) -> dict[str | None, Site]:
        shapes = shapely.from_wkb(self._areas["outline"].to_numpy())
        for error in (0.02, 0.05, 0.1, 0.2):
            if shapely.get_num_coordinates(shapes).sum() > _MOST_CORNERS:
                shapes = shapely.simplify(shapes, error * np.sqrt(shapely.area(shapes)))
        outlines = shapely.transform(shapes, self.project)
        points = self.project(self._areas[["lon", "lat"]].to_numpy())
        names = list(map(words.place, self._areas["name"].fillna(self._areas["area"])))
        return {
            area: Site(names[at], names[at], points[at], outlines[at], at)
            for at, area in enumerate(self._areas["area"])
        }

    @cached_property
    def whole(self) -> np.ndarray:
        """West, south, east and north of the areas."""
        return shapely.total_bounds([None, *(area.outline for area in self.areas.values())])

    def area_at(self, lat: float, lon: float) -> Site | None:
        areas, [point] = list(self.areas.values()), self.project(np.array([[lon, lat]]))
        holds = shapely.intersects_xy(np.array([area.outline for area in areas], object), *point)
        return areas[holds.argmax()] if holds.any() else None

    @cached_property
    def points(self) -> pd.DataFrame:
        """By location: x and y, where they are known."""
        known = self.results.details["places"].set_index("location")[["lon", "lat"]].dropna()
        return pd.DataFrame(self.project(known.to_numpy()), known.index, ["x", "y"])

    @cached_property
    def _scheme(self) -> PlaceScheme:
        return scheme_of(self.results.manifest.config["recommenders"]["locations"])

    def _place(self, location: str) -> Site:
        place, point = places(self.results)[location], self.points.loc[location].to_numpy()
        if isinstance(self._scheme, AreaScheme) and (area := self.areas.get(location)):
            return Site(place.name, place.title, point, area.outline, area.area)
        corners = self._scheme.outline(location)
        cell = None if corners is None else shapely.Polygon(self.project(corners[:, ::-1]))
        return Site(place.name, place.title, point, cell)

    def landmarks(self) -> list[Site]:
        """The busiest places that have a name, by which a reader finds their way."""
        named = self.results.details["places"].dropna(subset=["name", "lat"])["location"]
        shares = self.results.details["shares"].query("axis == 'location'")
        busy = shares.groupby("outcome")["target"].max().reindex(named).fillna(0)
        return list(map(self.place, busy.nlargest(_MOST_LANDMARKS).index))


def _in_markets(results: Results) -> pd.DataFrame:
    """The areas around each fence, those of the campaigns that matter most first."""
    areas, fences = results.details["areas"], results.details["fences"]
    edges = results.details["portfolio"][["campaign"]].merge(fences)["market_outline"].dropna()
    points = shapely.STRtree(shapely.points(areas[["lon", "lat"]].to_numpy()))
    return areas.iloc[pd.unique(points.query(shapely.from_wkb(edges.to_numpy()))[1])]


@once_for_each_run
def page_ground(results: Results) -> Ground:
    return Ground(results, _MOST_AREAS_ON_A_PAGE)


def bulk(shares: pd.DataFrame, tail: float) -> np.ndarray:
    """Two corners around all but the shares' tails, so that a far-off place sets no scale."""
    mass = (shares["probe"] + shares["target"]).to_numpy() + 1e-12
    points = shares[["x", "y"]].to_numpy()
    return np.quantile(points, [tail, 1 - tail], axis=0, weights=mass, method="inverted_cdf")


def rings(shape: shapely.Geometry) -> list[np.ndarray]:
    """The corners of each. A hole turns the other way, which is how both drawings know it."""
    parts = shapely.get_parts(shapely.orient_polygons(shape))
    return list(map(shapely.get_coordinates, shapely.get_rings(parts)))


def _clipped(latitude: np.ndarray | float) -> np.ndarray:
    return np.clip(latitude, -_LAST_LATITUDE, _LAST_LATITUDE)
