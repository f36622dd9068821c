"""The figures of Weydemann et al. other than maps, the re-ranking curve and the trip funnel."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from fairness.recommenders.metrics import CALIBRATION_KL
from fairness.report import words
from fairness.report.figures.marks import (
    Series,
    differences,
    far_ends,
    intervals,
    lines,
    mixes,
    percentage,
)
from fairness.report.figures.panels import Deferred, Panel
from fairness.report.findings import real_first
from fairness.report.maps.description import INK
from fairness.report.rows import Key
from fairness.report.selecting import (
    changes_from_baseline,
    criteria,
    longest,
    measured,
    select,
    split,
    valued,
)
from fairness.results.shareable import Results

DIVERGENCE = "divergence"


def _divergences(results: Results, selection: dict[str, Any]) -> pd.DataFrame:
    """The selected divergences at their longest replay, in the order of the findings."""
    rows = measured(results, *criteria(results), **selection)
    rows = rows if "steps" in selection else longest(rows)
    key = ["metric", "recommender", "attribute", "group", "topic"]
    return real_first(results)[key].merge(rows, on=key)


def _recommender(key: Key) -> str:
    return words.name(key.recommender) + ("" if key.steps is None else " (built-in)")


def kl_by_group(results: Results, **selection: Any) -> list[Panel]:
    rows = _divergences(results, selection)
    rows = rows.assign(slice=rows["group"].fillna(rows["topic"]).fillna(rows["attribute"]))
    panels = []
    for key, part in split(results, rows[rows["slice"].isna()], ["metric"]):
        names = [_recommender(row) for row in Key.read(results, part)]
        title = f"{key.metric.title}, by recommender"
        panels.append(intervals(title, names, part, DIVERGENCE))
    rows = rows[rows["slice"].notna()]
    reach = far_ends(rows).groupby([rows["metric"], rows["steps"].isna()]).transform("max")
    for key, part in split(results, rows, ["metric", "recommender", "steps"]):
        names = part["slice"]
        if names.duplicated().any():  # Two attributes may both have a group "other".
            names = names.mask(names.duplicated(keep=False), part["attribute"] + ": " + names)
        title = f"{key.metric.title}: {_recommender(key)}"
        panels.append(intervals(title, list(names), part, DIVERGENCE, reach[part.index[0]]).of(key))
    return panels


def changes(results: Results, **selection: Any) -> Sequence[Panel]:
    """A panel for each metric and recommender. Those with a limit come first."""
    rows = valued(real_first(results), *changes_from_baseline(results), **selection)
    rows = rows.sort_values("limit", key=pd.isna, kind="stable")

    def panel(key: Key, part: pd.DataFrame) -> Panel:
        assert key.metric.comparison is not None
        part = part.assign(limit=part["limit"] * key.metric.comparison.sign)
        title = f"{key.metric.title}: {words.name(key.recommender)}"
        return differences(title, list(part["group"].fillna("everyone")), part)

    return Deferred(panel, split(results, rows, ["metric", "recommender"]))


def kl_by_length(results: Results, **selection: Any) -> Sequence[Panel]:
    rows = measured(results, *criteria(results), **selection)
    rows = rows[rows["steps"].notna()]
    rows = rows.assign(everyone=rows["attribute"].isna(), size=rows["users"].fillna(0))
    rows = rows.sort_values(["everyone", "size"], ascending=False, kind="stable")
    slices = split(results, rows, ["metric", "attribute", "group", "topic"])
    return Deferred(_lengths, ((key, part) for key, part in slices if part["steps"].nunique() > 1))


def _lengths(key: Key, rows: pd.DataFrame) -> Panel:
    series = [
        Series(name, line.set_index("steps")["value"].sort_index())
        for name, line in rows.groupby("recommender")
    ]
    whose = words.name(key.topic) if key.topic else words.whom(key)
    title = f"{key.metric.title}: {whose}"
    return lines(title, series, "observation length (steps)", DIVERGENCE)


def class_mixes(results: Results, **selection: Any) -> Sequence[Panel]:
    selection = {**selection, "metric": CALIBRATION_KL.name}
    shares = select(results.details["shares"], **selection)
    shares = shares if "steps" in selection else longest(shares)
    shares = shares.dropna(subset="outcome")
    classes = shares.groupby("outcome")[["target", "probe"]].sum().sum(axis=1)
    classes = classes.sort_values(ascending=False).index  # One order, so colours mean one thing.
    ranked = _divergences(results, selection)[["attribute", "group", "recommender"]]

    def panel(group: Key, rows: pd.DataFrame) -> Panel:
        shown = rows.pivot_table("probe", "recommender", "outcome", sort=False)
        history = rows.groupby("outcome")["target"].max().to_frame("Their own visits").T
        return mixes(words.whom(group), pd.concat([history, shown]).reindex(columns=classes))

    return Deferred(panel, split(results, ranked.merge(shares), ["attribute", "group"]))


def rerank_curve(results: Results, **selection: Any) -> list[Panel]:
    rows = select(results.details["rerank_curve"], **selection).dropna(subset="kl")
    urgency = {name: rank for rank, name in enumerate(real_first(results)["recommender"].unique())}
    rows = rows.sort_values("recommender", key=lambda names: names.map(urgency), kind="stable")
    panels = []
    for key, part in split(results, rows, ["metric", "recommender", "attribute"]):
        accuracy = "mrr" if part["mrr"].notna().all() else "score_kept"
        curve = part.dropna(subset=accuracy).set_index(accuracy)
        if curve.empty:
            continue
        by = f" by {words.name(key.attribute)}" if key.attribute else ""
        panels.append(
            lines(
                f"{words.name(key.recommender)}: {key.metric.title}{by}",
                [Series("average", curve["kl"]), Series("worst group", curve["worst_kl"])],
                "accuracy (mean reciprocal rank)" if accuracy == "mrr" else "share of score kept",
                DIVERGENCE,
                note=_repair(part, accuracy),
                finish=partial(_finish_curve, curve),
            ).of(key)
        )
    return panels


def _finish_curve(curve: pd.DataFrame, ax: Axes) -> None:
    chosen = curve[curve["chosen"]]
    ax.plot(chosen.index, chosen["kl"], "o", markersize=11, markerfacecolor="none", color=INK)
    # A scale that hugs the points would make noise in the accuracy look like a trade-off.
    best = curve.index.max() or 1
    ax.set_xlim(min(curve.index.min(), 0.75 * best) - 0.02 * best, 1.02 * best)


def _repair(curve: pd.DataFrame, accuracy: str) -> str:
    if not curve["chosen"].any():
        return ""
    before, after = curve.iloc[0], curve[curve["chosen"]].iloc[0]
    kl, kept = (f"{words.number(before[c])} to {words.number(after[c])}" for c in ("kl", accuracy))
    what = "accuracy" if accuracy == "mrr" else "the score kept"
    strength = f"Ringed: strength {after['strength']:g}"
    on = f" on held-out {after['held_out']}" if after["held_out"] in ("users", "days") else ""
    return f"{strength} takes the average from {kl}{on}, and {what} from {kept}."


def funnel(results: Results, **selection: Any) -> list[Panel]:
    rows = select(results.details["funnel"], **selection).dropna(subset=["group", "fixes"])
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
            ).of(Key(attribute=attribute))
        )
    return panels
