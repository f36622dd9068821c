"""Judging, apart from measuring: limits turn stored evidence into verdicts."""

import difflib
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairness.runtime.names import name_key
from fairness.runtime.table import Row
from fairness.stats.causes import WHY_UNDECIDED, Cause, Note
from fairness.stats.intervals import LEVEL, TIE
from fairness.stats.measurement import TOO_SMALL
from fairness.stats.metric import Metric, Owner
from fairness.stats.notes import has_cause, with_notes, without_cause
from fairness.stats.past_the_limit import is_past_the_limit
from fairness.stats.settings import Limits, each_limit
from fairness.tables import KEY, MEASUREMENTS

_UNMEASURED = Note(Cause.UNMEASURED, "a limit is set, but nothing in this run measures it")


def judge(
    measurements: pd.DataFrame,
    limits: Limits,
    metrics: Mapping[str, Metric],
    coarser: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The measurements with the `limit` and `verdict` that `limits` give, whatever they had."""
    table = without_cause(measurements[~has_cause(measurements, Cause.UNMEASURED)], *WHY_UNDECIDED)
    table["limit"] = np.nan
    unmeasured: list[Row] = []
    for scope, metric, limit in each_limit(limits):
        applies = table["metric"] == metric
        if scope is not None:
            named = _spellings(scope, _systems(table))
            applies &= table["recommender"].isin(named) | table["campaign"].isin(named)
        table.loc[applies, "limit"] = limit
        if not applies.any():
            owner = "campaign" if metrics[metric].owner is Owner.CAMPAIGN else "recommender"
            unmeasured.append(
                {"metric": metric, owner: scope, "limit": limit}
                | {"verdict": "inconclusive", "notes": (_UNMEASURED,)}
            )
    harm = harms(table, metrics)
    table["verdict"] = _verdicts(table, harm, is_past_the_limit(table, harm, metrics))
    table["beyond_chance"] |= is_beyond_chance(table, metrics)
    is_open = (table["verdict"] == "inconclusive") & harm["most"].notna()
    is_open &= ~has_cause(table, Cause.NO_PASS) | (harm["least"] > harm["allowed"])
    finest = _finest_that_could_pass(table, coarser)
    exact = [n for n, m in metrics.items() if m.comparison and m.comparison.tested_by == "nothing"]
    signed = [n for n, m in metrics.items() if m.comparison and m.comparison.is_signed]
    kinds = {"is_exact": table["metric"].isin(exact), "is_signed": table["metric"].isin(signed)}
    units = {name: m.counted for name, m in metrics.items() if m.counted != "people"}
    kinds["units"] = table["metric"].map(lambda name: units.get(name, "users"))
    kinds["second"] = table["notes"].map(_what_would_join_its_estimates)
    kinds["is_split"] = _has_estimates_apart(table, harm, metrics)
    rows = pd.concat([table[["baseline"]], harm, finest], axis=1).assign(**kinds)[is_open]
    table = undecided(table, {row.Index: _what_would_decide(row) for row in rows.itertuples()})
    return MEASUREMENTS.conform([*table.to_dict("records"), *unmeasured])


def idle_limits(judged: pd.DataFrame, limits: Limits) -> Iterator[str]:
    """A warning for each table of limits that names nothing. A campaign may only be paused."""
    names = _systems(judged[~has_cause(judged, Cause.UNMEASURED)])
    by_key = {name_key(name): name for name in names}
    for scope in dict.fromkeys(scope for scope, _, _ in each_limit(limits) if scope is not None):
        if not _spellings(scope, names):
            nearest = difflib.get_close_matches(name_key(scope), by_key, n=1)
            hint = f"Did you mean {by_key[nearest[0]]!r}?" if nearest else "Check its spelling."
            yield (
                f"[limits.{scope}] applies to nothing, since no recommender or campaign in this "
                f"run has that name. {hint}"
            )


def _systems(table: pd.DataFrame) -> set[str]:
    return {
        name for owner in ("recommender", "campaign") for name in table[owner].dropna().unique()
    }


def _spellings(scope: str, names: Collection[str]) -> list[str]:
    return [scope] if scope in names else [n for n in names if name_key(n) == name_key(scope)]


def undecided(table: pd.DataFrame, why: Mapping[int, str | Note]) -> pd.DataFrame:
    """With the rows that `why` indexes inconclusive, and that as what would decide them."""

    def noted(row: int, notes: tuple[Note, ...]) -> Iterable[Note]:
        if (new := why.get(row)) is None:
            return notes
        kept = (note for note in notes if note.cause not in WHY_UNDECIDED)
        return *kept, new if isinstance(new, Note) else Note(Cause.UNDECIDED, new)

    table = with_notes(table, noted)
    table.loc[list(why), "verdict"] = "inconclusive"
    return table


def _finest_that_could_pass(table: pd.DataFrame, coarser: pd.DataFrame | None) -> pd.Series:
    if coarser is None or coarser.empty:
        return pd.Series(None, table.index, object, "cells")
    options = (
        table[[*KEY, "limit"]].reset_index().merge(coarser, on=KEY).query("lowest_limit < limit")
    )
    return options.sort_values("step").groupby("index")["cells"].first().reindex(table.index)


def _has_estimates_apart(
    table: pd.DataFrame, harm: pd.DataFrame, metrics: Mapping[str, Metric]
) -> pd.Series:
    """Whether much of the doubt is between `low` and `high`, and is not that of sampling."""
    tests = table["metric"].map({name: metric.comparison for name, metric in metrics.items()})
    bounded = table[tests.notna() & table["low"].notna()]
    ends = [
        sorted(tests[at].harm(v) for v in (low, high))
        for at, low, high in bounded[["low", "high"]].itertuples()
    ]
    low, high = (
        pd.DataFrame(ends, bounded.index, ["low", "high"], float).reindex(table.index).T.values
    )
    is_wide = high - low > (harm["most"] - harm["least"]) / 3
    is_inside = (low < harm["allowed"]) & (harm["allowed"] < high)
    return is_wide & (is_inside | has_cause(table, Cause.UNEVEN_LOSS))


def _what_would_join_its_estimates(notes: Iterable[Note]) -> tuple[Cause, str]:
    causes = {note.cause for note in notes}
    if Cause.UNEVEN_LOSS in causes:
        return Cause.LOST_ROWS, "the rows that fell out would decide it"
    groups = "groups for more users" if Cause.UNLIKE_EVERYONE in causes else "known groups"
    return (
        Cause.UNDECIDED,
        f"its two estimates lie on both sides of the limit; {groups} would decide it",
    )


def _what_would_decide(row: Any) -> str | Note:
    if row.is_exact:
        return "counts and outlines of the same areas, for the whole market, would decide it"
    if row.least > row.allowed:
        return f"past the limit, but chance could explain it; more {row.units} would decide it"
    if row.allowed <= 0 and not row.is_signed:
        return "this limit allows no disparity at all, so it can be breached but never passed"
    if row.is_split:
        return Note(*row.second)
    if isinstance(row.cells, str) and row.most - row.excess > row.allowed / 2:
        return (
            f"the cells are too fine for these users, and chance alone gives {row.baseline:.2g}; "
            f"{row.cells} could support a pass, as could more users"
        )
    estimate = min(max(row.excess, row.least, -math.inf if row.is_signed else 0), row.most)
    reach = row.most - estimate if estimate < row.allowed else estimate - row.least
    times = (reach / max(abs(estimate - row.allowed), 1e-9)) ** 2
    if times > 100:
        why = "the value is near the limit, beside its noise"
        return f"{why}; only far more {row.units} would decide it"
    more = f"about {max(math.ceil(times), 2)} times the {row.units}"
    how_many = f"{more} would decide it, if the value holds"
    return Note(Cause.UNDECIDED, how_many, if_concealed=f"more {row.units} would decide it")


def harms(table: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """Each row's excess, its interval and what its limit allows, turned so that more is worse."""
    turned = pd.DataFrame(np.nan, table.index, ["excess", "least", "most", "allowed"])
    for name, rows in table.groupby("metric"):
        if comparison := metrics[name].comparison:
            ends = comparison.sign * rows[["ci_low", "ci_high"]].to_numpy()
            excess = comparison.sign * (rows["value"] - rows["baseline"].fillna(comparison.parity))
            allowed = comparison.allowed(rows["limit"])
            if comparison.tested_by == "nothing":  # An exact value of just the limit meets it.
                ends -= TIE
            turned.loc[rows.index] = np.column_stack([excess, np.sort(ends), allowed])
    return turned


def is_beyond_chance(table: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.Series:
    return (table["p_adjusted"] < LEVEL) & (harms(table, metrics)["least"] > 0)


def _verdicts(table: pd.DataFrame, harm: pd.DataFrame, is_past: pd.Series) -> np.ndarray:
    cases = {
        TOO_SMALL: table["verdict"] == TOO_SMALL,
        "breach": is_past,
        "pass": harm["most"] < harm["allowed"],
        "inconclusive": table["limit"].notna(),
    }
    return np.select(list(cases.values()), list(cases), default=np.array(None))
