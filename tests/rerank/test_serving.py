"""A repair from its fit to its use: the cost, the stored lists, and one request at a time."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairness
from fairness.runtime.errors import ConfigError, InputError
from tests.recommenders import two_models as town

pytestmark = pytest.mark.usefixtures("no_report")

STEERED = town.lists(0, length=8, steered=True)
AGES = town.inputs()["groups"].set_index("user")["age"]


def repaired(spark, lists, output=None, **repair):
    config = town.config(rerank={"strength": 1, "curve": [0.5], **repair})
    return fairness.audit(
        config, spark=spark, output=output, recommendations=lists, **town.inputs()
    )


@pytest.fixture(scope="module")
def run(spark, tmp_path_factory):
    return repaired(spark, STEERED, tmp_path_factory.mktemp("repair"))


@pytest.mark.each_engine(long_on_jvm=True)
def test_a_served_list_is_the_stored_one(run):
    stored = run.private_table("reranked").sort_values("rank").groupby("user")["venue"].agg(list)
    reranker = pickle.loads(pickle.dumps(fairness.open_reranker(run)))
    served = {
        user: reranker.rerank(
            own["venue"], own["score"], groups={"Age": AGES[user].upper()}, user=user
        )
        for user, own in STEERED.groupby("user")
    }
    assert served == stored.to_dict()
    assert served != STEERED.query("rank <= 3").groupby("user")["venue"].agg(list).to_dict()


def test_the_stored_lists_are_audited_again_and_give_the_stated_gain_and_cost(spark, run):
    held_out = run.private_table("reranked").query("held_out")
    again = fairness.audit(town.config(), spark=spark, recommendations=held_out, **town.inputs())
    value = again.measurements.query("group.notna()").set_index(["metric", "group"])["value"]
    assert not again.manifest["rows"]["recommendations"]["set_aside"]
    curve = run.table("rerank_curve").set_index("strength")
    assert curve["worst_kl"][1] == pytest.approx(value["parity_kl"].max())
    assert curve["worst_kl"][1] < 0.8 * curve["worst_kl"][0]
    cost = run.table("rerank_cost").set_index(["metric", "group", "strength"])
    for metric in ("hit_rate", "ndcg"):
        before, after = cost.loc[metric, "old", 0], cost.loc[metric, "old", 1]
        assert after["value"] == pytest.approx(value[metric, "old"])
        assert after["change"] == pytest.approx(after["value"] - before["value"])
        assert after["low"] < after["change"] < after["high"]


def test_prices_are_served_from_copies_without_spark(run, tmp_path):
    [private] = Path(run.path).parents[1].glob("private/runs/*")
    for name in ("prices", "price_places"):
        shutil.copytree(private / name, tmp_path / name)
    program = (
        "import sys, fairness; r = fairness.open_reranker(sys.argv[1], strength=0);"
        "print(r.rerank(['v1', 'new', 7, 'v0'], [1, 3, 2, 0], groups={'age': None}));"
        "assert 'pyspark' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert printed.strip() == "['new', 7, 'v1']"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "by age, so give"),
        ({"groups": {"age": "olde"}}, "are old, young"),
        ({"groups": {"age": "old"}, "scores": [1]}, "one score for each"),
        ({"groups": {"age": "old"}, "scores": [1, np.nan]}, "finite"),
    ],
)
def test_a_request_that_would_go_unrepaired_is_refused(run, arguments, message):
    with pytest.raises(ValueError, match=message):
        fairness.open_reranker(run).rerank(["v0", "v1"], **arguments)


def test_a_mixed_user_gets_a_mixed_price(run):
    reranker = fairness.open_reranker(run)
    old, young, both = (
        reranker._prices_for({"age": own}, None) for own in ("old", "young", {"old": 3, "young": 1})
    )
    assert old.any() and both == pytest.approx(0.75 * old + 0.25 * young)


def test_choices_that_the_run_lacks_are_named(run):
    with pytest.raises(ConfigError, match=r"\[0.0, 0.5, 1.0\]"):
        fairness.open_reranker(run, strength=0.7)
    with pytest.raises(ConfigError, match="among default"):
        fairness.open_reranker(run, "other")
    with pytest.raises(InputError, match="has no prices"):
        fairness.open_reranker(Path(__file__).parents[1] / "release" / "format_1")


@pytest.mark.each_engine(long_on_jvm=True)
def test_exposure_is_repaired_on_later_days_and_with_no_users_group(spark, tmp_path):
    days = [town.lists(day, 8, steered=True).assign(time=f"2025-12-{day}") for day in (30, 31)]
    config = town.config(rerank={"criterion": "exposure_ratio", "hold_out": "days", "strength": 1})
    inputs = {name: town.inputs()[name] for name in ("venues", "checkins")}
    config["recommenders"]["rerank"]["length"] = 3
    run = fairness.audit(
        config, spark=spark, output=tmp_path, recommendations=pd.concat(days), **inputs
    )
    assert set(run.table("rerank_curve")["held_out"]) == {"days"}
    ratio = run.table("rerank_cost").query("group == 'chain'").set_index("strength")["value"]
    assert ratio[0] > 1.4 and ratio[1] == pytest.approx(1, abs=0.1)
    stored = run.private_table("reranked")
    assert (stored["held_out"] == (stored["time"].dt.day == 31)).all()
    assert fairness.open_reranker(tmp_path).rerank(["v0", "v1", "v2"], [1, 0.99, 0])[0] == "v1"


def test_without_a_strength_the_weakest_that_meets_the_limit_is_stored(spark, tmp_path):
    def under(limit, output=None):
        config = town.config(rerank={}) | {"limits": {"parity_kl": limit, "hit_rate_gap": 0.5}}
        inputs = town.inputs() | {"recommendations": STEERED}
        run = fairness.audit(config, spark=spark, output=output, **inputs)
        return run, run.table("rerank_curve").set_index("strength")

    run, curve = under(1e-6)
    assert curve["chosen"].idxmax() == curve["worst_excess"].idxmin()
    assert "No re-ranking that was measured is enough" in " ".join(run.summary())
    run, curve = under(curve["worst_high"][[0.25, 0.5]].mean(), tmp_path)
    assert list(curve.index[curve["chosen"]]) == [0.5]
    assert fairness.open_reranker(run).strength == 0.5
    assert set(run.table("subgroups")["recommender"]) <= set(curve["recommender"])
