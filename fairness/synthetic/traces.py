"""Raw device fixes: walks between hotels and sights, and the noise that cleaning has to remove."""

import numpy as np
import pandas as pd

from fairness.synthetic.clock import LAST_DAY
from fairness.synthetic.people import NATIONALITIES
from fairness.synthetic.venues import degrees

# The size of the study in Weydemann et al.
DEVICES, WALKS = 539, 1_400
_DAYS = 90
_SIGHTS, _HOTELS = 60, 25
_WALK_M = (1_500, 3_200)
_TRAM_SPEED = 7.5
_TRAM_RIDES = 0.2
_HABIT = 0.7  # Retracing a route gives personal recommenders something to learn.


def make_traces(
    people: pd.DataFrame, venues: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    carriers = people.dropna(subset="nationality").head(DEVICES)
    central = venues[np.hypot(venues.x, venues.y) < 2_800]
    sights = central.nlargest(_SIGHTS, "popularity")
    spots = sights[["x", "y"]].to_numpy()
    hotels = central[["x", "y"]].sample(_HOTELS, random_state=rng).to_numpy()
    street_m = np.abs(hotels[:, None] - spots).sum(axis=2)
    # Out of walking range a sight is all but ruled out, so that every hotel has somewhere to go.
    reach = np.where((street_m > _WALK_M[0]) & (street_m < _WALK_M[1]), 1, 1e-9)
    taste = {name: sights.popularity * rng.lognormal(0, 0.6, _SIGHTS) for name in NATIONALITIES}

    extra_walks = round(len(carriers) * (WALKS / DEVICES - 1))
    walks = 1 + rng.multinomial(extra_walks, np.full(len(carriers), 1 / len(carriers)))
    users, times, points = [], [], []
    for user, nationality, count in zip(carriers.user, carriers.nationality, walks, strict=True):
        hotel = rng.integers(_HOTELS)
        appeal = reach[hotel] * taste[nationality].to_numpy()
        arrival = LAST_DAY - rng.integers(count, _DAYS + count)
        favourite, *others = rng.choice(spots, count + 1, p=appeal / appeal.sum())
        for day, other in enumerate(others, start=1):
            sight = favourite if rng.random() < _HABIT else other
            seconds, path = _outing(hotels[hotel], sight, day % 2 == 0, rng)
            start = arrival + day + np.timedelta64(rng.integers(8 * 3_600, 19 * 3_600), "s")
            users += [user] * len(seconds)
            times.append(start + seconds.astype("timedelta64[s]"))
            points.append(path)
    return _as_recorded(np.array(users), np.concatenate(times), np.vstack(points), rng)


def _outing(
    hotel: np.ndarray, sight: np.ndarray, homeward: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A walk along two streets, then a stay or, now and then, a tram straight back."""
    start, end = (sight, hotel) if homeward else (hotel, sight)
    by_tram = rng.random() < _TRAM_RIDES
    stops = np.array([start, (hotel[0], sight[1]), end, start if by_tram else end])
    metres = np.linalg.norm(np.diff(stops, axis=0), axis=1)
    last_leg = metres[2] / _TRAM_SPEED if by_tram else rng.uniform(6, 14) * 60
    arrivals = np.cumsum([0, *metres[:2] / rng.uniform(1.2, 1.6), last_leg])
    seconds = np.cumsum(rng.integers(20, 31, int(arrivals[-1] / 25)))
    return seconds, np.column_stack([np.interp(seconds, arrivals, axis) for axis in stops.T])


def _as_recorded(
    users: np.ndarray, times: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Adds jitter, spikes, repeated timestamps, and runs of (0, 0) from a lost signal."""
    repeats = 1 + (rng.random(len(users)) < 0.01)
    users, times, points = (np.repeat(rows, repeats, axis=0) for rows in (users, times, points))
    spread_m = np.where(rng.random(len(users)) < 0.005, 900, 4)
    points = points + rng.normal(0, 1, points.shape) * spread_m[:, None]
    fixes = pd.DataFrame({"user": users, "time": times, **degrees(*points.T)})
    lost = np.convolve(rng.random(len(users)) < 0.002, np.ones(4), mode="same") > 0
    fixes.loc[lost, ["lat", "lon"]] = 0.0
    return fixes
