"""An input's stored rows with the old ones summed, so that a night does not count them again.

A roll-up gives the same results as the batches that it stands for.
"""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairness.ingest.inputs.rows import optional, same
from fairness.ingest.reading.convert import FILE_COLUMNS
from fairness.runtime.engine.frames import stacked

SOURCE = "(summed)"
IS_NEEDED = "_is_needed"


@dataclass(frozen=True)
class RollUpRule:
    """All that tonight asks of an input's old rows."""

    before: dt.date
    """Tonight has no use for the days of rows before this one."""
    places: Sequence[Column] | None = None
    """All that tonight asks of a row's point. None if it only counts the old rows."""
    settings: str = ""
    """A fingerprint of the other fields, but for `before`."""
    values: Mapping[str, Column] = field(default_factory=dict)
    """Further columns that a sum keeps, as far as tonight asks for them."""
    digest: Callable[[DataFrame], DataFrame] | None = None
    """Adds rows with what it finds in whole old days. Rows marked `IS_NEEDED` are not summed."""


def rolled_up(rows: DataFrame, rule: RollUpRule) -> DataFrame:
    """A faulty row stays for its text, and one whose id is repeated to be told from its twin."""
    rows = rule.digest(rows) if rule.digest else rows.withColumn(IS_NEEDED, F.lit(False))
    if "id" in rows.columns:
        has_id = F.col("id").isNotNull()
        may_repeat = (
            F.count("*").over(same("id", "user", "day")) > 1 if rule.places else F.lit(True)
        )
        rows = stacked([rows.where(~has_id), rows.where(has_id).withColumn(IS_NEEDED, may_repeat)])
    is_plain = F.col("reason").isNull() & ~F.col(IS_NEEDED)
    is_old = is_plain & F.coalesce(F.col("day") < rule.before, F.lit(False))
    keys: list[Column | str] = [FILE_COLUMNS, *rule.values]
    sums = [F.sum("rows").alias("rows")]
    if rule.places is not None:
        keys += [name for name in ("user", "venue") if name in rows.columns]
        keys += [key.alias(f"_{n}") for n, key in enumerate(rule.places)]
        # Any one of the points stands for all, since they agree in every place.
        point = F.min("lat").alias("lat"), F.min_by("lon", "lat").alias("lon")
        sums += [F.sum(F.coalesce(optional(rows, "count", "long"), "rows")).alias("count"), *point]
    old = rows.where(is_old).withColumns(dict(rule.values)) if rule.values else rows.where(is_old)
    constants = {"day": F.lit(rule.before - dt.timedelta(1)), "source": F.lit(SOURCE)}
    both = stacked([rows.where(~is_old), old.groupBy(*keys).agg(*sums).withColumns(constants)])
    return both.drop(IS_NEEDED, *(f"_{n}" for n in range(len(rule.places or ()))))
