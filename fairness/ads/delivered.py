"""The audit of ads that were really delivered: between groups, and between similar users."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.ads import metrics
from fairness.evidence.rates import RateTest
from fairness.groups.members import Groups, too_small
from fairness.measuring.audit import Sampling
from fairness.measuring.measurement import Key, Measurement
from fairness.solvers.lipschitz import audit_pairs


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


def between_groups(
    campaign: str, exposure: pd.DataFrame, groups: Groups, sampling: Sampling
) -> Iterator[Measurement]:
    """For one campaign's `exposure`, indexed by user: counted by impressions, then by people."""
    ways = {
        (metrics.DELIVERED_RATE, metrics.DELIVERED_GAP, metrics.DELIVERED_RATIO): (
            "targeted",
            exposure["impressions"],
        ),
        (metrics.REACHED_RATE, metrics.REACHED_GAP, metrics.REACHED_RATIO): (
            "reached",
            np.ones(len(exposure)),
        ),
    }
    for attribute in groups.attributes:
        members = groups.members(attribute, exposure.index)
        for (rate, gap, ratio), (hits, trials) in ways.items():
            counts = exposure[[hits]].to_numpy(), np.asarray(trials, float)
            test = RateTest(members, *counts, [Key(campaign=campaign)], sampling)
            yield from (*test.rates(rate), *test.gaps(gap), *test.ratios(ratio))


def between_pairs(
    key: Key, exposure: pd.DataFrame, users: pd.Index, profiles: sparse.csr_array, ks: list[float]
) -> list[Measurement]:
    """Over the campaign's users who have a profile, which `users` lists."""
    known = exposure[exposure.index.isin(users)]
    blanks = [Measurement(metrics.VIOLATING_PAIRS, replace(key, k=k), users=len(known)) for k in ks]
    blanks.append(Measurement(metrics.SMALLEST_K, key, users=len(known)))
    if small := too_small(len(known), 2, " have both an impression and a check-in"):
        return [blank.withheld(small) for blank in blanks]
    audit = audit_pairs(
        profiles[users.get_indexer(known.index)],
        known["targeted"].to_numpy(),
        known["impressions"].to_numpy(),
        ks,
        exact=known["is_probability"].to_numpy(),
    )
    if audit.informative_users < 2 and not audit.smallest_k:
        reason = "too few impressions a user to show a violation"
        return [replace(blank, reason=reason) for blank in blanks]
    # From estimated rates, a value is only as much as the log proves.
    return [
        replace(blank, value=value, is_approximate=not known["is_probability"].all())
        for blank, value in zip(blanks, [*audit.violating_share, audit.smallest_k], strict=True)
    ]
