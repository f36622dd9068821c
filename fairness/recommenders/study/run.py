"""The case study of Weydemann et al. §4: train recommenders on trips, then replay them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from fairness.config.model import Config
from fairness.engine.driver import Keep, collect, collect_arrow
from fairness.recommenders.models import CannotTrain, Scorer, Training
from fairness.recommenders.models.registry import find_recommender
from fairness.recommenders.settings import Recommenders, Study
from fairness.recommenders.study.candidates import candidate_rule
from fairness.recommenders.study.replay import replay_trips, score_held_out
from fairness.recommenders.study.training import split_trips, tune
from fairness.tables import TUNING, Row
from udfs.replay import ValidationTrips


@dataclass(frozen=True)
class StudyResult:
    replayed: DataFrame
    """(recommender, user, trip, step, location), with steps from 1."""

    candidates: DataFrame
    """(recommender, user, request, location, score, relevant) for each validation step. Lazy."""

    tuning: pd.DataFrame
    measurements: list[Row]


def run_study(
    visits: DataFrame, places: pd.DataFrame, classes: DataFrame | None, config: Config, keep: Keep
) -> StudyResult:
    """Tune and replay each recommender. One that cannot run gets a reason in place of its MRR.

    `visits` is (user, trip, position, location), `places` is (location, lat, lon) and `classes`
    is (location, class, weight).
    """
    spark = visits.sparkSession
    audit = config.recommenders or Recommenders()
    settings = audit.study or Study()
    models = {name: find_recommender(name, spark, config.capacity) for name in settings.models}

    scorers: dict[str, Scorer] = {}
    trials: list[Row] = []
    results: dict[str, Row] = {}
    validation: ValidationTrips | None = None
    try:
        training, validation = _gather(visits, places, classes, config, audit, settings)
    except CannotTrain as reason:
        results = {name: {"value": None, "reason": str(reason)} for name in models}
    else:
        users = len(np.unique(validation.visits.user[validation.starts]))
        for name, recommender in models.items():
            try:
                tuned = tune(recommender, training, validation)
            except CannotTrain as reason:
                results[name] = {"value": None, "reason": str(reason)}
                continue
            scorers[name] = tuned.scorer
            trials += [{"recommender": name, **trial} for trial in tuned.trials]
            results[name] = {"value": tuned.mrr, "method": "exact", "users": users}

    return StudyResult(
        replayed=keep(replay_trips(spark, validation, scorers, max(settings.steps))),
        candidates=score_held_out(spark, validation, scorers),
        tuning=TUNING.conform(trials),
        measurements=[
            {"metric": "mrr", "recommender": name, **result} for name, result in results.items()
        ],
    )


def _gather(
    visits: DataFrame,
    places: pd.DataFrame,
    classes: DataFrame | None,
    config: Config,
    audit: Recommenders,
    settings: Study,
) -> tuple[Training, ValidationTrips]:
    rule = candidate_rule(settings, audit.locations, from_traces=config.inputs.traces is not None)
    capacity = config.capacity
    visits = visits.select("user", "trip", "position", "location")
    return split_trips(
        collect_arrow(visits, "visits on the study's trips", capacity),
        places,
        None if classes is None else collect(classes, "classes of locations", capacity),
        audit.locations,
        rule,
        settings,
        config.seed,
    )
