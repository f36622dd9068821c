"""Raw device fixes to trips on foot, after Weydemann et al. §4.1.

One shuffle sends each device-day to `udfs.stretches`, which judges every fix and returns far
fewer rows. Windows over those rows join the days up again and judge whole trips.
"""

from dataclasses import dataclass

import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from fairness.features.mobility.funnel import count_survivors, furthest_steps
from fairness.features.mobility.settings import Trips
from fairness.features.places.decimal import DecimalCells
from fairness.features.places.grid import Grid, unpack
from fairness.ingest.inputs.rows import optional
from fairness.runtime.engine.driver import Keep
from fairness.runtime.engine.frames import stacked
from fairness.runtime.settings import Capacity
from udfs.motion import Rules
from udfs.stretches import DAY, OFF_GRID, STRETCH, Step, find_stretches, unbroken

IS_CLEANED = "is_cleaned"  # Of a fix that a stored stretch counts. Other days still look at it.


@dataclass(frozen=True)
class ExtractedTrips:
    visits: DataFrame
    """(user, trip, position, time, location, lat, lon): a row for each entry into a cell.

    `trip` is the epoch second at which the trip began. `lat` and `lon` are those of the middle
    fix in the cell.
    """

    funnel: pd.DataFrame
    furthest: DataFrame
    """(user, position) in the funnel. Lazy."""


def extract_trips(
    fixes: DataFrame,
    cells: Grid,
    settings: Trips,
    memberships: DataFrame | None,
    keep: Keep,
    capacity: Capacity,
) -> ExtractedTrips:
    """From `fixes` (user, time, lat, lon) and `memberships` (user, attribute, group, weight)."""
    stretches = keep(judge_stretches(fixes, cells, settings))
    funnel = count_survivors(stretches, memberships, capacity)
    return ExtractedTrips(keep(_visits(stretches, cells)), funnel, furthest_steps(stretches))


def judge_stretches(fixes: DataFrame, cells: Grid, settings: Trips) -> DataFrame:
    """Every fix, counted in one row of `udfs.stretches.STRETCH`, with the last step it passed.

    `trip` names the row's trip, and `opens_from` is the first step at which the row starts one.
    """
    stretches = stretches_of(fixes, cells, rules_of(settings))
    return _judge_trips(_join_up(stretches, settings), settings)


def trip_cells(locations: object) -> Grid:
    return locations if isinstance(locations, Grid) else DecimalCells()


def rules_of(settings: Trips) -> Rules:
    return Rules(
        outlier_z=settings.outlier_z,
        min_mad=settings.min_mad_m,
        gap=60 * settings.gap_minutes,
        stay=60 * settings.stay_minutes,
        stay_radius=settings.stay_radius_m,
        pace_window=60 * settings.pace_minutes,
        ride_speed=settings.ride_speed,
    )


def is_cleaned(fixes: DataFrame) -> Column:
    """Also true of a roll-up's sums and stretches, which have no time."""
    is_sum = F.col("time").isNull() & F.lit(IS_CLEANED in fixes.columns)
    return is_sum | optional(fixes, IS_CLEANED, "boolean").eqNullSafe(True)


def stretches_of(fixes: DataFrame, cells: Grid, rules: Rules) -> DataFrame:
    """Those of the fixes not yet cleaned, and those that a roll-up has stored among them."""
    lat, lon, second = F.col("lat"), F.col("lon"), F.unix_seconds("time")
    on_earth = lat.between(-90, 90) & lon.between(-180, 180)
    is_placed = (on_earth & ((lat != 0) | (lon != 0)) & second.isNotNull()).eqNullSafe(True)
    days = F.sequence(*(F.floor((second + side * rules.reach) / DAY) for side in (-1, 1)))
    # Sail drops a sort whose order no later step declares a need for. A window declares it.
    in_order = Window.partitionBy("user", "day").orderBy("second", "lat", "lon")
    placed = (
        fixes.where(is_placed)
        .withColumn("day", F.explode(days))
        .where(~is_cleaned(fixes) | (F.col("day") != F.floor(second / DAY)))
        .select("user", "day", second.alias("second"), "lat", "lon")
        .withColumn("position", F.row_number().over(in_order))
        .withColumn("cell", F.coalesce(cells.cell(lat, lon), F.lit(OFF_GRID)))
        .mapInArrow(lambda days: find_stretches(unbroken(days), rules), from_arrow_schema(STRETCH))
    )
    unplaced = (
        fixes.where(~is_placed & ~is_cleaned(fixes))
        .groupBy("user")
        .agg(_step(Step.RAW).alias("passed"), F.count("*").alias("fixes"))
    )
    if IS_CLEANED in fixes.columns and "passed" in fixes.columns:
        return stacked([placed, unplaced, fixes.dropna(subset="passed").select(STRETCH.names)])
    return stacked([placed, unplaced])


def _join_up(stretches: DataFrame, settings: Trips) -> DataFrame:
    """Mark where trips start. Counts of dropped fixes have no time, so they sort out of the way."""
    in_order = Window.partitionBy("user").orderBy("first")
    so_far = in_order.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    linked = stretches.withColumns(
        {f"previous_{name}": F.lag(name).over(in_order) for name in ("passed", "last", "cell")}
    )
    pause = F.col("first") - F.col("previous_last")
    here, there = unpack(F.col("cell")), unpack(F.col("previous_cell"))
    cells_moved = F.greatest(F.abs(here[0] - there[0]), F.abs(here[1] - there[1]))
    opens_from = (
        F.when(pause.isNull() | (pause >= 60 * settings.gap_minutes), _step(Step.SPLIT_AT_GAPS))
        .when(F.col("previous_passed") < _step(Step.CUT_AT_JUMPS), F.col("previous_passed") + 1)
        .when(cells_moved > settings.max_step_cells, _step(Step.CUT_AT_JUMPS))
    )
    opens = F.col("opens_from").isNotNull()
    on_foot = F.col("passed") == _step(Step.CUT_AT_JUMPS)
    return linked.withColumn("opens_from", opens_from).select(
        *STRETCH.names,
        "opens_from",
        F.when(on_foot, F.max(F.when(opens, F.col("first"))).over(so_far)).alias("trip"),
        (opens | (F.col("cell") != F.col("previous_cell"))).alias("enters_cell"),
        (F.col("last") - F.when(opens, F.col("first")).otherwise(F.col("previous_last"))).alias(
            "seconds"
        ),
    )


def _judge_trips(stretches: DataFrame, settings: Trips) -> DataFrame:
    trip = Window.partitionBy("user", "trip")
    # A rank counts distinct cells without holding a set of them for each row.
    ranked = stretches.withColumn("nth_cell", F.dense_rank().over(trip.orderBy("cell")))
    metres = F.sum(F.col("speed") * F.col("seconds")).over(trip)
    seconds = F.sum("seconds").over(trip)
    at_pace = metres.between(settings.min_speed * seconds, settings.max_speed * seconds)
    passed = (
        F.when(F.col("trip").isNull() | ~at_pace, F.col("passed"))
        .when(F.max("nth_cell").over(trip) < settings.min_cells, _step(Step.AT_WALKING_PACE))
        .otherwise(_step(Step.LONG_ENOUGH))
    )
    return ranked.withColumn("passed", passed).drop("nth_cell", "seconds")


def _visits(stretches: DataFrame, cells: Grid) -> DataFrame:
    in_order = Window.partitionBy("user", "trip").orderBy("first")
    entries = stretches.where((F.col("passed") == _step(Step.LONG_ENOUGH)) & F.col("enters_cell"))
    return entries.select(
        "user",
        "trip",
        (F.row_number().over(in_order) - 1).alias("position"),
        F.timestamp_seconds("first").alias("time"),
        cells.location_of_key(F.col("cell")).alias("location"),
        "lat",
        "lon",
    )


def _step(step: Step) -> Column:
    return F.lit(step.value).cast("long")
