"""The user's own areas, such as districts or census tracts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import PrivateAttr

from fairness.engine import functions as F
from fairness.places.area_map import AreaMap
from fairness.places.computed import ComputedScheme

if TYPE_CHECKING:
    from pyspark.sql import Column


class AreaScheme(ComputedScheme):
    kind: Literal["area"] = "area"
    outlines: str | None = None
    """A fingerprint that the run sets. Nights with other outlines are not compared."""
    outside_reason: ClassVar[str] = "in_no_area"
    _areas: AreaMap = PrivateAttr()

    @classmethod
    def over(cls, areas: AreaMap) -> AreaScheme:
        scheme = cls(outlines=areas.fingerprint)
        scheme._areas = areas
        return scheme

    @property
    def areas(self) -> AreaMap:
        return self._areas

    @property
    def label(self) -> str:
        return "areas"

    def locator(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        name, wkb = self._areas.fingerprint, self._areas.wkb.tolist()

        def positions(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
            from udfs.area_index import locate

            return locate(name, wkb, lat, lon)

        return positions

    def contains(self, lat: Column, lon: Column) -> Column:
        return F.when(lat.isNotNull(), self.key_of(lat, lon).isNotNull())

    def location_of_key(self, key: Column) -> Column:
        return F.get(self._ids, key.cast("int"))

    def describe(self, locations: pd.Series) -> pd.DataFrame:
        return self._areas.places.reindex(locations).set_axis(locations.index)

    @cached_property
    def _ids(self) -> Column:
        # As one text, since a literal array costs a call to the engine for each item.
        return F.split(F.lit("\x01".join(self._areas.ids)), "\x01")
