"""The targeting policy of most revenue that is individually fair (Riederer and Chaintreau §5.1).

    maximise    sum over users of  generic * (1 - μ) + targeted * score * μ
    subject to  |μ[x] - μ[y]| <= k * d(x, y)  for all pairs,  0 <= μ <= 1

Few of the rows bind, so they are added as they are found violated. See docs/solvers.md.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairness.solvers.clock import Clock, UnsolvedError
from fairness.solvers.distance import checked_profiles, merge_identical
from fairness.solvers.neighbours import Neighbours
from fairness.solvers.pairs import PairFinder, Search
from fairness.solvers.relaxation import FEASIBILITY, Relaxation
from fairness.solvers.scaling import Plan
from fairness.solvers.violation import largest_violation

MAX_VIOLATION = 1e-7
MAX_RELATIVE_GAP = 1e-7

_VIOLATED = 10 * FEASIBILITY  # Above HiGHS's tolerance, so that no row is added twice.
_SLACK = 0.006  # A pair this near to its limit under the guess may bind at the optimum.
_ROUNDS = 1_000
_SECONDS_A_USER = 4e-5  # Roughly, beside the searches.


@dataclass(frozen=True)
class ParityLimit:
    """`|contrasts @ targeting| <= epsilon`. A row is a difference of two means, so it sums to 0."""

    contrasts: np.ndarray
    epsilon: float


@dataclass(frozen=True)
class Policy:
    """A policy that keeps its constraints, or else a `failure` and no numbers.

    `max_violation` is over all pairs and parity rows. No policy that meets them earns more than
    `expected_revenue + duality_gap`. `shortfall` is that gap too, but 0 for a certified optimum.
    """

    k: float
    epsilon: float | None
    targeting: np.ndarray | None = None
    expected_revenue: float | None = None
    max_violation: float | None = None
    duality_gap: float | None = None
    shortfall: float = 0.0
    failure: str | None = None


class _Solution(NamedTuple):
    targeting: np.ndarray
    gain_bound: float
    violation: float = 0.0


def solve_policies(
    profiles: sparse.csr_array,
    scores: np.ndarray,
    ks: Sequence[float],
    *,
    generic: float = 1.0,
    targeted: float = 2.0,
    parity: ParityLimit | None = None,
    seconds: float = 3600.0,
    search: Search | None = None,
) -> list[Policy]:
    """A policy for each k, in order. `profiles` is users x cells, and `scores` one per user.

    A k that needs over `seconds` gets the best policy so far. k = inf parts identical users too.
    """
    profiles = checked_profiles(profiles)
    gains = targeted * np.asarray(scores, dtype=np.float64) - generic
    _check(profiles.shape[0], gains, ks, parity)
    limit = parity or ParityLimit(np.empty((0, len(gains))), 0.0)
    epsilon = parity.epsilon if parity else None
    sweep = _Sweep(profiles, gains, limit, seconds, search)
    policies = {}
    for k in sorted(set(ks), reverse=True):  # The looser k finds pairs for the tighter.
        solution = sweep.solve(k)
        gain = float((gains * solution.targeting).sum())
        gaps = np.abs(limit.contrasts @ solution.targeting)
        violation = float(np.max(gaps - limit.epsilon, initial=solution.violation))
        gap = max(solution.gain_bound - gain, 0.0)
        shortfall = gap if gap > MAX_RELATIVE_GAP * np.abs(gains).sum() else 0.0
        revenue = generic * len(gains) + gain
        policies[k] = (
            Policy(k, epsilon, solution.targeting, revenue, violation, gap, shortfall)
            if violation <= MAX_VIOLATION
            else Policy(k, epsilon, failure=f"the LP was not certified: violation {violation:.1e}")
        )
    return [policies[k] for k in ks]


def _check(users: int, gains: np.ndarray, ks: Sequence[float], parity: ParityLimit | None) -> None:
    if users == 0 or gains.shape != (users,) or not np.isfinite(gains).all():
        raise ValueError("Give at least one user, and one finite score for each profile.")
    if not all(k >= 0 for k in ks):
        raise ValueError("Each k must be 0 or more.")
    if parity is None:
        return
    if not 0 <= parity.epsilon < math.inf:
        raise ValueError("The parity limit must be finite, and 0 or more.")
    if parity.contrasts.shape[1:] != (users,) or not np.all(abs(parity.contrasts.sum(1)) < 1e-9):
        raise ValueError("Each parity contrast must have a weight per user, and sum to 0.")


class _Sweep:
    """One topic's LP at several k, which share the pairs that were found."""

    def __init__(
        self,
        profiles: sparse.csr_array,
        gains: np.ndarray,
        parity: ParityLimit,
        seconds: float,
        search: Search | None,
    ) -> None:
        self._gains, self._parity, self._seconds = gains, parity, seconds
        self._has_parity = len(parity.contrasts) > 0
        distinct, self._row_of = merge_identical(profiles)
        merge = sparse.csr_array((np.ones(len(gains)), self._row_of, np.arange(len(gains) + 1)))
        self._finder = PairFinder(distinct, search)
        # The search is quick when most users end at 0. If most would end at 1, solve for 1 - μ.
        self._mirrored = bool(gains.sum() > 0)
        self._merged_gains = (-gains if self._mirrored else gains) @ merge
        self._merged_contrasts = parity.contrasts @ merge
        self._neighbours: Neighbours | None = None
        self._lp: Relaxation | None = None
        self._latest = Plan(np.zeros(0), math.inf)
        self._solved: dict[tuple[float, float], _Solution] = {}

    def solve(self, k: float) -> _Solution:
        if k == math.inf:
            return self._without_pairs()
        total = float(self._gains.sum())
        same_for_all = _Solution(np.full(len(self._gains), float(total > 0)), max(total, 0.0))
        if k == 0:
            return same_for_all
        # Below 1, the optimum is k of the one at k = 1 and the rest of the one at k = 0.
        share = min(k, 1.0)
        limits = (max(k, 1.0), self._parity.epsilon / share)
        if limits not in self._solved:
            self._solved[limits] = self._with_pairs(*limits)
        part = self._solved[limits]
        return part._replace(
            targeting=share * part.targeting + (1 - share) * same_for_all.targeting,
            gain_bound=share * part.gain_bound + (1 - share) * same_for_all.gain_bound,
            violation=share * part.violation,
        )

    def _without_pairs(self) -> _Solution:
        free = _Solution((self._gains > 0) * 1.0, float(np.maximum(self._gains, 0).sum()))
        if not self._has_parity:
            return free
        lp = Relaxation(self._gains, self._parity.contrasts, k=1.0)
        lp.set_epsilon(self._parity.epsilon)
        with suppress(UnsolvedError):
            return _Solution(lp.solve(self._seconds), lp.dual_bound())
        return self._within(free, self._parity.epsilon)

    def _with_pairs(self, k: float, epsilon: float) -> _Solution:
        gains, clock = self._merged_gains, Clock("LP", self._seconds)
        try:
            if self._neighbours is None:
                search = self._finder.seconds(gains > 0, gains <= 0)
                clock.expect(len(gains), 1.5 * search + _SECONDS_A_USER * len(gains))
                self._neighbours = Neighbours(self._finder.timed(clock), gains > 0)
        except UnsolvedError:
            rough = _Solution(self._finder.best_by_cell(gains), float(gains[gains > 0].sum()))
            return self._within(self._by_user(rough), epsilon)
        lp = self._relaxation(self._neighbours, k, epsilon)
        with suppress(UnsolvedError):
            return self._by_user(self._generate_rows(lp, self._neighbours, clock))
        values = self._neighbours.repaired(self._latest.values, top=1 / k)
        tight = self._neighbours.exceeding(values, -FEASIBILITY)
        violation = largest_violation(self._neighbours, k * values, k, gains > 0, tight)
        so_far = _Solution(k * values, min(k * self._latest.cost, lp.dual_bound()), violation)
        return self._within(self._by_user(so_far), epsilon)

    def _relaxation(self, neighbours: Neighbours, k: float, epsilon: float) -> Relaxation:
        """The last one if only epsilon differs, or else one that starts from a guess."""
        if self._lp is not None and self._lp.k == k:
            self._lp.set_epsilon(epsilon)
            return self._lp
        self._lp = lp = Relaxation(self._merged_gains, self._merged_contrasts, k)
        guess, _ = self._latest = neighbours.guess(self._merged_gains, top=1 / k)
        lp.set_epsilon(epsilon)
        lp.add(neighbours.exceeding(guess, -_SLACK))
        lp.start_near(k * guess)
        return lp

    def _generate_rows(self, lp: Relaxation, neighbours: Neighbours, clock: Clock) -> _Solution:
        k, suspect, before = lp.k, np.ones(self._finder.users, bool), np.zeros(self._finder.users)
        for rounds in range(1, _ROUNDS + 1):
            clock.tell(f"round {rounds}, with {len(lp.pairs.source):,} rows")
            targeting, gains = lp.solve(clock.left), lp.net_gains()
            gainer, self._latest = gains > 0, self._latest._replace(values=targeting / k)
            # A pair that held can break only if its gainer rose or its loser fell.
            moved = np.where(gainer, targeting - before, before - targeting) > FEASIBILITY
            neighbours.search(targeting / k, gainer, ~gainer, suspect | moved, _VIOLATED / k)
            pairs = neighbours.worst(targeting / k, _VIOLATED / k)
            if len(pairs.source) == 0:
                if not self._has_parity:
                    targeting = self._lower_indifferent(targeting, k, gains == 0)
                violation = largest_violation(neighbours, targeting, k, gainer, lp.pairs)
                pairs = neighbours.worst(targeting / k, _VIOLATED / k)
                if len(pairs.source) == 0:
                    return _Solution(targeting, lp.dual_bound(), violation)
            lp.add(pairs)
            before, suspect = targeting, self._finder.mask(pairs.source, pairs.target)
        raise UnsolvedError(f"pairs were still violated after {_ROUNDS} rounds")

    def _by_user(self, merged: _Solution) -> _Solution:
        bound = merged.gain_bound + self._mirrored * float(self._gains.sum())
        return _Solution(self._mirror(merged.targeting)[self._row_of], bound, merged.violation)

    def _within(self, solution: _Solution, epsilon: float) -> _Solution:
        """Mixed with the best policy that treats all alike, as far as parity needs or it pays."""
        alike, targeting = float(self._mirrored), solution.targeting
        gap = np.abs(self._parity.contrasts @ targeting).max(initial=0.0)
        share = (epsilon / gap if gap > epsilon else 1.0) * (self._gains @ (targeting - alike) > 0)
        return solution._replace(targeting=np.clip(alike + share * (targeting - alike), 0, 1))

    def _lower_indifferent(self, targeting: np.ndarray, k: float, who: np.ndarray) -> np.ndarray:
        """Users who neither gain nor lose are targeted as little as the bound allows."""
        values = np.where(who, 0.0, self._mirror(targeting))
        pairs = self._finder.above(values / k, ~who, who, count=1, floor=0.0)
        values[pairs.target] = k * pairs.excess
        return self._mirror(values)

    def _mirror(self, targeting: np.ndarray) -> np.ndarray:
        return 1 - targeting if self._mirrored else targeting
