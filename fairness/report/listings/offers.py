"""The report's table of offers: each group's mean, and its raw and adjusted gaps."""

from collections.abc import Callable
from typing import Any

from fairness.report import words
from fairness.report.listings.listing import Cell, Listing, amount, listing, listing_of
from fairness.report.lookup import lookup
from fairness.report.rows import ValuedRow
from fairness.report.selecting import measured
from fairness.results.shareable import Results

_STANDS_IN = (
    "What is held equal can itself stand in for the group, so a smaller adjusted gap does not "
    "show that the offer is fair."
)


def held_equal(results: Results) -> str:
    if not (names := (results.manifest.config.get("offers") or {}).get("adjust_for")):
        return "Nothing was held equal."
    return f"The adjusted gap holds equal: {words.listed(names, 12)}. {_STANDS_IN}"


def side_by_side(results: Results, **selection: Any) -> Listing:
    """With a `selection` the rows are one story's, which says the system and the outcome."""
    offers = results.manifest.config.get("offers") or {}
    means = [results.metrics[name] for name in offers.get("outcomes", ())]
    if not means:
        return listing([], [])
    rows = measured(results, *means, **selection)
    is_good = {name: own["worse"] == "lower" for name, own in offers.get("outcomes", {}).items()}
    rows = rows.assign(
        merit=rows["value"].where(rows["metric"].map(is_good).eq(True), -rows["value"])
    )
    rows = rows.sort_values(["campaign", "metric", "attribute", "merit"], kind="stable")

    def beside(ending: str) -> Callable[[ValuedRow], Cell]:
        def cell(row: ValuedRow) -> Cell:
            metric = results.metrics.get(row.metric.name + ending)
            return amount(lookup(results).value(row, metric), metric) if metric else ""

        return cell

    return listing_of(
        ValuedRow.read(results, rows),
        {
            "Group": lambda row: words.name(row.group) if selection else words.whom(row),
            "Outcome": lambda row: (
                "" if selection else f"{row.metric.title}\n{words.system_label(row)}"
            ),
            "#Mean": beside(""),
            "#Gap": beside("_gap"),
            "#Adjusted gap": beside("_gap_adjusted"),
            "#Ratio": beside("_ratio"),
            f"#{words.sentence(means[0].counted)}": lambda row: words.count(row.users),
        },
    )
