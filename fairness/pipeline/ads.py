"""The ads audit: visit profiles to the driver, then interests, policies, EMD and deliveries."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.ads import delivered
from fairness.ads.disparity import adjust_emd, emd_rows
from fairness.ads.executor_search import executor_search
from fairness.ads.interests import predict_interest, why_not_predictable
from fairness.ads.scales import scales_of
from fairness.ads.settings import Ads, InterestModels
from fairness.ads.sweep import Topic, sweep_topic
from fairness.ads.topics import interested_users, split_day
from fairness.config.model import Config
from fairness.engine.driver import collect
from fairness.errors import ConfigError, InputError
from fairness.ingest.load import CheckedInputs
from fairness.mobility.profiles import VisitCounts, collect_visits
from fairness.pipeline.people import People, known_attribute
from fairness.pipeline.workspace import Outcome, progress
from fairness.seeds import derive_seed
from fairness.tables import POLICIES


class AdsAudit:
    def __init__(
        self, loaded: CheckedInputs, people: People, config: Config, outcome: Outcome
    ) -> None:
        self._loaded, self._people, self._config, self._outcome = loaded, people, config, outcome
        self._ads = ads = config.ads or Ads()
        if ads.parity and ads.parity.attributes:
            attributes = [
                known_attribute(name, people.groups.attributes, "ads.parity.attributes")
                for name in ads.parity.attributes
            ]
            parity = ads.parity.model_copy(update={"attributes": attributes})
            self._ads = ads.model_copy(update={"parity": parity})

    def run(self) -> None:
        visits = None
        if (checkins := self._people.checkins) is not None:
            progress.info("Collecting visit profiles")
            levels = [level for scale in scales_of(self._ads) for level in scale.levels]
            visits = collect_visits(checkins, levels, self._config.capacity)
            if visits.users.empty:
                raise InputError(
                    "ads: no check-in has coordinates. Map `lat` and `lon`, or add [inputs.venues] "
                    "for their venues. From traces, only trips that survive [trips] count."
                )
            self._sweep(checkins, visits)
            self._emd(visits)
        if (deliveries := self._loaded.tables.get("deliveries")) is not None:
            self._deliveries(deliveries, visits)

    def _sweep(self, checkins: DataFrame, visits: VisitCounts) -> None:
        ads, outcome = self._ads, self._outcome
        on_executors = ads.pair_search == "executors"
        search = executor_search(checkins.sparkSession) if on_executors else None
        topics = list(self._scored_topics(visits))
        if ads.interests:
            modelled = {*ads.interests.tags, *ads.interests.classes}
            if both := modelled & {topic.name for topic in topics}:
                raise ConfigError(
                    f"The topic {min(both)!r} is in both [inputs.interests] and [ads.interests]. "
                    "Remove it from one."
                )
            topics += self._modelled_topics(ads.interests, checkins, visits)
        policies = []
        for topic in topics:
            if not len(topic.users):
                reason = "no user has both a score and a check-in"
                outcome.rows.append(
                    {"metric": "expected_revenue", "topic": topic.name, "reason": reason}
                )
                continue
            progress.info("Solving policies for %s (%s users)", topic.name, f"{len(topic.users):,}")
            groups = self._people.groups
            sweep = sweep_topic(topic, visits, groups, ads, self._config, outcome.family, search)
            outcome.rows += sweep.rows
            policies.append(sweep.policies)
        if policies:
            outcome.private[POLICIES.name] = pa.concat_tables(policies)

    def _scored_topics(self, visits: VisitCounts) -> Iterator[Topic]:
        if (interests := self._loaded.tables.get("interests")) is None:
            return
        columns = ("user", "topic", "score", F.col("label").cast("double"))
        table = collect(interests.select(*columns), "interest scores", self._config.capacity)
        table["position"] = visits.users.get_indexer(table["user"])
        for name, scored in table.sort_values("position").groupby("topic"):
            rows = scored[scored["position"] >= 0]
            scores = dict.fromkeys(self._ads.digits, rows["score"].to_numpy())
            yield Topic(name, rows["position"].to_numpy(), scores, rows["label"].to_numpy())

    def _modelled_topics(
        self, settings: InterestModels, checkins: DataFrame, visits: VisitCounts
    ) -> Iterator[Topic]:
        config, digits = self._config, sorted(set(self._ads.digits))
        features, after = visits, None
        if settings.split == "time":
            after = split_day(checkins, settings.time_share, config.capacity)
            features = collect_visits(
                checkins.where(F.col("day") <= after), digits, config.capacity
            )
        photos, classes = self._loaded.tables.get("photos"), self._loaded.venue_classes
        interested = collect(
            interested_users(settings, photos, checkins, classes, after),
            "users' topics",
            config.capacity,
        )
        for name in [*settings.tags, *settings.classes]:
            labels = features.users.isin(interested.loc[interested["topic"] == name, "user"])
            about = {"topic": name, "users": len(labels)}
            if reason := why_not_predictable(labels, settings):
                for metric in ("auc", "expected_revenue"):
                    self._outcome.rows.append(about | {"metric": metric, "reason": reason})
                continue
            progress.info("Predicting interest in %s", name)
            seed, scores = derive_seed(config.seed, "folds", name), {}
            for places in digits:
                prediction = predict_interest(features.counts[places], labels, settings, seed)
                scores[places] = prediction.scores
                result = {"metric": "auc", "value": prediction.auc, "method": "exact"}
                self._outcome.rows.append(about | result | {"digits": places})
            yield Topic(
                name, visits.users.get_indexer(features.users), scores, labels.astype(float)
            )

    def _emd(self, visits: VisitCounts) -> None:
        groups, rows = self._people.groups, []
        for attribute in groups.attributes if self._ads.emd != "none" else ():
            members = groups.members(attribute, visits.users)
            for scale in scales_of(self._ads):
                progress.info("EMD by %s at %g digits", attribute, scale.digits)
                measured = emd_rows(scale.profiles(visits), members, self._ads, self._config)
                rows += [row | scale.key for row in measured]
        adjust_emd(rows)
        self._outcome.rows += rows

    def _deliveries(self, deliveries: DataFrame, visits: VisitCounts | None) -> None:
        progress.info("Auditing delivered ads")
        config, outcome = self._config, self._outcome
        table = collect(
            delivered.exposure_by_user(deliveries), "deliveries by user", config.capacity
        )
        ks = [k for k in sorted(set(self._ads.k)) if np.isfinite(k)]
        exposure: pd.DataFrame
        for campaign, exposure in table.set_index("user").sort_index().groupby("campaign"):
            rows = delivered.group_rows(exposure, self._people.groups, config, outcome.family)
            if visits is not None:
                for scale in scales_of(self._ads):
                    pairs = delivered.pair_rows(exposure, visits.users, scale.profiles(visits), ks)
                    rows += [row | scale.key for row in pairs]
            for row in rows:  # In place, since the family has yet to write to these very rows.
                row["campaign"] = campaign
            outcome.rows += rows
