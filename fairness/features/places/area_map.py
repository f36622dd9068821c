"""The areas of a run on the driver: their ids, names and outlines."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from fairness.runtime.names import name_key

if TYPE_CHECKING:
    from udfs.area_index import AreaIndex

_SUMMARY_LEVEL = re.compile(r"^\d{3}[0-9a-z]{2,4}us(?=\w)")  # As in 1400000US36061000100.
_GISJOIN = re.compile(r"^g(\d\d)0(\d{3})0(?=\d*$)")  # NHGIS has that tract as G3600610000100.
_OUTLINE_ERROR = 0.02  # Of an area's width.


@dataclass(frozen=True, eq=False)
class AreaMap:
    """Sorted by id. Shapes are valid, and in degrees."""

    ids: pd.Index
    names: np.ndarray
    wkb: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame) -> AreaMap:
        """From (area, name, geometry). Rows with one id are the parts of one area."""
        import shapely  # It is slow to load, and a stored run opens without it.

        def whole(parts: pd.Series) -> bytes:
            return bytes(shapely.union_all(shapely.from_wkb(sorted(parts))).wkb)

        rows = rows.sort_values(["area", "name"])
        areas, is_part = rows.groupby("area").first(), rows.duplicated("area", keep=False)
        merged = rows[is_part].groupby("area")["geometry"].agg(whole)
        areas.loc[merged.index, "geometry"] = merged
        return cls(areas.index, areas["name"].to_numpy(), areas["geometry"].to_numpy())

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256("\x1f".join(self.ids).encode())
        for shape in self.wkb:
            digest.update(shape)
        return digest.hexdigest()[:12]

    @cached_property
    def shapes(self) -> np.ndarray:
        import shapely

        return shapely.from_wkb(self.wkb)

    @cached_property
    def index(self) -> AreaIndex:
        from udfs.area_index import AreaIndex

        return AreaIndex(self.shapes)

    @cached_property
    def places(self) -> pd.DataFrame:
        """By id: a `name`, and the `lat` and `lon` of a point inside."""
        import shapely

        lon, lat = shapely.get_coordinates(shapely.point_on_surface(self.shapes)).T
        names = pd.Series(self.names, self.ids, object, copy=True)
        # Many tracts have their neighbourhood's name.
        is_shared = names.notna() & names.duplicated(keep=False)
        names[is_shared] += " (" + self.ids[is_shared] + ")"
        return pd.DataFrame({"name": names.fillna(self.ids.to_series()), "lat": lat, "lon": lon})

    def outlines(self) -> pd.DataFrame:
        """`tables.AREAS`."""
        import shapely

        tolerance = _OUTLINE_ERROR * np.sqrt(shapely.area(self.shapes))
        outlines = shapely.to_wkb(shapely.simplify(self.shapes, tolerance))
        return self.places.assign(outline=outlines).reset_index(names="area")

    def locate(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Each point's id, or None."""
        return np.append(self.ids.to_numpy(), [None])[self.index.locate(lat, lon)]


def respelled_as(known: Iterable[str], ids: pd.Series) -> pd.Series:
    """Each id as `known` spells it, if just one there can be meant. Others stay as they are.

    Census files put a prefix before an id, and spreadsheets drop its leading zeros.
    """
    spellings = pd.Series(list(known), dtype=object).drop_duplicates()
    keys, exact = spellings.map(_key), set(spellings)
    by_key = spellings.set_axis(keys)[~keys.duplicated(keep=False).to_numpy()].to_dict()
    found = {
        id_: id_ if id_ in exact else by_key.get(_key(id_), id_) for id_ in ids.dropna().unique()
    }
    return ids.map(found).astype(object)


def _key(area: str) -> str:
    bare = _GISJOIN.sub(r"\1\2", _SUMMARY_LEVEL.sub("", name_key(area).lstrip("'")))
    return bare.lstrip("0") if bare.isdigit() else bare
