"""Rows counted by location, and each location's centre and name."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.engine.driver import collect
from fairness.places.scheme import PlaceScheme
from fairness.settings import Capacity


def counted_by_location(rows: DataFrame, keys: list[str], locations: PlaceScheme) -> DataFrame:
    """(`keys`, location, weight). Rows with no location, such as those off the grid, drop out."""
    return (
        rows.groupBy(*keys, locations.key().alias("key"))
        .agg(F.sum("weight").cast("double").alias("weight"))
        .select(*keys, locations.location_of_key(F.col("key")).alias("location"), "weight")
        .dropna(subset="location")
    )


def describe_locations(
    known: DataFrame, venues: DataFrame | None, locations: PlaceScheme, capacity: Capacity
) -> pd.DataFrame:
    """(location, lat, lon, name) for the `known` (location) and for those that hold a venue."""
    nothing = {"lat": "double", "lon": "double", "name": "string"}
    rows = known.withColumns({name: F.lit(None).cast(kind) for name, kind in nothing.items()})
    if venues is not None:
        rows = rows.union(venues.select(locations.location(), *nothing))
    others = F.count("name") - 1
    name = F.concat(
        F.min("name"), F.when(others > 0, F.format_string(" and %d more", others)).otherwise("")
    )
    described = (
        rows.dropna(subset="location")
        .groupBy("location")
        .agg(F.min("lat").alias("lat"), F.min("lon").alias("lon"), name.alias("name"))
    )
    table = collect(described, "distinct locations", capacity, "max_cells")
    return table.assign(**locations.describe(table["location"]))
