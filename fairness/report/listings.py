"""The report's tables of results. Cells are finished text, and the rows shown are bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from fairness.disclosure.concealed import is_concealed
from fairness.evidence.intervals import LEVEL
from fairness.report import words
from fairness.report.changes import drift
from fairness.report.findings import STATUSES, Finding, real_first
from fairness.report.rows import measured, split
from fairness.report.sources import sources
from fairness.store.results import Results
from fairness.tables import Row, records

MOST_ROWS = 60
_NAMED = ["metric", "recommender", "campaign", "topic", "group"]
FURTHER_FINDINGS = 20  # The list runs past this only for breaches in real systems.


@dataclass(frozen=True)
class Badge:
    status: str

    @property
    def label(self) -> str:
        return STATUSES[self.status]


@dataclass(frozen=True)
class Listing:
    """A heading that starts with `#` marks a column of numbers. Empty columns are dropped."""

    columns: list[str]
    rows: list[list[str | Badge]]
    total: int
    note: str = ""

    def __bool__(self) -> bool:
        return bool(self.rows)


def listing(
    columns: Sequence[str], rows: Iterable[Sequence[str | Badge]], total: int = 0, note: str = ""
) -> Listing:
    """Give `total` when `rows` is costly to make: then no more are made than are shown."""
    made = list(islice(rows, MOST_ROWS) if total else rows)
    shown = made[:MOST_ROWS]
    used = [i for i in range(len(columns)) if any(r[i] not in ("", words.EMPTY) for r in shown)]
    cells = [[row[i] for i in used] for row in shown]
    return Listing([columns[i] for i in used], cells, total or len(made), note)


def further_findings(results: Results, found: Sequence[Finding], first_rank: int) -> Listing:
    def cells(rank: int, finding: Finding) -> list[str | Badge]:
        origin = sources(results, finding.row, most=1)
        ends = {"▲": origin.too_much, "▼": origin.too_little} if origin else {}
        where = "  ".join(f"{mark} {found[0].name}" for mark, found in ends.items() if found)
        return [
            str(rank),
            Badge(finding.status),
            f"{words.subject(finding.row)}\n{finding.context}\n{where}".strip(),
            *(words.number(finding.row[column]) for column in ("value", "baseline", "limit")),
            finding.likely,
        ]

    columns = ["#Rank", "Result", "For", "#Measured", "#Chance", "#Limit", "#Likely"]
    real_breaches = sum(finding.status == "breach" and not finding.simulated for finding in found)
    shown = enumerate(found[: max(real_breaches, FURTHER_FINDINGS)], first_rank)
    return listing(columns, (cells(*pair) for pair in shown), len(found))


def overview(results: Results) -> Listing:
    """How every comparison came out, by system."""
    rows = real_first(results)
    systems = pd.Series([words.sentence(words.system(row)) for row in records(rows)], dtype=object)
    counts = pd.crosstab(systems, rows["status"]).reindex(systems.unique(), columns=list(STATUSES))
    return listing(
        ["System", *(f"#{label}" for label in STATUSES.values())],
        (
            [system, *(f"{count:,.0f}" if count > 0 else words.EMPTY for count in line)]
            for system, line in counts.iterrows()
        ),
    )


def accuracy(results: Results) -> Listing:
    tuning = results.details["tuning"]
    chosen = tuning[tuning["chosen"]].groupby("recommender")["parameters"].first()
    tried = tuning["recommender"].value_counts()
    rows = measured(results, "mrr", {"recommender": list(tried.index)}).sort_values(
        "value", ascending=False
    )
    return listing(
        ["Recommender", "#Mean reciprocal rank", "#Settings tried", "Settings chosen"],
        (
            [
                words.name(name),
                words.number(mrr),
                str(tried.get(name, "")),
                words.name(chosen.get(name, ""), 200),
            ]
            for name, mrr in zip(rows["recommender"], rows["value"], strict=True)
        ),
    )


def prices(results: Results) -> Listing:
    rows = measured(results, "price_of_fairness", {"epsilon": None})
    rows = rows[rows["k"] < float("inf")]
    ks = sorted(rows["k"].unique())

    def cells(key: Row, part: pd.DataFrame) -> list[str]:
        price, doubt = part.set_index("k")["value"], "".join(part["reason"].dropna()[:1])
        return [
            f"{words.name(key['topic'])}\n{words.sentence(doubt)}".strip(),
            words.setting(key),
            *(words.percent(price.get(k)) for k in ks),
        ]

    columns = ["Topic", "Granularity", *(f"#k = {words.number(k)}" for k in ks)]
    lines = (cells(*pair) for pair in split(rows, ["topic", "digits", "distance"]))
    return listing(columns, lines, note=_certificate(results))


def _certificate(results: Results) -> str:
    violation, gap = (
        measured(results, m, {})["value"] for m in ("lp_max_violation", "lp_duality_gap")
    )
    if violation.empty:
        return ""
    return (
        f"Policies checked over all pairs of people: {len(violation):,}. The largest "
        f"violation is {words.number(violation.max())} and the largest duality gap is "
        f"{words.number(gap.max())}."
    )


def smallest_k(results: Results) -> Listing:
    return listing(
        ["Campaign", "Granularity", "#Smallest k", "#People"],
        (
            [
                words.name(row["campaign"]),
                words.setting(row),
                words.number(row["value"]),
                words.count(row["users"]),
            ]
            for row in records(measured(results, "smallest_k", {}))
        ),
    )


def moves(results: Results) -> Listing:
    """Every breach that began or ended, and the largest other moves."""
    rows = drift(results)
    rows = rows[rows["turned"] | (rows["move"] > 0)]
    rows = rows.head(max(10, int(rows["turned"].sum())))

    def badge(verdict: str | None) -> str | Badge:
        return Badge(verdict) if verdict else ""

    return listing(
        ["For", "#Then", "#Now", "#Change", "Beyond chance", "Verdict then", "Verdict now"],
        (
            [
                f"{words.subject(row)}\n{results.metrics[row['metric']].title}",
                *(words.number(row[column]) for column in ("previous", "value", "change")),
                "" if row["p_change"] is None else "yes" if row["p_change"] < LEVEL else "no",
                badge("breach" if row["before"] else row["previous_verdict"]),
                badge("breach" if row["now"] else row["verdict"]),
            ]
            for row in records(rows)
        ),
    )


def metrics(results: Results) -> Listing:
    """Every metric that has a value, whether or not a figure shows it."""
    ranges = results.measurements.groupby("metric")["value"].agg(["min", "max"]).dropna()
    return listing(
        ["Metric", "What it measures", "#Lowest", "#Highest"],
        (
            [
                metric.title,
                metric.sentence,
                *(words.amount(end, metric) for end in ranges.loc[name]),
            ]
            for name, metric in results.metrics.items()
            if name in ranges.index and not metric.is_diagnostic
        ),
    )


def limits(results: Results) -> Listing:
    lines = []
    for key, limit in (results.manifest.config.get("limits") or {}).items():
        scope, scoped = (key, limit) if isinstance(limit, dict) else ("all", {key: limit})
        lines += [
            [results.metrics[metric].title, words.name(scope), words.number(value)]
            for metric, value in scoped.items()
        ]
    return listing(["Criterion", "Recommender or campaign", "#Limit"], lines)


def not_computed(results: Results) -> Listing:
    """Every stated reason for a missing value or missing evidence, other than a small group."""
    rows = results.measurements[~is_concealed(results.measurements)]
    rows = rows[rows["reason"].notna() & rows["baseline"].isna() & (rows["verdict"] != "too_small")]
    rows = rows[(rows["metric"] != "price_of_fairness") | rows["value"].isna()]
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
    rows = results.measurements[is_concealed(results.measurements)]
    return _by_reason(rows.assign(lacks=rows["verdict"].map(STATUSES).fillna("")), "Result")


def remarks(results: Results) -> Listing:
    rows = results.measurements.dropna(subset=["reason", "baseline", "verdict"])
    return _by_reason(rows.assign(lacks=rows["verdict"].map(STATUSES)), "Result")


def _by_reason(rows: pd.DataFrame, heading: str) -> Listing:
    def cells(key: Row, part: pd.DataFrame) -> list[str]:
        which = (words.listed(list(part[column].dropna().unique()), 3) for column in _NAMED)
        return [
            key["lacks"],
            " · ".join(filter(None, which)),
            words.name(key["reason"], 400),
            f"{len(part):,}",
        ]

    lines = (cells(*pair) for pair in split(rows, ["lacks", "reason"]))
    return listing(
        [heading, "Of", "Why", "#Rows"], lines, rows.groupby(["lacks", "reason"]).ngroups
    )
