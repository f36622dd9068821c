"""The figures of Weydemann et al. other than maps, the re-ranking curve and the trip funnel."""

from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from fairness.report import words
from fairness.report.figures.marks import MOST_ROWS, Series, bars, intervals, lines, percentage
from fairness.report.figures.panels import INK, MUTED, Panel
from fairness.report.findings import comparisons
from fairness.report.rows import criteria, longest, measured, records, select, split
from fairness.report.sources import outcome_names
from fairness.store.results import Results
from fairness.tables import Row

DIVERGENCE = "divergence (KL)"
MOST_SLICES = 40  # Past what any figure shows, so panels beyond it need not be prepared.


def _divergences(results: Results, selection: dict[str, Any]) -> pd.DataFrame:
    """The selected divergences at their longest replay, in the order of the findings."""
    rows = measured(results, criteria(results), selection)
    rows = rows if "steps" in selection else longest(rows)
    key = ["metric", "recommender", "attribute", "group", "topic"]
    return comparisons(results)[key].merge(rows, on=key)


def _recommender(key: Row) -> str:
    return words.name(key["recommender"]) + ("" if key["steps"] is None else " (built-in)")


def kl_by_group(results: Results, **selection: Any) -> list[Panel]:
    rows = _divergences(results, selection)
    rows = rows.assign(slice=rows["group"].fillna(rows["topic"]).fillna(rows["attribute"]))
    panels = []
    for key, part in split(rows[rows["slice"].isna()], ["metric"]):
        names = [_recommender(row) for row in records(part)]
        title = f"{words.metric_name(key['metric'])}, by recommender"
        panels.append(intervals(title, names, part, DIVERGENCE))
    for key, part in split(rows[rows["slice"].notna()], ["metric", "recommender", "steps"]):
        names = part["slice"]
        if names.duplicated().any():  # Two attributes may both have a group "other".
            names = names.mask(names.duplicated(keep=False), part["attribute"] + ": " + names)
        title = f"{words.metric_name(key['metric'])}: {_recommender(key)}"
        panels.append(intervals(title, list(names), part, DIVERGENCE))
    return panels


def kl_by_length(results: Results, **selection: Any) -> list[Panel]:
    rows = measured(results, criteria(results), selection)
    rows = rows[rows["steps"].notna()]
    rows = rows.assign(everyone=rows["attribute"].isna(), size=rows["users"].fillna(0))
    rows = rows.sort_values(["everyone", "size"], ascending=False, kind="stable")
    return [
        lines(
            f"{words.metric_name(key['metric'])}: {key['topic'] or words.whom(key)}",
            [
                Series(name, line.set_index("steps")["value"].sort_index())
                for name, line in part.groupby("recommender")
            ],
            "observation length (steps)",
            DIVERGENCE,
        )
        for key, part in split(rows, ["metric", "attribute", "group", "topic"])
        if part["steps"].nunique() > 1
    ]


def class_mixes(results: Results, **selection: Any) -> list[Panel]:
    selection = {**selection, "metric": "calibration_kl"}
    shares = select(results.details["shares"], selection)
    shares = shares if "steps" in selection else longest(shares)
    ranked = _divergences(results, selection)
    panels = []
    for group in records(ranked[["attribute", "group"]].drop_duplicates().head(MOST_SLICES)):
        rows = select(shares, group).dropna(subset="outcome")
        if rows.empty:
            continue
        mix = rows.pivot_table("probe", "outcome", "recommender")
        mix = mix[[name for name in select(ranked, group)["recommender"].unique() if name in mix]]
        history = rows.groupby("outcome")["target"].first().rename("their own visits")
        mix = pd.concat([history, mix], axis=1).loc[history.sort_values(ascending=False).index]
        panels.append(bars(words.whom(group), mix, "share"))
    return panels


def outcome_shares(results: Results, key: Row) -> list[Panel]:
    """One slice's target and probe, for the outcomes that add most to its divergence."""
    rows = select(results.details["shares"], key).nlargest(MOST_ROWS - 4, "share")
    if rows["outcome"].isna().all():
        return []
    mix = rows[["target", "probe"]].set_axis(["expected", "shown"], axis=1)
    return [bars("Shown against expected", mix.set_axis(outcome_names(results, rows)), "share")]


def rerank_curve(results: Results, **selection: Any) -> list[Panel]:
    rows = select(results.details["rerank_curve"], selection).dropna(subset="kl")
    panels = []
    for key, part in split(rows, ["metric", "recommender", "attribute"]):
        accuracy = "mrr" if part["mrr"].notna().all() else "score_kept"
        curve = part.dropna(subset=accuracy).set_index(accuracy)
        if curve.empty:
            continue
        by = f" by {words.name(key['attribute'])}" if key["attribute"] else ""
        panels.append(
            lines(
                f"{words.name(key['recommender'])}: {words.metric_name(key['metric'])}{by}",
                [Series("average", curve["kl"]), Series("worst group", curve["worst_kl"])],
                "accuracy (mean reciprocal rank)" if accuracy == "mrr" else "share of score kept",
                DIVERGENCE,
                note=_repair(part, accuracy),
                finish=partial(_mark_strengths, curve),
            )
        )
    return panels


def _mark_strengths(curve: pd.DataFrame, ax: Axes) -> None:
    chosen = curve[curve["chosen"]]
    ax.plot(chosen.index, chosen["kl"], "o", markersize=11, markerfacecolor="none", color=INK)
    start = (curve.index[0], curve["kl"].iloc[0])
    text = f"strength {curve['strength'].iloc[0]:g}"
    ax.annotate(text, start, (-7, 0), textcoords="offset points", ha="right", color=MUTED)


def _repair(curve: pd.DataFrame, accuracy: str) -> str:
    if not curve["chosen"].any():
        return ""
    before, after = curve.iloc[0], curve[curve["chosen"]].iloc[0]
    kl, kept = (f"{words.number(before[c])} to {words.number(after[c])}" for c in ("kl", accuracy))
    what = "accuracy" if accuracy == "mrr" else "the score kept"
    strength = f"Ringed: strength {after['strength']:g}"
    return f"{strength} takes the average from {kl}, and {what} from {kept}."


def funnel(results: Results, **selection: Any) -> list[Panel]:
    rows = select(results.details["funnel"], selection).dropna(subset=["group", "fixes"])
    panels = []
    for attribute, part in rows.groupby("attribute"):
        fixes = part.pivot(index="position", columns="group", values="fixes").astype(float)
        kept = fixes / fixes.iloc[0]
        panels.append(
            lines(
                f"Fixes that survive cleaning, by {words.name(attribute)}",
                [Series(group, kept[group]) for group in kept.iloc[-1].sort_values().index],
                "step of cleaning",
                "share of fixes kept",
                ticks={position: str(position) for position in kept.index},
                say=percentage,
            )
        )
    return panels
