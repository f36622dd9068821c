"""Points in any notation and coordinate system, to degrees. What is no point becomes NaN."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import pyproj
import shapely

_HEX = re.compile(r"(?:\\x)?((?:00|01)[0-9A-Fa-f]{40,})")
_SRID = re.compile(r"(?i)SRID=(\d+);")
# pyproj keeps a context for each thread. Sail's threads lose theirs between calls, and crash.
_PROJ_THREAD = ThreadPoolExecutor(1)

Degrees = tuple[np.ndarray, np.ndarray]  # Latitudes and longitudes.


def geometries(cells: Sequence[Any]) -> np.ndarray:
    """From WKB, as bytes or in hex; WKT; PostGIS's extension of either; or GeoJSON."""
    binary, text = (np.full(len(cells), None, object) for _ in range(2))
    srids = np.zeros(len(cells), np.intc)
    for at, cell in enumerate(cells):
        if isinstance(cell, bytes | bytearray):
            binary[at] = bytes(cell)
        elif not isinstance(cell := cell.strip() if isinstance(cell, str) else cell, str):
            continue
        elif found := _HEX.fullmatch(cell):
            binary[at] = found[1]
        elif found := _SRID.match(cell):
            srids[at], text[at] = int(found[1]), cell[found.end() :]
        else:
            text[at] = _geojson_as_wkt(cell) if cell.startswith(("{", "[")) else cell
    of_text = shapely.set_srid(shapely.from_wkt(text, on_invalid="fix"), srids)
    return np.where(shapely.is_missing(of_text), shapely.from_wkb(binary, "fix"), of_text)


def degrees_of(cells: Sequence[Any], crs: str | None) -> Degrees:
    """`crs` outranks a point's own SRID. With neither, x is the longitude."""
    shapes = geometries(cells)
    shapes[shapely.is_empty(shapes)] = None
    x, y, srids = shapely.get_x(shapes), shapely.get_y(shapes), shapely.get_srid(shapes)
    if crs:
        return to_degrees(x, y, crs)
    for srid in np.unique(srids[srids > 0]):
        own = srids == srid
        y[own], x[own] = to_degrees(x[own], y[own], f"EPSG:{srid}")
    return y, x


def to_degrees(x: np.ndarray, y: np.ndarray, crs: str) -> Degrees:
    try:
        lon, lat = _PROJ_THREAD.submit(lambda: _transformer(crs).transform(x, y)).result()
    except pyproj.exceptions.ProjError:
        return np.full(len(x), np.nan), np.full(len(x), np.nan)
    # Noise far below a millimetre must not move a point on a cell's edge into the next cell.
    return np.round(lat, 9), np.round(lon, 9)


@cache
def _transformer(crs: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(crs, "OGC:CRS84", always_xy=True)


def _geojson_as_wkt(text: str) -> str | None:
    """A geometry, or a point's `coordinates` alone."""
    try:
        found = json.loads(text)
        if isinstance(found, dict) and found.get("type", "Point") != "Point":
            return shapely.to_wkt(shapely.from_geojson(text, "ignore"), rounding_precision=-1)
        x, y, *_ = found["coordinates"] if isinstance(found, dict) else found
        return f"POINT ({float(x)} {float(y)})"
    except (ValueError, KeyError, TypeError):
        return None
