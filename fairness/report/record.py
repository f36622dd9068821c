"""What an audit record needs beside the verdicts: the scope, the limits and the data, in brief."""

import datetime as dt
import json
from collections.abc import Iterator, Mapping
from typing import Any

from fairness import population
from fairness.ads.metrics import OF_ADS
from fairness.recommenders.exposure.metrics import OF_VENUES
from fairness.report import words
from fairness.report.findings import comparisons
from fairness.report.rows import Key
from fairness.report.selecting import total
from fairness.results.shareable import Results
from fairness.stats.settings import each_limit

_MOST_NAMED = 6


def period(results: Results) -> str:
    date, days = results.manifest.date, results.manifest.config.get("window_days")
    if not days:
        return "All logs up to this day"
    if days == 1:
        return "The logs of this day"
    return f"Logs from {words.day(date - dt.timedelta(days=days - 1))} to this day"


def systems(results: Results) -> str:
    rows = comparisons(results)
    said = []
    for column in ("recommender", "campaign"):
        if names := sorted(set(rows.loc[~rows["simulated"], column].dropna())):
            said.append(f"{words.counted(len(names), column)}: {words.listed(names, _MOST_NAMED)}.")
    simulated = rows[rows["simulated"]].drop_duplicates(["recommender", "topic"])
    if count := len({words.system(row) for row in Key.read(results, simulated)}):
        said.append(f"{words.counted(count, 'simulation')}, which nobody was shown.")
    return " ".join(said) or "No recommender or campaign."


def groups(results: Results) -> str:
    rows = comparisons(results).dropna(subset="group")
    rows = rows[~rows["group_source"].isin([OF_VENUES, OF_ADS])]
    said = [
        f"{words.name(str(attribute), 40)} ({words.counted(own['group'].nunique(), 'group')}; "
        f"{', '.join(sorted(own['group_source'].dropna().unique())) or 'declared'})"
        for attribute, own in rows.groupby("attribute")
    ]
    fewest = results.manifest.config["privacy"]["min_group_users"]
    rule = f"A group of fewer than {fewest} people is not judged."
    return f"{words.listed(said, _MOST_NAMED)}. {rule}" if said else "None."


def limits(results: Results) -> str:
    said = []
    for scope, name, limit in each_limit(results.manifest.config.get("limits") or {}):
        metric = results.metrics[name]
        assert metric.comparison is not None
        way = "at least" if metric.comparison.parity else "at most"
        way = "worse by at most" if metric.comparison.is_signed else way
        whose = f" for {words.name(scope, 30)}" if scope else ""
        said.append(f"{metric.title}{whose}: {way} {words.amount(limit, metric)}.")
    return " ".join(said) or "None is set, so nothing passes or breaches."


def settings(results: Results) -> dict[str, str]:
    """By section: all that has a value, the defaults too."""
    config = results.manifest.config
    sections = {"general": {name: own for name, own in config.items() if not isinstance(own, dict)}}
    sections |= {name: own for name, own in config.items() if isinstance(own, dict)}
    sections |= {f"inputs.{name}": own for name, own in sections.pop("inputs").items() if own}
    said = {name: ", ".join(_pairs(own)) for name, own in sections.items() if name != "webhook"}
    return {name: words.name(text, 3_000) for name, text in said.items() if text}


def _pairs(section: Mapping[str, Any], above: str = "") -> Iterator[str]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _pairs(value, f"{above}{name}.")
        elif value not in (None, [], ""):
            yield f"{above}{name} = {json.dumps(value, ensure_ascii=False)}"


def rows(results: Results) -> str:
    """Of each input."""
    counts = results.manifest.rows.items()
    return "; ".join(f"{name}: {own.kept:,} of {own.read:,}" for name, own in counts) + "."


def history(results: Results) -> str:
    """Its total is not the number of rows in any one input."""
    people, visits = (total(results, metric) for metric in (population.USERS, population.CHECKINS))
    if people is None or visits is None:
        return ""
    inputs = results.manifest.rows
    said = f"The history has {words.count(visits)} visits by {words.count(people)} people."
    parts = {
        "checkins": "the kept check-ins, each as often as its count says",
        "photos": "the photos that have a place",
        "traces": "each cell that a walk enters",
    }
    if "checkins" in inputs and inputs["checkins"].kept == visits:
        return said
    counted = "; ".join(part for name, part in parts.items() if name in inputs)
    return (
        f"{said} That is not a count of rows. It counts {counted}. Rows outside the recommenders' "
        "grid or areas count here too."
    )
