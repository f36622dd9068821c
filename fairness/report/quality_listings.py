"""The report's tables for a recommender team: the gate, quality, the venues' side, a repair."""

import pandas as pd

from fairness.recommenders.exposure import metrics as exposure
from fairness.recommenders.metrics import across_strata, explained_by_strata
from fairness.recommenders.quality.metrics import QUALITIES
from fairness.report import words
from fairness.report.findings import Finding, comparisons
from fairness.report.listings import Badge, Listing, listing
from fairness.report.rows import criteria, key_of, measured, select, split, value_of
from fairness.report.sources import before_and_after
from fairness.store.results import Results
from fairness.tables import Row, records

_WHO = ["recommender", "attribute", "group"]
_MOST_UNSHOWN = 10  # For each recommender, of venues and of the rest.


def _likely(results: Results, row: Row) -> str:
    return Finding(row, results.metrics[row["metric"]], row["status"], False, 1).likely


def gate(results: Results) -> Listing:
    """The changes that have a limit. Without any, those that are beyond chance."""
    rows = select(comparisons(results), {"metric": changes(results)})
    has_limit = rows["limit"].notna()
    rows = rows[has_limit if has_limit.any() else rows["status"] == "signal"]
    return listing(
        ["Recommender", "For", "Result", "#Baseline", "#Now", "#Change", "#Likely", "#Limit"],
        (
            [
                words.name(row["recommender"] or words.EMPTY),
                f"{words.whom(row)}\n{results.metrics[row['metric']].title}",
                Badge(row["status"]),
                *map(words.number, (*before_and_after(results, row), row["value"])),
                _likely(results, row),
                words.number(row["limit"]),
            ]
            for row in records(rows)
        ),
        len(rows),
    )


def changes(results: Results) -> list[str]:
    return [name for name, metric in results.metrics.items() if metric.changed]


def _wide(results: Results, names: list[str], keys: list[str], headings: list[str]) -> Listing:
    """A column for each metric, in real logs."""
    rows = measured(results, names, {"steps": None})
    rows = rows[rows["recommender"].isin(rows.loc[rows["metric"] != "mrr", "recommender"])]
    metrics = [results.metrics[name] for name in names]

    def cells(key: Row, part: pd.DataFrame) -> list[str]:
        values = part.set_index("metric")["value"]
        who = [words.whom(key)] if "group" in key else []
        amounts = (words.amount(values.get(metric.name), metric) for metric in metrics)
        return [words.name(key["recommender"]), *who, *amounts]

    parts = list(split(rows.sort_values(keys, na_position="first"), keys))
    columns = [*headings, *(f"#{metric.title}" for metric in metrics)]
    return listing(columns, (cells(*pair) for pair in parts), len(parts))


def quality(results: Results) -> Listing:
    return _wide(results, [each.name for each in QUALITIES], _WHO, ["Recommender", "For"])


def catalogue(results: Results) -> Listing:
    metrics = exposure.CATALOGUE_COVERAGE, exposure.EXPOSURE_GINI, exposure.UNSHOWN_VISITS
    return _wide(results, [metric.name for metric in metrics], ["recommender"], ["Recommender"])


def like_with_like(results: Results) -> Listing:
    """Each comparison inside strata, beside the same one with strata ignored."""
    metrics = results.metrics
    across = {each.gap_within.name: each.gap.name for each in QUALITIES}
    across |= {name: across_strata(metrics[name]).name for name in criteria(results)}
    present = set(results.measurements["metric"])
    names = [name for name, other in across.items() if other in present]
    rows = select(comparisons(results), {"metric": names}).dropna(subset="value")

    def cells(row: Row) -> list[str | Badge]:
        metric = metrics[row["metric"]]
        explained = value_of(results, key_of(row) | {"metric": explained_by_strata(metric).name})
        return [
            f"{words.subject(row)}\n{metric.title}",
            words.number(value_of(results, key_of(row) | {"metric": across[metric.name]})),
            words.number(row["value"]),
            words.percent(explained),
            Badge(row["status"]),
        ]

    columns = ["For", "#Strata ignored", "#Within strata", "#Explained by strata", "Result within"]
    return listing(columns, map(cells, records(rows)), len(rows))


def exposure_ratios(results: Results) -> Listing:
    rows = select(comparisons(results), {"metric": exposure.EXPOSURE_RATIO.name})
    rows = rows[rows["group_source"] == exposure.OF_VENUES].dropna(subset="value")
    return listing(
        ["Recommender", "Venues", "Result", "#Shown over visited", "#Likely", "#Floor"],
        (
            [
                words.name(row["recommender"]),
                words.whom(row),
                Badge(row["status"]),
                words.number(row["value"]),
                _likely(results, row),
                words.number(row["limit"]),
            ]
            for row in records(rows)
        ),
        len(rows),
    )


def unshown(results: Results) -> Listing:
    every = results.details["unshown"].sort_values("visitors", ascending=False, kind="stable")
    rows = every.groupby(["recommender", every["location"].notna()]).head(_MOST_UNSHOWN)
    rows = rows.sort_values(["recommender", "attribute"], kind="stable")

    def what(row: Row) -> str:
        if row["group"] is not None:
            return f"All {words.whom(row | {'group_source': exposure.OF_VENUES})}"
        name = words.name(row["name"] or row["location"] or row["area"])
        return name if row["location"] else f"All venues in {name}"

    note = f"The table unshown has all {len(every):,}." if len(every) > len(rows) else ""
    lines = (
        [words.name(r["recommender"]), what(r), words.count(r["visitors"])] for r in records(rows)
    )
    return listing(["Recommender", "Never shown", "#People who went there"], lines, note=note)


def repair_cost(results: Results) -> Listing:
    rows = results.details["rerank_cost"].dropna(subset="change").query("chosen")
    return listing(
        ["Recommender", "For", "#Before", "#After", "#Change", "#Likely"],
        (
            [
                words.name(row["recommender"]),
                f"{words.whom(row)}\n{results.metrics[row['metric']].title}",
                *map(words.number, (row["value"] - row["change"], row["value"], row["change"])),
                words.between(row["low"], row["high"]),
            ]
            for row in records(rows)
        ),
        len(rows),
    )
