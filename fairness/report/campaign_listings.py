"""The report's tables of fences, audiences and scanned regions."""

import pandas as pd

from fairness.report import words
from fairness.report.findings import comparisons
from fairness.report.listings import Listing, listing
from fairness.report.rows import select
from fairness.store.results import Results
from fairness.tables import Row, records

_CAUSES_SHOWN = 5


def fences(results: Results) -> Listing:
    rows = results.details["fences"].sort_values("lowest_ratio", kind="stable")

    def cells(row: Row) -> list[str]:
        change = words.sentence(row["reason"] or "")
        if row["proposed_audience"] is not None:
            change = (
                f"Add {words.count(row['residents_added'])} residents, and drop "
                f"{words.count(row['residents_dropped'])}\nThe audience becomes "
                f"{words.resized(row['audience'], row['proposed_audience'])}, and the lowest ratio "
                f"{words.number(row['proposed_ratio'])}"
            )
        return [
            words.name(row["campaign"]),
            f"{words.count(row['audience'])}\n{words.percent(row['audience'] / row['market'])}",
            *(words.number(row[column]) for column in ("lowest_ratio", "limit")),
            change,
        ]

    columns = ["Campaign", "#Residents inside", "#Lowest ratio", "#Floor", "Smallest change"]
    return listing(columns, map(cells, records(rows)), len(rows))


def gap_causes(results: Results) -> Listing:
    """For the group that each fence covers least."""
    ratios = select(results.measurements, {"metric": "fence_impact_ratio"}).sort_values("value")
    lowest = ratios.drop_duplicates("campaign")[["campaign", "attribute", "group"]]
    rows = results.details["fence_gaps"].sort_values("part", ascending=False)
    rows = lowest.merge(rows.groupby(list(lowest)).head(_CAUSES_SHOWN))
    return listing(
        [
            "Campaign and group",
            "Area",
            "#Inside",
            "#Residents",
            "#In the group",
            "#Part of the gap",
        ],
        (
            [
                f"{words.name(row['campaign'])}\n{words.whom(row)}",
                words.region(row),
                words.percent(row["inside"]),
                words.count(row["residents"]),
                words.percent(row["group_residents"] / row["residents"]),
                words.percent(row["part"]),
            ]
            for row in records(rows)
        ),
        len(rows),
    )


def audiences(results: Results) -> Listing:
    counts = {
        "eligible": "#Eligible",
        "on_the_edge": "#On the edge",
        "served_outside": "#Served, not eligible",
    }
    return listing(
        ["Campaign", "Its eligible audience", *counts.values()],
        (
            [
                words.name(row["campaign"]),
                words.sentence(row["basis"]),
                *(words.count(row[column] or None) for column in counts),
            ]
            for row in records(results.details["audiences"])
        ),
    )


def regions(results: Results) -> Listing:
    """Of the campaigns whose scan still stands out once all of the run's tests are allowed for."""
    scans = select(comparisons(results), {"metric": "scan_llr"})
    standing: pd.DataFrame = scans.loc[scans["status"].isin(["breach", "signal"]), ["campaign"]]
    rows = standing.merge(results.details["scan_regions"]).sort_values("rank", kind="stable")
    return listing(
        ["Campaign", "Region", "#People", "#Targeted there", "#Elsewhere", "#p"],
        (
            [
                words.name(row["campaign"]),
                words.region(row),
                words.count(row["users"]),
                *(words.percent(row[column]) for column in ("rate", "rate_outside")),
                words.number(row["p_value"]),
            ]
            for row in records(rows)
        ),
        len(rows),
    )
