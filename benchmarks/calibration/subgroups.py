"""Populations for the search for the worst-off subgroup, and for offers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.calibration.campaigns import reach_of
from benchmarks.calibration.nights import METRICS, members_of
from fairness.features.groups.members import Groups, everyone
from fairness.offers.metrics import offer_metrics
from fairness.offers.settings import Offers, Outcome
from fairness.runtime.seeds import generator
from fairness.stats.audit import Sampling
from fairness.stats.controls import Controls
from fairness.stats.correction import corrected
from fairness.stats.derived import by_group
from fairness.stats.means import Means
from fairness.stats.measurement import Key
from fairness.stats.subgroups.confirming import with_confirmed
from fairness.stats.subgroups.search import Search
from fairness.stats.verdicts import harms, judge
from fairness.tables import MEASUREMENTS, SUBGROUPS

_SIDE = 12  # Home areas lie on a square of so many each way.


@dataclass(frozen=True)
class Gerrymander:
    """Half of the users see an ad. Those of one subgroup see it `ratio` times as often."""

    users: int = 6_000
    attributes: int = 5
    ratio: float = 1
    depth: int = 2
    """The attributes that mark the subgroup. With none, it is nine neighbouring areas."""
    floor: float = 0.8
    of_areas: bool = False
    """The attributes belong to areas, whose rates differ for reasons of their own."""

    def night(self, seed: int) -> pd.DataFrame:
        """The judged rows."""
        rng, count = generator(seed, "gerrymander", self), _SIDE**2
        home = rng.integers(count, size=self.users)
        shares = [0.25, 0.75] if self.depth < 3 else [0.4, 0.6]
        labels = rng.choice(2, (count if self.of_areas else self.users, self.attributes), p=shares)
        labels = labels[home] if self.of_areas else labels
        is_inside = (home // _SIDE < 3) & (home % _SIDE < 3)
        if self.depth:
            is_inside = (labels[:, : self.depth] == 0).all(axis=1)
        rates = rng.uniform(0.2, 0.8, count)[home] if self.of_areas else 0.5
        hits = rng.random(self.users) < rates * np.where(is_inside, self.ratio, 1)

        table = (
            pd.DataFrame(np.array(["few", "many"])[labels])
            .add_prefix("a")
            .reset_index(names="user")
        )
        rows = table.melt("user", var_name="attribute", value_name="group").assign(weight=1.0)
        homes = pd.Series(home.astype(str))
        north, east = np.divmod(np.arange(count), _SIDE)
        places = pd.DataFrame({"name": None, "lat": north / 100, "lon": east / 100}).rename(
            index=str
        )
        limits = {"reached_impact_ratio": self.floor}
        search = Search(
            lambda name, _: limits.get(name), homes[: self.users * (not self.of_areas)], places
        )
        found = reach_of(
            hits * 1.0, Groups(rows, home_areas=homes), Sampling(seed, 199, search=search)
        )
        judged = judge(
            MEASUREMENTS.conform(m.as_row() for m in corrected(found)), {**limits}, METRICS
        )
        return with_confirmed(judged, SUBGROUPS.conform(search.rows), {**limits}, METRICS)


@dataclass(frozen=True)
class Prices:
    """Skewed prices that rise with a control, which is higher for the first of three groups."""

    areas: int = 0
    """If any, the groups belong to them, and each has a price level of its own."""
    rows: int = 3_000
    surcharge: float = 0

    def night(self, seed: int) -> pd.DataFrame:
        """By group and metric: the harms `least`, `most` and `true`."""
        rng, shares = generator(seed, "prices", self), np.array([0.25, 0.35, 0.4])
        area = rng.integers(self.areas, size=self.rows) if self.areas else np.arange(self.rows)
        units = self.areas or self.rows
        group = np.searchsorted(shares.cumsum(), (np.arange(units) + 0.5) / units)[area]
        control = rng.normal(group == 0, 1.5)
        level = rng.normal(size=units)[area] * bool(self.areas)
        prices = (
            50 + control + level + rng.exponential(3, self.rows) + self.surcharge * (group == 0)
        )
        members = members_of(group, list("abc"))
        members = members.of_areas(area) if self.areas else members
        low, high = np.quantile(prices, [0.01, 0.99])
        ones, sampling = np.ones((self.rows, 1)), Sampling(seed, 199)
        whole = Means(
            everyone(self.rows), prices[:, None] - low, ones, sampling, 0, np.array([high - low])
        )
        held = Controls(control[:, None], np.zeros((self.rows, 0), int))
        means = replace(whole, worse="higher", origin=low, controls=held, are_benefits=False).by(
            members
        )
        offers = Offers(outcomes={"price": Outcome(worse="higher")}, adjust_for=["control"])
        metrics = {metric.name: metric for metric in offer_metrics(offers)}
        gap = 1 + self.surcharge
        truths = {"price_gap": gap, "price_gap_adjusted": self.surcharge, "price_ratio": gap / 53}
        first = (by_group(metrics[name], Key(), means)[0] for name in truths)
        table = MEASUREMENTS.conform(measured.as_row() for measured in first)
        return harms(table, metrics).assign(
            metric=table["metric"], true=table["metric"].map(truths)
        )
