"""When things happen in the city."""

import numpy as np

LAST_DAY = np.datetime64("2025-06-30")


def daytimes(count: int, days: int, rng: np.random.Generator) -> np.ndarray:
    """Times between 07:00 and 23:00 on the last `days` days."""
    seconds = rng.triangular(7, 17, 23, count) * 3_600
    return LAST_DAY - rng.integers(days, size=count) + seconds.astype("timedelta64[s]")
