"""The ground that a fence could reasonably have covered, and so is held against."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from fairness.features.geography.fence import Fence
from fairness.features.geography.terrain import SHARES
from fairness.runtime.names import some_names

UNKNOWN = (
    "its market is not known; give it in [inputs.markets], or give the census a `region`, or "
    "outlines or a `lat` and `lon` for its areas"
)
_WHOLE = "the whole census"
_LARGE = 0.01  # Of the census's residents. A smaller fence was not meant for all of them.


@dataclass(frozen=True, eq=False)
class Market:
    name: str
    areas: pd.DataFrame
    """By area: the share of its ground that is in the `market`, and the fence's `SHARES`."""
    rival: pd.DataFrame | None = None
    """The same for another market that it may well be. A pass must hold there too."""


def market_of(fence: Fence, km: float) -> Market | None:
    """The first rule that applies decides. None if none does."""
    atlas, census, terrain = fence.atlas, fence.atlas.census, fence.atlas.terrain
    assert census is not None

    def market(name: str, ids: pd.Index, rival: pd.Index | None = None) -> Market:
        has_rival = rival is not None and len(rival) != len(ids)
        return Market(name, _holding(fence, ids), _holding(fence, rival) if has_rival else None)

    if fence.market:
        own = fence.market.shares(atlas.known_areas)["inside"][lambda share: share > 0]
        return Market("its given market", _holding(fence, own.index, own.to_numpy()))
    if not fence.included:
        # The map may show where the advertiser really is, under a census of the whole state.
        mapped = atlas.known_areas.difference(atlas.unlocated.difference(list(fence.named_areas)))
        return market(_WHOLE, atlas.known_areas, mapped if terrain else None)
    if (touched := fence.touched).empty:
        return None
    if (regions := census.where["region"]).notna().any():
        own = regions[touched.intersection(regions.index)].unique()
        ids = regions.index[regions.isin(own)].union(touched)
        if terrain:  # An area without counts has no region either.
            uncounted = terrain.areas.places.drop(regions.index, errors="ignore")
            around = shapely.convex_hull(shapely.geometrycollections(terrain.shapes(ids)))
            ids = ids.union(
                uncounted.index[shapely.contains_xy(around, uncounted.lon, uncounted.lat)]
            )
        name = f"the region{'s' * (len(own) > 1)} {some_names(pd.Series(own).fillna('unnamed'))}"
        return market(name, ids, ids.union(atlas.unlocated) if fence.has_shapes else None)
    if terrain and 2 * touched.isin(terrain.areas.ids).sum() > len(touched):
        named = touched[touched.isin(fence.included.areas)]
        ids = touched.union(terrain.near(named, fence.drawn, km))
        return market(f"the areas within {km:g} km", ids, ids.union(atlas.unlocated))
    inside = fence.shares(touched)["inside"] @ census.residents.reindex(touched, fill_value=0)
    return market(_WHOLE, atlas.known_areas) if inside >= _LARGE * census.residents.sum() else None


def _holding(fence: Fence, ids: pd.Index, shares: np.ndarray | float = 1.0) -> pd.DataFrame:
    """Where both cut an area, the fence's part is taken to lie in the market's."""
    areas = fence.shares(ids).assign(market=shares)
    return areas.assign(**{name: np.minimum(areas[name], shares) for name in SHARES})
