"""The price of fairness for one topic: a policy for each granularity, k and parity limit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from fairness.ads.scales import Scale, scales_of
from fairness.ads.settings import Ads
from fairness.config.model import Config
from fairness.evidence.inference import Family
from fairness.evidence.rates import RateTest
from fairness.groups.members import Groups, Members, too_small_to_compare
from fairness.mobility.profiles import VisitCounts
from fairness.seeds import derive_seed
from fairness.solvers.lp import ParityLimit, Policy, solve_policies
from fairness.solvers.pairs import Search
from fairness.tables import POLICIES, Row


@dataclass(frozen=True)
class Topic:
    """`users` are positions in `VisitCounts.users`. `scores` is by digits; a label may be NaN."""

    name: str
    users: np.ndarray
    scores: dict[float, np.ndarray]
    labels: np.ndarray


@dataclass(frozen=True)
class Sweep:
    rows: list[Row]
    policies: pa.Table


def sweep_topic(
    topic: Topic,
    visits: VisitCounts,
    groups: Groups,
    ads: Ads,
    config: Config,
    family: Family,
    search: Search | None,
) -> Sweep:
    users = visits.users[topic.users]
    members = [groups.members(attribute, users) for attribute in groups.attributes]
    contrasts = _contrasts(members, ads, config.privacy.min_group_users)
    about = {"topic": topic.name, "users": len(users)}
    rows = [about | _exact("generic_revenue", ads.generic_revenue * len(users))]
    keys, solved = [], []
    for scale in scales_of(ads):
        scores = topic.scores[scale.digits]
        policies = _solve(scale, topic, visits, contrasts, ads, search)
        without_parity = {policy.k: policy for policy in policies if policy.epsilon is None}
        for policy in policies:
            key = {"topic": topic.name, **scale.key, "k": policy.k, "epsilon": policy.epsilon}
            results = _revenue(policy, without_parity[policy.k], scores, topic.labels, ads)
            rows += [about | key | result for result in results]
            if policy.targeting is not None:
                keys.append(key)
                solved.append(policy.targeting)

    for of_attribute in members if solved else ():
        test = RateTest(
            of_attribute,
            np.column_stack(solved),
            np.ones(len(users)),
            config.privacy.min_group_users,
            config.evidence.replicates,
            derive_seed(config.seed, "rates", of_attribute.attribute),
        )
        rows += test.rates("targeting_rate", keys)
        rows += test.standard_errors("targeting_rate_se", keys)
        rows += test.gaps("parity_gap", keys, family)
    return Sweep(rows, _policy_table(users, keys, solved))


def _contrasts(members: list[Members], ads: Ads, min_users: int) -> np.ndarray:
    """A row for each group that can be judged: its mean less that of the other labelled users."""
    rows = []
    for of_attribute in members:
        if ads.parity and of_attribute.attribute in (
            ads.parity.attributes or [of_attribute.attribute]
        ):
            labelled = of_attribute.weights.sum(axis=1)
            for group, small in enumerate(too_small_to_compare(of_attribute, min_users)):
                if not small:
                    inside = of_attribute.column(group)
                    rows.append(
                        inside / inside.sum() - (labelled - inside) / (labelled - inside).sum()
                    )
    return np.array(rows)


def _solve(
    scale: Scale,
    topic: Topic,
    visits: VisitCounts,
    contrasts: np.ndarray,
    ads: Ads,
    search: Search | None,
) -> list[Policy]:
    profiles, ks = scale.profiles(visits)[topic.users], sorted(set(ads.k))
    policies = []
    for epsilon in [None, *sorted(set(ads.parity.epsilon if ads.parity else ()))]:
        if epsilon is not None and not len(contrasts):
            failure = "no attribute has two groups large enough for a parity limit"
            policies += [Policy(k, epsilon, failure=failure) for k in ks]
            continue
        policies += solve_policies(
            profiles,
            topic.scores[scale.digits],
            ks,
            generic=ads.generic_revenue,
            targeted=ads.targeted_revenue,
            parity=None if epsilon is None else ParityLimit(contrasts, epsilon),
            seconds=ads.solver_seconds,
            search=search,
        )
    return policies


def _exact(metric: str, value: float | None) -> Row:
    return {"metric": metric, "value": value, "method": "exact"}


def _empty(metric: str, reason: str | None) -> Row:
    return {"metric": metric, "reason": reason}


def _revenue(
    policy: Policy, without_parity: Policy, scores: np.ndarray, labels: np.ndarray, ads: Ads
) -> Iterator[Row]:
    if policy.targeting is None or policy.expected_revenue is None:
        yield _empty("expected_revenue", policy.failure)
        return
    generic, targeted = ads.generic_revenue, ads.targeted_revenue
    yield _exact("expected_revenue", policy.expected_revenue)
    yield _exact("lp_max_violation", policy.max_violation)
    yield _exact("lp_duality_gap", policy.duality_gap)

    if unlabelled := np.isnan(labels).sum():
        yield _empty("realised_revenue", f"{unlabelled:,} of the users have no label")
    else:
        gains = (targeted * labels - generic) * policy.targeting
        yield _exact("realised_revenue", generic * len(labels) + gains.sum())

    if full_gain := np.maximum(targeted * scores - generic, 0).sum():
        gain = policy.expected_revenue - generic * len(scores)
        yield _exact("price_of_fairness", round(max(1 - gain / full_gain, 0), 10))
    else:
        yield _empty("price_of_fairness", "targeting gains nothing, even without constraints")

    if policy.epsilon is not None and without_parity.expected_revenue is None:
        yield _empty("parity_cost", without_parity.failure)
    elif policy.epsilon is not None and without_parity.expected_revenue is not None:
        yield _exact(
            "parity_cost", max(without_parity.expected_revenue - policy.expected_revenue, 0)
        )


def _policy_table(users: pd.Index, keys: list[Row], solved: list[np.ndarray]) -> pa.Table:
    ids = pa.array(users, pa.string())
    parts = [
        pa.table(
            {name: pa.repeat(pa.scalar(key[name], POLICIES.key[name]), len(ids)) for name in key}
            | {"user": ids, "targeting": targeting}
        ).select(POLICIES.schema.names)
        for key, targeting in zip(keys, solved, strict=True)
    ]
    return pa.concat_tables([POLICIES.schema.empty_table(), *parts])
