"""Check-ins and tagged photos."""

import numpy as np
import pandas as pd

from fairness.synthetic.clock import daytimes
from fairness.synthetic.people import TOPICS
from fairness.synthetic.venues import degrees

VISITS_PER_USER = 707_265 / 22_300  # New York in Riederer and Chaintreau.
_DAYS = 180
_NEAR_HOME = 0.55
_FOR_AN_INTEREST = 0.13
_RETURNS = 0.3
_PHOTOS = 0.35
_EVERYDAY_TAGS = ("city", "friends", "food", "sunset", "weekend", "art", "coffee", "night")


def make_visits(
    people: pd.DataFrame, venues: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Check-ins and photos. A few more photos than the visits have no place."""
    total = round(VISITS_PER_USER * len(people))
    counts = 1 + rng.multinomial(total - len(people), people.activity / people.activity.sum())
    who = np.repeat(np.arange(len(people)), counts)
    first = np.repeat(np.cumsum(counts) - counts, counts)
    where = _destinations(people.iloc[who], venues, rng)

    earlier = rng.integers(first, np.arange(total) + 1)
    where = np.where(rng.random(total) < _RETURNS, where[earlier], where)

    is_first = np.arange(total) == first
    is_photo = is_first | (rng.random(total) < _PHOTOS)
    checkins = pd.DataFrame(
        {
            "user": people.user.to_numpy()[who[~is_photo]],
            "time": daytimes((~is_photo).sum(), _DAYS, rng),
            "venue": venues.venue.to_numpy()[where[~is_photo]],
        }
    )
    spots = venues[["x", "y"]].to_numpy()[where[is_photo]]
    spots += rng.normal(0, 4, spots.shape)
    placed = _photos(people.iloc[who[is_photo]], is_first[is_photo], rng).assign(
        **degrees(*spots.T)
    )
    unplaced = _photos(people.iloc[rng.choice(who, total // 50)], False, rng)
    photos = pd.concat([placed, unplaced])[["user", "time", "lat", "lon", "tags"]]
    return checkins.sort_values("time", kind="stable"), photos.sort_values("time", kind="stable")


def _destinations(
    visitors: pd.DataFrame, venues: pd.DataFrame, rng: np.random.Generator
) -> np.ndarray:
    """A venue for each visit: anywhere in town, near home, or one that serves an interest."""
    popularity = venues.popularity.to_numpy()
    where = np.empty(len(visitors), dtype=int)

    def send(visits: np.ndarray, among: np.ndarray) -> None:
        chances = popularity[among] / popularity[among].sum()
        where[visits] = rng.choice(among, visits.sum(), p=chances)

    send(np.ones(len(where), dtype=bool), np.arange(len(venues)))
    near_home = rng.random(len(where)) < _NEAR_HOME
    for home in np.unique(visitors.home):
        send(
            near_home & (visitors.home.to_numpy() == home),
            venues.index[venues.neighbourhood == home],
        )
    for topic, kind in TOPICS.items():
        keen = visitors[topic].to_numpy() & (rng.random(len(where)) < _FOR_AN_INTEREST)
        send(keen, rng.choice(venues.index[venues["class"] == kind], 25, replace=False))
    return where


def _photos(
    takers: pd.DataFrame, tells_all: np.ndarray | bool, rng: np.random.Generator
) -> pd.DataFrame:
    """Where `tells_all`, a photo carries every interest, so each user's label is in the data."""
    tags = rng.choice(np.array(_EVERYDAY_TAGS, dtype=object), len(takers))
    for topic in TOPICS:
        tagged = takers[topic].to_numpy() & (tells_all | (rng.random(len(takers)) < 0.2))
        tags[tagged] += f";{topic}"
    times = daytimes(len(takers), _DAYS, rng)
    return pd.DataFrame({"user": takers.user.to_numpy(), "time": times, "tags": tags})
