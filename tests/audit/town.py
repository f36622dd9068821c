"""A small synthetic town as pandas tables, for runs from end to end."""

import numpy as np
import pandas as pd

VENUES = pd.DataFrame(
    {
        "venue": [f"v{index}" for index in range(8)],
        "lat": 48.2 + 0.0113 * np.arange(8),
        "lon": 16.3 + 0.0071 * np.arange(8),
        "class": ["small", "large"] * 4,
    }
)
USERS = [f"user-{index:03}" for index in range(124)]
GROUPS = pd.DataFrame({"user": USERS, "side": ["east"] * 60 + ["=west"] * 60 + ["isle"] * 4})


def events(day, seed, rows=600, steered=False):
    """With `steered`, users from the east see only the first two venues."""
    rng = np.random.default_rng(seed)
    user = rng.integers(len(USERS), size=rows)
    venue = rng.integers(len(VENUES), size=rows)
    venue = np.where(steered & (user < 60), venue % 2, venue)
    times = pd.Timestamp(day) + pd.to_timedelta(rng.integers(86_400, size=rows), "s")
    return pd.DataFrame(
        {"user": np.take(USERS, user), "time": times, "venue": VENUES["venue"].to_numpy()[venue]}
    )


def write_town(folder, extra=""):
    """Returns the config. Its log has one file a day, of which the second is steered."""
    (folder / "log").mkdir(parents=True)
    VENUES.to_csv(folder / "venues.csv", index=False)
    GROUPS.to_csv(folder / "groups.csv", index=False)
    events("2025-06-01", 0, 1500).to_csv(folder / "checkins.csv", index=False)
    events("2026-01-01", 1).to_csv(folder / "log" / "01.csv", index=False)
    events("2026-01-02", 2, steered=True).to_csv(folder / "log" / "02.csv", index=False)
    config = folder / "audit.toml"
    config.write_text(
        """
        date = 2026-01-02
        window_days = 2
        inputs.checkins.path = "checkins.csv"
        inputs.venues.path = "venues.csv"
        inputs.groups.path = "groups.csv"
        inputs.recommendations.path = "log"
        recommenders.locations.kind = "venue"
        limits.parity_kl = 0.01
        """
        + extra
    )
    return config
