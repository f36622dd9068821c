"""Warns where a cell's mix of classes misstates the classes of the venues that rows name."""

from collections.abc import Iterator

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.engine.driver import collect
from fairness.engine.frames import stacked
from fairness.measuring.audit import AuditData
from fairness.recommenders.cube import build_cube

_MATERIAL = 0.01
_BY_CELL, _BY_VENUE = 0, 1


def disagreements(counts: DataFrame, classes: DataFrame, data: AuditData) -> Iterator[str]:
    """`counts` are the real logs and the history, with their venues as sites."""
    # The rules stand in for two lengths of one log, so that one cube holds both.
    both = stacked(
        [
            counts.withColumns({"steps": F.lit(_BY_CELL), "site": F.col("location")}),
            counts.withColumn("steps", F.lit(_BY_VENUE)),
        ]
    )
    cube = build_cube(
        both, None, data.groups.frame, classes, lambda rows: rows, data.sampling.weigh_users_alike
    )
    rows = collect(cube.by_group.where(F.col("axis") == "class"), "class shares", data.capacity)
    for log, moved in moved_shares(rows, data.sampling.min_users).items():
        if moved > _MATERIAL:
            yield (
                f"{log or 'The history'}: up to {moved:.0%} of the rows, overall or for a group, "
                "count toward another class than their own venue's, since these locations give a "
                'row the mix of classes in its cell. Set recommenders.classes = "venue" to use '
                'the venue\'s own, or "cell" to keep the mix without this warning.'
            )


def moved_shares(by_group: pd.DataFrame, min_users: int) -> pd.Series:
    """By log: the largest total variation between the two rules' class shares.

    Each group is compared too, since opposite errors in two groups cancel in the whole.
    """
    whose = ["recommender", "attribute", "who"]
    rows = by_group.fillna(dict.fromkeys(whose, ""))
    people = rows.groupby(whose)["people"].transform("max")
    rows = rows[rows["place"].notna() & ((rows["who"] == "") | (people + 1e-6 >= min_users))]
    shares = rows["weight"] / rows.groupby([*whose, "steps"])["weight"].transform("sum")
    rows = rows.assign(moved=shares.where(rows["steps"] == _BY_VENUE, -shares))
    moved = rows.groupby([*whose, "place"])["moved"].sum().abs().groupby(whose).sum() / 2
    return moved.groupby("recommender").max()
