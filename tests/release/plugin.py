"""Recommenders as a user of the release wrote them. `two_nights` names this module."""

import numpy as np

from fairness.recommenders.models import CannotTrain, Fit


def familiar(training):
    """The example in the release's manual, with a check of all that it is promised."""
    check(training)
    counts = training.counts  # Sparse, users by locations.
    users, locations = len(training.user_ids), len(training.location_ids)

    for penalty in (0, 10):

        def score(requests, penalty=penalty):
            # Inline, so that the scorer travels to the executors without this module.
            n, c = requests.candidates.shape
            assert requests.users.shape == (n,) and requests.recent.shape == (n, 8)
            assert requests.noise.shape == (n, c)
            assert ((requests.noise >= 0) & (requests.noise < 1)).all()
            assert ((requests.users >= 0) & (requests.users < users)).all()
            for places in (requests.recent, requests.candidates):
                assert ((places >= -1) & (places < locations)).all()

            visits = counts[requests.users[:, None], requests.candidates].toarray()
            goes_back = requests.candidates == requests.recent[:, [1]]
            return np.log1p(visits) - penalty * goes_back

        yield Fit({"penalty": penalty}, score)


def check(training):
    visits, slots = training.visits, len(training.location_ids) + 1
    assert len(visits.user) == len(visits.trip) == len(visits.position) == len(visits.location)
    assert (visits.position == 0).sum() == len(set(zip(visits.user, visits.trip, strict=True)))
    assert {training.user_ids[index] for index in visits.user} == {
        f"user-{n:02}" for n in range(48)
    }
    assert {training.location_ids[index] for index in visits.location} >= {"32:32", "33:37"}

    counted = np.zeros((len(training.user_ids), slots))
    np.add.at(counted, (visits.user, visits.location), 1)
    assert np.array_equal(training.counts.toarray(), counted)
    assert training.classes.shape == (slots, 3) and not training.classes.toarray()[-1].any()
    assert list(training.settings.steps) == [2, 4] and training.settings.train_share == 0.7
    assert isinstance(training.seed, int)


def declines(training):
    raise CannotTrain(f"{len(training.user_ids)} users are too few for this model")
