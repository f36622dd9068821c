"""Recommenders that only count: the Markov chain and the two yardsticks."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from fairness.recommenders.models.protocol import CannotTrain, Fit, Training
from udfs.scorers import Popularity, Transitions, at_random


def markov_chain(training: Training) -> Iterator[Fit]:
    """Transitions with skipping: a location reached over n others counts 1 / 2^n."""
    visits, shape = training.visits, (training.location_slots,) * 2
    if not visits.position.any():
        raise CannotTrain("no trip has a move in its training part")
    counts = sparse.csr_array(shape)
    for skipped in range(4):
        rows = np.flatnonzero(visits.position > skipped)
        moves = visits.location[rows - skipped - 1], visits.location[rows]
        counts = counts + sparse.csr_array((np.full(len(rows), 0.5**skipped), moves), shape=shape)
        if skipped:
            totals = np.maximum(counts.sum(axis=1), 1)
            yield Fit({"skip": skipped}, Transitions(sparse.diags_array(1 / totals) @ counts))


def most_visited(training: Training) -> Iterator[Fit]:
    visits = np.bincount(training.visits.location, minlength=training.location_slots)
    yield Fit({}, Popularity(visits / visits.sum()))


def random(training: Training) -> Iterator[Fit]:
    yield Fit({}, at_random)
