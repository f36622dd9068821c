"""A row for each campaign, with its verdicts. Those that matter most come first."""

from collections.abc import Mapping

import pandas as pd

from fairness.ads.fences.metrics import FENCE_RATIO
from fairness.ads.metrics import ELIGIBLE_SHARE, IMPRESSION_SHARE
from fairness.stats.metric import Metric
from fairness.tables import FENCES, PORTFOLIO

NOT_CHECKED, NO_LIMIT = "not checked", "no limit"
WORST_FIRST = ["breach", "inconclusive", "pass", "too_small", NO_LIMIT, NOT_CHECKED]
_OF_A_GROUP = ["attribute", "group"]


def portfolio(
    measurements: pd.DataFrame, details: Mapping[str, pd.DataFrame], metrics: Mapping[str, Metric]
) -> pd.DataFrame:
    """`tables.PORTFOLIO`, of which the audit has given the sizes."""
    about = {name: metric.test.about for name, metric in metrics.items() if metric.comparison}
    rows = measurements.dropna(subset="campaign")
    rank = rows["verdict"].fillna(NO_LIMIT).map(WORST_FIRST.index)
    rows = rows.assign(about=rows["metric"].map(about), rank=rank)
    # A scan never passes, so only its breach counts. One with a topic is of an offer.
    is_scanned = rows["about"].eq("regions") & rows["topic"].isna() & rows["rank"].eq(0)
    sides = rows.assign(about=rows["about"].mask(is_scanned, "delivery"))
    worst = sides.pivot_table("rank", "campaign", "about", "min")
    worst = worst.reindex(columns=["fence", "delivery"])
    worst = worst.dropna(how="all").fillna(len(WORST_FIRST) - 1).astype(int)
    sizes = details[PORTFOLIO.name].set_index("campaign")
    table = worst.map(WORST_FIRST.__getitem__).join(
        [
            details[FENCES.name].set_index("campaign")[["market_name", "audience"]],
            sizes[["advertiser", "impressions", "spend", "currency"]],
            _worst_served(rows, metrics),
        ]
    )
    order = table.assign(urgency=-worst.min(axis=1))
    order = order.sort_values(["urgency", "impressions", "spend", "audience"], ascending=False)
    return PORTFOLIO.conform(order.reset_index(names="campaign").reset_index(names="position"))


def _worst_served(rows: pd.DataFrame, metrics: Mapping[str, Metric]) -> pd.DataFrame:
    """By campaign: of the groups with the worst verdict, the one that gets least of its due."""
    ratios = [n for n, m in metrics.items() if m.comparison and m.test.parity and m.test.rate]
    is_of_ads = rows["about"].eq("delivery") | rows["metric"].eq(FENCE_RATIO.name)
    key = ["campaign", *_OF_A_GROUP]
    got, due = (
        rows[rows["metric"] == m.name].set_index(key)["value"]
        for m in (IMPRESSION_SHARE, ELIGIBLE_SHARE)
    )
    of_totals = rows.loc[rows["group_source"].eq("platform") & rows["about"].notna()]
    of_totals = (got / due).reset_index().merge(of_totals[["campaign", "attribute", "rank"]])
    parts = [rows[is_of_ads & rows["metric"].isin(ratios)], of_totals]
    short = pd.concat([part for part in parts if len(part)] or parts[:1])
    short = short[short["value"].lt(1) | short["rank"].eq(0)].sort_values(["rank", "value"])
    return short.drop_duplicates("campaign").set_index("campaign")[_OF_A_GROUP]
