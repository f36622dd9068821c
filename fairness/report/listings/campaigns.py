"""The report's tables of campaigns, audiences and scanned regions."""

from collections.abc import Callable
from dataclasses import replace

from markupsafe import Markup

from fairness.ads.metrics import SMALLEST_K
from fairness.ads.scan.metrics import SCAN_LLR
from fairness.report import words
from fairness.report.findings import STATUSES, comparisons
from fairness.report.listings.listing import Cell, Listing, Rich, amount, badge, link, listing_of
from fairness.report.lookup import lookup
from fairness.report.rows import AudienceRow, FenceRow, PortfolioRow, RegionRow, ValuedRow
from fairness.report.selecting import measured, scanned_rate, select
from fairness.results.portfolio import WORST_FIRST
from fairness.results.shareable import Results
from fairness.tables import PORTFOLIO


def portfolio(results: Results) -> Listing:
    found = lookup(results)

    def verdict(name: str) -> Cell:
        return badge(name) if name in STATUSES else words.sentence(name)

    def campaign(row: PortfolioRow) -> Rich:
        name = words.name(row.campaign, words.LONGEST_SYSTEM)
        shown = link(name, words.filtered(system=words.system_label(row))).shown
        more = Markup('<span class="more">{}</span>').format(words.name(row.advertiser))
        return Rich(shown + more, "\n".join(filter(None, [row.campaign, row.advertiser])))

    def change(row: PortfolioRow) -> str:
        own = found.first(FenceRow, campaign=row.campaign)
        if own and own.proposed_audience:
            return f"Audience {words.resized(own.audience, own.proposed_audience)}"
        return words.sentence((own and own.reason) or "")

    rows = PortfolioRow.read(results, results.details[PORTFOLIO.name])
    columns: dict[str, Callable[[PortfolioRow], Cell]] = {
        "Campaign": campaign,
        "Market": lambda row: words.sentence(words.name(row.market_name)),
        "Fence": lambda row: verdict(row.fence),
        "Delivery": lambda row: verdict(row.delivery),
        "Worst served": lambda row: words.name(row.group),
        "#Impressions": lambda row: words.count(row.impressions),
        "#Spend": lambda row: f"{words.count(row.spend)}\n{words.name(row.currency)}".strip(),
        "#Residents inside": lambda row: words.count(row.audience),
        "Proposal": change,
    }
    table = listing_of(rows, columns)
    worst = (min(row.fence, row.delivery, key=WORST_FIRST.index) for row in rows)
    return replace(
        table, facets=[(*own, each) for own, each in zip(table.facets, worst, strict=False)]
    )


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
