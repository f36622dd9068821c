"""Each outcome's share of a divergence, in a form that is safe to pass around."""

from collections.abc import Sequence

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import collect
from fairness.groups.members import CROSS
from fairness.recommenders.criteria import SLICE
from fairness.recommenders.measure import slice_column
from fairness.recommenders.settings import PLACE_AXES, Criterion
from fairness.tables import SHARES, Row

_MOST_ROWS = 2_000_000
_FEWEST_PER_SLICE = 20
_PAPER_SHORT_REPLAY = 20


def shareable_shares(
    contributed: DataFrame, criteria: Sequence[Criterion], measured: list[Row], config: Config
) -> pd.DataFrame:
    """`tables.SHARES`, for the slices that have a value in `measured`.

    An outcome is pooled with others if too few people stand behind its probe or its target, or if
    its share is among the smallest of a run with millions. Of a replay, two lengths are kept.
    """
    named = {criterion.name: criterion for criterion in criteria if criterion.user_axis != "user"}
    lengths = {row["steps"] for row in measured if row["steps"]}
    kept_lengths = {_PAPER_SHORT_REPLAY, max(lengths, default=0)}
    slices = SHARES.conform(
        {name: row.get(name) for name in SHARES.key}
        for row in measured
        if row["metric"] in named and row["value"] is not None
        if not row["steps"] or row["steps"] in kept_lengths
    )
    if slices.empty:
        return slices
    wanted = F.col("steps").isNull() | F.col("steps").isin(*kept_lengths)
    per_slice = max(_MOST_ROWS // len(slices), _FEWEST_PER_SLICE)
    parts = collect(
        _pooled(contributed.where(wanted & F.col("metric").isin(*named)), named, per_slice, config),
        "shares of divergences",
        config.capacity,
    )
    for column in ("group", "topic"):
        names = [name for name, criterion in named.items() if slice_column(criterion) == column]
        parts[column] = parts["slice"].where(parts["metric"].isin(names))
    parts["axis"] = parts["metric"].map({name: _axis(named[name]) for name in named})
    keys = [name for name in SHARES.key if name != "outcome"]
    return SHARES.conform(SHARES.conform(parts).merge(slices[keys], on=keys, how="inner"))


def _axis(criterion: Criterion) -> str:
    return CROSS.join(sorted(criterion.of, key=lambda axis: axis in PLACE_AXES))


def _pooled(
    contributed: DataFrame, named: dict[str, Criterion], per_slice: int, config: Config
) -> DataFrame:
    over_groups = F.col("metric").isin([name for name in named if "group" in named[name].of])
    given_place = F.col("metric").isin([name for name in named if named[name].given in PLACE_AXES])
    outcome = F.concat_ws(
        CROSS, F.when(over_groups, F.col("who")), F.when(~given_place, F.col("place"))
    )

    privacy = config.privacy
    fewest = F.when(over_groups, max(privacy.min_group_users, privacy.min_cell_users)).otherwise(
        privacy.min_cell_users
    )
    # `least` skips nulls: a side that lacks the outcome, or is a fixed table, has nobody to hide.
    has_crowd = F.least("probe_people", "target_people") >= fewest - 1e-6
    # But a uniform target lists every cell, even one known only from one person's history.
    by_cell = config.recommenders is None or config.recommenders.locations.kind != "venue"
    lists_all = [
        n for n, c in named.items() if by_cell and c.target == "uniform" and "location" in c.of
    ]
    is_safe = F.coalesce(has_crowd, ~F.col("metric").isin(lists_all))
    largest_first = Window.partitionBy(*SLICE).orderBy(
        is_safe.desc(), F.round("share", 12).desc(), "who", "place"
    )
    is_shown = is_safe & (F.row_number().over(largest_first) <= per_slice)
    return (
        contributed.withColumn("outcome", F.when(is_shown, outcome))
        .groupBy(*SLICE, "outcome")
        .agg(*(F.sum(name).alias(name) for name in ("target", "probe", "share")))
    )
