"""A criterion's divergences with all their evidence, from one log's counts on the driver."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fairness.evidence.divergence import DivergenceTest
from fairness.evidence.dominance import busiest_shares, if_dominated
from fairness.evidence.inference import (
    UNKNOWN_MIX,
    Replicates,
    reaching,
    weigh,
    with_second_estimate,
    without_pass,
)
from fairness.evidence.intervals import Z
from fairness.groups.members import Members
from fairness.measuring.measurement import Measurement

_FEW_REPLICATES = 40
_NEGLIGIBLE = 0.001


@dataclass(frozen=True)
class Target:
    """Groups x places, or the users' own history as users x places. With neither, `overall`."""

    fixed: np.ndarray | None = None
    history: sparse.csr_array | None = None

    def replicates(self, test: DivergenceTest) -> Replicates:
        if self.history is not None:
            return test.against_history(self.history)
        return test.against_overall() if self.fixed is None else test.against_fixed(self.fixed)

    def merged(self, into: sparse.csr_array) -> "Target":
        return Target(
            *(None if side is None else side @ into for side in (self.fixed, self.history))
        )


def weigh_slices(
    slices: Mapping[int, Measurement],
    test: DivergenceTest,
    target: Target,
    members: Members,
    coarser: Iterable[tuple[str, np.ndarray]] = (),
) -> Iterator[Measurement]:
    """`slices` is by position among the test's. `coarser` gives each place's larger cell."""
    replicates, worst = target.replicates(test), -math.log(test.alpha)
    busiest = busiest_shares(members.weights, test.counts.sum(axis=1))
    errors = members.undoable_errors
    if errors:
        linear, upper = test.unmixed(errors, target.fixed, target.history)
    is_noisy = (np.nan_to_num(replicates.null[:, list(slices)]).mean(axis=0) > _NEGLIGIBLE).any()
    floors = [
        (cells, _lowest_limits(test, target, cell_of))
        for cells, cell_of in (coarser if is_noisy else ())
    ]
    for at, measured in slices.items():
        measured = weigh(measured, replicates, at).noting(members.assumption)
        if errors and np.isfinite(upper[at]):
            measured = reaching(with_second_estimate(measured, linear[at]), min(upper[at], worst))
        elif members.errors:
            measured = without_pass(measured, worst, UNKNOWN_MIX)
        measured = if_dominated(
            measured, busiest[at] if test.slicing == "group" else busiest.max(), worst
        )
        yield replace(measured, coarser=tuple((cells, limits[at]) for cells, limits in floors))


def _lowest_limits(test: DivergenceTest, target: Target, cell_of: np.ndarray) -> np.ndarray:
    """About where the upper end of a fair system's interval lies, 9 times in 10."""
    into = sparse.eye_array(cell_of.max() + 1, format="csr")[cell_of]
    merged = replace(test, counts=test.counts @ into, replicates=_FEW_REPLICATES)
    null = np.nan_to_num(target.merged(into).replicates(merged).null)
    return null.mean(axis=0) + 2 * Z * null.std(axis=0)
