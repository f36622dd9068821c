"""What a roll-up keeps of old traces: their stretches, which are far fewer than their fixes."""

import datetime as dt

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairness.features.mobility.settings import Trips
from fairness.features.mobility.trips import IS_CLEANED, is_cleaned, rules_of, stretches_of
from fairness.features.places.grid import Grid
from fairness.ingest.incremental.roll_ups import IS_NEEDED, SOURCE
from fairness.ingest.reading.convert import FILE_COLUMNS
from fairness.ingest.reading.repeated_hours import LATER, UNDECIDED, by_file_order
from fairness.runtime.engine.frames import stacked
from udfs.stretches import DAY


def with_stretches(
    rows: DataFrame, before: dt.date, in_area: Column | None, cells: Grid, settings: Trips
) -> DataFrame:
    """Stored rows of traces, and rows for the stretches of the days that are settled.

    A day is settled if no fix from `before` on can change it, in whichever zone days are counted.
    """
    rules, second = rules_of(settings), F.unix_seconds("time")
    end = ((before - dt.date(1970, 1, 1)).days - 2 - rules.reach // DAY) * DAY
    # Every night places the fixes of a repeated hour again, so they stay as they were read.
    rows = by_file_order(rows.withColumn("as_read", F.col("time")))
    is_kept = F.col("reason").isNull() & (
        F.lit(True) if in_area is None else ~in_area.eqNullSafe(False)
    )
    is_open = F.coalesce(second >= end, F.lit(False))
    settled = rows.where(is_kept & ~F.coalesce(second >= end + rules.reach, F.lit(False)))
    stretches = stretches_of(
        settled.withColumn(IS_CLEANED, is_cleaned(rows) | is_open), cells, rules
    )
    # They stand for no rows of their own, and must not look like a new layout of file.
    layout = rows.where(is_kept & ~is_open).agg(F.min(FILE_COLUMNS).alias(FILE_COLUMNS))
    own = {"day": F.lit(before - dt.timedelta(1)), "source": F.lit(SOURCE), IS_NEEDED: F.lit(True)}
    stretches = stretches.crossJoin(layout).withColumns(own | {"rows": F.lit(0).cast("long")})
    in_margin = F.coalesce(second >= end - rules.reach, F.lit(False))
    marks = {IS_CLEANED: ~is_open, IS_NEEDED: in_margin | F.col(LATER).isNotNull()}
    fixes = rows.where("rows > 0").withColumns(marks).withColumn("time", F.col("as_read"))
    return stacked([fixes.drop("as_read", UNDECIDED), stretches])
