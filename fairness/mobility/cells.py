"""Places to locations, as native Spark expressions.

A cell is one integer, its row in the high 32 bits and its column in the low 32, because Spark
shuffles and hashes that much faster than a pair or a string. A location is text, so that cells
and venue ids fit one column: `"row:column"`, or the venue's id.
"""

import math

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as F

from fairness.config.places import Area, DecimalCells, Locations, SquareGrid

EARTH_RADIUS_M = 6_371_008.8
_OFFSET = 2**30  # Keeps a negative row or column from borrowing from its neighbour's bits.


def truncate(degrees: Column, digits: float) -> Column:
    """trunc(degrees · 10^digits), exact for decimal input when `digits` is whole."""
    scale = 10.0**digits
    if not float(digits).is_integer():
        return (degrees * scale).cast("long")
    # 40.73 * 100 falls just short of 4073, but 4073 / 100 is the very double that "40.73" is.
    size = F.abs(degrees)
    nearest = F.rint(size * scale)
    return (F.signum(degrees) * (nearest - (nearest / scale > size).cast("double"))).cast("long")


def pack(row: Column, column: Column) -> Column:
    return F.shiftleft(row + _OFFSET, 32).bitwiseOR(column + _OFFSET)


def unpack(cell: Column) -> tuple[Column, Column]:
    return F.shiftright(cell, 32) - _OFFSET, cell.bitwiseAND(2**32 - 1) - _OFFSET


def decimal_cell(lat: Column, lon: Column, digits: float) -> Column:
    return pack(truncate(lat, digits), truncate(lon, digits))


def coarser(cells: np.ndarray, dropped_digits: int) -> np.ndarray:
    """On the driver: the decimal cells that hold `cells`."""
    sides = np.array(np.divmod(cells, 2**32)) - _OFFSET
    row, column = np.sign(sides) * (np.abs(sides) // 10**dropped_digits) + _OFFSET
    return np.asarray(row * 2**32 + column)


def _grid_position(lat: Column, lon: Column, grid: SquareGrid) -> tuple[Column, Column]:
    """In cells, from the south and from the west."""
    lat0, lon0 = grid.centre
    degrees_east = lon - lon0
    degrees_east -= 360 * F.rint(degrees_east / 360)
    x = EARTH_RADIUS_M * math.cos(math.radians(lat0)) * F.radians(degrees_east)
    y = EARTH_RADIUS_M * F.radians(lat - lat0)
    row, column = ((v + grid.side_m / 2) / (grid.side_m / grid.cells) for v in (y, x))
    return row, column


def in_grid(lat: Column, lon: Column, grid: SquareGrid) -> Column:
    row, column = _grid_position(lat, lon, grid)
    return (row >= 0) & (row < grid.cells) & (column >= 0) & (column < grid.cells)


def square_cell(lat: Column, lon: Column, grid: SquareGrid) -> Column:
    """Null outside the grid."""
    row, column = _grid_position(lat, lon, grid)
    return F.when(in_grid(lat, lon, grid), pack(F.floor(row), F.floor(column)))


def cell_of(lat: Column, lon: Column, cells: SquareGrid | DecimalCells) -> Column:
    if isinstance(cells, SquareGrid):
        return square_cell(lat, lon, cells)
    return decimal_cell(lat, lon, cells.digits)


def cell_name(cell: Column) -> Column:
    row, column = unpack(cell)
    return F.concat(row.cast("string"), F.lit(":"), column.cast("string"))


def location_key(locations: Locations) -> Column:
    """The cheap form of a row's location to group by, from its `venue`, `lat` and `lon`."""
    if locations.kind == "venue":
        return F.col("venue")
    return cell_of(F.col("lat"), F.col("lon"), locations)


def location_name(key: Column, locations: Locations) -> Column:
    return key if locations.kind == "venue" else cell_name(key)


def location_of(locations: Locations) -> Column:
    return location_name(location_key(locations), locations)


def cell_centre(location: Column, cells: SquareGrid | DecimalCells) -> tuple[Column, Column]:
    """The latitude and longitude of the middle of a named cell."""
    row, column = (F.split(location, ":")[index].cast("double") for index in (0, 1))
    if isinstance(cells, DecimalCells):
        scale = 10.0**cells.digits
        return (row + F.signum(row) / 2) / scale, (column + F.signum(column) / 2) / scale
    lat0, lon0 = cells.centre
    y, x = (((index + 0.5) / cells.cells - 0.5) * cells.side_m for index in (row, column))
    lon = lon0 + F.degrees(x / (EARTH_RADIUS_M * math.cos(math.radians(lat0))))
    return lat0 + F.degrees(y / EARTH_RADIUS_M), lon - 360 * F.rint(lon / 360)


def in_area(lat: Column, lon: Column, area: Area) -> Column:
    if area.west <= area.east:
        return lat.between(area.south, area.north) & lon.between(area.west, area.east)
    return lat.between(area.south, area.north) & ((lon >= area.west) | (lon <= area.east))
