"""The recommender audit: logs and replays into one cube, and the cube into divergences."""

from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairness.config.model import Config
from fairness.engine.driver import Keep, collect
from fairness.errors import ConfigError
from fairness.ingest.load import CheckedInputs
from fairness.mobility.sessions import checkin_trips
from fairness.pipeline.inputs import studies_traces
from fairness.pipeline.people import People, known_attribute
from fairness.pipeline.workspace import Outcome, progress
from fairness.recommenders import logs
from fairness.recommenders.chance import weigh_divergences
from fairness.recommenders.criteria import SLICE, contributions, divergences
from fairness.recommenders.cube import Cube, build_cube
from fairness.recommenders.explain import shareable_shares
from fairness.recommenders.locations import (
    counted_by_location,
    describe_locations,
    location_classes,
)
from fairness.recommenders.measure import divergence_rows, mean_over_users
from fairness.recommenders.rerank.repair import rerank
from fairness.recommenders.settings import Axis, Criterion, Recommenders
from fairness.recommenders.targets import fixed_targets
from fairness.tables import PLACES, RERANK_CURVE, SHARES, TUNING


class RecommenderAudit:
    def __init__(
        self, loaded: CheckedInputs, people: People, config: Config, keep: Keep, outcome: Outcome
    ) -> None:
        self._loaded, self._people, self._config = loaded, people, config
        self._keep, self._outcome = keep, outcome
        self._settings = config.recommenders or Recommenders()
        self._venues = loaded.tables.get("venues")
        self._classes = None
        if self._venues is not None and loaded.venue_classes is not None:
            locations = self._settings.locations
            self._classes = keep(location_classes(self._venues, loaded.venue_classes, locations))

    def run(self) -> None:
        settings, people, keep = self._settings, self._people, self._keep
        criteria = self._criteria()
        observed, candidates = [], []
        if (log := self._loaded.tables.get("recommendations")) is not None:
            observed.append(logs.observations(log, settings))
            candidates.append(logs.candidates(log, settings))
        if settings.study:
            replayed, held_out = self._study(log)
            observed.append(logs.replay_observations(replayed, settings.study.steps))
            candidates.append(held_out)

        progress.info("Rolling up the observation cube")
        history = None
        if people.checkins is not None:
            visits = people.checkins.withColumnRenamed("count", "weight")
            history = counted_by_location(visits, ["user"], settings.locations)
        cube = build_cube(_stacked(observed), history, people.memberships, self._classes, keep)
        seen = cube.roll_up(None, "location").select(F.col("place").alias("location"))
        places = describe_locations(seen, self._venues, settings.locations, self._config.capacity)
        targets = fixed_targets(
            cube, criteria, self._loaded.targets, self._catalogue(places), self._config.capacity
        )
        self._measure(cube, criteria, targets, places)

        if settings.rerank:
            progress.info("Re-ranking")
            repaired = rerank(
                _stacked(candidates),
                cube,
                people.memberships,
                self._classes,
                targets,
                self._config,
                keep,
            )
            self._outcome.details[RERANK_CURVE.name] = repaired.curve
            self._outcome.private["reranked"] = repaired.lists

    def _criteria(self) -> list[Criterion]:
        """The paper's apply as far as the inputs allow; the user's own must be measurable."""
        people, settings = self._people, self._settings
        if settings.rerank and settings.rerank.attribute:
            setting = "recommenders.rerank.attribute"
            known_attribute(settings.rerank.attribute, people.groups.attributes, setting)

        def lacks(criterion: Criterion) -> str | None:
            if "group" in criterion.axes and not people.groups.attributes:
                return "groups; add [inputs.groups] or [labels]"
            if "class" in criterion.axes and self._classes is None:
                return "classes; add [inputs.venues]"
            if criterion.target == "history" and people.checkins is None:
                return "history; add [inputs.checkins]"
            return None

        possible = [criterion for criterion in settings.all_criteria if not lacks(criterion)]
        for criterion in settings.criteria if possible else settings.all_criteria:
            if lacking := lacks(criterion):
                raise ConfigError(f"The criterion {criterion.name} needs {lacking}.")
        return possible

    def _study(self, log: DataFrame | None) -> tuple[DataFrame, DataFrame]:
        # Scikit-learn and Spark ML take seconds to import, which most nights can save.
        from fairness.recommenders.study.run import run_study

        progress.info("Training and replaying recommenders")
        settings, people = self._settings, self._people
        assert settings.study and people.checkins is not None
        if log is not None:
            logs.require_own_names(log, settings.study.models, self._config.capacity)
        visited = people.checkins.select(
            "user", "time", settings.locations.location().alias("location")
        ).dropna(subset="location")
        trips = people.trips
        if trips is None or not studies_traces(self._config):
            trips = self._keep(checkin_trips(visited, settings.study))
        places = describe_locations(
            visited.select("location"), self._venues, settings.locations, self._config.capacity
        )
        study = run_study(
            trips, places.drop(columns="name"), self._classes, self._config, self._keep
        )
        self._outcome.rows += study.measurements
        self._outcome.details[TUNING.name] = study.tuning
        return study.replayed, study.candidates

    def _catalogue(self, places: pd.DataFrame) -> dict[Axis, DataFrame]:
        known: dict[Axis, DataFrame] = {
            "location": self._loaded.tables[
                next(iter(self._loaded.tables))
            ].sparkSession.createDataFrame(places[["location"]], "place string")
        }
        if self._classes is not None:
            known["class"] = self._classes.select(F.col("class").alias("place")).distinct()
        if (memberships := self._people.memberships) is not None:
            known["group"] = memberships.select("attribute", F.col("group").alias("who")).distinct()
        return known

    def _measure(
        self,
        cube: Cube,
        criteria: list[Criterion],
        targets: dict[str, DataFrame],
        places: pd.DataFrame,
    ) -> None:
        config, outcome, alpha = self._config, self._outcome, self._settings.alpha
        described = places
        progress.info("Measuring divergences")
        contributed = self._keep(contributions(cube, criteria, alpha, targets))
        outcome.private["shares"] = contributed.select(
            *SLICE, "who", "place", "target", "probe", "share"
        )
        slices = divergences(contributed)
        if per_user := [criterion.name for criterion in criteria if criterion.given == "user"]:
            is_per_user = F.col("metric").isin(per_user)
            own = slices.where(is_per_user)
            outcome.private["user_slices"] = own.select(
                "metric", "recommender", "steps", F.col("slice").alias("user"), "value"
            )
            slices = slices.where(~is_per_user).unionByName(mean_over_users(own))

        groups = self._people.groups
        rows = divergence_rows(
            collect(slices, "slices of the criteria", config.capacity),
            criteria,
            groups,
            config.privacy,
        )
        shares = outcome.details[SHARES.name] = shareable_shares(
            contributed, criteria, rows, config
        )
        is_shown = described["location"].isin(shares["outcome"])
        outcome.details[PLACES.name] = PLACES.conform(described[is_shown])

        progress.info("Weighing divergences against chance")
        weigh_divergences(rows, criteria, cube, contributed, groups, alpha, config, outcome.family)
        outcome.rows += rows


def _stacked(frames: list[DataFrame]) -> DataFrame:
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)
