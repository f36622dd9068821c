"""The case study of Weydemann et al. §4: train recommenders on trips, then replay them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from fairness.recommenders.metrics import MRR
from fairness.recommenders.models import CannotTrain, Scorer
from fairness.recommenders.models.registry import find_recommender
from fairness.recommenders.settings import Study
from fairness.recommenders.study.replay import replay_trips, score_held_out
from fairness.recommenders.study.training import split_trips, tune
from fairness.runtime.engine.driver import collect, collect_arrow
from fairness.runtime.settings import Capacity
from fairness.runtime.table import Row
from fairness.stats.measurement import Key, Measurement, unmeasured
from fairness.tables import TUNING
from udfs.neighbours import Neighbours


@dataclass(frozen=True)
class StudyResult:
    replayed: DataFrame
    """(recommender, user, trip, step, location), with steps from 1."""

    candidates: DataFrame
    """(recommender, user, request, location, score, relevant) for each validation step. Lazy."""

    tuning: pd.DataFrame
    measurements: list[Measurement]


def run_study(
    visits: DataFrame,
    places: pd.DataFrame,
    classes: DataFrame | None,
    settings: Study,
    neighbours: Callable[[pd.DataFrame], Neighbours],
    seed: int,
    capacity: Capacity,
) -> StudyResult:
    """Tune and replay each recommender. One that cannot run gets a reason in place of its MRR.

    `visits` is (user, trip, position, location), `places` is (location, lat, lon) and `classes`
    is (location, class, weight).
    """
    spark = visits.sparkSession
    models = {name: find_recommender(name) for name in settings.models}
    visits = visits.select("user", "trip", "position", "location")
    scorers: dict[str, Scorer] = {}
    trials: list[Row] = []
    found, validation = [], None
    try:
        training, validation = split_trips(
            collect_arrow(visits, "visits on the study's trips", capacity),
            places,
            None if classes is None else collect(classes, "classes of locations", capacity),
            neighbours,
            settings,
            seed,
        )
    except CannotTrain as reason:
        found = [unmeasured(MRR, Key(name), str(reason)) for name in models]
    else:
        users = len(np.unique(validation.visits.user[validation.starts]))
        for name, recommender in models.items():
            try:
                tuned = tune(recommender, training, validation)
            except CannotTrain as reason:
                found.append(unmeasured(MRR, Key(name), str(reason)))
                continue
            scorers[name] = tuned.scorer
            trials += [{"recommender": name, **trial} for trial in tuned.trials]
            found.append(Measurement(MRR, Key(name), tuned.mrr, users))

    replayed = replay_trips(spark, validation, scorers, max(settings.steps))
    candidates = score_held_out(spark, validation, scorers)
    return StudyResult(replayed, candidates, TUNING.conform(trials), found)
