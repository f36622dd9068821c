"""A delivery service's quotes, by district."""

import numpy as np
import pandas as pd

from fairness.synthetic.districts import LEFT_OUT

_QUOTES = 12_000


def make_offers(census: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Poor districts lie further out, which explains their fees and not their waits."""
    incomes = pd.qcut(census[LEFT_OUT] / census["total"], 3, ["high", "middle", "low"]).to_numpy()
    district = rng.choice(len(census), _QUOTES, p=census["total"] / census["total"].sum())
    is_poor, luck = incomes[district] == "low", rng.normal(size=len(census))[district]
    distance = rng.gamma(4, 0.6, _QUOTES) + is_poor
    wait = 20 + 2 * distance + 7 * is_poor + 0.5 * luck + rng.normal(0, 5, _QUOTES)
    return pd.DataFrame(
        {
            "area": census["area"].to_numpy()[district],
            "income": incomes[district].astype(str),
            "distance_km": distance.round(1),
            "fee": (2 + 0.6 * distance + rng.normal(0, 0.3, _QUOTES)).round(2),
            "wait_minutes": wait.round(),
        }
    )
