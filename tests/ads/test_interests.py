import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fairness
from fairness.ads.interests import predict_interest
from fairness.ads.settings import InterestModels


@pytest.mark.parametrize("features", ["binary", "shares"])
def test_a_telling_place_is_learnt(features):
    rng = np.random.default_rng(0)
    labels, counts = rng.random(300) < 0.3, rng.poisson(1, (300, 10)) + np.eye(10)[1]
    counts[:, 0] = 3 * (labels ^ (rng.random(300) < 0.1))
    settings = InterestModels(features=features)
    assert predict_interest(sparse.csr_array(counts), labels, settings, 0).auc > 0.8


def test_scores_are_out_of_fold():
    """Each user has a place of their own, so a model that saw their label would recall it."""
    labels = np.arange(120) % 3 == 0
    prediction = predict_interest(sparse.eye_array(120, format="csr"), labels, InterestModels(), 0)
    assert prediction.auc == 0.5
    assert prediction.scores == pytest.approx(np.full(120, 1 / 3), abs=0.01)


def test_a_split_in_time_hides_the_tagged_place_and_inferred_groups_say_so(spark, tmp_path):
    (tmp_path / "yob2000.txt").write_text("Ann,F,90\nBob,M,90\n")
    users = np.arange(60)
    early = pd.DataFrame(
        {"user": np.tile(users, 3), "time": "2026-01-01", "lat": 51.05, "lon": 13.7}
    )
    is_fan = users % 3 == 0
    late = early[:60].assign(time="2026-02-01", lat=np.where(is_fan, 51.15, 51.05))
    late["caption"] = np.where(is_fan, "At the #Oper", "At home")
    run = fairness.audit(
        {
            "labels": {"names": {"path": tmp_path}},
            "ads": {"digits": [1], "k": [1], "interests": {"tags": ["oper"], "split": "time"}},
        },
        spark=spark,
        photos=pd.concat([early, late]),
        profiles=pd.DataFrame({"user": users, "name": np.where(is_fan, "Ann", "Bob")}),
    )
    rows = run.measurements.set_index("metric")
    assert rows.loc["auc", "value"] == 0.5
    assert list(rows.loc["emd", "value"]) == pytest.approx([0.25, 0.25])
    assert set(rows["group_source"].dropna()) == {"inferred"}
    assert run.path is None and len(run.private_table("policies")) == 60
