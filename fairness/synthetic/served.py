"""What the city's app served: recommendations, with one planted bias, and ads, with none."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fairness.synthetic.clock import daytimes
from fairness.synthetic.people import STEERED
from fairness.synthetic.venues import neighbourhood_centres, neighbourhood_sizes

# What each recommender adds to an outlet's log-odds for users of the steered nationality.
OUTLET_LIFT = {"nearby": 0.0, "sponsored": 3.0}
CAMPAIGNS = {"gym_trial": "health", "rail_pass": "travel"}
_DAYS = 28
_CATALOGUE = 120
_SIGHTS_LISTED, _OUTLETS_LISTED = 8, 2


def make_recommendations(
    people: pd.DataFrame, venues: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Ranked lists of ten. Candidates do not depend on groups: the bias is in the scores alone."""
    logs = [_log(name, lift, people, venues, rng) for name, lift in OUTLET_LIFT.items()]
    return pd.concat(logs, ignore_index=True)


def _log(
    name: str, lift: float, people: pd.DataFrame, venues: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    requests = 1 + rng.poisson(2 * people.activity.clip(upper=8) / people.activity.mean())
    askers = people.iloc[rng.permutation(np.repeat(np.arange(len(people)), requests))]
    listed, odds = _candidates(len(askers), venues, rng)
    steered = (askers.nationality == STEERED).to_numpy()
    odds += lift * (steered[:, None] & venues.outlet.to_numpy()[listed])

    order = np.argsort(-odds, axis=1)
    length = listed.shape[1]
    ids = np.array([f"r{number:07d}" for number in range(1, len(askers) + 1)], dtype=object)
    return pd.DataFrame(
        {
            "user": np.repeat(askers.user.to_numpy(), length),
            "time": np.repeat(np.sort(daytimes(len(askers), _DAYS, rng)), length),
            "venue": venues.venue.to_numpy()[np.take_along_axis(listed, order, 1).ravel()],
            "recommender": name,
            "request": np.repeat(ids, length),
            "rank": np.tile(np.arange(1, length + 1), len(askers)),
            "score": expit(np.take_along_axis(odds, order, 1).ravel()).round(5),
        }
    )


def _candidates(
    requests: int, venues: pd.DataFrame, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Popular venues near where the user stands and two outlets, with the log-odds of a click."""
    sights = venues[~venues.outlet].nlargest(_CATALOGUE, "popularity")
    offsets = neighbourhood_centres()[:, None] - sights[["x", "y"]].to_numpy()
    pull = np.log(sights.popularity.to_numpy()) - np.linalg.norm(offsets, axis=2) / 2_500
    pull = (pull - pull.mean()) / pull.std()
    standing = rng.choice(len(pull), requests, p=neighbourhood_sizes())

    near = _draw(pull[standing], _SIGHTS_LISTED, rng)
    outlets = venues.index[venues.outlet].to_numpy()
    far = _draw(np.zeros((requests, len(outlets))), _OUTLETS_LISTED, rng)
    listed = np.hstack([sights.index.to_numpy()[near], outlets[far]])
    odds = np.hstack([0.3 * pull[standing[:, None], near] - 1.5, np.full(far.shape, -2.5)])
    return listed, odds + rng.normal(0, 0.6, odds.shape)


def _draw(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` columns from each row without replacement, by the Gumbel top-k trick."""
    return np.argsort(log_weights + rng.gumbel(size=log_weights.shape), axis=1)[:, -count:]


def make_deliveries(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Impressions, targeted by interests that no group has more of."""
    campaigns = []
    for campaign, topic in CAMPAIGNS.items():
        seen = people.iloc[np.repeat(np.arange(len(people)), 1 + rng.poisson(5, len(people)))]
        targeted = rng.random(len(seen)) < np.where(seen[topic], 0.75, 0.2)
        columns = {
            "user": seen.user.to_numpy(),
            "time": daytimes(len(seen), _DAYS, rng),
            "campaign": campaign,
            "targeted": targeted.astype(int),
        }
        campaigns.append(pd.DataFrame(columns))
    return pd.concat(campaigns).sort_values("time", kind="stable")
