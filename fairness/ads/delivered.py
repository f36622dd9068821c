"""The audit of ads that were really delivered: between groups, and between similar users."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.ads import metrics
from fairness.disclosure.rates import with_complements_concealed
from fairness.evidence.rates import RateTest
from fairness.evidence.shut_out import shut_out
from fairness.groups.members import Groups, too_small
from fairness.measuring.audit import AuditResult, Sampling
from fairness.measuring.measurement import Key, Measurement
from fairness.solvers.lipschitz import audit_pairs
from fairness.tables import UNLABELLED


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
    campaign: str,
    exposure: pd.DataFrame,
    groups: Groups,
    sampling: Sampling,
    known: pd.Index | None = None,
) -> AuditResult:
    """For one campaign's `exposure`, indexed by user: counted by impressions, then by people.

    `known` lists the users whom it could have served, if not all who have a group.
    """
    ones, impressions = np.ones(len(exposure)), exposure["impressions"].to_numpy(float)
    trials = ones if sampling.weigh_users_alike else impressions
    ways = {
        (metrics.DELIVERED_RATE, metrics.DELIVERED_GAP, metrics.DELIVERED_RATIO): (
            exposure["targeted"].to_numpy() * (trials / impressions),
            trials,
        ),
        (metrics.REACHED_RATE, metrics.REACHED_GAP, metrics.REACHED_RATIO): (
            exposure["reached"].to_numpy(),
            ones,
        ),
    }
    found, unlabelled = [], []
    each = [groups.members(attribute, exposure.index) for attribute in groups.attributes]
    for members in each:
        attribute = members.attribute
        served = pd.Series(members.sizes, members.names)
        absent = shut_out(served, groups.sizes(attribute, known), sampling.min_users)
        without = len(exposure) - len(members.labelled)
        unlabelled.append(
            {
                "campaign": campaign,
                "attribute": attribute,
                "users": len(exposure),
                "unlabelled": without,
            }
        )
        for (rate, gap, ratio), (hits, trials) in ways.items():
            test = RateTest(members, hits[:, None], trials, [Key(campaign=campaign)], sampling)
            others = test.rate_of_the_judged()
            for measured in (*test.rates(rate), *test.gaps(gap), *test.ratios(ratio)):
                out = absent.get(str(measured.key.group))
                if out and others and measured.metric is not rate:
                    measured = out.measured(measured, 0.0 if measured.metric is ratio else others)
                found.append(measured)
    found = with_complements_concealed(found, each, sampling.min_users)
    return AuditResult(found, {UNLABELLED.name: unlabelled})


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
