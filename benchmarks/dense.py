"""The LP and the EMD as the paper states them, over all pairs. Tests compare with these too."""

import highspy
import numpy as np
import ot
from scipy import sparse


def distances(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """Total variation between all rows, a cell at a time, which beats `cdist` on sparse rows."""
    result = np.ones((left.shape[0], right.shape[0]))
    ours, theirs = left.tocsc(), right.tocsc()
    for cell in range(left.shape[1]):
        here, there = (slice(*side.indptr[cell : cell + 2]) for side in (ours, theirs))
        shared = np.minimum.outer(ours.data[here], theirs.data[there])
        result[np.ix_(ours.indices[here], theirs.indices[there])] -= shared
    return np.maximum(result, 0, out=result)


def all_pairs_gain(
    apart: np.ndarray,
    gains: np.ndarray,
    k: float,
    contrasts: np.ndarray | None = None,
    epsilon: float = 0.0,
) -> float:
    """The most that `gains @ targeting` can be, from HiGHS with a two-sided row per pair."""
    users = len(gains)
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.addVars(users, np.zeros(users), np.ones(users))
    highs.changeColsCost(users, np.arange(users), -gains)

    def keep_within(rows: sparse.csr_array, limits: np.ndarray) -> None:
        highs.addRows(len(limits), -limits, limits, rows.nnz, rows.indptr, rows.indices, rows.data)

    if k < np.inf:
        first, second = np.triu_indices(users, 1)
        identity = sparse.eye_array(users, format="csr")
        keep_within(identity[first] - identity[second], k * apart[first, second])
    if contrasts is not None:
        keep_within(sparse.csr_array(contrasts), np.full(len(contrasts), epsilon))
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(f"The all-pairs LP ended with {highs.getModelStatus()}")
    return -highs.getObjectiveValue()


def dense_emd(profiles: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> float:
    costs = distances(profiles[left > 0], profiles[right > 0])
    supply, demand = left[left > 0] / left.sum(), right[right > 0] / right.sum()
    _, log = ot.emd(supply, demand, costs, numItermax=10**10, log=True)
    if log["warning"]:
        raise RuntimeError(log["warning"])
    return float(log["cost"])
