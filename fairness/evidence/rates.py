"""Group rates, their gaps and their ratios, with what chance makes of each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairness.evidence.inference import NO_REPLICATES, Family, Replicates
from fairness.evidence.intervals import around_gap
from fairness.evidence.resampling import Resampler
from fairness.groups.members import Members, head_count, too_small, too_small_to_compare
from fairness.tables import Row


@dataclass(frozen=True)
class RateTest:
    """Rates are Σ hits / Σ trials. `hits` is users x columns, all of which share the replicates."""

    members: Members
    hits: np.ndarray
    trials: np.ndarray
    min_users: int
    replicates: int
    seed: int

    def resampler(self) -> Resampler:
        labelled = self.members.labelled
        counts = sparse.csr_array(np.column_stack([self.hits, self.trials])[labelled])
        return Resampler(counts, self.members.weights[labelled], self.replicates, self.seed)

    def rates(self, metric: str, keys: list[Row]) -> list[Row]:
        """A row per group and column; `keys` names the columns."""
        with np.errstate(invalid="ignore"):
            values = group_rates(self.resampler().observed())[0]
        return self._rows(metric, keys, values, self._too_small_alone())

    def standard_errors(self, metric: str, keys: list[Row]) -> list[Row]:
        """Of each rate where every user is one trial: s / √n, with n the effective size."""
        weights, sizes = self.members.weights, self.members.sizes[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = weights.T @ self.hits / sizes
            variances = np.maximum(weights.T @ self.hits**2 / sizes - means**2, 0)
            effective = sizes**2 / weights.power(2).sum(axis=0)[:, None]
            values = np.sqrt(variances / (effective - 1))
        return self._rows(metric, keys, values, self._too_small_alone())

    def gaps(self, metric: str, keys: list[Row], family: Family) -> list[Row]:
        """Each group's rate against that of all other labelled users."""

        def gap(sums: np.ndarray) -> np.ndarray:
            return np.abs(group_rates(sums) - group_rates(sums.sum(axis=1, keepdims=True) - sums))

        withheld = too_small_to_compare(self.members, self.min_users)
        return self._tested(metric, keys, gap, withheld, family)

    def ratios(self, metric: str, keys: list[Row], family: Family) -> list[Row]:
        """Each group's rate over the highest rate of any group that is large enough to judge."""
        withheld = self._too_small_alone()
        judged = np.array([small is None for small in withheld])
        if judged.sum() < 2:
            alone = too_small(0, self.min_users, " in each of the other groups")
            withheld = [small or alone for small in withheld]

        def shortfall(sums: np.ndarray) -> np.ndarray:
            rates = group_rates(sums)
            return 1 - rates / np.fmax.reduce(rates[:, judged], axis=1, keepdims=True, initial=0)

        rows = self._tested(metric, keys, shortfall, withheld, family)
        # The test is of 1 − ratio, which like every other statistic is 0 at parity.
        for row in rows:
            row.update({name: 1 - row[name] for name in ("value", "baseline") if _has(row, name)})
            if _has(row, "ci_low"):
                row["ci_low"], row["ci_high"] = -row["ci_high"], -row["ci_low"]
        return rows

    def _too_small_alone(self) -> list[Row | None]:
        return [too_small(size, self.min_users) for size in self.members.sizes]

    def _rows(
        self, metric: str, keys: list[Row], values: np.ndarray, withheld: list[Row | None]
    ) -> list[Row]:
        undefined = {"value": None, "reason": "undefined: nobody in any group was targeted"}
        return [
            {"metric": metric, **key, **self.members.key(group), "users": head_count(size)}
            | (small or ({"value": value, "method": "exact"} if np.isfinite(value) else undefined))
            for group, (size, small) in enumerate(zip(self.members.sizes, withheld, strict=True))
            for key, value in zip(keys, values[group], strict=True)
        ]

    def _tested(
        self,
        metric: str,
        keys: list[Row],
        statistic: Callable[[np.ndarray], np.ndarray],
        withheld: list[Row | None],
        family: Family,
    ) -> list[Row]:
        resampler = self.resampler()
        with np.errstate(divide="ignore", invalid="ignore"):
            rows = self._rows(metric, keys, statistic(resampler.observed())[0], withheld)
        measured = [(index, row) for index, row in enumerate(rows) if _has(row, "value")]
        if not self.replicates:
            for _, row in measured:
                row["reason"] = NO_REPLICATES
        elif measured:
            null = resampler.shuffled(statistic).reshape(self.replicates, -1)
            resampled = resampler.bootstrapped(statistic).reshape(self.replicates, -1)
            for index, row in measured:
                family.add(row, Replicates(null, resampled, around_gap), index)
        return rows


def group_rates(sums: np.ndarray) -> np.ndarray:
    return sums[..., :-1] / sums[..., -1:]


def _has(row: Row, name: str) -> bool:
    return row.get(name) is not None
