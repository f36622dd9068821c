"""Group rates, their gaps and their ratios, with what chance makes of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairness.evidence.inference import NO_REPLICATES, Replicates, weigh
from fairness.evidence.intervals import around_gap
from fairness.evidence.resampling import Resampler, Statistic
from fairness.groups.members import Members, head_count, too_small, too_small_to_compare
from fairness.measuring.audit import Sampling
from fairness.measuring.measurement import Key, Measurement
from fairness.measuring.metric import Metric
from fairness.seeds import derive_seed


@dataclass(frozen=True)
class RateTest:
    """Rates are Σ hits / Σ trials. `hits` has a column for each key; all share the replicates."""

    members: Members
    hits: np.ndarray
    trials: np.ndarray
    keys: Sequence[Key]
    sampling: Sampling

    def resampler(self) -> Resampler:
        labelled, sampling = self.members.labelled, self.sampling
        counts = sparse.csr_array(np.column_stack([self.hits, self.trials])[labelled])
        seed = derive_seed(sampling.seed, "rates", self.members.attribute)
        return Resampler(counts, self.members.weights[labelled], sampling.replicates, seed)

    def rates(self, metric: Metric) -> list[Measurement]:
        with np.errstate(invalid="ignore"):
            values = group_rates(self.resampler().observed())[0]
        return self._measured(metric, values, self._too_small_alone())

    def standard_errors(self, metric: Metric) -> list[Measurement]:
        """Of each rate where every user is one trial: s / √n, with n the effective size."""
        weights, sizes = self.members.weights, self.members.sizes[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = weights.T @ self.hits / sizes
            variances = np.maximum(weights.T @ self.hits**2 / sizes - means**2, 0)
            effective = sizes**2 / weights.power(2).sum(axis=0)[:, None]
            values = np.sqrt(variances / (effective - 1))
        return self._measured(metric, values, self._too_small_alone())

    def gaps(self, metric: Metric) -> list[Measurement]:
        """Each group's rate against that of all other labelled users."""

        def gap(sums: np.ndarray) -> np.ndarray:
            return np.abs(group_rates(sums) - group_rates(sums.sum(axis=1, keepdims=True) - sums))

        return self.tested(metric, gap, too_small_to_compare(self.members, self.sampling.min_users))

    def ratios(self, metric: Metric) -> list[Measurement]:
        """Each group's rate over the highest rate of any group that is large enough to judge."""
        withheld = self._too_small_alone()
        judged = np.array([small is None for small in withheld])
        if judged.sum() < 2:
            alone = too_small(0, self.sampling.min_users, " in each of the other groups")
            withheld = [small or alone for small in withheld]

        def ratio(sums: np.ndarray) -> np.ndarray:
            rates = group_rates(sums)
            return rates / np.fmax.reduce(rates[:, judged], axis=1, keepdims=True, initial=0)

        return self.tested(metric, ratio, withheld)

    def tested(
        self, metric: Metric, statistic: Statistic, withheld: list[str | None]
    ) -> list[Measurement]:
        """A statistic of the groups' sums, whose last column is the trials."""
        resampler, count = self.resampler(), self.sampling.replicates
        with np.errstate(divide="ignore", invalid="ignore"):
            found = self._measured(metric, statistic(resampler.observed())[0], withheld)
        if not count or all(measured.value is None for measured in found):
            return [m if m.value is None else replace(m, reason=NO_REPLICATES) for m in found]
        assert metric.comparison is not None
        null, resampled = (
            metric.comparison.harm(replicate(statistic)).reshape(count, -1)
            for replicate in (resampler.shuffled, resampler.bootstrapped)
        )
        replicates = Replicates(null, resampled, around_gap)
        return [m if m.value is None else weigh(m, replicates, at) for at, m in enumerate(found)]

    def _too_small_alone(self) -> list[str | None]:
        return [too_small(size, self.sampling.min_users) for size in self.members.sizes]

    def _measured(
        self, metric: Metric, values: np.ndarray, withheld: list[str | None]
    ) -> list[Measurement]:
        members, undefined = self.members, "undefined: nobody in any group was targeted"
        return [
            Measurement(
                metric,
                replace(key, attribute=members.attribute, group=name),
                value if np.isfinite(value) else None,
                head_count(size),
                None if np.isfinite(value) else undefined,
            ).withheld(small)
            for name, size, small, row in zip(
                members.names, members.sizes, withheld, values, strict=True
            )
            for key, value in zip(self.keys, row, strict=True)
        ]


def group_rates(sums: np.ndarray) -> np.ndarray:
    return sums[..., :-1] / sums[..., -1:]
