"""The audit of ads that were really delivered: between groups, and between similar users."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.config.model import Config
from fairness.evidence.inference import Family
from fairness.evidence.rates import RateTest
from fairness.groups.members import Groups, too_small
from fairness.seeds import derive_seed
from fairness.solvers.lipschitz import audit_pairs
from fairness.tables import Row


def exposure_by_user(deliveries: DataFrame) -> DataFrame:
    """(campaign, user, impressions, targeted, reached, is_probability).

    `reached` is the chance that at least one impression was targeted. A logged 0 or 1 is taken for
    an outcome, so only a user whose every value lies between them has a known probability.
    """
    chance, count = F.col("targeted"), F.col("count")
    never = F.exp(F.sum(F.when(chance < 1, count * F.log1p(-chance))))
    return (
        deliveries.where(count > 0)
        .groupBy("campaign", "user")
        .agg(
            F.sum(count).alias("impressions"),
            F.sum(chance * count).alias("targeted"),
            F.when(F.max(chance) == 1, 1.0).otherwise(1 - never).alias("reached"),
            F.bool_and((chance > 0) & (chance < 1)).alias("is_probability"),
        )
    )


def group_rows(exposure: pd.DataFrame, groups: Groups, config: Config, family: Family) -> list[Row]:
    """For one campaign's `exposure`, indexed by user: counted by impressions, then by people."""
    ways = {
        "delivered": (exposure["targeted"], exposure["impressions"].to_numpy(float)),
        "reached": (exposure["reached"], np.ones(len(exposure))),
    }
    rows = []
    for attribute in groups.attributes:
        members = groups.members(attribute, exposure.index)
        for prefix, (hits, trials) in ways.items():
            test = RateTest(
                members,
                hits.to_numpy()[:, None],
                trials,
                config.privacy.min_group_users,
                config.evidence.replicates,
                derive_seed(config.seed, "rates", attribute),
            )
            rows += test.rates(f"{prefix}_rate", [{}])
            rows += test.gaps(f"{prefix}_gap", [{}], family)
            rows += test.ratios(f"{prefix}_impact_ratio", [{}], family)
    return rows


def pair_rows(
    exposure: pd.DataFrame, users: pd.Index, profiles: sparse.csr_array, ks: list[float]
) -> list[Row]:
    """Over the campaign's users who have a profile, which `users` lists."""
    known = exposure[exposure.index.isin(users)]
    keys: list[Row] = [{"metric": "violating_pairs", "k": k, "users": len(known)} for k in ks]
    keys.append({"metric": "smallest_k", "users": len(known)})
    if small := too_small(len(known), 2, " have both an impression and a check-in"):
        return [key | small for key in keys]
    audit = audit_pairs(
        profiles[users.get_indexer(known.index)],
        known["targeted"].to_numpy(),
        known["impressions"].to_numpy(),
        ks,
        exact=known["is_probability"].to_numpy(),
    )
    values = [*audit.violating_share, audit.smallest_k]
    if audit.informative_users < 2 and not audit.smallest_k:
        return [key | {"reason": "too few impressions a user to show a violation"} for key in keys]
    # From estimated rates, a value is only as much as the log proves.
    method = "exact" if known["is_probability"].all() else "approximate"
    return [
        key | {"value": value, "method": method} for key, value in zip(keys, values, strict=True)
    ]
