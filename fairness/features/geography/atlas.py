"""A run's areas, census and homes, under one spelling of each area's id."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from fairness.features.geography.census import ID_ADVICE, Census
from fairness.features.geography.terrain import Terrain
from fairness.features.places.area import AreaScheme
from fairness.features.places.area_map import AreaMap, respelled_as
from fairness.runtime.errors import InputError
from fairness.runtime.names import some_names


@dataclass(frozen=True)
class Atlas:
    areas: AreaMap | None = None
    census: Census | None = None
    homes: pd.DataFrame | None = None
    """By user: `area`, `lat` and `lon`, of which the first or the others may be empty."""
    inferred_homes: int = 0
    scheme: AreaScheme | None = None
    """The areas, for DataFrames."""

    @cached_property
    def known_areas(self) -> pd.Index:
        ids = self.areas.ids if self.areas else pd.Index([], dtype=object)
        return ids.union(self.census.residents.index) if self.census else ids

    @cached_property
    def terrain(self) -> Terrain | None:
        points = self.census.where if self.census else pd.DataFrame(columns=["lon", "lat"])
        return Terrain.of(self.areas, points[["lon", "lat"]].astype(float))

    @cached_property
    def unlocated(self) -> pd.Index:
        """The areas that have residents, and neither an outline nor a point."""
        lived_in = self.census.residents[lambda n: n > 0].index if self.census else pd.Index([])
        return lived_in.difference(self.terrain.areas.ids) if self.terrain else lived_in

    @cached_property
    def neighbourhoods(self) -> pd.Series:
        """By area: its name, which many tracts share, or else its id."""
        ids = self.known_areas.to_series()
        return pd.Series(self.areas.names, self.areas.ids).combine_first(ids) if self.areas else ids

    def names(self, ids: pd.Index) -> pd.Series:
        return (
            self.areas.places["name"].reindex(ids) if self.areas else pd.Series(None, ids, object)
        )

    @property
    def has_homes_without_points(self) -> bool:
        return self.homes is not None and bool(self.homes["lat"].isna().any())

    @cached_property
    def is_off_the_map(self) -> pd.Series:
        """By user: whether the home's point lies beyond the outer edge of all areas."""
        assert self.homes is not None
        if self.areas is None:
            return pd.Series(False, self.homes.index)
        mapped = shapely.convex_hull(shapely.geometrycollections(self.areas.shapes))
        lat, lon = self.homes[["lat", "lon"]].to_numpy(float).T
        return pd.Series(
            ~np.isnan(lat) & ~shapely.intersects_xy(mapped, lon, lat), self.homes.index
        )

    def home_points(self) -> pd.DataFrame:
        """By user: `lat` and `lon`. A home that is only an area gets a point inside it."""
        assert self.homes is not None
        points = self.homes[["lat", "lon"]].astype(float)
        if self.areas is None:
            return points
        inside = self.areas.places.reindex(self.homes["area"]).set_axis(points.index)
        return points.fillna(inside[["lat", "lon"]])

    def placed(self, homes: pd.DataFrame) -> pd.DataFrame:
        """Given homes, by user. One that names no area gets that of its point."""
        known, named = self.known_areas, homes["area"].dropna()
        homes = homes.assign(area=respelled_as(known, homes["area"])).set_index("user")
        if self.areas:
            at = ~homes["area"].isin(known) & homes["lat"].notna()
            homes.loc[at, "area"] = self.areas.locate(*homes.loc[at, ["lat", "lon"]].to_numpy().T)
        if len(known) and not homes["area"].isin(known).any():
            if len(named):
                raise InputError(
                    f"homes: none of its areas is among the known ones ({some_names(known)}). "
                    + ID_ADVICE
                )
            if self.areas:
                raise InputError(
                    "homes: none of its points lies in any of `areas`. If lat and lon are swapped, "
                    "map them the other way round under `columns`."
                )
            raise InputError(
                "homes: points need [inputs.areas] to find their census areas. Add it."
            )
        return homes[["area", "lat", "lon"]]

    def memberships(self) -> pd.DataFrame:
        """(user, attribute, group, weight): the chances of the home area's residents."""
        assert self.census is not None
        assert self.homes is not None
        shares = {name: self.census.shares(name).stack() for name in self.census.counts}
        by_area = pd.concat(shares, names=["attribute", "area", "group"]).rename("weight")
        lives_in = self.homes["area"].dropna().reset_index()
        return lives_in.merge(by_area[by_area > 0].reset_index(), on="area").drop(columns="area")

    def warnings(self) -> Iterator[str]:
        yield from self.census.warnings if self.census else ()
        if self.homes is None or not len(self.known_areas):
            return
        area = self.homes["area"]
        is_known = area.isin(self.known_areas)
        lacking = {"are in no known area": ~is_known}
        if self.census:
            has_residents = area.map(self.census.residents) > 0
            lacking["are in an area without counted residents"] = is_known & ~has_residents
        for problem, found in lacking.items():
            if found.any():
                so = ", so the census gives those users no group" if self.census else ""
                yield f"homes: {found.sum():,} of {len(area):,} {problem}{so}."
