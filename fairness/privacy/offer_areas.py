"""Outcomes by area, for maps. Exact ones would give, beside the groups', those of a small area."""

import numpy as np
import pandas as pd

from fairness.tables import OFFER_AREAS

_STEP = 0.05  # Of the range of the values, at least.


def shareable_offer_areas(
    source: tuple[list[pd.DataFrame], int], _folder: object = None
) -> dict[str, pd.DataFrame]:
    parts, fewest = source
    rows = pd.concat(
        [OFFER_AREAS.conform().assign(people=0, reach=1), *(p for p in parts if len(p))]
    )
    rows = rows[rows["people"] >= fewest].drop_duplicates(list(OFFER_AREAS.key))
    least = _STEP * rows["reach"].to_numpy(float).clip(min=1e-9)
    power = 10 ** np.floor(np.log10(least))
    step = power * np.array([1, 2, 5, 10])[np.searchsorted([1, 2, 5], least / power - 1e-9)]
    rows = rows.assign(value=((rows["value"] / step).round() * step).round(12))
    return {OFFER_AREAS.name: rows.round({"lat": 3, "lon": 3})}
