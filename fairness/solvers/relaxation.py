"""The individual-fairness LP with only the rows found so far, kept in HiGHS between solves."""

import highspy
import numpy as np
from scipy import sparse

from udfs.pair_search import Pairs

FEASIBILITY = 1e-9

_SLACK = 0.05
_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "solver": "simplex",
    "presolve": "off",
    "primal_feasibility_tolerance": FEASIBILITY,
    "dual_feasibility_tolerance": FEASIBILITY,
    "simplex_dual_edge_weight_strategy": 1,  # Devex: exact weights cost a solve a row to restart.
    "simplex_scale_strategy": 0,  # The rows are scaled already.
}


class UnsolvedError(Exception):
    """A solver stopped short of the optimum. The message says why."""


class Relaxation:
    """Maximise `gains @ v` over 0 <= v <= 1, |contrasts @ v| <= epsilon and v[x] - v[y] <= k d.

    Adding rows and changing k or epsilon keep the basis dual feasible, so each solve goes on
    from the last.
    """

    def __init__(self, gains: np.ndarray, contrasts: np.ndarray) -> None:
        self._gains, self._contrasts = gains, contrasts
        self._k, self._epsilon = 1.0, 0.0
        self._high = self._low = np.empty(0, np.int64)
        self._distance = np.empty(0)
        self._prices = np.zeros(len(contrasts))
        self._highs = highspy.Highs()
        for option, setting in _OPTIONS.items():
            self._highs.setOptionValue(option, setting)
        users = len(gains)
        # HiGHS's tolerances are absolute, so gains and parity rows are brought near 1.
        self._gain_unit = float(np.abs(gains).mean()) or 1.0
        self._highs.addVars(users, np.zeros(users), np.ones(users))
        self._highs.changeColsCost(users, np.arange(users), -gains / self._gain_unit)
        self._add_rows(sparse.csr_array(contrasts * users), np.zeros(len(contrasts)))

    @property
    def rows(self) -> int:
        return len(self._distance)

    def set_limits(self, k: float, epsilon: float) -> None:
        self._k, self._epsilon = k, epsilon
        parity = np.full(len(self._contrasts), epsilon * len(self._gains))
        lower = np.concatenate([-parity, np.full(self.rows, -np.inf)])
        upper = np.concatenate([parity, k * self._distance])
        rows = np.arange(len(upper))
        self._highs.changeRowsBounds(len(rows), rows, lower, upper)  # type: ignore[attr-defined]

    def add(self, pairs: Pairs) -> None:
        count = len(pairs.source)
        users = np.column_stack([pairs.source, pairs.target]).ravel()
        rows = sparse.csr_array(
            (np.tile([1.0, -1.0], count), users, 2 * np.arange(count + 1)),
            shape=(count, len(self._gains)),
        )
        self._add_rows(rows, self._k * pairs.distance)
        self._high = np.concatenate([self._high, pairs.source])
        self._low = np.concatenate([self._low, pairs.target])
        self._distance = np.concatenate([self._distance, pairs.distance])

    def drop_slack_rows(self, values: np.ndarray) -> None:
        """Forget the rows that the last solution is far from breaking. Each row slows HiGHS."""
        slack = self._distance - (values[self._high] - values[self._low]) / self._k > _SLACK
        self._highs.deleteRows(int(slack.sum()), len(self._contrasts) + np.flatnonzero(slack))
        self._high, self._low = self._high[~slack], self._low[~slack]
        self._distance = self._distance[~slack]

    def solve(self, seconds: float) -> np.ndarray:
        if seconds <= 0:
            raise UnsolvedError("Time limit reached")
        # HiGHS's clock runs on from one solve to the next.
        self._highs.setOptionValue("time_limit", self._highs.getRunTime() + seconds)
        self._highs.run()
        status = self._highs.getModelStatus()
        if status != highspy.HighsModelStatus.kOptimal:
            raise UnsolvedError(self._highs.modelStatusToString(status))
        solution = self._highs.getSolution()
        self._prices = -np.array(solution.row_dual) * self._gain_unit
        self._prices[: len(self._contrasts)] *= len(self._gains)
        return np.clip(solution.col_value, 0.0, 1.0)

    def net_gains(self) -> np.ndarray:
        """Each user's gain from targeting, less what it costs under the parity rows."""
        return self._gains - self._prices[: len(self._contrasts)] @ self._contrasts

    def dual_bound(self) -> float:
        """No policy that meets every row gains more than this, whatever the prices' quality."""
        parity, pairs = np.split(self._prices, [len(self._contrasts)])
        pairs, users = np.maximum(pairs, 0.0), len(self._gains)
        paid = np.bincount(self._high, pairs, users) - np.bincount(self._low, pairs, users)
        return float(
            self._epsilon * np.abs(parity).sum()
            + (self._k * self._distance * pairs).sum()
            + np.maximum(self.net_gains() - paid, 0.0).sum()
        )

    def _add_rows(self, rows: sparse.csr_array, upper: np.ndarray) -> None:
        lower = np.full(len(upper), -np.inf)
        self._highs.addRows(
            len(upper), lower, upper, rows.nnz, rows.indptr[:-1], rows.indices, rows.data
        )
