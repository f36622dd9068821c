"""Which comparisons are past their limits beyond chance, however many a run has.

It needs only stored columns, so a stored run can be judged under other limits.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fairness.stats.causes import Cause
from fairness.stats.correction import holm
from fairness.stats.intervals import LEVEL, TIE, Z
from fairness.stats.metric import Comparison, Form, Metric
from fairness.stats.notes import has_cause


def is_past_the_limit(
    table: pd.DataFrame, harm: pd.DataFrame, metrics: Mapping[str, Metric]
) -> pd.Series:
    """If every system is within its limits, at most one run in 20 has any such row.

    Under a limit of 0, `p_adjusted` is that test already, unless a loss has moved the value.
    Otherwise the test is how many standard errors the harm lies past the limit, by Holm's rule.
    """
    is_past = (harm["least"] > harm["allowed"]) & (table["p_adjusted"] < LEVEL)
    tests = table["metric"].map({name: metric.comparison for name, metric in metrics.items()})
    is_sampled = tests.map(lambda test: test.tested_by != "nothing", na_action="ignore").eq(True)
    # A concealed row counts among the tests, even where its numbers are not at hand.
    is_tested = table["p_adjusted"].notna() | has_cause(table, Cause.CONCEALED)
    # One that passes does not count. At its limit, a system passes once in 40 times at most.
    is_limited = is_sampled & is_tested & table["limit"].notna() & ~(harm["most"] < harm["allowed"])
    limited, harm = table[is_limited], harm[is_limited]
    is_at_zero = (harm["allowed"] == 0) & ~has_cause(limited, Cause.UNEVEN_LOSS)
    p_values = p_within_the_limit(limited, harm, metrics)[~is_at_zero]
    adjusted = limited["p_adjusted"].copy()
    adjusted[~is_at_zero] = holm(p_values.to_numpy())
    level = LEVEL / max(is_at_zero.nunique(), 1)  # Two kinds of test share it.
    return is_past & (adjusted < level).reindex(table.index, fill_value=True)


def p_within_the_limit(
    table: pd.DataFrame, harm: pd.DataFrame, metrics: Mapping[str, Metric]
) -> pd.Series:
    """How rarely a system that is just at its limit would look as far past it."""
    mildest = [_mildest(row, metrics[row.metric].test) for row in table.itertuples()]
    mildest = np.fmax(pd.Series(mildest, table.index, float), harm["least"])
    error = ((mildest - harm["least"]) / Z).clip(lower=TIE)
    # Twice the tail, as at the end of a 95% interval, which leaves room for a skewed statistic.
    return (2 * special.ndtr((harm["allowed"] - mildest) / error)).clip(upper=1).fillna(1)


def _mildest(row: Any, test: Comparison) -> float:
    """The least harm that any of its estimates shows, sampling aside."""
    estimates = np.array([row.value, row.low, row.high], float)
    # The interval's lower end has taken off a convex statistic's bias, which is no noise.
    is_convex = test.form is Form.DIVERGENCE or test.tested_by == "few shuffles"
    return np.fmin.reduce(test.harm(estimates)) - (row.baseline if is_convex else 0)
