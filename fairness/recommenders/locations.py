"""What is known of each location: its classes, its centre and its name."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairness.config.places import Locations
from fairness.mobility.cells import cell_centre, location_key, location_name, location_of


def counted_by_location(rows: DataFrame, keys: list[str], locations: Locations) -> DataFrame:
    """(`keys`, location, weight). Rows with no location, such as those off the grid, drop out."""
    return (
        rows.groupBy(*keys, location_key(locations).alias("key"))
        .agg(F.sum("weight").cast("double").alias("weight"))
        .select(*keys, location_name(F.col("key"), locations).alias("location"), "weight")
        .dropna(subset="location")
    )


def location_classes(venues: DataFrame, classes: DataFrame, locations: Locations) -> DataFrame:
    """(location, class, weight): the share of each class among the location's venues."""
    placed = classes.join(venues, "venue", how="inner")
    summed = counted_by_location(placed, ["class"], locations)
    share = F.col("weight") / F.sum("weight").over(Window.partitionBy("location"))
    return summed.select("location", "class", share.alias("weight"))


def describe_locations(
    known: DataFrame, venues: DataFrame | None, locations: Locations
) -> DataFrame:
    """(location, lat, lon, name) for the `known` (location) and for those that hold a venue."""
    nothing = {"lat": "double", "lon": "double", "name": "string"}
    rows = known.withColumns({name: F.lit(None).cast(kind) for name, kind in nothing.items()})
    if venues is not None:
        rows = rows.union(venues.select(location_of(locations), *nothing))
    others = F.count("name") - 1
    name = F.concat(
        F.min("name"), F.when(others > 0, F.format_string(" and %d more", others)).otherwise("")
    )
    described = (
        rows.dropna(subset="location")
        .groupBy("location")
        .agg(F.min("lat").alias("lat"), F.min("lon").alias("lon"), name.alias("name"))
    )
    if locations.kind == "venue":
        return described
    lat, lon = cell_centre(F.col("location"), locations)
    return described.withColumns({"lat": lat, "lon": lon})
