"""What each group lost beyond an even loss, as a share of its rows."""

import numpy as np
import pandas as pd
from scipy import special

from fairness.features.groups.members import Members
from fairness.stats.intervals import TIE, Z

_CLEARLY = 3.3  # Standard errors. Chance goes beyond them once in 1,000.
_RARE = 0.02  # For an exact tail, over all groups.
_SIZEABLE, _NOTABLE, _OF_A_GROUP = 0.05, 0.01, 0.1


def beyond_the_least(
    members: Members, lost: np.ndarray, rows: np.ndarray, is_judged: np.ndarray
) -> np.ndarray:
    """Beyond the group that lost least, or 0 if chance explains the differences."""
    weights, lost, rows = members.unit_weights, members.pooled(lost), members.pooled(rows)
    own = np.array([weights.T @ lost, weights.T @ rows, weights.power(2).T @ members.squared(rows)])
    # The spread is that of all labelled units, since a small group's own can be none at all.
    is_labelled, usual = weights.sum(axis=1) > 0, own[0].sum() / own[1].sum()
    spread = (
        members.squared(lost - usual * rows) @ is_labelled / (members.squared(rows) @ is_labelled)
    )

    def rate_and_variance(lost: np.ndarray, rows: np.ndarray, squares: np.ndarray) -> np.ndarray:
        return np.array([lost / rows, spread * squares / rows**2])

    rates, variances = rate_and_variance(*own)
    theirs, of_theirs = rate_and_variance(*(own.sum(axis=1, keepdims=True) - own))
    is_apart = np.abs(rates - theirs) > _CLEARLY * np.sqrt(variances + of_theirs) + TIE
    # A rare loss is far from normal, so a binomial tail must agree.
    draws = usual * (1 - usual) / np.maximum(variances, TIE)
    hits, misses = rates * draws + TIE, (1 - rates) * draws + TIE
    tail = np.fmin(
        special.betainc(hits, misses + 1, usual), special.betaincc(hits + 1, misses, usual)
    )
    if not (is_apart & is_judged & (tail < _RARE / max(is_judged.sum(), 1))).any():
        return np.zeros(len(rates))
    # A small group may lose little by luck, so the least is that of one which is sure to be low.
    least = rates[np.nanargmin(np.where(is_judged, rates + Z * np.sqrt(variances), np.inf))]
    return np.nan_to_num((rates - least) / (1 - least)).clip(min=0)


def if_all_were_its(hidden: float, of_groups: np.ndarray, of_all: float) -> np.ndarray:
    """A loss that hides whom it fell on counts against each group, once it is sizeable."""
    shares = hidden / np.maximum(of_groups + hidden, TIE)
    is_large_for_it = (hidden >= _NOTABLE * of_all) & (shares >= _OF_A_GROUP)
    return shares * (is_large_for_it | (hidden >= _SIZEABLE * of_all))


def between_systems(*by_user: pd.DataFrame | None) -> float:
    """What one of two systems lost beyond the other. None stands for one that lost nothing."""

    def rate_and_variance(own: pd.DataFrame) -> tuple[float, float]:
        rate = own["lost"].sum() / own["rows"].sum()
        known = own[own.index.notna()]
        return rate, ((known["lost"] - rate * known["rows"]) ** 2).sum() / own["rows"].sum() ** 2

    (low, one), (high, other) = sorted(
        (0, 0) if o is None else rate_and_variance(o) for o in by_user
    )
    return (high - low) / (1 - low) if high - low > _CLEARLY * np.sqrt(one + other) + TIE else 0
