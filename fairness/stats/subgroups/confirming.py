"""Which candidates are breaches. It needs only stored columns, as all judging does."""

from collections.abc import Mapping

import pandas as pd

from fairness.runtime.table import records
from fairness.stats.causes import Cause, Note
from fairness.stats.intervals import LEVEL
from fairness.stats.metric import Metric
from fairness.stats.past_the_limit import p_within_the_limit
from fairness.stats.settings import Limits, limit_of
from fairness.stats.verdicts import harms
from fairness.tables import KEY, MEASUREMENTS

FROM_SEARCH = "search"  # As a `group_source`.
SMALL_SUBGROUP = 0.05  # Of the people. A search says what it could have missed in one this size.

_SHARE_OF_THE_LEVEL = 0.2  # Of a doubled tail. So searches add a false breach to 0.5% of runs.


def with_confirmed(
    judged: pd.DataFrame, searches: pd.DataFrame, limits: Limits, metrics: Mapping[str, Metric]
) -> pd.DataFrame:
    """An unconfirmed candidate gets no verdict, since the worst of many always looks bad."""
    rows = searches.dropna(subset="value")
    if rows.empty:
        return judged
    systems = rows["recommender"].where(rows["recommender"].notna(), rows["campaign"])
    own = [limit_of(limits, *pair) for pair in zip(rows["metric"], systems, strict=True)]
    rows = rows.assign(limit=pd.Series(own, rows.index, float))
    p_values = p_within_the_limit(rows, harms(rows, metrics), metrics)
    rows["p_adjusted"] = p_values * len(searches) / _SHARE_OF_THE_LEVEL
    breaches = [
        row
        | {
            "verdict": "breach",
            "beyond_chance": True,
            "group_source": FROM_SEARCH,
            "method": "exact",
        }
        | {"p_value": min(row["p_value"], row["p_adjusted"]), "notes": (_how(row["size"]),)}
        for row in records(rows[rows["p_adjusted"] < LEVEL])
    ]
    if not breaches:
        return judged
    # An intersection that the config names has its own verdict, from all of its users.
    every = pd.DataFrame([*judged.to_dict("records"), *breaches])
    return MEASUREMENTS.conform(every.drop_duplicates(KEY))


def _how(size: int) -> Note:
    return Note(
        Cause.REMARK,
        f"a search found this subgroup of {size:,} in half of the data, and it is measured in the "
        "other half, against all others",
    )
