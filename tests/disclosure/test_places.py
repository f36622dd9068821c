"""Plays a recipient who has the catalogue, many nights and the exact totals, and wants places.

Each recommender is a seeded world of its own, so one query tries a hundred.
"""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from fairness import audit
from fairness.privacy.blur import Blur
from fairness.privacy.shares import shareable_shares
from fairness.recommenders.cube import build_cube
from fairness.recommenders.explain import ExactShares
from fairness.recommenders.settings import Criterion
from fairness.report.findings import findings
from fairness.report.stories import Story
from fairness.report.telling import tell
from fairness.runtime.engine.driver import frame_of, keep_in_memory
from fairness.runtime.settings import Capacity
from fairness.runtime.storage import open_folder
from fairness.stats.audit import Sampling
from fairness.stats.measurement import Key, Measurement
from tests.report.facts import numbers

WORLDS, USERS, PLACES = 100, 80, 12
CLINIC, PHARMACY = 0, 1
EACH = np.arange(WORLDS)

CRITERIA = {
    "places": Criterion(name="places", of="location", given="group", target="overall"),
    "classes": Criterion(name="classes", of="class", given="group", target="overall"),
}


def worlds(seed):
    """Worlds x users x places. The first half of the users is the group `a`."""
    return np.random.default_rng(seed).poisson(0.6, (WORLDS, USERS, PLACES))


def published(spark, counts, folder=None, fewest=5):
    """By criterion: worlds x outcomes, the rows of `a` as the recipient works them out."""

    def frame(**columns):
        return frame_of(spark, pa.table(columns))

    world, user, place = (at.astype(str) for at in np.nonzero(counts))
    rows = frame(recommender=world, user=user, location=place, weight=1.0 * counts[counts > 0])
    users, places = np.arange(USERS), np.arange(PLACES)
    cube = build_cube(
        rows.withColumns({"site": F.col("location"), "steps": F.lit(None).cast("long")}),
        None,
        frame(
            user=users.astype(str),
            attribute=["side"] * USERS,
            group=np.where(users < USERS / 2, "a", "b"),
            weight=np.ones(USERS),
        ),
        frame(
            site=places.astype(str), weight=np.ones(PLACES), **{"class": (places // 2).astype(str)}
        ),
        keep_in_memory,
    )
    measured = [
        Measurement(criterion.metric, Key(str(at), attribute="side", group="a"), 0.1)
        for criterion in CRITERIA.values()
        for at in EACH
    ]
    data = SimpleNamespace(
        tables={},
        groups=SimpleNamespace(attributes=["side"]),
        sampling=Sampling(),
        min_cell_users=fewest,
        capacity=Capacity(),
        keep=keep_in_memory,
    )
    scheme, known = SimpleNamespace(needs_coordinates=False), pd.DataFrame({"location": []})
    exact = ExactShares(cube, None, CRITERIA, {}, 0.001, measured, known, scheme, data)
    shares = shareable_shares(exact, folder)["shares"].dropna(subset="outcome")
    totals = counts[:, : USERS // 2].sum(axis=(1, 2))
    found = {name: np.zeros((WORLDS, PLACES)) for name in CRITERIA}
    for name, own in shares.groupby("metric"):
        at = own["recommender"].astype(int), own["outcome"].astype(int)
        found[name][at] = own["probe"] * totals[at[0]]
    return found


@pytest.fixture(scope="module")
def before(spark, tmp_path_factory):
    counts, folder = worlds(0), open_folder(tmp_path_factory.mktemp("nights"))
    return SimpleNamespace(counts=counts, folder=folder, **published(spark, counts, folder))


def found_in(difference, truth):
    """The share of worlds in which the place that moved most is the true one."""
    return np.mean(difference.argmax(axis=1) == truth)


@pytest.mark.parametrize(
    ("people", "rows", "at_most"), [(1, 1, 0.2), (4, 1, 0.3), (1, 500, 0.45)], ids=str
)
def test_two_runs_that_differ_by_a_few_people_do_not_show_where_they_went(
    spark, before, people, rows, at_most
):
    """As between two nights or two windows, or across a `forget`. A guess is right 1 time in 12."""
    truth, counts = np.random.default_rng(1).integers(PLACES, size=WORLDS), before.counts.copy()
    counts[EACH, :people, truth] += rows
    assert found_in((counts - before.counts).sum(axis=1), truth) == 1
    moved = published(spark, counts, before.folder)["places"] - before.places
    assert found_in(moved, truth) <= at_most
    assert (np.abs(moved) > 1e-6).mean() > 0.99  # No place gives itself away by standing still.


def test_a_class_less_its_named_place_hides_the_clinic_over_many_nights(spark, tmp_path):
    counts, went, left = worlds(2), EACH % 2 == 0, []
    counts[:, :, CLINIC] = 0
    counts[went, 0, CLINIC] = 3
    for night in range(6):
        counts[:, 1 + night, PHARMACY:] += 1
        found = published(spark, counts, open_folder(tmp_path))
        assert not found["places"][:, CLINIC].any()
        left.append(found["classes"][:, 0] - found["places"][:, PHARMACY])
    early, late = np.mean(left[:3], axis=0), np.mean(left[3:], axis=0)
    assert np.mean(((early + late) / 2 > 1.5) == went) < 0.65
    # What the halves share is noise that no number of nights averages out.
    assert np.sqrt(np.cov(early, late)[0, 1]) > 3


def test_a_place_is_not_named_on_the_night_of_its_fifth_person(spark):
    counts, people = worlds(3), EACH % 10 + 1
    counts[:, :, CLINIC] = np.arange(USERS) < people[:, None]
    is_named = published(spark, counts)["places"][:, CLINIC] > 0
    assert not is_named[people <= 5].any() and is_named[people >= 9].mean() > 0.9
    assert 0.2 < is_named[(people > 5) & (people < 9)].mean() < 0.8


def test_the_blur_has_no_bias_and_the_size_that_the_manual_gives(before):
    exact = before.counts[:, : USERS // 2]
    errors = (before.places - exact.sum(axis=1)) / exact.max(axis=1)
    errors = errors[before.places > 0]
    assert abs(errors.mean()) < 0.5 and 1.2 < errors.std() < 2.8


@pytest.mark.each_engine
def test_the_same_rows_give_the_same_blur_on_every_engine(spark):
    found = published(spark, worlds(0))["places"]
    assert found[0, :3] == pytest.approx([14.6855927, 26.8426257, 37.7662141])


def test_with_nobody_to_hide_the_shares_are_exact(spark):
    counts = worlds(4)
    assert published(spark, counts, fewest=1)["places"] == pytest.approx(counts[:, :40].sum(axis=1))


def test_head_counts_do_not_show_which_places_lost_a_visitor():
    rng, blur, right = np.random.default_rng(5), Blur(5), 0
    for world in range(300):
        visitors = pd.Series(rng.integers(1, 40, PLACES), list("abcdefghijkl"))
        key, truth = f"{world:016}", rng.integers(PLACES)
        before, after = (
            blur.head_counts(visitors - n * np.eye(PLACES)[truth], key) for n in (0, 1)
        )
        assert not before[visitors < 5].any() and before[visitors >= 9].all()
        right += np.argmax(before - after) == truth
    assert right < 0.2 * 300


def test_many_nights_do_not_average_a_head_counts_noise_away():
    visitors = pd.Series(30, [f"venue {n}" for n in range(100)])
    nights = [
        Blur(5).head_counts(visitors.mask(visitors.index == "venue 0", n), "k" * 16)
        for n in range(90)
    ]
    assert np.mean(nights, axis=0)[1:].std() > 1.5


def test_a_stated_total_is_the_true_one_though_some_of_its_places_are_not_named(spark):
    rng, names = np.random.default_rng(6), [*(f"Outlet {n}" for n in range(43)), *"ABCDEF"]
    steered = np.repeat(np.arange(2000), 3)
    venue = np.where(rng.random(6000) < 0.6, rng.integers(5, size=6000), rng.integers(43, 49, 6000))
    venue[:456] = 5 + steered[:456] // 4  # The other outlets have four people each.
    others = rng.choice([*range(43), *list(range(43, 49)) * 100], 6000)
    run = audit(
        {"date": "2026-01-01", "recommenders": {"locations": {"kind": "venue"}}},
        spark=spark,
        recommendations=pd.DataFrame(
            {"user": [*steered, *steered + 2000], "venue": [*venue, *others], "time": "2026-01-01"}
        ),
        venues=pd.DataFrame({"venue": range(49), "name": names, "lat": 1.0, "lon": 2.0}),
        groups=pd.DataFrame({"user": range(4000), "side": np.repeat(["a", "b"], 2000)}),
    )
    [total] = run.table("kind_shares").query("group == 'a'").itertuples()
    assert total.places == 43 and total.probe == pytest.approx(np.mean(venue < 43), abs=0.01)
    assert run.table("shares").query("group == 'a'")["outcome"].count() == 5 + 6
    [finding] = (each for each in findings(run._results) if each.group == "a")
    said = tell(Story(run._results, [finding])).what[0]
    assert numbers(said)[:2] == [43, round(100 * total.probe)]
