"""What chance alone makes of a criterion's divergence, for all its slices at once."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse

from fairness.evidence.inference import Replicates
from fairness.evidence.intervals import around_excess, spanning
from fairness.evidence.resampling import Resampler
from fairness.seeds import generator
from udfs.jit import kernel

Slicing = Literal["group", "place", "none"]

_MOST_DRAWS = 10**12
_BATCH_ENTRIES = 4_000_000
_UNLIKE_Z = 3
_BASELINE_REPLICATES = 100  # A mean needs fewer than a tail does.


@dataclass(frozen=True)
class DivergenceTest:
    """A log as `counts` (users x places) and `members` (users x groups), sliced by either."""

    counts: sparse.csr_array
    members: sparse.csr_array
    slicing: Slicing
    alpha: float
    replicates: int
    seed: int

    def against_overall(self) -> Replicates:
        """The target is the log itself, rolled up. Chance is users swapping groups."""
        # With those who have no group, the groups add up to everyone, and no user is summed twice.
        no_group = 1 - self.members.sum(axis=1)
        members = sparse.hstack([self.members, no_group[:, None]], format="csr")
        resampler = Resampler(self.counts, members, self.replicates, self.seed)

        def statistic(sums: np.ndarray) -> np.ndarray:
            probe = self._slices(sums[:, :-1])
            target = (sums if self.slicing == "group" else probe).sum(axis=1, keepdims=True)
            return divergence(probe, target, self.alpha)

        null = resampler.shuffled(statistic)
        resampled = resampler.bootstrapped(statistic)
        return Replicates(null, resampled, around_excess, own_baseline=self._own_baselines())

    def _own_baselines(self) -> np.ndarray | None:
        """For each group that is plainly more or less active than the log's users, or else NaN.

        Shuffling gives such a group another amount of evidence than it has, and so misjudges its
        noise. A recommender that follows the whole log, seen through the group's rows, does not.
        """
        activity = np.log(self.counts.sum(axis=1))
        apart = np.abs(self.members.T @ (activity - activity.mean()))
        by_chance = activity.std() * np.sqrt(self.members.power(2).sum(axis=0))
        is_unlike = apart > _UNLIKE_Z * by_chance + 1e-6
        if self.slicing != "group" or not is_unlike.any():
            return None
        overall = np.broadcast_to(self.counts.sum(axis=0), (len(apart), self.counts.shape[1]))
        null = replace(self, replicates=_BASELINE_REPLICATES).against_fixed(overall).null
        return np.where(is_unlike, np.nan_to_num(null).mean(axis=0), np.nan)

    def against_fixed(self, target: np.ndarray) -> Replicates:
        """`target` is groups x places. Chance is a recommender that follows it."""
        resampler = Resampler(self.counts, self.members, self.replicates, self.seed)
        return self._against_follower(resampler, self._slices(target[None]))

    def against_history(self, history: sparse.csr_array) -> Replicates:
        """The same, but a group's history rests on its few users, so it is resampled too."""
        both = sparse.hstack([self.counts, history], format="csr")
        return self._against_follower(Resampler(both, self.members, self.replicates, self.seed))

    def _slices(self, sums: np.ndarray) -> np.ndarray:
        """From (replicates, groups, places) to (replicates, slices, outcomes)."""
        if self.slicing == "none":
            return sums.reshape(len(sums), 1, -1)
        return sums if self.slicing == "group" else sums.transpose(0, 2, 1)

    def _against_follower(
        self, resampler: Resampler, fixed: np.ndarray | None = None
    ) -> Replicates:
        places = self.counts.shape[1]

        def sides(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            target = self._slices(sums[..., places:]) if fixed is None else fixed
            return self._slices(sums[..., :places]), target

        observed, target = sides(resampler.observed())

        def statistic(sums: np.ndarray) -> np.ndarray:
            probe, its_target = sides(sums)
            measures = [divergence(probe, its_target, self.alpha), _chi_square(probe, observed[0])]
            if fixed is None:
                measures.append(_paired_noise(probe, its_target, observed, target))
            return np.stack(measures, axis=1)

        replicated = resampler.bootstrapped(statistic)
        null = np.full_like(replicated[:, 0], np.nan)
        for index in np.flatnonzero((observed[0].sum(axis=1) > 0) & (target[0].sum(axis=1) > 0)):
            noise = replicated[:, 1, index]
            null[:, index] = self._follower(observed[0, index], target[0, index], noise, int(index))
        if fixed is not None:
            return Replicates(null, replicated[:, 0], spanning)
        paired = replicated[:, 2]
        is_wider = np.nansum(paired, axis=0) > np.nansum(null, axis=0)
        return Replicates(null, replicated[:, 0], spanning, np.where(is_wider, paired, null))

    def _follower(
        self, probe: np.ndarray, target: np.ndarray, noise: np.ndarray, index: int
    ) -> np.ndarray:
        """The divergence of a recommender that follows `target` and is as noisy as the real one.

        One user's rows are not independent, so the log is worth fewer draws than it has rows. How
        many follows from `noise`, the probe's chi-square distance from its bootstrap replicates,
        as in Rao and Scott's correction.
        """
        mean_noise, freedom = np.nanmean(noise), np.count_nonzero(probe) - 1
        draws = freedom / max(mean_noise, 1 / _MOST_DRAWS) if freedom else probe.sum()
        shares = target[target > 0] / target.sum()
        rng = generator(self.seed, "follower", index)
        step = max(_BATCH_ENTRIES // len(shares), 1)
        sizes = np.diff([*range(0, self.replicates, step), self.replicates])
        logs = (rng.multinomial(max(round(draws), 1), shares, (size, 1)) for size in sizes)
        null = np.concatenate([divergence(log, shares[None, None], self.alpha) for log in logs])
        null = null.ravel()
        # A few heavy users, or tastes that move many places at once, give a longer tail than
        # independent draws have. The bootstrap's own shape shows that tail.
        if (
            mean_noise > 1 / _MOST_DRAWS
            and np.nanstd(noise) * null.mean() > null.std() * mean_noise
        ):
            return noise * null.mean() / mean_noise
        return null


def divergence(probe: np.ndarray, target: np.ndarray, alpha: float) -> np.ndarray:
    """KL along the last of three axes, from unnormalised weights. NaN where a side is empty."""
    target = np.broadcast_to(target, probe.shape)
    return _divergence(np.ascontiguousarray(probe, dtype=np.float64), target, alpha)


@kernel
def _divergence(probe: np.ndarray, target: np.ndarray, alpha: float) -> np.ndarray:
    values = np.full(probe.shape[:2], np.nan)
    for replicate in range(probe.shape[0]):
        for index in range(probe.shape[1]):
            q, t = probe[replicate, index], target[replicate, index]
            q_total, t_total = q.sum(), t.sum()
            if q_total == 0 or t_total == 0:
                continue
            scale, total, unseen = (1 - alpha) * t_total / q_total, 0.0, 0.0
            for outcome in range(len(q)):
                if q[outcome] == 0:
                    unseen += t[outcome]
                elif t[outcome] > 0:
                    total -= t[outcome] * np.log(scale * q[outcome] / t[outcome] + alpha)
            values[replicate, index] = max(total - unseen * np.log(alpha), 0.0) / t_total
    return values


def _chi_square(probe: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Σ (Q* − Q)² / Q, which is Σ Q*² / Q − 1, since a resample stays within Q's support."""
    inverse = np.where(observed > 0, observed.sum(axis=1, keepdims=True) / observed, 0)
    squares = np.einsum("rso,rso,so->rs", probe, probe, inverse)
    return np.maximum(squares / probe.sum(axis=2) ** 2 - 1, 0)


def _paired_noise(
    probe: np.ndarray, target: np.ndarray, observed_probe: np.ndarray, observed_target: np.ndarray
) -> np.ndarray:
    """The divergence that resampling alone opens between the two sides, as half a chi-square."""
    q, t, q0, t0 = (
        side / side.sum(axis=2, keepdims=True)
        for side in (probe, target, observed_probe, observed_target)
    )
    return (((q - t) - (q0 - t0)) ** 2 / np.where(q0 + t0 > 0, q0 + t0, 1)).sum(axis=2)
