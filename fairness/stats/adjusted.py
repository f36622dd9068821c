"""A group's gap with some columns held equal: its coefficient in a least-squares fit.

By the Frisch-Waugh-Lovell theorem, that is the slope of what the controls leave of the outcome on
what they leave of being in the group. Its deviation has a closed form, so nothing is refitted.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fairness.stats.chance import NoEvidence, Noise, Paired, Tested, unseen_share
from fairness.stats.intervals import NOTHING, TIE
from fairness.stats.means import Means
from fairness.stats.statistic import Draw, Statistic

_LEAST_LEFT = 1e-6  # Of the variation in who is in the group.
_ALL_APART = 0.95
_NOTHING_TO_COMPARE = "the controls say who is in this group, so nothing is left to compare"
_SEPARATED = (
    "the controls set this group wholly apart from the others, so the value is an extrapolation; "
    "fewer controls would decide it"
)
_SHARES_ARE_PEOPLE = "people of one group fare alike, whatever the make-up of their area"


def adjusted_gap(means: Means, group: int, score: int) -> dict[str, Any]:
    """The parts of its `Estimand`."""
    members, controls = means.members, means.controls
    assert controls is not None
    trials = means.trials_of(score) * controls.is_complete
    inside, people = members.column(group), members.people * (trials > 0)
    outcome = means.totals[:, score] / np.maximum(trials, NOTHING) * (trials > 0)
    fit = means.fitting(score)
    unexplained, rest = inside - fit(inside), outcome - fit(outcome)
    left, whole = (
        trials @ unexplained**2,
        trials @ inside**2 - (trials @ inside) ** 2 / trials.sum(),
    )
    value = trials @ (unexplained * rest) / left if left > _LEAST_LEFT * whole + TIE else np.nan

    def by_unit(of_rows: np.ndarray) -> np.ndarray:
        return members.pooled(trials * of_rows)

    # Each unit's pull on the value, as if it were left out. With few units, less would understate.
    errors, leverage = rest - value * unexplained, by_unit(unexplained**2) / left
    alone = leverage if members.alike is None else leverage / members.alike
    variance = members.squared(by_unit(unexplained * errors) / np.maximum(1 - alone, 0.1)).sum()
    usual = np.sum(by_unit(errors) ** 2 / np.maximum(by_unit(trials > 0), NOTHING)) / trials.sum()
    deviation = np.sqrt(max(variance, usual * members.squared(by_unit(unexplained)).sum())) / left
    sides = np.array([people @ inside, people @ (1 - inside)])
    unseen = means.reach[score] * np.hypot(*unseen_share(sides))
    paired = Paired(1 / members.squared(leverage).sum(), deviation, (unseen, unseen))

    is_certain = bool(np.isin(inside, (0, 1)).all())
    positions = [inside - unexplained, *controls.numbers.T] if is_certain else []
    apart = max((_share_apart(each, inside > 0, trials) for each in positions), default=0)

    def chance(tested: Tested) -> Noise:
        if apart >= _ALL_APART:
            raise NoEvidence(_SEPARATED)
        return paired(tested)

    def values(draw: Draw, _: bool) -> np.ndarray:
        return np.full(1 if draw is Draw.OBSERVED else means.sampling.replicates, value)

    if not is_certain:  # A fit on the chances of being in the group undoes their mixing already.
        members = replace(members, errors=None, assumption=members.assumption or _SHARES_ARE_PEOPLE)
    return {
        "statistic": Statistic(values),
        "chance": chance,
        "members": members,
        "can_unmix": False,
        "users": sides[0],
        "others": sides[1],
        "left_out": apart,
        "if_undefined": _NOTHING_TO_COMPARE,
    }


def _share_apart(positions: np.ndarray, is_inside: np.ndarray, trials: np.ndarray) -> float:
    """Of the group's rows: those beyond either end of the others' range."""
    theirs, own = positions[~is_inside & (trials > 0)], trials * is_inside
    if not (len(theirs) and own.any()):
        return 0
    return own @ ((positions < theirs.min() - 1e-6) | (positions > theirs.max() + 1e-6)) / own.sum()
