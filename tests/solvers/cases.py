"""Small random populations, rich in ties, twins and users who share nothing."""

import numpy as np
from hypothesis import strategies as st

from fairness.solvers.distance import visit_shares


def random_profiles(rng, users, cells, visits=4):
    counts = np.zeros((users, cells))
    popularity = 1 / np.arange(1, cells + 1)
    user = np.repeat(np.arange(users), rng.integers(1, visits + 1, users))
    np.add.at(counts, (user, rng.choice(cells, len(user), p=popularity / popularity.sum())), 1)
    return visit_shares(counts)


@st.composite
def populations(draw, most=60):
    """Profiles, and a generator for whatever else the test needs."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    users, cells = int(rng.integers(2, most)), draw(st.sampled_from([2, 5, 20, 200]))
    return random_profiles(rng, users, cells, draw(st.sampled_from([2, 6, 30]))), rng


def two_groups(rng, users):
    """Weights of two sides, neither empty: hard, or soft over several orders of magnitude."""
    left = rng.random(users) ** 4 if rng.random() < 0.5 else (rng.random(users) < 0.4) * 1.0
    left[:2] = 1, 0
    return left, 1 - left


def contrast(left, right):
    return left / left.sum() - right / right.sum()
