"""The synthetic inputs and the config from which the release wrote `two_nights`.

The stored values follow from every number here, so none may change.
"""

import numpy as np
import pandas as pd

USERS = [f"user-{index:02}" for index in range(48)]
EAST = 24  # The first users are from the east, the others from the west.
DAYS = ["2026-01-01", "2026-01-02", "2026-01-03"]
ROWS, COLUMNS = 2, 6

CONFIG = """
window_days = 1

[inputs]
traces.path = "traces.csv"
checkins.path = "checkins.csv"
venues.path = "venues.csv"
groups.path = "groups.csv"
recommendations.path = "log"
interests.path = "interests.csv"
deliveries.path = "deliveries"

[recommenders]
locations = { kind = "square", centre = [48.2, 16.37] }
criteria = [
    { name = "business_size_kl", of = "class", target = { path = "sizes.csv" } },
    { name = "audience_kl", of = "group", given = "class", target = "overall" },
    { name = "personal_kl", of = "class", given = "user", target = "history" },
]

[recommenders.study]
models = ["mc", "random", "tests.release.plugin:familiar", "tests.release.plugin:declines"]
steps = [2, 4]

[recommenders.rerank]

[ads]
digits = [3]
k = [1, inf]
interests.classes = ["bar"]
parity.epsilon = [0.05]

[limits]
parity_kl = 0.05
delivered_gap = 0.05
reached_impact_ratio = 0.8
"""


def in_degrees(row, column):
    """Whole numbers are the middles of the grid's cells."""
    cell = 15_000 / 64 / (6_371_008.8 * np.pi / 180)
    lat, lon = 48.2 + (row + 0.5) * cell, 16.37 + (column + 0.5) * cell / np.cos(np.radians(48.2))
    return {"lat": np.round(lat, 5), "lon": np.round(lon, 5)}


def venues():
    """One in each cell, so that a cell's class is its venue's."""
    index = np.arange(ROWS * COLUMNS)
    classes = np.where(index % 2, "large", "small").astype(object)
    classes[[2, 9]] = "bar"
    return pd.DataFrame(
        {
            "venue": [f"v{each}" for each in index],
            **in_degrees(*np.divmod(index, COLUMNS)),
            "class": classes,
            "name": [f"Venue {each}" for each in index],
        }
    )


def traces(rng):
    """Everyone walks the length of one street at 1.3 m/s, with a fix each minute."""
    columns = np.arange(3 * (COLUMNS - 1) + 1) / 3
    times = pd.date_range("2025-12-01 12:00", periods=len(columns), freq="min")
    walks = []
    for user in USERS:
        place = in_degrees(rng.randint(ROWS), columns[:: rng.choice([1, -1])])
        walks.append(pd.DataFrame({"user": user, "time": times, **place}))
    return pd.concat(walks)


def checkins(rng):
    user = np.repeat(USERS, 4)
    venue = [f"v{each}" for each in rng.randint(ROWS * COLUMNS, size=len(user))]
    return pd.DataFrame({"user": user, "time": "2025-12-02 18:00", "venue": venue})


def log(rng, day):
    """From 2 January, each side is shown a street of its own."""
    rows = []
    for index, user in enumerate(USERS):
        shown = rng.permutation(ROWS * COLUMNS)
        if day >= "2026-01-02":
            shown = shown[(shown < COLUMNS) == (index < EAST)]
        rows += [(user, f"v{venue}", rank) for rank, venue in enumerate(shown[:4], 1)]
    rows.append((USERS[0], "closed", 9))  # An unknown venue, so that a row is set aside.
    table = pd.DataFrame(rows, columns=["user", "venue", "rank"])
    return table.assign(time=f"{day} 09:00", recommender="homepage", request=table["user"] + day)


def deliveries(rng, day):
    """The west is seldom targeted."""
    chance = np.repeat(np.where(np.arange(len(USERS)) < EAST, 0.8, 0.05), 2)
    targeted = (rng.random_sample(len(chance)) < chance).astype(int)
    columns = {"time": f"{day} 10:00", "campaign": "loans", "targeted": targeted, "count": 20}
    return pd.DataFrame({"user": np.repeat(USERS, 2), **columns})


def interests(rng):
    """No two scores are equal, so that only one policy is the best."""
    score = (rng.random_sample(len(USERS)) * 0.7 + 0.3 * (np.arange(len(USERS)) < EAST)).round(6)
    label = (rng.random_sample(len(USERS)) < score).astype(int)
    return pd.DataFrame({"user": USERS, "topic": "travel", "score": score, "label": label})


def write_town(folder, last_day, extra=""):
    """Returns the config. The logs are as they stood on the night after `last_day`."""
    rng = np.random.RandomState(0)  # Unlike a Generator's, its numbers are the same in every NumPy.
    sides = ["east"] * EAST + ["west"] * (len(USERS) - EAST)
    tables = {
        "venues": venues(),
        "groups": pd.DataFrame({"user": USERS, "side": sides}),
        "sizes": pd.DataFrame({"outcome": ["small", "large", "bar"], "weight": [3, 1, 1]}),
        "traces": traces(rng),
        "checkins": checkins(rng),
        "interests": interests(rng),
    }
    for day in DAYS[: DAYS.index(last_day) + 1]:
        tables |= {f"log/{day}": log(rng, day), f"deliveries/{day}": deliveries(rng, day)}
    for name, table in tables.items():
        path = folder / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False)
    config = folder / "audit.toml"
    config.write_text(CONFIG + extra)
    return config
