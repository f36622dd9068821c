"""Each user's visits by decimal cell, at several granularities, from one pass over check-ins."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.engine.driver import collect_large
from fairness.errors import CapacityError
from fairness.places.decimal import DecimalCells, coarser, finest
from fairness.settings import Capacity


@dataclass(frozen=True)
class VisitCounts:
    """For each number of digits, counts of users x cells. Users are sorted by id."""

    users: pd.Index
    counts: dict[float, sparse.csr_array]


def visit_counts(checkins: DataFrame, digits: list[float]) -> DataFrame:
    """(user, cell_0, cell_1, ..., visits), with a column for each entry of `digits`.

    Grouping by all granularities at once takes one shuffle, and gives hardly more rows than the
    finest alone. Each granularity is then a sum over those rows.
    """
    cells = {
        f"cell_{index}": DecimalCells(digits=places).key() for index, places in enumerate(digits)
    }
    return (
        checkins.where(F.col("lat").isNotNull())
        .withColumns(cells)
        .groupBy("user", *cells)
        .agg(F.sum("count").alias("visits"))
        .where(F.col("visits") > 0)
    )


def collect_visits(checkins: DataFrame, digits: Iterable[float], capacity: Capacity) -> VisitCounts:
    levels = sorted(set(digits))
    whole = [places for places in levels if float(places).is_integer()]
    counted = finest(levels)
    table = collect_large(visit_counts(checkins, counted), "visit profiles", capacity)
    users = pc.unique(table["user"]).sort()
    if len(users) > capacity.max_users:
        raise CapacityError("users with a check-in", "max_users", capacity.max_users)
    rows = pc.index_in(table["user"], users).to_numpy()
    visits = table["visits"].to_numpy().astype(np.float64)
    counts, cells = {}, {}
    for index, places in enumerate(counted):
        columns, cells[places] = pd.factorize(table[f"cell_{index}"].to_numpy(), sort=True)
        if len(cells[places]) > capacity.max_cells:
            raise CapacityError(f"cells at {places:g} digits", "max_cells", capacity.max_cells)
        at = rows, columns.astype(np.int32)
        counts[places] = sparse.csr_array((visits, at), shape=(len(users), len(cells[places])))
    for finer, places in pairwise(reversed(whole)):
        columns, cells[places] = pd.factorize(coarser(cells[finer], int(finer - places)), sort=True)
        within = sparse.eye_array(len(cells[places]), format="csr")[columns]
        counts[places] = counts[finer] @ within
        counts[places].sort_indices()
    return VisitCounts(pd.Index(users.to_pandas()), {places: counts[places] for places in levels})
