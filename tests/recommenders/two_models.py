"""A synthetic town of two districts, whose people are shown places near their homes."""

import numpy as np
import pandas as pd

USERS = np.array([f"user-{number:03}" for number in range(600)])
IS_OLD = np.arange(600) % 3 == 0
# Four in five of the old live in the east, and one in four of the young.
IS_EAST = np.where(IS_OLD, np.arange(600) % 5 > 0, np.arange(600) % 4 == 1)
VENUES = pd.DataFrame(
    {
        "venue": [f"v{number}" for number in range(24)],
        "lat": 48.2 + 0.001 * np.arange(24),
        "lon": np.repeat([16.3, 16.4], 12),
        "owner": ["chain", "Local", "local"] * 8,
    }
)


def lists(seed, length=6, steered=False):
    """Of each district's twelve venues, the last is never shown. Steering favours the chains."""
    rng = np.random.default_rng(seed)
    scores = rng.random((len(USERS), 11))
    scores += 0.6 * np.outer(IS_OLD & steered, np.arange(11) % 3 == 0)
    order = np.argsort(-scores)[:, :length]
    return pd.DataFrame(
        {
            "user": USERS.repeat(length),
            "venue": VENUES["venue"].to_numpy()[order + 12 * IS_EAST[:, None]].ravel(),
            "rank": np.tile(np.arange(1, length + 1), len(USERS)),
            "score": np.take_along_axis(scores, order, axis=1).ravel(),
        }
    )


def visits(seed, each):
    nearby = np.random.default_rng(seed).integers(12, size=(len(USERS), each))
    venues = VENUES["venue"].to_numpy()[nearby + 12 * IS_EAST[:, None]]
    return pd.DataFrame({"user": USERS.repeat(each), "venue": venues.ravel()})


def inputs():
    return {
        "venues": VENUES,
        "groups": pd.DataFrame({"user": USERS, "age": np.where(IS_OLD, "old", "young")}),
        "homes": pd.DataFrame({"user": USERS, "lat": 48.2, "lon": np.where(IS_EAST, 16.4, 16.3)}),
        "checkins": visits(1, 8).assign(time="2025-12-01"),
        "outcomes": visits(2, 2),
    }


def config(**section):
    return {
        "date": "2026-01-01",
        "inputs": {"venues": {"attributes": ["owner"]}},
        "evidence": {"replicates": 399},
        "recommenders": {"locations": {"kind": "venue"}, "top_k": 3, **section},
    }
