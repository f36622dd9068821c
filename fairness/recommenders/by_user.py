"""What each user has of each cell, as one sparse matrix on the driver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.runtime.engine.driver import collect, collect_large
from fairness.runtime.settings import Capacity
from fairness.runtime.user_keys import user_key


@dataclass(frozen=True)
class ByUser:
    users: pd.Index
    """Their keys, in order."""
    cells: pd.DataFrame
    """What names each column. A null is ""."""
    weights: sparse.csc_array

    @classmethod
    def collected(
        cls, rows: DataFrame, cells: DataFrame, names: Sequence[str], capacity: Capacity
    ) -> "ByUser":
        """`rows` has user, `names` and weight, and `cells` each value of `names` once.

        No text travels with the rows. Those that repeat are summed.
        """
        # A hash skips nulls, so it could not tell which of the names was one.
        code = F.xxhash64(*(F.coalesce(F.col(n).cast("string"), F.lit("")) for n in names))
        what = "counts to resample"
        known = collect(cells.select(*names, code.alias("cell")), what, capacity)
        known = known.fillna("").sort_values("cell", ignore_index=True)
        known = known.astype(dict.fromkeys(names, "category"))
        table = collect_large(rows.select(user_key(), code.alias("cell"), "weight"), what, capacity)
        user, users = pd.factorize(table["user"].to_numpy(), sort=True)
        user = user.astype(np.int32)
        cell = pd.Index(known.pop("cell")).get_indexer(table["cell"].to_numpy()).astype(np.int32)
        entries = table["weight"].to_numpy(), (user, cell)
        del table
        return cls(pd.Index(users), known, sparse.csc_array(entries, (len(users), len(known))))

    def summed(self, column_of: np.ndarray, columns: int) -> sparse.csr_array:
        """Users x columns. `column_of` is by cell, and −1 for those that are left out."""
        cells = np.flatnonzero(column_of >= 0)
        cells = cells[np.argsort(column_of[cells], kind="stable")]
        chosen = self.weights[:, cells]
        starts = chosen.indptr[np.searchsorted(column_of[cells], np.arange(columns + 1))]
        by_user = sparse.csc_array(
            (chosen.data, chosen.indices, starts), (len(self.users), columns)
        )
        summed = by_user.tocsr()
        summed.sum_duplicates()
        return summed
