"""Picking rows from a run's tables, where an empty key is a value like any other."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from fairness.ads.metrics import DELIVERED_RATE, EXPECTED_REVENUE, PRICE_OF_FAIRNESS
from fairness.report.rows import Key
from fairness.results.shareable import Results
from fairness.runtime.errors import ConfigError
from fairness.stats.metric import Metric, Owner
from fairness.tables import KEY

POLICY = ["topic", "digits", "k", "epsilon", "distance"]


def select(frame: pd.DataFrame, /, **selection: Any) -> pd.DataFrame:
    """Rows that match each key that the table has. None matches empty, and a list any member."""
    if unknown := sorted(set(selection) - set(KEY)):
        raise ConfigError(f"Cannot select by {', '.join(unknown)}. Use any of {', '.join(KEY)}.")
    for column, wanted in selection.items():
        if column not in frame:
            continue
        if wanted is None:
            frame = frame[frame[column].isna()]
        else:
            frame = frame[frame[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    return frame


def valued(frame: pd.DataFrame, /, *metrics: Metric, **selection: Any) -> pd.DataFrame:
    """The selected rows of these metrics that have a value."""
    rows = select(frame, metric=[metric.name for metric in metrics])
    return select(rows, **selection).dropna(subset="value")


def measured(results: Results, /, *metrics: Metric, **selection: Any) -> pd.DataFrame:
    """A user's criterion can take the name of a built-in metric, which then has no rows."""
    own = (metric for metric in metrics if results.metrics.get(metric.name) == metric)
    return valued(results.measurements, *own, **selection)


def total(results: Results, metric: Metric, **selection: Any) -> float | None:
    return next(iter(measured(results, metric, **selection)["value"]), None)


def split(
    results: Results, frame: pd.DataFrame, columns: Sequence[str]
) -> Iterator[tuple[Key, pd.DataFrame]]:
    """Each distinct key and its rows, in order of first appearance."""
    # Without `iter`, `list` asks for a length, which pandas cannot give where a key is null.
    parts = list(iter(frame.groupby(list(columns), dropna=False, sort=False)))
    keys = Key.read(results, pd.DataFrame([key for key, _ in parts], None, columns, object))
    return zip(keys, (rows for _, rows in parts), strict=True)


def longest(frame: pd.DataFrame) -> pd.DataFrame:
    """Real logs, and each built-in recommender at its longest replay."""
    steps = frame["steps"].fillna(0)
    return frame[steps == steps.groupby(frame["recommender"], dropna=False).transform("max")]


def leading_policies(results: Results) -> pd.DataFrame:
    """The price of one policy for each topic: the k nearest to 1, in the cells that earn most."""
    prices, revenues = (
        measured(results, m, epsilon=None) for m in (PRICE_OF_FAIRNESS, EXPECTED_REVENUE)
    )
    revenues = revenues[POLICY].assign(loss=-revenues["value"])
    rows = prices[prices["k"] < float("inf")].merge(revenues, on=POLICY, how="left")
    rows = rows.assign(is_multiscale=rows["distance"] == "multiscale", off=(rows["k"] - 1).abs())
    return rows.sort_values(["topic", "is_multiscale", "off", "k", "loss"]).drop_duplicates("topic")


def scanned_rate(results: Results, key: Key) -> Metric:
    """What a scan compared between regions."""
    return results.metrics[key.topic] if key.topic else DELIVERED_RATE


def criteria(results: Results) -> list[Metric]:
    """The metrics that are divergences."""
    return [each for each in results.metrics.values() if each.unit == "nats" and not each.changed]


def changes_from_baseline(results: Results) -> list[Metric]:
    return [metric for metric in results.metrics.values() if metric.changed]


def compared(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of comparisons, with `owner`, and `simulated` for what nobody was shown."""
    owners = {name: metric.owner for name, metric in results.metrics.items() if metric.comparison}
    rows = rows.assign(owner=rows["metric"].map(owners)).dropna(subset="owner")
    return rows.assign(simulated=rows["steps"].notna() | (rows["owner"] == Owner.POLICY))
