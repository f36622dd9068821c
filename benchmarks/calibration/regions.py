"""Populations for the spatial scan: users with one row or many, at one place or several."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from fairness.ads.scan.chance import Cells
from fairness.ads.scan.regions import circles, each_area
from fairness.ads.scan.significance import scan
from fairness.runtime.seeds import generator
from fairness.stats.audit import Sampling
from fairness.stats.intervals import LEVEL
from fairness.stats.measurement import Key

_SIDE, _SPACING = 12, 0.0045  # Sites, about 500 m apart.
_SITES = pd.DataFrame(
    [(row * _SPACING, column * _SPACING) for row in range(_SIDE) for column in range(_SIDE)],
    columns=["lat", "lon"],
).assign(area=range(_SIDE**2))
_PLANTED = [row * _SIDE + column for row in (3, 4, 5) for column in (3, 4, 5)]


@dataclass(frozen=True)
class Map:
    users: int = 3_000
    rate: float = 0.3
    rows: float = 1
    """For the median user. Beyond 1, their number is lognormal."""
    places: int = 1
    """The most that one user is seen at."""
    alike: Literal["rows", "users", "visits"] = "rows"
    """What has one outcome: each row, all of a user's rows, or those at one place."""
    busy_quarter: bool = False
    """Users who live in one corner have five times the rows."""
    planted: float | None = None
    """The rate in a square of nine sites."""
    regions: Literal["areas", "circles"] = "areas"

    def night(self, seed: int, replicates: int = 199) -> tuple[bool, bool, bool]:
        """Whether p is under 0.05, a region is listed, and the first is in the planted square."""
        cells = self._cells(generator(seed, "map", self))
        sites = _SITES.iloc[np.unique(cells.site)].reset_index(drop=True)
        cells = Cells(
            cells.user, np.unique(cells.site, return_inverse=True)[1], cells.rows, cells.hits
        )
        regions = each_area(sites)
        if self.regions == "circles":
            regions = circles(sites, np.bincount(cells.site, cells.rows), [500, 1000, 2000])
        measured, listed = scan(Key(campaign="map"), cells, regions, Sampling(seed, replicates))
        assert measured.evidence is not None
        is_alarm = measured.evidence.ci_low > 0
        return measured.evidence.p_value < LEVEL, is_alarm, bool(listed) and _is_planted(listed[0])

    def _cells(self, rng: np.random.Generator) -> Cells:
        popularity = rng.lognormal(0, 0.5, len(_SITES))
        haunts = rng.choice(len(_SITES), (self.users, self.places), p=popularity / popularity.sum())
        counts = np.ceil(self.rows * rng.lognormal(0, float(self.rows > 1), self.users)).astype(int)
        counts *= 1 + 4 * (self.busy_quarter & np.isin(haunts[:, 0], _PLANTED))
        user = np.repeat(np.arange(self.users), counts)
        haunt = (rng.geometric(0.5, len(user)) - 1) % self.places
        site = haunts[user, haunt]
        draws = {
            "rows": rng.random(len(user)),
            "users": rng.random(self.users)[user],
            "visits": rng.random(haunts.shape)[user, haunt],
        }[self.alike]
        rate = np.where(np.isin(site, _PLANTED), self.planted or self.rate, self.rate)
        rows = pd.DataFrame({"user": user, "site": site, "rows": 1, "hits": 1.0 * (draws < rate)})
        summed = rows.groupby(["user", "site"]).sum().reset_index()
        return Cells(*(summed[column].to_numpy() for column in summed))


def _is_planted(region: dict[str, float]) -> bool:
    if "area" in region:
        return region["area"] in _PLANTED
    return all(2.5 * _SPACING <= region[axis] <= 5.5 * _SPACING for axis in ("lat", "lon"))
