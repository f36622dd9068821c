"""The ads audit: visit profiles to the driver, then interests, policies, EMD and deliveries."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.ads import delivered
from fairness.ads.disparity import emd_at_each_scale
from fairness.ads.executor_search import executor_search
from fairness.ads.interests import predict_interest, why_not_predictable
from fairness.ads.metrics import AUC, EXPECTED_REVENUE
from fairness.ads.scales import scales_of
from fairness.ads.settings import Ads, InterestModels
from fairness.ads.sweep import Topic, sweep_topic
from fairness.ads.topics import interested_users, split_day
from fairness.engine.driver import collect
from fairness.errors import ConfigError, InputError
from fairness.measuring.audit import AuditData, AuditResult
from fairness.measuring.measurement import Key, Measurement
from fairness.mobility.profiles import VisitCounts, collect_visits
from fairness.progress import progress
from fairness.seeds import derive_seed
from fairness.tables import POLICIES


def measure(data: AuditData, ads: Ads) -> AuditResult:
    result, visits = AuditResult(), None
    if data.history is not None:
        progress.info("Collecting visit profiles")
        visits = collect_visits(data.history, ads.counted_digits, data.capacity)
        if visits.users.empty:
            raise InputError(
                "ads: no check-in has coordinates. Map `lat` and `lon`, or add [inputs.venues] "
                "for their venues. From traces, only trips that survive [trips] count."
            )
        result = _policies(data, ads, data.history, visits)
        result.measurements += _differences_in_visits(data, ads, visits)
    if "deliveries" in data.tables:
        result.extend(_deliveries(data, ads, visits))
    return result


def _policies(data: AuditData, ads: Ads, history: DataFrame, visits: VisitCounts) -> AuditResult:
    topics = list(_scored_topics(data, ads, visits))
    found: list[Measurement] = []
    if models := ads.interests:
        if both := {*models.tags, *models.classes} & {topic.name for topic in topics}:
            raise ConfigError(
                f"The topic {min(both)!r} is in both [inputs.interests] and [ads.interests]. "
                "Remove it from one."
            )
        modelled, found = _modelled_topics(data, models, sorted(set(ads.digits)), history, visits)
        topics += modelled
    search = executor_search(history.sparkSession) if ads.pair_search == "executors" else None
    policies = []
    for topic in topics:
        if not len(topic.users):
            reason = "no user has both a score and a check-in"
            found.append(Measurement(EXPECTED_REVENUE, Key(topic=topic.name), reason=reason))
            continue
        progress.info("Solving policies for %s (%s users)", topic.name, f"{len(topic.users):,}")
        measured, table = sweep_topic(topic, visits, data.groups, ads, data.sampling, search)
        found += measured
        policies.append(table)
    return AuditResult(found, {}, {POLICIES.name: pa.concat_tables(policies)} if policies else {})


def _scored_topics(data: AuditData, ads: Ads, visits: VisitCounts) -> Iterator[Topic]:
    if "interests" not in data.tables:
        return
    scores = data.tables["interests"].select(
        "user", "topic", "score", F.col("label").cast("double")
    )
    table = collect(scores, "interest scores", data.capacity)
    table["position"] = visits.users.get_indexer(table["user"])
    for name, scored in table.sort_values("position").groupby("topic"):
        rows = scored[scored["position"] >= 0]
        by_digits = dict.fromkeys(ads.digits, rows["score"].to_numpy())
        yield Topic(name, rows["position"].to_numpy(), by_digits, rows["label"].to_numpy())


def _modelled_topics(
    data: AuditData,
    models: InterestModels,
    digits: list[float],
    history: DataFrame,
    visits: VisitCounts,
) -> tuple[list[Topic], list[Measurement]]:
    """The topics that can be predicted, and how well each is."""
    features, after = visits, None
    if models.split == "time":
        after = split_day(history, models.time_share, data.capacity)
        features = collect_visits(history.where(F.col("day") <= after), digits, data.capacity)
    signs = data.tables.get("photos"), history, data.tables.get("venue_classes")
    interested = collect(interested_users(models, *signs, after), "users' topics", data.capacity)
    topics, found, users = [], [], visits.users.get_indexer(features.users)
    for name in [*models.tags, *models.classes]:
        labels = features.users.isin(interested.loc[interested["topic"] == name, "user"])
        if reason := why_not_predictable(labels, models):
            for metric in (AUC, EXPECTED_REVENUE):
                found.append(Measurement(metric, Key(topic=name), None, len(users), reason))
            continue
        progress.info("Predicting interest in %s", name)
        seed, scores = derive_seed(data.sampling.seed, "folds", name), {}
        for level in digits:
            prediction = predict_interest(features.counts[level], labels, models, seed)
            scores[level] = prediction.scores
            found.append(
                Measurement(AUC, Key(topic=name, digits=level), prediction.auc, len(users))
            )
        topics.append(Topic(name, users, scores, labels.astype(float)))
    return topics, found


def _differences_in_visits(data: AuditData, ads: Ads, visits: VisitCounts) -> Iterator[Measurement]:
    for attribute in data.groups.attributes if ads.emd != "none" else ():
        members = data.groups.members(attribute, visits.users)
        progress.info("EMD by %s", attribute)
        yield from emd_at_each_scale(visits, members, ads, data.sampling)


def _deliveries(data: AuditData, ads: Ads, visits: VisitCounts | None) -> AuditResult:
    progress.info("Auditing delivered ads")
    by_user = delivered.exposure_by_user(data.tables["deliveries"])
    table = collect(by_user, "deliveries by user", data.capacity)
    ks = [k for k in sorted(set(ads.k)) if np.isfinite(k)]
    result, known = AuditResult(), None if visits is None else visits.users
    for campaign, exposure in table.set_index("user").sort_index().groupby("campaign"):
        result.extend(
            delivered.between_groups(campaign, exposure, data.groups, data.sampling, known)
        )
        if visits is not None:
            for scale in scales_of(ads):
                key, profiles = replace(scale.key, campaign=campaign), scale.profiles(visits)
                result.measurements += delivered.between_pairs(
                    key, exposure, visits.users, profiles, ks
                )
    return result
