"""Judging, apart from measuring: limits turn stored evidence into verdicts."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from fairness.evidence.intervals import LEVEL
from fairness.evidence.settings import Limits, each_limit
from fairness.measuring.measurement import TOO_SMALL
from fairness.measuring.metric import Metric, Owner
from fairness.tables import MEASUREMENTS, Row

_UNMEASURED = "a limit is set, but nothing in this run measures it"


def judge(
    measurements: pd.DataFrame, limits: Limits, metrics: Mapping[str, Metric]
) -> pd.DataFrame:
    """The measurements with the `limit` and `verdict` that `limits` give, whatever they had."""
    table = measurements[measurements["reason"] != _UNMEASURED].copy()
    table["limit"] = np.nan
    unmeasured: list[Row] = []
    for scope, metric, limit in each_limit(limits):
        applies = table["metric"] == metric
        if scope is not None:
            applies &= (table["recommender"] == scope) | (table["campaign"] == scope)
        table.loc[applies, "limit"] = limit
        if not applies.any():
            owner = "campaign" if metrics[metric].owner is Owner.CAMPAIGN else "recommender"
            unmeasured.append(
                {"metric": metric, owner: scope, "limit": limit}
                | {"verdict": "inconclusive", "reason": _UNMEASURED}
            )
    table["verdict"] = _verdicts(table, harms(table, metrics))
    return MEASUREMENTS.conform([*table.to_dict("records"), *unmeasured])


def harms(table: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """Each row's excess, its interval and what its limit allows, turned so that more is worse."""
    turned = pd.DataFrame(np.nan, table.index, ["excess", "least", "most", "allowed"])
    for name, rows in table.groupby("metric"):
        if comparison := metrics[name].comparison:
            ends = comparison.sign * rows[["ci_low", "ci_high"]].to_numpy()
            excess = comparison.sign * (rows["value"] - rows["baseline"].fillna(comparison.parity))
            allowed = comparison.allowed(rows["limit"])
            turned.loc[rows.index] = np.column_stack([excess, np.sort(ends), allowed])
    return turned


def _verdicts(table: pd.DataFrame, harm: pd.DataFrame) -> np.ndarray:
    cases = {
        TOO_SMALL: table["verdict"] == TOO_SMALL,
        "breach": (harm["least"] > harm["allowed"]) & (table["p_adjusted"] < LEVEL),
        "pass": harm["most"] < harm["allowed"],
        "inconclusive": table["limit"].notna(),
    }
    return np.select(list(cases.values()), list(cases), default=np.array(None))


def fails(measurements: pd.DataFrame, fail_on: Collection[str]) -> bool:
    """A breach always fails. The other verdicts can only where a limit applies."""
    limited = measurements.loc[measurements["limit"].notna(), "verdict"]
    return bool(limited.isin({"breach", *fail_on}).any())
