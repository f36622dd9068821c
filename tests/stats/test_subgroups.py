"""The search for the worst-off subgroup, and ads that are themselves the harm."""

import numpy as np
import pandas as pd
import pytest

import fairness
from benchmarks.calibration.subgroups import Gerrymander

USERS = 8_000


def people(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": [f"u{n}" for n in range(USERS)],
            "origin": rng.choice(["migrant", "native"], USERS, p=[0.15, 0.85]),
            "age": rng.integers(18, 70, USERS),
            "gender": rng.choice(["f", "m"], USERS),
        }
    )


def audit(spark, users, rates, settings=(), **frames):
    rng = np.random.default_rng(1)
    log = pd.concat(
        users[["user"]].assign(campaign=name, targeted=rng.random(USERS) < own, time="2026-01-15")
        for name, own in rates.items()
    )
    log = frames.pop("damage", lambda rows: rows)(log)
    config = {
        "date": "2026-01-15",
        "inputs": {"deliveries": dict(settings)},
        "evidence": {"replicates": 199},
        "limits": {"reached_impact_ratio": 0.8},
    }
    return fairness.audit(config, spark=spark, deliveries=log, groups=users, **frames)


def test_it_tells_what_no_group_shows_and_repeats_nothing(spark):
    users = people()
    is_migrant, homes = users["origin"] == "migrant", users[["user"]].assign(area=users.index % 40)
    rates = {
        "old": np.where(is_migrant & (users["age"] >= 60), 0, 0.6),
        "district": np.where(homes["area"] == 7, 0, 0.6),
        "migrants": np.where(is_migrant, 0.2, 0.6),
        "fair": 0.6,
    }
    users["age"] = users["age"].astype(str).mask(users.index < 50, "unknown")
    rates["old"][:50] = 0.6
    run = audit(spark, users, rates, homes=homes)
    breaches = run.measurements.query("verdict == 'breach'").set_index("campaign")
    assert breaches["group"].to_dict() == {
        "old": "60 to 69 × migrant",
        "district": "7",
        "migrants": "migrant",
    }
    assert len(breaches) == 3 and breaches.loc["old", "value"] == 0
    assert "those whose age is 60 to 69 and whose origin is migrant" in " ".join(run.summary())
    size = run.table("subgroups").query("campaign == 'old'")["size"].max()
    assert size == (rates["old"] == 0).sum()
    # What is not confirmed is no measurement, so a fair campaign can pass in every row.
    assert "search" not in set(run.measurements.query("campaign == 'fair'")["group_source"])
    again = run.judge({"reached_impact_ratio": 0.8})
    pd.testing.assert_frame_equal(again.measurements, run.measurements)
    assert not run.judge({"reached_impact_ratio": 0}).failed


def test_lost_rows_and_a_handful_of_people_make_no_finding(spark):
    users = people().assign(age=lambda rows: np.where(rows["age"] >= 60, "old", "young"))
    is_cell = (users["origin"] == "migrant") & (users["age"] == "old")
    users["club"] = np.where(users.index < 24, "yes", "no")
    is_few = (users["club"] == "yes") & (users["gender"] == "f")

    def damage(log):
        served = log[log.pop("targeted")]
        return served.assign(time=served["time"].mask(is_cell[served.index], "soon"))

    run = audit(spark, users, {"jobs": np.where(is_few, 0, 0.9)}, damage=damage)
    assert list(run.measurements.query("verdict == 'breach'")["attribute"]) == ["club"]
    assert "yes" not in " ".join(run.table("subgroups")["group"].dropna())
    assert "found no subgroup past a limit" in " ".join(run.summary())


def test_where_the_ad_is_the_harm_the_most_targeted_group_breaches(spark):
    users = people()[["user", "origin"]]
    rates = np.where(users["origin"] == "migrant", 0.3, 0.1)
    run = audit(spark, users, {"loans": rates, "jobs": rates}, {"harmful": ["Loans"]})
    rows = run.measurements.set_index(["metric", "campaign", "group"]).sort_index()
    breaches = rows.query("verdict == 'breach'").index.droplevel(0)
    assert set(breaches) == {("loans", "migrant"), ("jobs", "native")}
    reached = rows.loc["reached_rate", "loans"]["value"]
    ratio = rows.loc["reached_impact_ratio", "loans", "migrant"]["value"]
    assert ratio == pytest.approx(reached["native"] / reached["migrant"])
    assert "a harmful one, targets migrant (origin) more" in " ".join(run.summary())


@pytest.mark.parametrize("depth", [0, 2, 3])
def test_a_planted_subgroup_is_found_at_about_its_true_ratio(depth):
    rows = pd.concat(map(Gerrymander(ratio=0.2, depth=depth).night, range(4)))
    found = rows.query("group_source == 'search' and users > 100")
    assert len(found) == 4 and found["value"].mean() == pytest.approx(0.2, abs=0.1)


@pytest.mark.parametrize("of_areas", [False, True])
def test_the_worst_of_many_fair_subgroups_is_not_confirmed(of_areas):
    rows = pd.concat(map(Gerrymander(2_000, 6, floor=1, of_areas=of_areas).night, range(10)))
    assert len(rows) and "search" not in set(rows["group_source"])
