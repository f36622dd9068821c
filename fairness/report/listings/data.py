"""What was read and set aside, who is not covered, what was measured, and what is missing."""

from itertools import islice

import pandas as pd

from fairness import population
from fairness.ads.metrics import PRICE_OF_FAIRNESS
from fairness.report import words
from fairness.report.findings import STATUSES
from fairness.report.listings.listing import Listing, listing
from fairness.report.lookup import lookup
from fairness.report.rows import FunnelRow, LossRow
from fairness.report.selecting import select, split, total
from fairness.results.shareable import Results
from fairness.stats.settings import each_limit
from fairness.tables import LOSSES

_NAMED = ["metric", "recommender", "campaign", "topic", "group"]
_MOST_REASONS = 200


def inputs(results: Results) -> Listing:
    def reasons(set_aside: dict[str, int]) -> str:
        largest_first = sorted(set_aside.items(), key=lambda reason: -reason[1])
        return "\n".join(f"{why.replace('_', ' ')}: {n:,}" for why, n in largest_first if n)

    return listing(
        ["Input", "#Rows read", "#Kept", "#Set aside", "Why", "#Arrived late"],
        (
            [
                name,
                *map(words.count, (rows.read, rows.kept, rows.read - rows.kept)),
                reasons(rows.set_aside),
                words.count(rows.late_rows or None),
            ]
            for name, rows in results.manifest.rows.items()
        ),
    )


def files(results: Results) -> Listing:
    def path(name: str) -> str:
        spec = results.manifest.config["inputs"].get(name) or {}
        return words.name(spec.get("path") or spec.get("table"), 300)

    def cells(name: str) -> list[str]:
        if (own := results.manifest.files.get(name)) is None:
            return [name, path(name), "", "", ""]
        kind = "\nOf the files' names, sizes and times" * own.is_of_listing
        return [name, path(name), words.count(own.files), words.count(own.size), own.sha256 + kind]

    return listing(
        ["Input", "From", "#Files", "#Bytes", "SHA-256"], map(cells, results.manifest.rows)
    )


def losses(results: Results) -> Listing:
    """The largest excess first."""
    rows = results.details[LOSSES.name].sort_values(["excess", "lost"], ascending=False)
    return listing(
        [
            "What fell out",
            "Of",
            "Attribute",
            "Group",
            "#Lost",
            "#Of no known group",
            "#Verdicts allow for",
        ],
        (
            [
                words.sentence(row.what),
                words.name(row.system or "all"),
                words.name(row.attribute),
                words.name(row.group),
                words.percent(row.lost),
                words.percent(row.hidden or None),
                words.percent(row.excess or None),
            ]
            for row in LossRow.read(results, rows)
        ),
    )


def groups(results: Results) -> Listing:
    everyone = total(results, population.USERS)
    lines = []
    for key, rows in split(results, results.measurements.dropna(subset="attribute"), ["attribute"]):
        labelled = total(results, population.LABELLED, attribute=key.attribute)
        unlabelled = None if labelled is None or not everyone else everyone - labelled
        lines.append(
            [
                words.name(key.attribute),
                " and ".join(sorted(rows["group_source"].dropna().unique())),
                words.count(rows["group"].nunique() or None),
                words.count(labelled),
                words.EMPTY
                if unlabelled is None or not everyone
                else f"{words.count(unlabelled)}\n{words.percent(unlabelled / everyone)}",
                words.percent(total(results, population.AGREEMENT, attribute=key.attribute)),
            ]
        )
    columns = [
        "Attribute",
        "Source",
        "#Groups",
        "#People in a group",
        "#People with no group",
        "#Agreement with reference",
    ]
    return listing(columns, sorted(lines))


def withheld(results: Results) -> Listing:
    rows = results.measurements.query("verdict == 'too_small'")
    rows = rows.assign(group=rows["group"].fillna(rows["topic"]).fillna("everyone"))
    valued = results.measurements.dropna(subset=["value", "group"])
    lines = []
    for key, part in split(results, rows, ["attribute"]):
        names = sorted(part["group"].unique())
        partly = set(select(valued, attribute=key.attribute)["group"])
        for extent, chosen in (
            ("every result", [name for name in names if name not in partly]),
            ("some results", [name for name in names if name in partly]),
        ):
            if chosen:
                attribute = words.name(key.attribute or words.EMPTY)
                lines.append(
                    [attribute, extent, words.count(len(chosen)), words.listed(chosen, 25)]
                )
    return listing(["Attribute", "Withheld from", "#Groups", "Which"], lines)


def funnel(results: Results) -> Listing:
    return listing(
        ["#Step", "What is kept", "#Fixes", "#Trips", "#People"],
        (
            [
                str(row.position),
                row.step.replace("_", " "),
                *map(words.count, (row.fixes, row.trips, row.users)),
            ]
            for row in lookup(results).rows(FunnelRow, attribute=None)
        ),
    )


def metrics(results: Results) -> Listing:
    present = set(results.measurements.dropna(subset="value")["metric"])
    return listing(
        ["Metric", "Name in the config", "What it measures"],
        (
            [metric.title, name, metric.sentence]
            for name, metric in results.metrics.items()
            if name in present and not metric.is_diagnostic
        ),
    )


def limits(results: Results) -> Listing:
    lines = (
        [results.metrics[name].title, words.name(scope or "all"), words.number(limit)]
        for scope, name, limit in each_limit(results.manifest.config.get("limits") or {})
    )
    return listing(["Criterion", "Recommender or campaign", "#Limit"], lines)


def not_computed(results: Results) -> Listing:
    """Every stated reason for a missing value or missing evidence, other than a small group."""
    rows = results.measurements.query("not concealed and verdict != 'too_small'")
    rows = rows[rows["reason"].notna() & rows["baseline"].isna()]
    rows = rows[(rows["metric"] != PRICE_OF_FAIRNESS.name) | rows["value"].isna()]
    rows = rows.assign(lacks=rows["value"].isna().map({True: "Value", False: "Evidence"}))
    tuning, curve = (
        results.details[name].dropna(subset="reason") for name in ("tuning", "rerank_curve")
    )
    extra = [tuning.assign(metric="tuning"), curve.assign(metric="re-ranking")]
    parts = (
        part.reindex(columns=[*_NAMED, "reason", "lacks"]).astype(object) for part in [rows, *extra]
    )
    return _by_reason(pd.concat(parts).fillna({"lacks": "Value"}), "Missing")


def concealed(results: Results) -> Listing:
    rows = results.measurements.query("concealed")
    return _by_reason(rows.assign(lacks=rows["verdict"].map(STATUSES).fillna("")), "Result")


def _by_reason(rows: pd.DataFrame, heading: str) -> Listing:
    def cells(lacks: str, reason: str, part: pd.DataFrame) -> list[str]:
        which = (words.listed(list(part[column].dropna().unique()), 3) for column in _NAMED)
        return [lacks, " · ".join(filter(None, which)), words.name(reason, 400), f"{len(part):,}"]

    parts = list(islice(rows.groupby(["lacks", "reason"], sort=False), _MOST_REASONS + 1))
    note = "measurements.csv has further reasons." * (len(parts) > _MOST_REASONS)
    lines = (cells(lacks, reason, part) for (lacks, reason), part in parts[:_MOST_REASONS])
    return listing([heading, "Of", "Why", "#Rows"], lines, note)
