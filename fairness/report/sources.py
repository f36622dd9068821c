"""Where a finding comes from: outcomes shown too much and too little, or the groups' rates."""

from dataclasses import dataclass

import pandas as pd

from fairness.report import words
from fairness.report.rows import key_of, measured, select, value_of
from fairness.store.results import Results
from fairness.tables import SHARES, Row, records

SLICE = [column for column in SHARES.key if column != "outcome"]


@dataclass(frozen=True)
class Source:
    name: str
    shown: float
    expected: float
    part: float  # of the whole divergence


@dataclass(frozen=True)
class Sources:
    too_much: list[Source]
    too_little: list[Source]
    pooled: Source | None


def sources(results: Results, measurement: Row, most: int = 4) -> Sources | None:
    rows = select(results.details["shares"], key_of(measurement, SLICE))
    if rows.empty:
        return None
    rows = rows.assign(part=rows["share"] / (rows["share"].sum() or 1))
    rows = rows.sort_values("part", ascending=False)

    def top(chosen: pd.Series) -> list[Source]:
        picked = rows[chosen].head(most)
        return [
            Source(name, row["probe"], row["target"], row["part"])
            for name, row in zip(outcome_names(results, picked), records(picked), strict=True)
        ]

    named, surplus = rows["outcome"].notna(), rows["probe"] - rows["target"]
    return Sources(
        top(named & (surplus > 0)),
        top(named & (surplus < 0)),
        next(iter(top(~named)), None),
    )


def outcome_names(results: Results, shares: pd.DataFrame) -> list[str]:
    """A place goes by its name, or else by its coordinates, or else by its id."""
    places = results.details["places"]

    def part_name(axis: str, outcome: str) -> str:
        found = records(places[places["location"] == outcome]) if axis == "location" else []
        if found and found[0]["name"]:
            return words.name(found[0]["name"])
        if found and found[0]["lat"] is not None:
            lat, lon = found[0]["lat"], found[0]["lon"]
            return f"{words.coordinate(lat, 'NS')} {words.coordinate(lon, 'EW')}"
        return words.name(outcome)

    def whole_name(axis: str, outcome: str | None) -> str:
        if outcome is None:
            return "Pooled, and not named"
        if axis.endswith(" × location"):
            first, _, location = outcome.rpartition(" × ")
            return f"{words.name(first)} × {part_name('location', location)}"
        return part_name(axis, outcome)

    return list(map(whole_name, shares["axis"], shares["outcome"]))


def in_brief(results: Results, measurement: Row) -> list[str]:
    """A finding in percentages, which say more to most readers than a divergence does."""
    if changed := results.metrics[measurement["metric"]].changed:
        ends = before_and_after(results, measurement)
        before, after = (words.amount(end, changed) for end in ends)
        return [] if None in ends else [f"{changed.title} went from {before} to {after}."]
    origin = sources(results, measurement, most=1)
    if origin is None:
        tell = {"scan_llr": _regions, "delivery_variance": _impressions}.get(
            measurement["metric"], _rates
        )
        return [*tell(results, measurement), *_proposal(results, measurement)]
    return [
        f"Shown too {way}: {source.name} ({words.percent(source.shown)} against "
        f"{words.percent(source.expected)} expected)."
        for way, found in (("much", origin.too_much), ("little", origin.too_little))
        for source in found
    ]


def before_and_after(results: Results, change: Row) -> tuple[float | None, float | None]:
    """The baseline's value and the recommender's."""
    changed = results.metrics[change["metric"]].changed
    assert changed is not None
    now = value_of(results, key_of(change) | {"metric": changed.name})
    return None if now is None or change["value"] is None else now - change["value"], now


def _regions(results: Results, measurement: Row) -> list[str]:
    return [
        f"In {words.region(row)}, {words.percent(row['rate'])} were targeted, against "
        f"{words.percent(row['rate_outside'])} elsewhere."
        for row in records(select(results.details["scan_regions"], key_of(measurement)).head(2))
    ]


def _impressions(results: Results, measurement: Row) -> list[str]:
    """The groups that are furthest below and above their share."""
    key = key_of(measurement, ["campaign", "attribute"])
    got, due = (
        measured(results, metric, key).set_index("group")["value"]
        for metric in ("impression_share", "eligible_share")
    )
    surplus = (got - due).dropna()
    return [
        f"{words.whom(key | {'group': group})} had {words.percent(got[group])} of the impressions, "
        f"and is {words.percent(due[group])} of the eligible."
        for group in (dict.fromkeys([surplus.idxmin(), surplus.idxmax()]) if len(surplus) else ())
    ]


def _proposal(results: Results, measurement: Row) -> list[str]:
    if measurement["metric"] != "fence_impact_ratio" or measurement["verdict"] != "breach":
        return []
    fences = select(results.details["fences"], key_of(measurement)).dropna(subset="proposed_ratio")
    return [
        f"The areas in proposed_fences.csv would meet a floor of {row['limit']:g}, with an "
        f"audience of {words.resized(row['audience'], row['proposed_audience'])}."
        for row in records(fences)
    ]


def _rates(results: Results, measurement: Row) -> list[str]:
    """The rates behind a gap or an impact ratio, which also tell which way it points."""
    comparison = results.metrics[measurement["metric"]].comparison
    if comparison is None or (metric := comparison.rate) is None:
        return []
    peers = {
        key: value for key, value in key_of(measurement).items() if key not in ("metric", "group")
    }
    rate = measured(results, metric.name, peers).set_index("group")["value"]
    if measurement["group"] not in rate or len(rate) < 2:
        return []
    own, others = rate[measurement["group"]], rate.drop(measurement["group"])
    ends = dict.fromkeys([others.idxmin(), others.idxmax()])
    spread = " to ".join(
        f"{words.amount(others[end], metric)} for {words.name(end)}" for end in ends
    )
    closing = "The other groups range from" if len(ends) > 1 else "That compares with"
    first = metric.reading.format(who=words.whom(measurement), value=words.amount(own, metric))
    return [first, f"{closing} {spread}."]
