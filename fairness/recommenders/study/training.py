"""Splitting trips, and picking each recommender's best fit by mean reciprocal rank."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from fairness.recommenders.models import CannotTrain, Recommender, Scorer, Training
from fairness.recommenders.settings import Study
from fairness.runtime.seeds import derive_seed
from fairness.runtime.table import Row
from udfs.neighbours import Neighbours
from udfs.replay import BadScores, TripVisits, ValidationTrips


@dataclass(frozen=True)
class Tuned:
    scorer: Scorer
    mrr: float
    trials: list[Row]


def split_trips(
    visits: pa.Table,
    places: pd.DataFrame,
    classes: pd.DataFrame | None,
    neighbours: Callable[[pd.DataFrame], Neighbours],
    settings: Study,
    seed: int,
) -> tuple[Training, ValidationTrips]:
    """Index users by id, and locations by point and then first visit: not by the order of rows."""
    visits = visits.sort_by([(name, "ascending") for name in ("user", "trip", "position")])
    users = visits["user"].cast(pa.string()).combine_chunks().dictionary_encode()
    visited = visits["location"].combine_chunks().dictionary_encode()
    places = places.dropna().sort_values(["location", "lat", "lon"]).drop_duplicates("location")
    known = pd.Index([*visited.dictionary.to_pylist(), *places.location]).unique()
    names = places.set_index("location").reindex(known).sort_values(["lat", "lon"]).index

    user, trip = users.indices.to_numpy(), visits["trip"].to_numpy().astype(np.int64)
    position, length = _positions(user, trip)
    location = names.get_indexer(visited.dictionary.to_pylist())[visited.indices.to_numpy()]
    everything = TripVisits(user, trip, position, location)
    # Each trip that has a move keeps at least one visit on either side.
    trained = np.floor(settings.train_share * length + 0.5).clip(max=length - 1).clip(min=1)
    if not (position >= trained).any():
        raise CannotTrain("there are no trips of two or more visits")

    training = Training(
        visits=everything[position < trained],
        user_ids=users.dictionary.to_pylist(),
        location_ids=list(names),
        classes=None if classes is None else _class_matrix(classes, names),
        settings=settings,
        seed=derive_seed(seed, "training"),
    )
    validation = ValidationTrips(
        visits=everything,
        held_out=np.flatnonzero(position >= trained),
        starts=np.flatnonzero(position == trained),
        user_ids=users.dictionary,
        neighbours=neighbours(places.set_index("location").reindex(names)),
        seed=derive_seed(seed, "ties"),
    )
    return training, validation


def tune(recommender: Recommender, training: Training, validation: ValidationTrips) -> Tuned:
    """Of equally good fits the first wins. Only the best so far is held in memory."""
    trials: list[Row] = []
    best: tuple[Row, Scorer] | None = None
    for parameters, scorer in recommender(training):
        label = ", ".join(f"{name}={value}" for name, value in sorted(parameters.items()))
        if any(trial["parameters"] == label for trial in trials):
            raise CannotTrain(f"it yielded two fits with the same parameters ({label})")
        trial: Row = {"parameters": label, "chosen": False}
        trials.append(trial)
        try:
            trial["mrr"] = validation.mean_reciprocal_rank(scorer)
        except BadScores as error:
            trial["reason"] = str(error)
            continue
        if best is None or trial["mrr"] > best[0]["mrr"]:
            best = trial, scorer
    if best is None:
        raise CannotTrain(trials[-1]["reason"] if trials else "it yielded no fit")
    chosen, scorer = best
    chosen["chosen"] = True
    return Tuned(scorer, chosen["mrr"], trials)


def _positions(user: np.ndarray, trip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each visit's position in its trip, and that trip's length."""
    firsts = np.flatnonzero((np.diff(user, prepend=-1) != 0) | (np.diff(trip, prepend=0) != 0))
    lengths = np.diff(firsts, append=len(user))
    return np.arange(len(user)) - np.repeat(firsts, lengths), np.repeat(lengths, lengths)


def _class_matrix(classes: pd.DataFrame, names: pd.Index) -> sparse.csr_array:
    classes = classes[classes.location.isin(names)]
    column, kinds = pd.factorize(classes["class"], sort=True)
    return sparse.csr_array(
        (classes.weight.to_numpy(np.float32), (names.get_indexer(classes.location), column)),
        shape=(len(names) + 1, len(kinds)),
    )
