"""The list of areas that meets a floor on impact ratios, and differs least from a fence.

    minimise    sum over areas of  residents * |x - inside|,   each x 0 or 1
    subject to  a group's share inside >= floor * top,  for each attribute's groups
                top >= the share of each group that may be the reference
                residents inside >= the smallest audience
                at least half of those who are inside stay there
                x <= its parent's x,  and some x is 1 in each needed set

HiGHS solves it with fractions first, and then in whole areas for those that are least settled.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import highspy
import numpy as np
from scipy import sparse

from fairness.solvers.clock import Clock, UnsolvedError

_GAP = 0.005  # Closing the last half percent can take hours.
_MOST_NODES = 100  # Unlike a time limit, it gives the same answer on every machine.
_UNSETTLED = (20, 150, 1_000)  # Areas left to choose among, on each try.
_STAYING = 0.5
_MARGIN = 1e-5  # Above HiGHS's tolerance.
_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": _GAP,
    "mip_max_nodes": _MOST_NODES,
}


class NoListError(UnsolvedError):
    """No list meets the floors."""


@dataclass(frozen=True)
class Choices:
    """Each array has an entry for each area."""

    inside: np.ndarray
    """The share of it that the fence now holds."""
    residents: np.ndarray
    must_be_in: np.ndarray
    may_be_in: np.ndarray
    parents: np.ndarray
    """Positions, or -1 for none."""
    needed: Sequence[Sequence[int]] = ()


@dataclass(frozen=True)
class Floor:
    spread: np.ndarray
    """Groups x areas: the share of each group's residents who live in each area."""
    ratio: float
    references: list[int]


@dataclass(frozen=True)
class SmallestFence:
    is_inside: np.ndarray
    changed: float
    """The residents who move in or out."""
    fewest_changed: float
    """No list that keeps the rules moves fewer."""


def smallest_fence(
    choices: Choices, floors: Sequence[Floor], min_audience: float, seconds: float
) -> SmallestFence:
    clock, inside, residents = Clock(seconds=seconds), choices.inside, choices.residents
    areas, highs = np.arange(len(inside)), _model(choices, floors, min_audience)

    def solve() -> np.ndarray | None:
        clock.require(0)
        highs.setOptionValue("time_limit", highs.getRunTime() + clock.left)
        highs.run()
        is_found = highs.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible
        return np.array(highs.getSolution().col_value)[areas] if is_found else None

    if (shares := solve()) is None:
        clock.require(0)
        raise NoListError
    least = highs.getObjectiveValue()
    order = _least_settled_first(choices, shares, np.array(highs.getSolution().col_dual)[areas])
    highs.changeColsIntegrality(len(areas), areas, np.ones(len(areas), np.uint8))
    for count in _UNSETTLED:
        free = order[: count + np.count_nonzero(shares.round(6) % 1)]
        low, high = shares.round(), shares.round()
        low[free], high[free] = 0, 1
        highs.changeColsBounds(len(areas), areas, low, high)
        if (found := solve()) is not None:
            changed = residents @ np.abs(found.round() - inside)
            least = highs.getInfo().mip_dual_bound if len(free) == len(order) else least
            return SmallestFence(found > 0.5, changed, min(least, changed))
        is_infeasible = highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible
        if is_infeasible and len(free) == len(order):
            raise NoListError
    raise UnsolvedError("the solver found no list of whole areas")


def _model(choices: Choices, floors: Sequence[Floor], min_audience: float) -> highspy.Highs:
    inside, residents, highs = choices.inside, choices.residents, highspy.Highs()
    for option in _OPTIONS.items():
        highs.setOptionValue(*option)
    areas, tops = len(inside), np.eye(len(floors))
    highs.addVars(areas, choices.must_be_in * 1.0, (choices.may_be_in | choices.must_be_in) * 1.0)
    highs.addVars(len(tops), np.zeros(len(tops)), np.full(len(tops), np.inf))
    # A park costs next to nothing, and still changes sides only for a reason.
    highs.changeColsCost(areas, np.arange(areas), np.maximum(residents, 1e-3) * (1 - 2 * inside))
    highs.changeObjectiveOffset(residents @ inside)

    def at_least(bound: float, rows: np.ndarray | sparse.csr_array) -> None:
        rows = sparse.csr_array(rows)
        low, high = (np.full(rows.shape[0], end) for end in (bound, np.inf))
        highs.addRows(len(low), low, high, rows.nnz, rows.indptr, rows.indices, rows.data)

    audience = max(residents @ inside, 1)
    at_least(min_audience / audience, residents[None] / audience)
    # Otherwise a small fence would simply move to some balanced area across the city.
    at_least(_STAYING, (residents * inside)[None] / audience)
    for floor, top in zip(floors, tops, strict=True):
        # So that the shares inside are near 1, and the solver's tolerance is as fine for any fence.
        own, top = residents.sum() / audience * floor.spread, np.tile(top, (len(floor.spread), 1))
        at_least(0, np.c_[own, -(floor.ratio + _MARGIN * (floor.ratio < 1)) * top])
        at_least(0, np.c_[-own, top][floor.references])
    each, children = sparse.eye_array(areas, format="csr"), np.flatnonzero(choices.parents >= 0)
    at_least(0, each[choices.parents[children]] - each[children])
    for needed in choices.needed:
        at_least(1, np.isin(np.arange(areas), needed)[None] * 1.0)
    return highs


def _least_settled_first(choices: Choices, shares: np.ndarray, duals: np.ndarray) -> np.ndarray:
    """The areas that may change: those in fractions, then those on the edge that cost least."""
    parents, is_in = choices.parents, shares > 1e-6
    is_on_edge = np.where(
        is_in, ~np.isin(np.arange(len(shares)), parents[is_in]), (parents < 0) | is_in[parents]
    )
    order = np.lexsort([np.abs(duals), ~is_on_edge, shares.round(6) % 1 == 0])
    return order[(choices.may_be_in & ~choices.must_be_in)[order]]
