"""Each recommender finds a planted pattern of its kind. For `mf`, see test_study.py."""

import numpy as np
import pytest

from fairness.recommenders.models import CannotTrain, Fit, Requests, counting, networks
from fairness.recommenders.study.training import tune
from tests.models import planted
from tests.models.planted import as_visits, split, walks


@pytest.mark.parametrize(
    ("recommender", "pattern", "also_beats"),
    [
        (networks.autoencoder, planted.own_haunts, counting.most_visited),
        (counting.markov_chain, planted.one_way_streets, counting.most_visited),
        (networks.contextual_embedding, planted.straight_on, counting.markov_chain),
        (networks.metadata_embedding, planted.next_class, counting.most_visited),
        (counting.most_visited, planted.main_streets, counting.random),
    ],
)
def test_it_beats_random_and_a_model_that_cannot_see_the_pattern(recommender, pattern, also_beats):
    data = split(walks(pattern))
    mrr = tune(recommender, *data).mrr
    assert mrr > tune(counting.random, *data).mrr + 0.15
    assert mrr > tune(also_beats, *data).mrr + 0.1


def test_random_has_the_mrr_of_chance():
    visits = as_visits([("u", ["5:5", "5:6"])] * 4000)
    chance = np.mean(1 / np.arange(1, 9))
    assert tune(counting.random, *split(visits)).mrr == pytest.approx(chance, abs=0.015)


def test_skipping_halves_the_weight_of_each_further_location():
    training, _ = split(as_visits([("u", ["0:0", "0:1", "0:2", "0:3", "0:4"])]))
    here, *onward = (training.location_ids.index(f"0:{column}") for column in range(5))
    request = Requests(np.zeros(1), np.array([[here]]), np.array([[*onward, -1]]), np.zeros((1, 5)))
    scores = {
        fit.parameters["skip"]: fit.scorer(request)[0] for fit in counting.markov_chain(training)
    }
    assert scores[1] == pytest.approx([2 / 3, 1 / 3, 0, 0, 0])
    assert scores[2] == pytest.approx([4 / 7, 2 / 7, 1 / 7, 0, 0])


@pytest.mark.parametrize(("length", "trained"), [(2, 1), (3, 2), (5, 4), (10, 7), (11, 8)])
def test_the_first_seventy_percent_of_a_trip_trains(length, trained):
    trip = [f"0:{column}" for column in range(length)]
    training, validation = split(as_visits([("a", trip), ("b", ["3:3"])]))
    assert [training.location_ids[i] for i in training.visits.location] == [*trip[:trained], "3:3"]
    assert list(validation.held_out) == list(range(trained, length))
    assert list(validation.starts) == [trained]


def test_the_best_fit_is_chosen_and_a_broken_one_is_reported():
    def three_fits(training):
        (east,) = planted.eastward(training)
        yield Fit({"to": "west"}, lambda requests: -east.scorer(requests))
        yield Fit({"to": "east"}, east.scorer)
        yield Fit({"to": "nowhere"}, lambda requests: requests.noise * np.nan)

    tuned = tune(three_fits, *split(as_visits([("u", ["5:5", "5:6"])])))
    west, east, broken = tuned.trials
    assert [trial["chosen"] for trial in tuned.trials] == [False, True, False]
    assert west["mrr"] <= 1 / 6
    assert east["mrr"] == tuned.mrr >= 1 / 3
    assert "finite score" in broken["reason"]


@pytest.mark.parametrize(
    "recommender",
    [networks.autoencoder, networks.contextual_embedding, networks.metadata_embedding],
)
def test_a_network_trains_on_a_single_trip_and_keeps_each_fit_apart(recommender):
    training, validation = split(as_visits([("u", ["0:0", "0:1", "0:2"])]))
    request = Requests(
        np.array([0]), np.zeros((1, 8), int), np.array([[0, 1, -1]]), np.zeros((1, 3))
    )
    fits = [(fit.scorer, fit.scorer(request)) for fit in recommender(training)]
    assert all(np.array_equal(scorer(request), scores) for scorer, scores in fits)
    assert 0 < validation.mean_reciprocal_rank(fits[-1][0]) <= 1


def test_the_papers_grid_is_searched():
    visits = as_visits([("u", ["0:0", "0:1", "0:2"])])
    fits = networks.contextual_embedding(split(visits, grid="paper")[0])
    assert [next(fits).parameters["epochs"] for _ in range(4)] == [50, 100, 200, 50]


@pytest.mark.parametrize(
    ("recommender", "options", "reason"),
    [
        (networks.metadata_embedding, {"classes": None}, "two classes"),
        (networks.autoencoder, {"max_locations": 2}, "study.max_locations"),
        (networks.contextual_embedding, {"train_share": 0.1}, "fewer than two locations"),
        (counting.markov_chain, {"train_share": 0.1}, "no trip has a move"),
        (lambda training: [], {}, "no fit"),
        (lambda training: [*counting.random(training)] * 2, {}, "same parameters"),
    ],
)
def test_a_model_that_cannot_train_says_why(recommender, options, reason):
    data = split(as_visits([("u", ["0:0", "0:1", "0:2", "0:3"])]), **options)
    with pytest.raises(CannotTrain, match=reason):
        tune(recommender, *data)
