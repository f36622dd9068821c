"""The figures of Riederer and Chaintreau, the cost of parity, and pairs treated unlike."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from fairness.ads import metrics as ads
from fairness.report import words
from fairness.report.figures.marks import STYLES, Series, lines, percentage
from fairness.report.figures.panels import Deferred, Panel
from fairness.report.findings import comparisons
from fairness.report.rows import Key
from fairness.report.selecting import leading_policies, measured, select, split, total
from fairness.results.shareable import Results
from fairness.stats.metric import lowered

_K_TITLE = "k (0 treats all alike, ∞ sets no bound)"
_DIGITS_TITLE = "digits of the coordinates (more is finer)"


def _along_k(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[float, str]]:
    """Indexed by the rank of k, because k may be infinite."""
    values = sorted(rows["k"].unique())
    ticks = {float(position): words.number(k) for position, k in enumerate(values)}
    return rows.set_index(rows["k"].map(values.index).rename(None)).sort_index(), ticks


def _along_digits(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[float, str], str]:
    """Areas and hexagons have no digits, and are one point."""
    if rows["digits"].isna().all():
        return rows.set_axis([0.0] * len(rows)), {0: rows["distance"].iloc[0] or "all"}, "places"
    rows = rows.dropna(subset="digits").set_index("digits").sort_index()
    return rows, {digits: f"{digits:g}" for digits in rows.index}, _DIGITS_TITLE


def _series(rows: pd.DataFrame, by: str, name: Callable[[Any], str] = str) -> list[Series]:
    return [Series(name(key), line["value"]) for key, line in rows.groupby(by, dropna=False)]


def _digits(digits: float) -> str:
    return "all places" if pd.isna(digits) else f"{digits:g} digit{'' if digits == 1 else 's'}"


def _title(text: str, key: Key) -> str:
    return ", ".join(filter(None, [text, words.setting(key)]))


def revenue(results: Results, **selection: Any) -> list[Panel]:
    selection = {"epsilon": None, **selection}
    rows = measured(results, ads.EXPECTED_REVENUE, ads.REALISED_REVENUE, **selection)
    rows = rows.sort_values(["distance", "topic"], na_position="first")
    panels = []
    for key, part in split(results, rows, ["topic", "metric", "epsilon", "distance"]):
        part, ticks = _along_k(part)
        series = _series(part, "digits", _digits)
        if (generic := total(results, ads.GENERIC_REVENUE, topic=key.topic)) is not None:
            series.append(Series("generic ad", pd.Series(generic, list(ticks)), reference=True))
        title = _title(f"{words.name(key.topic)}: {lowered(key.metric.title)}", key)
        panels.append(
            lines(title, series, _K_TITLE, "revenue", ticks=ticks, from_zero=False).of(key)
        )
    return panels


def targeting_rates(results: Results, **selection: Any) -> list[Panel]:
    """Each topic and attribute in the cells of its leading policy first, then at the others."""
    selection = {"epsilon": None, **selection}
    sweep = ["topic", "attribute", "digits", "epsilon", "distance"]
    key = [*sweep, "group", "k"]
    errors = measured(results, ads.TARGETING_RATE_SE, **selection)[[*key, "value"]]
    rows = measured(results, ads.TARGETING_RATE, **selection)
    rows = rows.merge(errors.rename(columns={"value": "se"}), on=key, how="left")
    mean = rows.groupby([*sweep, "k"], dropna=False)["value"].transform("mean")
    cells = leading_policies(results)[["topic", "digits", "distance"]].assign(is_leading=1)
    rows = rows.assign(gap=(rows["value"] - mean).abs()).merge(cells, how="left")
    rows = rows.sort_values(["is_leading", "gap"], ascending=False)
    turns: Counter[tuple[str | None, str | None]] = Counter()
    panels = []
    for which, part in split(results, rows, sweep):
        groups = part["group"].unique()
        part, ticks = _along_k(part)
        by_group = dict(list(part.groupby("group")))
        series = [
            Series(group, line["value"], (line["value"] - line["se"], line["value"] + line["se"]))
            for group in [*sorted(groups[: len(STYLES)]), *groups[len(STYLES) :]]
            for line in [by_group[group]]
        ]
        title = _title(f"{words.name(which.topic)} by {words.name(which.attribute)}", which)
        pair = which.topic, which.attribute
        turns[pair] += 1
        panel = lines(title, series, _K_TITLE, "targeted", ticks=ticks, say=percentage)
        panels.append((turns[pair], panel.of(which)))
    return [panel for _, panel in sorted(panels, key=lambda turn: turn[0])]


def emd(results: Results, **selection: Any) -> Sequence[Panel]:
    rows = measured(results, ads.EMD, **selection)
    ranked = select(comparisons(results), metric=ads.EMD.name)[["attribute", "group"]]
    return Deferred(_emd, split(results, ranked.merge(rows), ["attribute", "group", "distance"]))


def _emd(key: Key, rows: pd.DataFrame) -> Panel:
    rows, ticks, x_title = _along_digits(rows)
    band = (rows["low"], rows["high"]) if rows["low"].notna().any() else None
    series = [Series("measured", rows["value"], band)]
    if rows["baseline"].notna().any():
        series.append(Series("random groups", rows["baseline"], reference=True))
    title = _title(f"{words.whom(key)} against the rest", key)
    note = "The band holds the exact value. " if band else ""
    if len(excess := (rows["value"] - rows["baseline"]).dropna()):
        at = excess.idxmax()
        value, chance = (words.number(rows.loc[at, column]) for column in ("value", "baseline"))
        where = f" at {_digits(at)}" if x_title == _DIGITS_TITLE else ""
        note += f"Furthest above random groups{where}: {value} against {chance}."
    return lines(title, series, x_title, "EMD", ticks=ticks, note=note)


def auc(results: Results, **selection: Any) -> list[Panel]:
    rows = measured(results, ads.AUC, **selection)
    if rows.empty:
        return []
    rows, ticks, x_title = _along_digits(rows)
    series = [*_series(rows, "topic"), Series("guessing", pd.Series(0.5, list(ticks)), None, True)]
    title = "How well visits predict interest"
    return [lines(title, series, x_title, "AUC", ticks=ticks, from_zero=False)]


def parity_cost(results: Results, **selection: Any) -> list[Panel]:
    rows = measured(results, ads.PARITY_COST, **selection).sort_values("value", ascending=False)
    panels = []
    for key, part in split(results, rows, ["topic", "digits", "distance"]):
        part, ticks = _along_k(part)
        series = _series(part, "epsilon", lambda epsilon: f"gap at most {percentage(epsilon)}")
        title = _title(words.name(key.topic), key)
        panels.append(lines(title, series, _K_TITLE, "revenue lost", ticks=ticks).of(key))
    return panels


def violating_pairs(results: Results, **selection: Any) -> list[Panel]:
    rows = measured(results, ads.VIOLATING_PAIRS, **selection).sort_values("value", ascending=False)
    panels = []
    for key, part in split(results, rows, ["campaign", "distance"]):
        part, ticks = _along_k(part)
        series, title = _series(part, "digits", _digits), _title(words.name(key.campaign), key)
        panels.append(
            lines(title, series, _K_TITLE, "pairs of people", ticks=ticks, say=percentage).of(key)
        )
    return panels
