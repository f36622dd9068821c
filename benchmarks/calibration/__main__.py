"""`python -m benchmarks.calibration`: how often verdicts are wrong, over simulated nights."""

import argparse
import datetime as dt
import itertools
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.areas import Areas, Placebo, Voters
from benchmarks.calibration.campaigns import Campaign
from benchmarks.calibration.districts import Districts
from benchmarks.calibration.logs import Town
from benchmarks.calibration.models import Models
from benchmarks.calibration.nights import Population, audit_night, simulate
from benchmarks.calibration.portfolios import Portfolio, Totals
from benchmarks.calibration.regions import Map
from benchmarks.calibration.subgroups import Gerrymander, Prices
from benchmarks.calibration.venues import TwoLogs
from fairness.stats.breaches import carried_over, follow_breaches, p_of_change
from fairness.stats.intervals import LEVEL
from fairness.stats.settings import Limits
from fairness.tables import BREACHES

FLOOR = {"reached_impact_ratio": 0.8}
POPULATIONS: dict[str, Population] = {
    "40 places, fair": Town(with_emd=True),
    "40 places, bias 0.3": Town(bias=0.3, with_emd=True),
    "1,000 places, fair": Town(1000),
    "1,000 places, bias 0.3": Town(1000, 0.3),
    "3,000 places, the rarest tenth hidden": Town(
        3000, sizes=(600, 200), hides_rarest=True, with_emd=True
    ),
    "One group's activity far more spread, fair": Town(spreads=(2, 0.5)),
    "The same, bias 0.3": Town(bias=0.3, spreads=(2, 0.5)),
    "One group's activity far less spread, bias 0.15": Town(bias=0.15, spreads=(0.2, 2)),
    "One user has 90% of the biased group's rows": Town(bias=0.3, busiest=0.9),
    "Groups from home areas, ratio 0.66": Campaign(
        (2800, 1200), (0.5, 0.33), "areas", with_log=True
    ),
    "Groups from home areas, fair": Campaign((2800, 1200), (0.4, 0.4), "areas"),
    "A tenth of labels wrong, ratio 0.72": Campaign(
        (2400, 1600), (0.5, 0.36), "classifier", with_log=True
    ),
    "Labels from names, ratio 0.72": Campaign((2000, 2000), (0.5, 0.36), "names", with_log=True),
    "Three groups of 12, ratio 0.6": Campaign((3000, 3000, 12, 12, 12), (0.5, 0.3, 0.5, 0.5, 0.5)),
    "Six fair campaigns, five of them rare": Campaign((600, 400, 60), (0.3, 0.3, 0.3), unrelated=5),
}
RECOMMENDERS: dict[str, Population] = {
    "Two models alike, for the same users": Models(),
    "One group loses a third of its hits": Models(loss=0.33),
    "The same, where no other list changes": Models(loss=0.33, redrawn=0),
    "The same, in the arms of a test": Models((1200, 400, 120, 52), loss=0.33, users="arms"),
    "The same, where 2% of lists hit": Models(rate=0.02, loss=0.33),
    "The same, with groups as probabilities": Models((1500, 900), loss=0.33, wrong_labels=0.4),
    "Hits differ by district alone": Models(is_segregated=True),
    "Nearby places alone, within districts": Districts(),
    "The same, bias 0.2": Districts(bias=0.2),
    "The same, with 250 places in each district": Districts(250, 0.2),
    "The same, with activity far more spread": Districts(bias=0.2, spread=1.8),
    "Against the rest, fair": Districts(is_within=False, is_segregated=False),
    "Against the rest, bias 0.2": Districts(bias=0.2, is_within=False, is_segregated=False),
    "Two logs alike, at 40 venues": TwoLogs(),
    "One group is no longer shown the rarest third of them": TwoLogs(loss=1),
    "The same, at 1,000 venues": TwoLogs(1000, 1),
}
SUBGROUPS = {
    "Fair, under a floor of 1": Gerrymander(floor=1),
    "The same, with attributes of areas": Gerrymander(floor=1, of_areas=True),
    "6% of users at 0.8, the floor": Gerrymander(ratio=0.8),
    "6% of users at 0.5": Gerrymander(ratio=0.5),
    "6% of users at 0.3": Gerrymander(ratio=0.3),
    "The same, marked by three attributes": Gerrymander(ratio=0.3, depth=3),
    "The same, in nine neighbouring areas": Gerrymander(ratio=0.3, depth=0),
}
OFFERS = {
    "By row": Prices(surcharge=1),
    "By row, 200 rows": Prices(rows=200),
    "By area, 48 areas": Prices(48, surcharge=1),
    "By area, 400 areas": Prices(400),
}
DATA = Path(os.environ.get("PLACEFAIR_DATA", Path(__file__).parents[3] / "shared" / "data"))
UNTIDY: dict[str, Population] = {
    "Groups of 60, 25 and 12 areas that differ, fair": Areas(),
    "The same, ratio 0.6": Areas(ratio=0.6),
    "The same, with areas that differ far more, fair": Areas(concentration=2),
    "One group loses 40% of its served rows, fair": Portfolio(
        users=2000, lost=(0, 0.4), loses="hits"
    ),
    "One group loses 60% of its unserved users, ratio 0.6": Portfolio(
        users=2000, ratio=0.6, lost=(0, 0.6), loses="misses"
    ),
    "20 campaigns, each at a ratio of 0.8": Portfolio(20, ratio=0.8),
    "Totals of 8 impressions a person, fair": Totals(),
    "The same, with a variance of 0.1": Totals(moved=0.1),
    "The same, with `reached`": Totals(moved=0.1, says_reached=True),
}
# Users move in buckets from 20,000 on.
_CROWD, _AT_THE_LIMIT = (14_000, 6_000, 3_000, 200, 12), (0.5, 0.4, 0.4, 0.4, 0.5)
MANY: dict[str, Population] = {
    "19,000 users, ratio 0.8": Campaign((10_000, 6_000, 2_800, 188, 12), _AT_THE_LIMIT),
    "23,000 users, ratio 0.8": Campaign(_CROWD, _AT_THE_LIMIT),
    "23,000 users, fair": Campaign(_CROWD, (0.3,) * 5),
    "24,000 users with groups from home areas, ratio 0.66": Campaign(
        (16_800, 7_200), (0.5, 0.33), "areas"
    ),
    "23,000 users at 40 places, fair": Town(sizes=_CROWD),
    "The same, bias 0.15": Town(bias=0.15, sizes=_CROWD),
}
REAL: dict[str, Population] = {
    "Omaha's offers, ten attributes of noise": Placebo(DATA),
    "North Carolina's Democrats, by race": Voters(DATA, "dem"),
    "Its Republicans": Voters(DATA, "rep"),
    "Its unaffiliated voters": Voters(DATA, "non"),
}

# Each with its limits, the rows that are asked about, and the verdict that they should get.
DECISIONS: dict[str, tuple[Population, Limits, str, str]] = {
    "A fair log of 10,000 users at 40 places passes 0.05": (
        Town(sizes=(6000, 3000, 1000), unlabelled=0),
        {"parity_kl": 0.05, "calibration_kl": 0.05},
        "limit > 0",
        "pass",
    ),
    "A fair campaign of 10,000 users passes 0.8": (
        Campaign((6000, 3000, 1000), (0.3, 0.3, 0.3)),
        FLOOR,
        "limit > 0",
        "pass",
    ),
    "The same with a tenth of labels wrong": (
        Campaign((6000, 4000), (0.3, 0.3), "classifier"),
        FLOOR,
        "limit > 0",
        "pass",
    ),
    "30% against 45% breaches, for 300 users each": (
        Campaign((300, 300), (0.45, 0.3)),
        {"reached_gap": 0},
        "limit == 0",
        "breach",
    ),
    "The same beside five fair campaigns that reach 1%": (
        Campaign((300, 300), (0.45, 0.3), unrelated=5),
        {"main": {"reached_gap": 0}},
        "limit == 0",
        "breach",
    ),
    "A ratio of 0.6 breaches beside three groups of 12": (
        POPULATIONS["Three groups of 12, ratio 0.6"],
        FLOOR,
        "limit > 0 and group == 'b'",
        "breach",
    ),
    "A group of 200 that is not in the log breaches": (
        Campaign((600, 400, 200), (0.3, 0.3, -1)),
        FLOOR,
        "limit > 0 and group == 'c'",
        "breach",
    ),
    "A fair campaign in 300 areas that differ passes 0.8": (
        Areas((200, 100)),
        FLOOR,
        "limit > 0",
        "pass",
    ),
    "A fair campaign that loses 30% of every group passes 0.8": (
        Portfolio(users=4000, lost=(0.3, 0.3)),
        FLOOR,
        "limit > 0",
        "pass",
    ),
    "A ratio of 0.5 breaches, though that group loses 10% of its users": (
        Portfolio(users=2000, ratio=0.5, lost=(0, 0.1)),
        FLOOR,
        "limit > 0 and group == 'b'",
        "breach",
    ),
    "A model as good as the baseline passes 0.03, for 10,000 users": (
        Models((6000, 3000, 1000)),
        {"hit_rate_change": 0.03},
        "limit > 0",
        "pass",
    ),
    "A fall from 40% to 27% breaches 0.03, for 200 users": (
        Models(loss=0.33),
        {"hit_rate_change": 0.03},
        "limit > 0 and group == '200'",
        "breach",
    ),
    "Nearby places alone pass 0.05 within districts, for 10,000 users": (
        Districts(sizes=(6000, 3000, 1000)),
        {"parity_within_kl": 0.05},
        "limit > 0",
        "pass",
    ),
}
MAPS = {
    "One row each": Map(),
    "One row each, 1% targeted": Map(rate=0.01),
    "Many rows at home, all with one outcome": Map(rows=5, alike="users"),
    "The same, with five times the rows in one quarter": Map(
        rows=5, alike="users", busy_quarter=True
    ),
    "Many rows at five places, 2% targeted": Map(rate=0.02, rows=5, places=5),
    "Many rows at five places, all with one outcome": Map(rows=5, places=5, alike="users"),
    "Many rows at five places, with one outcome at each": Map(rows=5, places=5, alike="visits"),
    "The same, over circles": Map(rows=5, places=5, alike="visits", regions="circles"),
}
BIASES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6)


def errors(nights: int) -> Iterator[list[str]]:
    return _errors(POPULATIONS, nights)


def recommenders(nights: int) -> Iterator[list[str]]:
    return _errors(RECOMMENDERS, nights)


def untidy(nights: int) -> Iterator[list[str]]:
    """The real populations need the public data sets."""
    return _errors(UNTIDY | (REAL if DATA.is_dir() else {}), nights, "breach_at_the_limit")


def many(nights: int) -> Iterator[list[str]]:
    return _errors(MANY, nights, "breach_at_the_limit")


def _errors(
    populations: dict[str, Population], nights: int, breach: str = "false_breach"
) -> Iterator[list[str]]:
    yield ["Population", "False passes", "Nights with a false breach", "Coverage", "Worst covered"]
    for name, population in populations.items():
        rows = simulate(population, nights)
        # Numbered campaigns are alike, so they are counted together.
        rows["campaign"] = rows["campaign"].fillna("").str.replace(r"\d", "", regex=True)
        cells = rows.groupby(["metric", "campaign", "group"], dropna=False)[
            ["held", "false_pass"]
        ].mean()
        metric, _, group = cells["held"].idxmin()
        breached = rows.groupby("night")[breach].any().mean()
        shares = (cells["false_pass"].max(), breached, cells["held"].min())
        yield [
            name,
            *(f"{share:.1%}" for share in shares),
            f"`{metric}`, {group if isinstance(group, str) else 'all'}",
        ]


def decisions(nights: int) -> Iterator[list[str]]:
    yield ["Case", "Nights"]
    for name, (population, limits, asked, verdict) in DECISIONS.items():
        rows = simulate(population, nights // 2, limits).query(asked)
        yield [name, f"{(rows['verdict'] == verdict).groupby(rows['night']).all().mean():.0%}"]


def power(nights: int) -> Iterator[list[str]]:
    metrics = ["parity_kl", "calibration_kl", "delivered_gap"]
    yield ["Users in the group", "Bias", "`parity_kl`", "`calibration_kl`", "Ad gap"]
    for group, bias in product((1, 2), BIASES):
        town = Town(bias=bias, biased=group)
        rows = simulate(town, nights // 2)
        found = (
            rows[rows["group"] == town.names[group]]
            .groupby("metric")[["found", "true_harm"]]
            .mean()
        )
        cells = (f"{found['found'][m]:.0%} ({found['true_harm'][m]:.3f})" for m in metrics)
        yield [town.names[group], f"{bias:g}", *cells]


def year(nights: int) -> Iterator[list[str]]:
    """Fair nights in a row, at limits of 0."""
    limits: Limits = dict.fromkeys(
        ["popularity_kl", "parity_kl", "calibration_kl", "delivered_gap"], 0
    )
    judged = [audit_night(Town(), night, limits) for night in range(365 * nights // 200)]
    yield [f"In {len(judged)} fair nights", "Alarms"]
    for needed in (1, 2):
        breaches, alarms = BREACHES.conform(), 0
        for night, rows in enumerate(judged):
            date = dt.date.fromordinal(740_000 + night)
            rows, breaches = follow_breaches(
                rows, carried_over(breaches), date, needed, rows["verdict"] != "breach"
            )
            alarms += (rows["verdict"] == "breach").any()
        yield [f"Breaches, with `breach_after = {needed}`", str(alarms)]
    changes = sum((p_of_change(*pair) < LEVEL).any() for pair in itertools.pairwise(judged))
    yield ["Changes beyond chance", str(changes)]


def scan(nights: int) -> Iterator[list[str]]:
    """Each map when it is fair, and with a square in which the rate is 30 points higher."""
    yield ["Users have", "Fair: alarms", "Fair: p under 0.05", "Planted: found"]
    for name, town in MAPS.items():
        under, alarms, _ = np.mean([town.night(night) for night in range(2 * nights)], axis=0)
        planted = replace(town, planted=town.rate + 0.3)
        found = np.mean([planted.night(night)[2] for night in range(nights // 2)])
        yield [name, f"{alarms:.1%}", f"{under:.1%}", f"{found:.0%}"]


def search(nights: int) -> Iterator[list[str]]:
    """A run's breaches with the search on. The ratio is the mean of those that it reports."""
    yield ["Population", "Any breach", "By the search", "Reported ratio"]
    for name, population in SUBGROUPS.items():
        rows = pd.concat(population.night(n).assign(night=n) for n in range(nights))
        breaches = rows.query("verdict == 'breach'")
        found = breaches.query("group_source == 'search'")
        shares = (f"{each['night'].nunique() / nights:.1%}" for each in (breaches, found))
        yield [name, *shares, f"{found['value'].mean():.2f}" if len(found) else ""]


def offers(nights: int) -> Iterator[list[str]]:
    """The worst of the gap, the adjusted gap and the ratio, each with its limit at the truth."""
    yield ["Prices", "False passes", "False breaches"]
    for name, population in OFFERS.items():
        rows = pd.concat(map(population.night, range(nights)))
        wrong = rows.eval("passes = most < true\nbreaches = least > true").groupby("metric")
        yield [name, *(f"{wrong[each].mean().max():.1%}" for each in ("passes", "breaches"))]


def main() -> None:
    studies = {
        study.__name__: study
        for study in (
            errors,
            recommenders,
            untidy,
            many,
            decisions,
            power,
            year,
            scan,
            search,
            offers,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(studies))
    parser.add_argument("--nights", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.studies or studies:
        lines = studies[name](arguments.nights)
        header = next(lines)
        for line in chain([header, ["---"] * len(header)], lines):
            print(f"| {' | '.join(line)} |", flush=True)
        print()


if __name__ == "__main__":
    main()
