"""Columns that are held equal, and what least squares makes of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

_RIDGE = 1e-10  # Columns may repeat each other. The fit is the same, whichever of them is used.


@dataclass(frozen=True)
class Controls:
    numbers: np.ndarray
    """Rows x columns, with NaN where one is missing."""
    categories: np.ndarray
    """The same for text. Each value has a number, and a missing one −1."""

    def among(self, rows: np.ndarray) -> "Controls":
        return Controls(self.numbers[rows], self.categories[rows])

    @property
    def is_complete(self) -> np.ndarray:
        return np.isfinite(self.numbers).all(axis=1) & (self.categories >= 0).all(axis=1)

    def fitting(self, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """From values by row to their weighted fit on an intercept and these columns."""
        from scipy.sparse.linalg import splu  # It is slow to load.

        numbers, total = np.nan_to_num(self.numbers), weights.sum() or 1
        numbers = numbers - weights @ numbers / total
        spread = np.sqrt(weights @ numbers**2 / total)
        parts = [
            sparse.csr_array(np.c_[np.ones(len(weights)), numbers / np.where(spread, spread, 1)])
        ]
        for column in self.categories.T:
            level, rows = pd.factorize(column)[0], np.arange(len(column) + 1)
            parts.append(sparse.csr_array((np.ones(len(level)), level, rows)))
        design = sparse.hstack(parts, format="csr")
        weighted = (sparse.diags_array(weights) @ design).T.tocsr()
        products = weighted @ design
        ridge = sparse.diags_array(_RIDGE * np.where(products.diagonal(), products.diagonal(), 1))
        solve = splu((products + ridge).tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve

        def fitted(values: np.ndarray) -> np.ndarray:
            first = design @ solve(weighted @ values)
            return first + design @ solve(weighted @ (values - first))  # It undoes the ridge.

        return fitted
