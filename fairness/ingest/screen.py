"""Reasons to set a row aside that depend on the night, on other rows or on other tables."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fairness.config.model import Config

LOGS = ("recommendations", "deliveries")
_SAME_PLACE_DEGREES = 0.001
_SUM_TOLERANCE = 0.0201  # Shares that were rounded to two decimals need not sum to exactly 1.


def set_aside(rows: DataFrame, *checks: tuple[Column, str]) -> DataFrame:
    """The first check that holds names the reason, unless the row already has one."""
    reason = F.when(F.col("reason").isNotNull(), F.col("reason"))
    for failed, name in checks:
        reason = reason.when(failed, name)
    return rows.withColumn("reason", reason) if checks else rows


def by_date(name: str, rows: DataFrame, config: Config) -> DataFrame:
    """The date outranks a fault, or years of old faults would be held against tonight's rows."""
    reason, day = F.col("reason"), F.col("day")
    dated = F.when(reason == "unclosed_quote", reason)  # It may hide rows of any day.
    if config.date:
        dated = dated.when(day > F.lit(config.date), "after_date")
    if config.first_day and name in LOGS:
        dated = dated.when(day < F.lit(config.first_day), "before_window")
    return rows.withColumn("reason", dated.otherwise(reason))


def at_venues(rows: DataFrame, venues: DataFrame) -> DataFrame:
    """Gives a row without coordinates its venue's, and marks a venue that is not known."""
    places = venues.select("venue", F.col("lat").alias("at_lat"), F.col("lon").alias("at_lon"))
    filled = rows.join(places, "venue", how="left").select(
        *(
            F.coalesce(name, f"at_{name}").alias(name) if name in ("lat", "lon") else name
            for name in rows.columns
        ),
        (F.col("venue").isNotNull() & F.col("at_lat").isNull()).alias("stray"),
    )
    return set_aside(filled, (F.col("lat").isNull(), "unknown_venue"))


def by_place(name: str, rows: DataFrame, config: Config) -> DataFrame:
    lat, lon = F.col("lat"), F.col("lon")
    locations = config.recommenders.locations if config.recommenders else None
    checks = []
    if name in ("checkins", "recommendations"):
        by_venue = locations is not None and locations.kind == "venue"
        if by_venue:
            checks.append((F.col("venue").isNull(), "missing_venue"))
        if not by_venue or config.area:
            checks.append((lat.isNull(), "missing_coordinates"))
    if name == "recommendations" and config.recommenders:
        is_weighted = config.recommenders.position_weighting != "none"
        checks += [(F.col("rank").isNull(), "missing_rank")] if is_weighted else []

    def outside(lat: Column, lon: Column) -> dict[str, Column]:
        found = {"outside_area": ~config.area.contains(lat, lon)} if config.area else {}
        if locations and name != "traces" and (inside := locations.contains(lat, lon)) is not None:
            found["outside_grid"] = ~inside
        return found

    for (reason, is_out), stays_out in zip(
        outside(lat, lon).items(), outside(lon, lat).values(), strict=True
    ):
        checks.append((is_out & ~stays_out, "swapped_coordinates"))
        # A venue outside stays known, so that its visits are outside and not unknown.
        checks += [(is_out, reason)] if name != "venues" else []
    return set_aside(rows, *checks)


def without_repeats(rows: DataFrame, same: Sequence[str], reason: str) -> DataFrame:
    """Keeps one of the rows that agree on `same`; the same one, whatever their order."""
    others = [name for name in rows.columns if name not in (*same, "reason", "raw")]
    alike = Window.partitionBy("reason", *same).orderBy(*others)
    is_repeat = F.row_number().over(alike) > 1
    return set_aside(rows, (is_repeat & F.col(same[0]).isNotNull(), reason))


def without_repeated_ids(rows: DataFrame) -> DataFrame:
    """An id alone is not enough, since many exports number each file's rows afresh."""
    same = [name for name in ("id", "user", "time", "lat", "lon", "venue") if name in rows.columns]
    return without_repeats(rows, same, "duplicate_id")


def _without_conflicts(rows: DataFrame, key: Sequence[str], value: str, reason: str) -> DataFrame:
    usable = Window.partitionBy("reason", *key)
    rows = set_aside(rows, (F.min(value).over(usable) != F.max(value).over(usable), reason))
    return without_repeats(rows, key, "duplicate_row")


def consistent(kind: str, rows: DataFrame) -> DataFrame:
    """Sets aside the rows of a side table that repeat or contradict each other."""
    if kind == "venues":
        venue = Window.partitionBy("reason", "venue")
        spread = F.greatest(*(F.max(c).over(venue) - F.min(c).over(venue) for c in ("lat", "lon")))
        rows = set_aside(rows, (spread > _SAME_PLACE_DEGREES, "conflicting_places"))
        return without_repeats(rows, ["venue", "class", "weight"], "duplicate_row")
    if kind == "interests":
        rows = rows.withColumn("_value", F.struct("score", "label"))
        return _without_conflicts(rows, ["user", "topic"], "_value", "conflicting_scores").drop(
            "_value"
        )
    if kind == "profiles":
        return without_repeats(rows, ["user", "name"], "duplicate_row")
    return _consistent_groups(rows) if kind == "groups" else rows


def _consistent_groups(rows: DataFrame) -> DataFrame:
    own = F.collect_list("memberships").over(Window.partitionBy("reason", "user"))
    rows = rows.withColumn("_all", F.array_distinct(F.flatten(own)))

    def is_off(member: Column) -> Column:
        rivals = F.filter("_all", lambda other: other["attribute"] == member["attribute"])
        total = F.aggregate(rivals, F.lit(0.0), lambda sum_, other: sum_ + other["weight"])
        return F.abs(total - 1) > _SUM_TOLERANCE

    off = F.filter("memberships", is_off)
    rows = set_aside(
        rows,
        (F.exists(off, lambda member: member["weight"] == 1), "conflicting_groups"),
        (F.size(off) > 0, "weights_do_not_sum_to_1"),
    )
    return without_repeats(rows.drop("_all"), ["user", "memberships"], "duplicate_row")
