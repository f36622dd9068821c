"""Fences, audiences and the regions that a scan found."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from fairness.ads import metrics as ads
from fairness.ads.fences.metrics import FENCE_COVERAGE, FENCE_RATIO
from fairness.ads.scan.metrics import SCAN_LLR
from fairness.population import CENSUS_SHARE, USER_SHARE
from fairness.report import words
from fairness.report.figures.marks import bars, percentage, plain
from fairness.report.figures.panels import Deferred, Panel
from fairness.report.figures.still_maps import still_map
from fairness.report.findings import comparisons
from fairness.report.lookup import lookup
from fairness.report.maps.ground import Ground
from fairness.report.maps.of_findings import fence_map, regions_map
from fairness.report.rows import FenceRow, Key, RegionRow
from fairness.report.selecting import measured, select, split
from fairness.results.shareable import Results
from fairness.stats.metric import Metric


def _by_campaign(
    results: Results, rows: pd.DataFrame, judged: Metric
) -> Iterator[tuple[Key, pd.DataFrame]]:
    """And by attribute, if the rows have one. The most urgent by a metric come first."""
    keys = [key for key in ("campaign", "topic", "attribute") if key in rows]
    ranked = select(comparisons(results), metric=judged.name)[keys].drop_duplicates()
    return split(results, ranked.merge(rows, on=keys), keys)


def _title(key: Key) -> str:
    return f"{words.name(key.campaign)} by {words.name(key.attribute)}"


def _by_group(rows: pd.DataFrame, labels: Mapping[Metric, str]) -> pd.DataFrame:
    """A column for each metric."""
    columns = {metric.name: label for metric, label in labels.items()}
    return rows.pivot_table("value", "group", "metric").rename(columns=columns)


def fence(results: Results, **selection: Any) -> list[Panel]:
    """The most urgent selected fence: whom it covers, and its map with the proposal for it."""
    rows = measured(results, FENCE_COVERAGE, **selection)
    for key, part in _by_campaign(results, rows, FENCE_RATIO):
        ground, own = Ground(results), lookup(results).first(FenceRow, campaign=key.campaign)
        drawn, title = own and fence_map(ground, own), f"The fence of {words.name(key.campaign)}"
        return [_coverage(key, part), *([still_map(title, ground, drawn)] if drawn else [])]
    return []


def fence_coverage(results: Results, **selection: Any) -> Sequence[Panel]:
    rows = measured(results, FENCE_COVERAGE, **selection)
    return Deferred(_coverage, _by_campaign(results, rows, FENCE_RATIO))


def _coverage(key: Key, rows: pd.DataFrame) -> Panel:
    shares = _by_group(rows, {FENCE_COVERAGE: "residents"}).sort_values("residents")
    return bars(_title(key), shares, "share inside the fence")


def delivered_ads(results: Results, **selection: Any) -> Sequence[Panel]:
    labels = {ads.DELIVERED_RATE: "of impressions", ads.REACHED_RATE: "of people"}
    rows = measured(results, *labels, **selection)
    ranked = comparisons(results)[["campaign", "attribute"]].dropna().drop_duplicates()
    rows = pd.concat([ranked.merge(rows), rows]).drop_duplicates(["metric", *ranked, "group"])

    def panel(key: Key, part: pd.DataFrame) -> Panel:
        rates = _by_group(part, labels)
        scale = "share targeted" if len(rates.columns) > 1 else "share of people reached"
        return bars(_title(key), rates.sort_values(rates.columns[0]), scale)

    return Deferred(panel, split(results, rows, ["campaign", "attribute"]))


def audience(results: Results, **selection: Any) -> Sequence[Panel]:
    labels = {ads.ELIGIBLE_SHARE: "of the eligible", ads.IMPRESSION_SHARE: "of the impressions"}

    def panel(key: Key, part: pd.DataFrame) -> Panel:
        shares = _by_group(part, labels)
        surplus = shares.diff(axis=1).iloc[:, -1]
        return bars(_title(key), shares.loc[surplus.sort_values().index], "share")

    pairs = _by_campaign(results, measured(results, *labels, **selection), ads.DELIVERY_VARIANCE)
    return Deferred(panel, (pair for pair in pairs if pair[1]["metric"].nunique() == len(labels)))


def offers(results: Results, **selection: Any) -> Sequence[Panel]:
    """Each outcome's means, with the worst-off group on top."""
    worse = {
        m.test.rate: m.test.worse
        for m in results.metrics.values()
        if m.comparison and m.test.about == "offer"
    }

    def panel(key: Key, part: pd.DataFrame) -> Panel:
        means = _by_group(part, {key.metric: "mean"})
        means = means.sort_values(means.columns[0], ascending=worse[key.metric] == "lower")
        title = f"{key.metric.title} by {words.name(key.attribute)}, in {words.system(key)}"
        say = percentage if key.metric.unit == "share" else plain
        return bars(title, means, f"{worse[key.metric]} is worse", say)

    rows = measured(results, *filter(None, worse), **selection)
    return Deferred(panel, split(results, rows, ["campaign", "metric", "attribute"]))


def make_up(results: Results, **selection: Any) -> list[Panel]:
    labels = {CENSUS_SHARE: "of the residents", USER_SHARE: "of the users"}
    return [
        bars(words.name(key.attribute), shares, "share").of(key)
        for key, part in split(results, measured(results, *labels, **selection), ["attribute"])
        if len(shares := _by_group(part, labels).dropna()) and shares.shape[1] == len(labels)
    ]


def scan(results: Results, **selection: Any) -> Sequence[Panel]:
    ground, regions = Ground(results), select(results.details["scan_regions"], **selection)
    return [
        still_map(f"Where {words.name(key.campaign)} differs", ground, drawn)
        for key, rows in _by_campaign(results, regions, SCAN_LLR)
        if (drawn := regions_map(ground, RegionRow.read(results, rows)))
    ]
