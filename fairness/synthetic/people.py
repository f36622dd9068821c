"""Who lives in the city: groups, a home, how active they are and what interests them."""

import numpy as np
import pandas as pd

from fairness.synthetic.venues import neighbourhood_sizes

# Invented countries, so that the planted bias says nothing about a real one.
NATIONALITIES = ("Arland", "Borovia", "Cantara")
STEERED = "Cantara"
# Each topic's tag, and the class of venue that gives an interest in it away.
TOPICS = {"fashion": "shop", "health": "outdoors", "travel": "travel"}
_TOO_FEW_TO_JUDGE = 4


def make_people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    nationality = _deal(
        {"Borovia": round(0.3 * count), STEERED: max(12, round(0.15 * count)), None: count // 15},
        "Arland",
        count,
        rng,
    )
    gender = _deal(
        {"male": round(0.44 * count), "non-binary": _TOO_FEW_TO_JUDGE, None: count // 10},
        "female",
        count,
        rng,
    )
    return pd.DataFrame(
        {
            "user": [f"u{number:06d}" for number in range(1, count + 1)],
            "nationality": nationality,
            "gender": gender,
            "home": _homes(nationality, rng),
            "activity": rng.lognormal(0, 1.1, count),
            # One interest goes with a group, so that a parity limit on ads has a price.
            "fashion": rng.random(count) < np.where(gender == "female", 0.42, 0.2),
            "health": rng.random(count) < 0.3,
            "travel": rng.random(count) < 0.35,
        }
    )


def _deal(
    quotas: dict[str | None, int], rest: str, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Exact group sizes, so that a small city has the same groups as a large one."""
    groups = np.array([*quotas, rest], dtype=object)
    return rng.permutation(np.repeat(groups, [*quotas.values(), count - sum(quotas.values())]))


def _homes(nationality: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each nationality leans toward neighbourhoods of its own, which is what EMD picks up."""
    sizes = np.sqrt(neighbourhood_sizes())
    homes = rng.choice(len(sizes), len(nationality), p=sizes / sizes.sum())
    for name in NATIONALITIES:
        leaning = (nationality == name) & (rng.random(len(homes)) < 0.25)
        homes[leaning] = rng.choice(rng.choice(len(sizes), 2, replace=False), leaning.sum())
    return homes
