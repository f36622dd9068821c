"""Where users have been, from every input that tells, as one table."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.ingest.inputs.rows import optional
from fairness.runtime.engine.frames import stacked

_COLUMNS = ["user", "time", "day", "lat", "lon", "venue", "count"]


def visit_history(events: list[DataFrame], trips: DataFrame | None, zone: str) -> DataFrame | None:
    """An event with neither venue nor count, such as a photo, is one visit if it has a point."""
    if trips is not None:
        events = [*events, trips.withColumn("day", F.to_date(F.from_utc_timestamp("time", zone)))]

    def as_visits(rows: DataFrame) -> DataFrame:
        if "venue" not in rows.columns:
            rows = rows.dropna(subset="lat").withColumn("venue", F.lit(None).cast("string"))
        count = F.coalesce(optional(rows, "count", "long"), F.lit(1))
        return rows.withColumn("count", count).select(_COLUMNS)

    return stacked(map(as_visits, events)) if events else None
