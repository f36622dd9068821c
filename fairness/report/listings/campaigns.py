"""The report's tables of fences, audiences and scanned regions."""

from fairness.ads.metrics import SMALLEST_K
from fairness.ads.scan.metrics import SCAN_LLR
from fairness.report import words
from fairness.report.findings import comparisons
from fairness.report.listings.listing import Listing, amount, listing, listing_of
from fairness.report.rows import AudienceRow, FenceRow, RegionRow, ValuedRow
from fairness.report.selecting import measured, scanned_rate, select
from fairness.results.shareable import Results


def fences(results: Results) -> Listing:
    lowest_first = results.details["fences"].sort_values("lowest_ratio", kind="stable")
    rows = FenceRow.read(results, lowest_first)

    def cells(row: FenceRow) -> list[str]:
        change = words.sentence(row.reason or "")
        if row.proposed_audience is not None:
            change = (
                f"Add {words.count(row.residents_added)} residents, and drop "
                f"{words.count(row.residents_dropped)}\nThe audience becomes "
                f"{words.resized(row.audience, row.proposed_audience)}, and the lowest ratio "
                f"{words.number(row.proposed_ratio)}"
            )
        return [
            words.name(row.campaign),
            f"{words.count(row.audience)}\n{words.percent(row.audience / row.market)}",
            *map(words.number, (row.lowest_ratio, row.limit)),
            change,
        ]

    columns = ["Campaign", "#Residents inside", "#Lowest ratio", "#Floor", "Smallest change"]
    return listing(columns, map(cells, rows), about=rows)


def audiences(results: Results) -> Listing:
    return listing_of(
        AudienceRow.read(results, results.details["audiences"]),
        {
            "Campaign": lambda row: words.name(row.campaign),
            "Its eligible audience": lambda row: words.sentence(row.basis),
            "#Eligible": lambda row: words.count(row.eligible or None),
            "#On the edge": lambda row: words.count(row.on_the_edge or None),
            "#Served, not eligible": lambda row: words.count(row.served_outside or None),
        },
    )


def regions(results: Results) -> Listing:
    """Of the campaigns whose scan still stands out once all of the run's tests are allowed for."""
    scans = select(comparisons(results), metric=SCAN_LLR.name)
    standing = scans.loc[scans["status"].isin(["breach", "signal"]), ["campaign", "topic"]]
    rows = standing.merge(results.details["scan_regions"]).sort_values("rank", kind="stable")
    return listing_of(
        RegionRow.read(results, rows),
        {
            "Campaign": lambda row: words.name(row.campaign),
            "Outcome": lambda row: words.name(row.topic),
            "Region": words.region,
            "#Size": lambda row: words.count(row.users),
            "#There": lambda row: amount(row.rate, scanned_rate(results, row)),
            "#Elsewhere": lambda row: amount(row.rate_outside, scanned_rate(results, row)),
            "#p": lambda row: words.number(row.p_value),
        },
    )


def smallest_k(results: Results) -> Listing:
    return listing_of(
        ValuedRow.read(results, measured(results, SMALLEST_K)),
        {
            "Campaign": lambda row: words.name(row.campaign),
            "Cells": words.setting,
            "#Smallest k": lambda row: words.number(row.value),
            "#People": lambda row: words.count(row.users),
        },
    )
