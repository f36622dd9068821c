"""Points to H3 cells."""

from itertools import repeat

import numpy as np
from h3.api.basic_int import latlng_to_cell

from udfs.area_index import NOWHERE


def hexagons_of(lat: np.ndarray, lon: np.ndarray, resolution: int) -> np.ndarray:
    is_known, cells = np.isfinite(lat + lon), np.full(len(lat), NOWHERE)
    found = map(latlng_to_cell, lat[is_known].tolist(), lon[is_known].tolist(), repeat(resolution))
    cells[is_known] = np.fromiter(found, np.int64)
    return cells
