"""Comparisons over recent nights."""

import datetime as dt
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairness import metrics
from fairness.report import words
from fairness.report.figures.marks import Series, lines
from fairness.report.figures.panels import MOST_TILES, ORANGE, Panel
from fairness.report.findings import comparisons
from fairness.report.rows import key_of, records, select
from fairness.store.results import Results
from fairness.tables import KEY, Row


def trend(results: Results, **selection: Any) -> list[Panel]:
    """The most urgent comparisons that were measured on two nights or more."""
    nights = select(results.details["trend"], selection).dropna(subset="value")
    repeated = nights[nights.duplicated(KEY)].drop_duplicates(KEY)[KEY]
    subject = ["metric", "recommender", "attribute", "group", "topic", "campaign"]
    ranked = comparisons(results)
    if set(selection) - set(subject):  # A setting was named, which need not be the telling one.
        ranked = ranked[subject].merge(results.measurements, on=subject)
    ranked = ranked.merge(repeated, on=KEY).head(MOST_TILES)
    return [_nights(row, select(nights, key_of(row))) for row in records(ranked)]


def _nights(row: Row, nights: pd.DataFrame) -> Panel:
    nights = nights.set_index(nights["date"].map(dt.date.toordinal).rename(None))
    first, last = nights.index.min(), nights.index.max()
    days = np.arange(first, last + 1)
    nights = nights.reindex(days)  # A night without a run breaks the line.
    baseline = nights["baseline"]
    band = baseline + nights["ci_low"], baseline + nights["ci_high"]
    series = [Series("measured", nights["value"], band)]
    if baseline.notna().any():
        series.append(Series("chance", baseline, reference=True))
        if row["limit"] is not None:
            allowed = baseline + row["limit"] - (row["metric"] in metrics.RATIOS)
            series.append(Series("tonight's limit", allowed, reference=True))
    dates = map(dt.date.fromordinal, days[:: -(-len(days) // 5)].tolist())
    breaches = nights.loc[nights["verdict"] == "breach", "value"]
    return lines(
        f"{words.metric_name(row['metric'])}: {words.subject(row)}",
        series,
        "night",
        "value",
        ticks={date.toordinal(): f"{date.day} {date:%b}" for date in dates},
        note=words.sentence(words.setting(row)),
        finish=partial(_mark_breaches, breaches),
    )


def _mark_breaches(values: pd.Series, ax: Axes) -> None:
    ax.plot(values.index, values, "D", color=ORANGE, markersize=5)
