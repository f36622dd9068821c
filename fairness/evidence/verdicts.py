"""Judging, apart from measuring: limits turn stored evidence into verdicts."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairness.evidence.intervals import LEVEL
from fairness.evidence.settings import Limits, each_limit
from fairness.groups.members import TOO_SMALL
from fairness.metrics import RATIOS
from fairness.tables import MEASUREMENTS, Row

_UNMEASURED = "a limit is set, but nothing in this run measures it"


def judge(measurements: pd.DataFrame, limits: Limits) -> pd.DataFrame:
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
            owner = "campaign" if metric.startswith(("delivered_", "reached_")) else "recommender"
            unmeasured.append(
                {"metric": metric, owner: scope, "limit": limit}
                | {"verdict": "inconclusive", "reason": _UNMEASURED}
            )
    table["verdict"] = _verdicts(table)
    return MEASUREMENTS.conform([*table.to_dict("records"), *unmeasured])


def _verdicts(table: pd.DataFrame) -> np.ndarray:
    # A ratio's limit is a floor, so it is judged by how far it falls short of chance.
    is_ratio = table["metric"].isin(RATIOS)
    limit = table["limit"].mask(is_ratio, 1 - table["limit"])
    least = table["ci_low"].mask(is_ratio, -table["ci_high"])
    most = table["ci_high"].mask(is_ratio, -table["ci_low"])
    cases = {
        TOO_SMALL: table["verdict"] == TOO_SMALL,
        "breach": (least > limit) & (table["p_adjusted"] < LEVEL),
        "pass": most < limit,
        "inconclusive": limit.notna(),
    }
    return np.select(list(cases.values()), list(cases), default=np.array(None))


def fails(measurements: pd.DataFrame, fail_on: Collection[str]) -> bool:
    """A breach always fails. The other verdicts can only where a limit applies."""
    limited = measurements.loc[measurements["limit"].notna(), "verdict"]
    return bool(limited.isin({"breach", *fail_on}).any())
