"""One run with interests split in time, a parity limit on one attribute, and reference labels."""

import numpy as np
import pandas as pd
import pytest

import fairness

INDEX = np.arange(120)
USERS = [f"user-{index:03}" for index in INDEX]
IS_EAST, IS_ODD = INDEX < 60, INDEX % 2 == 1
PLACES = ["east", "west", "bar", "museum"]


def visits(day, venues, count=1):
    return pd.DataFrame({"user": USERS, "time": day, "venue": venues, "count": count})


@pytest.fixture(scope="module")
def measurements(spark, tmp_path_factory):
    """Earlier visits give away who goes to the bar later, but not who goes to the museum."""
    side, coin = np.where(IS_EAST, "east", "west"), np.where(IS_ODD, "heads", "tails")
    reference = tmp_path_factory.mktemp("labels") / "reference.csv"
    known = pd.DataFrame({"user": USERS, "coin": np.where(INDEX < 90, coin, "edge")})
    known.to_csv(reference, index=False)
    config = {
        "labels": {"photos": {"attribute": "coin"}, "reference": {"path": str(reference)}},
        "ads": {
            "digits": [1],
            "k": [2],
            "emd": "none",
            "interests": {"classes": ["bar", "museum"], "split": "time"},
            "parity": {"epsilon": [0.05], "attributes": ["COIN"]},
        },
    }
    earlier = visits("2026-01-01", side, count=8)
    later = visits("2026-01-02", "bar")[IS_EAST], visits("2026-01-02", "museum")[IS_ODD]
    run = fairness.audit(
        config,
        spark=spark,
        checkins=pd.concat([earlier, *later]),
        venues=pd.DataFrame(
            {"venue": PLACES, "class": PLACES, "lat": [48.1, 48.3, 48.5, 48.7], "lon": 16.3}
        ),
        groups=pd.DataFrame({"user": USERS, "side": side}),
        photos=pd.DataFrame({"user": USERS, "time": "2026-01-01", "labels": coin}),
    )
    return run.measurements


def test_a_later_visit_does_not_predict_itself(measurements):
    auc = measurements.query("metric == 'auc'").set_index("topic")["value"]
    assert auc["bar"] == 1
    assert auc["museum"] < 0.65


def test_the_parity_limit_binds_only_the_named_attribute(measurements):
    gaps = measurements.query("metric == 'parity_gap' and topic == 'bar' and epsilon == 0.05")
    assert gaps.groupby("attribute")["value"].max().to_dict() == pytest.approx(
        {"coin": 0, "side": 1}
    )


def test_agreement_with_the_reference_file(measurements):
    [row] = measurements.query("metric == 'label_agreement'").itertuples()
    assert (row.attribute, row.users, row.value) == ("coin", 120, 0.75)
