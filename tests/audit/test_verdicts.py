"""One run with each thing that stands between a log and a pass."""

import re

import numpy as np
import pandas as pd
import pytest

import fairness

INDEX = np.arange(900)
USERS = np.array([f"user-{index:03}" for index in INDEX])
SIDE = np.select([INDEX < 400, INDEX < 700, INDEX < 800], ["east", "west", "isle"], "")


def points(recommender, users, rng):
    """Spread over 1,600 cells at 3 digits, and 16 at 2."""
    lat, lon = 48.2 + rng.random((2, len(users))) * 0.04
    return pd.DataFrame(
        {"recommender": recommender, "user": users, "time": "2026-01-01", "lat": lat, "lon": lon}
    )


def audit(spark, **settings):
    rng = np.random.default_rng(0)
    busy = np.r_[np.repeat(USERS, 5), [USERS[400]] * 30_000]
    log = pd.concat(
        [
            points("fair", np.repeat(USERS, 5), rng),
            points("closed", np.repeat(USERS[SIDE != "isle"], 5), rng),
            points("busy", busy, rng),
        ]
    )
    config = {"limits": {"parity_kl": 0.05}, "evidence": {"replicates": 99}} | settings
    groups = pd.DataFrame({"user": USERS, "side": SIDE})
    return fairness.audit(config, spark=spark, recommendations=log, groups=groups)


@pytest.fixture(scope="module")
def run(spark):
    return audit(spark)


def parity(run, recommender):
    rows = run.measurements.query("metric == 'parity_kl' and recommender == @recommender")
    return rows.set_index("group")


def test_fine_cells_give_no_pass_and_name_coarser_ones(run):
    east = parity(run, "fair").loc["east"]
    assert abs(east["value"] - east["baseline"]) < 0.1 and east["verdict"] == "inconclusive"
    assert "decimal cells of 2 digits could support a pass" in east["reason"]


def test_a_large_group_that_is_shown_nothing_is_a_breach(run):
    isle = parity(run, "closed").loc["isle"]
    assert (isle["verdict"], isle["users"]) == ("breach", 0) and run.failed
    assert any("“closed” shuts out isle (side)" in line for line in run.summary())
    assert "shuts out isle" in run.report()


def test_a_user_with_most_of_a_groups_rows_is_pointed_out(run):
    assert "one user has most" in parity(run, "busy").loc["west", "reason"]
    assert any(line.startswith("busy: one user has most") for line in run.manifest["warnings"])


def test_people_without_a_group_are_counted_on_the_first_screen(run):
    assert any(
        re.match("People without a group.* 100 of [89]00 for side", s) for s in run.summary()
    )


def test_the_advice_leads_to_passes_and_the_unlabelled_can_be_a_group(spark):
    run = audit(
        spark,
        recommenders={"locations": {"kind": "decimal", "digits": 2}},
        evidence={"replicates": 99, "weighting": "users"},
        labels={"unlabelled": "unknown"},
        limits={"parity_kl": 0.08},
    )
    for recommender in ("fair", "busy"):
        rows = parity(run, recommender)
        assert rows["users"].to_dict() == {"east": 400, "west": 300, "isle": 100, "unknown": 100}
        assert set(rows["verdict"]) == {"pass"}
