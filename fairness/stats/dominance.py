"""Groups in which one user has most of the rows, so that the rows say little of the others."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from fairness.stats.causes import Cause, Note
from fairness.stats.intervals import TIE
from fairness.stats.measurement import Measurement

_ADVICE = 'evidence.weighting = "users" weighs each user alike'
DOMINATED = Note(
    Cause.NO_PASS, f"one user has most of these rows, and can hide how the others fare; {_ADVICE}"
)


def busiest_shares(
    members: sparse.csr_array, rows: np.ndarray, heads: np.ndarray | float = 1
) -> np.ndarray:
    """For each group, the share of its rows that its busiest user has."""
    weighted = sparse.csr_array(members.multiply((rows / heads)[:, None]))
    if not weighted.nnz:
        return np.zeros(members.shape[1])
    return weighted.max(axis=0).toarray().ravel() / np.maximum(rows @ members, TIE)


def dominance_warnings(measurements: Iterable[Measurement]) -> list[str]:
    """One for each real system."""
    groups = defaultdict(set)
    for key in (measured.key for measured in measurements if DOMINATED in measured.notes):
        if key.steps is None:
            groups[key.recommender or key.campaign].add(key.group or "the whole log")
    return [
        f"{system}: one user has most of the rows of {', '.join(sorted(names)[:10])}"
        f"{' and others' if len(names) > 10 else ''}, which can hide a bias. {_ADVICE}."
        for system, names in sorted(groups.items())
    ]
