"""The audit of ads that were really delivered: between groups, and between similar users."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from scipy import sparse

from fairness.ads import metrics
from fairness.ads.variance import variance_measurements
from fairness.features.groups.members import Groups, Members, Roster, everyone, too_small
from fairness.runtime.user_keys import keys_of, user_key
from fairness.solvers.lipschitz import audit_pairs
from fairness.stats.audit import AuditResult, Sampling
from fairness.stats.causes import Cause
from fairness.stats.derived import by_group
from fairness.stats.estimator import without_pass
from fairness.stats.means import Means
from fairness.stats.measurement import Key, Measurement, Population
from fairness.stats.metric import Metric
from fairness.stats.shut_out import ShutOut, shut_out
from fairness.tables import UNLABELLED

_BY_IMPRESSIONS = metrics.DELIVERED_RATE, metrics.DELIVERED_GAP, metrics.DELIVERED_RATIO
_BY_PEOPLE = metrics.REACHED_RATE, metrics.REACHED_GAP, metrics.REACHED_RATIO


def exposure_by_user(deliveries: DataFrame, *keys: str) -> DataFrame:
    """(campaign, user, `keys`, impressions, targeted, reached, is_probability, says_targeted).

    `reached` is the chance that at least one impression was targeted. A logged 0 or 1 is taken for
    an outcome, so only a user whose every value lies between them has a known probability.
    """
    chance, count = F.coalesce("targeted", F.lit(1.0)), F.col("count")
    never = F.exp(F.sum(F.when(chance < 1, count * F.log1p(-chance))))
    return (
        deliveries.where(count > 0)
        .groupBy("campaign", user_key(), *keys)
        .agg(
            F.sum(count).alias("impressions"),
            F.sum(chance * count).alias("targeted"),
            F.when(F.max(chance) == 1, 1.0).otherwise(1 - never).alias("reached"),
            F.bool_and((chance > 0) & (chance < 1)).alias("is_probability"),
            F.bool_and(F.col("targeted").isNotNull()).alias("says_targeted"),
        )
    )


def between_groups(
    campaign: str,
    exposure: pd.DataFrame,
    groups: Groups,
    sampling: Sampling,
    known: pd.Index | None = None,
    is_served_only: bool = False,
    is_harmful: bool = False,
    seen: pd.Series | None = None,
) -> AuditResult:
    """For one campaign's `exposure`, by eligible user: counted by people, and by impressions.

    `known` lists the users whom it could have served, if not all who have a group. `seen` has each
    user's impressions of all campaigns, if those weigh the audience.
    """
    key, alike, result = Key(campaign=campaign), sampling.weigh_users_alike, AuditResult()
    each = [groups.members(attribute, exposure.index) for attribute in groups.attributes]
    absent: dict[str, dict[str, ShutOut]] = {}
    for members in each:
        sizes, could = (
            pd.Series(members.sizes, members.names),
            groups.sizes(members.attribute, known),
        )
        absent[members.attribute] = shut_out(sizes, could, sampling.min_users)
        counts = {"users": len(exposure), "unlabelled": len(exposure) - len(members.labelled)}
        row = {"campaign": campaign, "attribute": members.attribute, **counts}
        result.extend(AuditResult(details={UNLABELLED.name: [row]}))

    def compared(
        wanted: Sequence[Metric], rates: Means, users: pd.Index, each: list[Members]
    ) -> list[Measurement]:
        if is_harmful:
            rates = replace(rates, worse="higher", are_benefits=False)
        found = []
        for members in each:
            means, out = rates.by(members), absent[members.attribute]
            found += [
                m for it in wanted for m in by_group(it, key, means, 0, {} if is_harmful else out)
            ]
            if wanted is _BY_PEOPLE:
                weighted = activity and activity.by(members)
                own = replace(key, attribute=members.attribute)
                measured, *shares = _variance(own, means, weighted)
                if out:  # The log is then no list of the eligible.
                    measured = without_pass(
                        measured, 1, "the log has next to none of a large group"
                    )
                found += [measured, *shares]
        if sampling.search:
            sampling.search.run(wanted, key, rates, 0, Roster(users, each), found)
        among = Population(each)
        return [replace(measured, among=among) for measured in found]

    hits, impressions, reached = exposure[["targeted", "impressions", "reached"]].to_numpy(float).T
    scores = np.c_[reached, reached if alike else hits]
    rates = Means.of_rates(everyone(len(hits)), scores, np.ones(len(hits)), sampling)
    activity = None
    if seen is not None:
        weights = seen.reindex(exposure.index, fill_value=0).to_numpy(float)
        activity = Means.of_rates(everyone(len(hits)), hits[:, None], weights, sampling)
    result.measurements += compared(_BY_PEOPLE, rates, exposure.index, each)
    if not is_served_only:
        some = np.flatnonzero(impressions)
        trials = np.ones(len(some)) if alike else impressions[some]
        scores = (hits[some] * trials / impressions[some])[:, None]
        rates = Means.of_rates(everyone(len(some)), scores, trials, sampling)
        users = exposure.index[some]
        served = [groups.members(attribute, users) for attribute in groups.attributes]
        result.measurements += compared(_BY_IMPRESSIONS, rates, users, served)
    return result


def _variance(key: Key, by_heads: Means, weighted: Means | None) -> list[Measurement]:
    """The last score of each is an eligible user's impressions of this ad."""
    means, heads = weighted or by_heads, by_heads.sums[..., -1].value[1]
    members, impressions, sums = means.members, means.totals[:, -1], means.sums[..., -1]
    busiest = impressions.max() / impressions.sum() if impressions.any() else 0
    measured, *shares = variance_measurements(
        key, members.names, sums, heads, means.sampling, members=members, busiest=busiest
    )
    own, of_all = sums.value.sum(axis=1)
    if weighted and 2 * own > of_all:
        why = "most impressions that weigh the audience are this ad's own; more ads would decide it"
        measured = without_pass(measured, 1, why)
    return [measured, *shares]


def between_pairs(
    key: Key, exposure: pd.DataFrame, users: pd.Index, profiles: sparse.csr_array, ks: list[float]
) -> list[Measurement]:
    """Over the campaign's users who have a profile, which `users` lists."""
    users, exposure = keys_of(users), exposure.set_axis(keys_of(exposure.index))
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
        return [blank.noting(Cause.NO_VALUE, reason) for blank in blanks]
    # From estimated rates, a value is only as much as the log proves.
    return [
        replace(blank, value=value, is_approximate=not known["is_probability"].all())
        for blank, value in zip(blanks, [*audit.violating_share, audit.smallest_k], strict=True)
    ]
