"""Whole nights on millions of rows: from scratch, and from what the night before stored."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.checkins import LAST_DAY, Crowd
from benchmarks.harness import Row, Side, command, faster, require_agreement
from benchmarks.ingest import GEOTAGGED
from fairness.tables import KEY

LOG_DAYS, YESTERDAY = 90, LAST_DAY - dt.timedelta(days=1)
CONFIG = f"""
date = {LAST_DAY}
window_days = 30
inputs.checkins.path = "checkins"
inputs.recommendations.path = "recommendations"
inputs.groups.path = "groups"
inputs.venues.path = "venues"
recommenders.locations = {{ kind = "square", centre = [40.73, -73.95], side_m = 60000, cells = 64 }}
"""


class City:
    """Check-ins over `years`, and a log in daily files, both until yesterday."""

    def __init__(
        self,
        folder: Path,
        crowd: Crowd,
        checkins: int,
        log: int,
        years: int = 2,
    ) -> None:
        self.folder, self._crowd = folder, crowd
        self._daily = {"checkins": checkins // (365 * years), "recommendations": log // LOG_DAYS}
        crowd.write_history(folder / "checkins", checkins, 365 * years)
        for back in range(1, LOG_DAYS):
            self._write_day("recommendations", LAST_DAY - dt.timedelta(days=back))
        users, venues = np.arange(crowd.users), np.arange(20_000)
        pd.DataFrame({"user": users, "side": users % 3}).to_csv(folder / "groups", index=False)
        lat, lon = crowd.places[venues].T
        listed = pd.DataFrame({"venue": venues, "lat": lat, "lon": lon, "class": venues % 7})
        listed.to_csv(folder / "venues", index=False)
        (folder / "audit.toml").write_text(CONFIG)

    def write_today(self) -> None:
        for name in self._daily:
            self._write_day(name, LAST_DAY)

    def audit(self, output: str) -> Side:
        return command("audit", self.folder / "audit.toml", "--output", self.folder / output)

    def store_yesterday(self, output: str) -> None:
        arguments = self.folder / "audit.toml", "--output", self.folder / output
        command(*arguments, "--date", YESTERDAY, module="jobs.ingest")

    def _write_day(self, name: str, day: dt.date) -> None:
        self._crowd.write(self.folder / name / f"{day}.csv", self._daily[name], day, 1)


def _require_same_values(ours: Path, theirs: Path) -> None:
    """Of two output folders' last nights, wherever both give a value."""
    last = (pd.read_parquet(max(output.glob("history/*"))) for output in (ours, theirs))
    both = pd.merge(*(rows.dropna(subset="value") for rows in last), on=KEY)
    agrees = np.allclose(both["value_x"], both["value_y"], rtol=1e-6, atol=1e-6)
    require_agreement(len(both) > 0 and agrees, f"{ours} and {theirs}")


def next_night(scratch: Path) -> Iterator[Row]:
    crowd, half = Crowd.behind(GEOTAGGED), GEOTAGGED // 2
    city = City(scratch / "short", crowd, half, half)
    city.store_yesterday("ours")
    city.write_today()
    ours, afresh = city.audit("ours"), city.audit("afresh")
    _require_same_values(city.folder / "ours", city.folder / "afresh")
    yield faster(
        "The next night on 16.5M rows", "ours from scratch", ours, afresh, 2, "same values"
    )

    older = City(scratch / "long", crowd, 10 * half, half, years=20)
    older.store_yesterday("ours")
    older.write_today()
    long = older.audit("ours")
    ratio = long.seconds / ours.seconds
    work = "The same with 10 times the check-ins, over 20 years"
    reached = f"{ratio:.1f} times"
    yield Row(work, "ours above", long, ours, "at most 1.5 times", reached, ratio <= 1.5)


ROWS = {"next-night": next_night}
