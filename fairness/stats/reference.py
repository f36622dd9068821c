"""The group that impact ratios are against: the highest whose rate is known well enough.

A small group is often the highest by luck, and as the reference it would blur every ratio.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fairness.features.groups.members import Members, is_leftover
from fairness.stats.audit import Sampling
from fairness.stats.intervals import LEVEL, TIE, quietly

_PRECISE = 0.05  # A standard error, as a share of the rate.
_NEAR_THE_BEST = 2  # Where no rate is that precise: a multiple of the smallest error.
_CLEARLY = 0.001
_SMALLEST = 0.02  # Of the people.


@dataclass(frozen=True)
class Reference:
    among: np.ndarray
    """Which groups may be the reference, in the log or in a replicate of it."""
    group: int
    note: str


def choose_reference(
    members: Members, hits: np.ndarray, trials: np.ndarray, judged: np.ndarray, sampling: Sampling
) -> Reference | None:
    """None unless two groups are `judged`."""
    if judged.sum() < 2:
        return None
    weights, names = members.weights, np.array(members.names, object)
    with quietly():
        rates = (weights.T @ hits) / (weights.T @ trials)
        users = (weights.T @ trials) ** 2 / (weights.power(2).T @ trials**2)
    # Clopper and Pearson's bounds hold for any outcomes from 0 to 1, however few the users.
    won, lost = rates * users + TIE, np.maximum(1 - rates, 0) * users + TIE
    if named := sampling.reference_groups.get(members.attribute):
        among = names == named
    else:
        errors = _relative_errors(members, hits, trials)
        fit = may_be_reference(members.names, members.sizes, judged, sampling.unlabelled)
        among = fit & (errors <= max(_PRECISE, _NEAR_THE_BEST * errors[fit].min()))
        # However rough its rate, a group that is plainly higher must not be passed over.
        at_least = special.betaincinv(won, lost + 1, _CLEARLY / judged.sum())
        among |= fit & (at_least > rates[among].max())
    group = int(np.where(among, rates, -1).argmax())

    might = (
        judged
        & (special.betainccinv(won + 1, lost, LEVEL / 2) > rates[group] + TIE)
        & (names != names[group])
    )
    why = "which the config names" if named else "the highest group whose rate is known well enough"
    note = f"against {names[group]}, {why}"
    if might.any():
        rivals = names[might][np.argsort(-rates[might], kind="stable")]
        more = f" and {len(rivals) - 5} more" if len(rivals) > 5 else ""
        note += f" ({', '.join(rivals[:5])}{more} might be higher)"
    return Reference(among, group, note)


def best_treated(
    members: Members, means: np.ndarray, worse: str, judged: np.ndarray, sampling: Sampling
) -> Reference | None:
    """For any mean, in either direction."""
    if judged.sum() < 2:
        return None
    among = may_be_reference(members.names, members.sizes, judged, sampling.unlabelled)
    why = "the best-treated group"
    if named := sampling.reference_groups.get(members.attribute):
        among, why = np.array(members.names, object) == named, "which the config names"
    turned = np.nan_to_num(-means if worse == "higher" else means, nan=-np.inf)
    group = int(np.where(among, turned, -np.inf).argmax()) if among.any() else None
    return (
        None if group is None else Reference(among, group, f"against {members.names[group]}, {why}")
    )


def may_be_reference(
    names: Sequence[str], sizes: np.ndarray, judged: np.ndarray, unlabelled: str | None
) -> np.ndarray:
    """No leftover group and no very small one, unless there is no other."""
    is_named = judged & ~np.array([is_leftover(name) or name == unlabelled for name in names])
    is_named |= judged & (sizes == sizes.max())  # The largest group is no leftover, by any name.
    is_large = sizes >= _SMALLEST * sizes.sum()
    return next(fit for fit in (is_named & is_large, is_named, judged) if fit.any())


def _relative_errors(members: Members, hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """From the spread of all users, so that a group's own luck does not make it seem precise."""
    weights, errors = members.weights, members.undoable_errors
    covariance = (weights.T @ weights).toarray()
    if errors:
        covariance = errors.unmixed(errors.unmixed(covariance).T)
    spread = np.std(hits - hits.sum() / trials.sum() * trials) / max(hits.mean(), TIE)
    return spread * np.sqrt(covariance.diagonal().clip(0)) / np.maximum(members.sizes, TIE)
