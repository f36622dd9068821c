"""Every key of the release's config. The `reference.toml` here is the release's, and is frozen.

`test_new_nights` holds the defaults that a run records.
"""

import datetime as dt
import json
import tomllib

import pytest

from tests.conftest import ROOT
from tests.release.common import HERE, leaves, without_defaults

REFERENCE = (HERE / "reference.toml").read_text()

COLUMNS = {
    "inputs.checkins": "user time lat lon venue count id",
    "inputs.photos": "user time lat lon id tags caption labels",
    "inputs.traces": "user time lat lon",
    "inputs.venues": "venue lat lon class name weight",
    "inputs.groups": "user attribute group weight",
    "inputs.profiles": "user name",
    "inputs.recommendations": "user time lat lon venue recommender rank request score",
    "inputs.interests": "user topic score label",
    "inputs.deliveries": "user time campaign targeted count",
    "labels.reference": "user attribute group weight",
    "recommenders.criteria.0.target": "outcome weight group",
}
READING = {
    "encoding": "windows-1252",
    "separator": ";",
    "header": False,
    "multiline": True,
    "decimal": ",",
    "time_format": "day_first",
    "zone": "Europe/Vienna",
    "tag_separator": "/",
    "missing": ["-"],
    "rename": {"U.S.": "USA"},
    "max_set_aside": 0.5,
}
COMPARISONS = [
    *("popularity_kl", "parity_kl", "calibration_kl", "emd", "parity_gap", "delivered_gap"),
    *("delivered_impact_ratio", "reached_gap", "reached_impact_ratio"),
]

# What the reference has only in its comments.
CHOICES = {
    "fail_on": [["breach", "inconclusive", "too_small"]],
    "inputs.checkins.columns": [{"user": 1}],
    "inputs.checkins.separator": ["spaces"],
    "inputs.checkins.decimal": ["."],
    "inputs.checkins.time_format": [
        *("month_first", "seconds", "milliseconds", "microseconds", "nanoseconds", "excel"),
        "dd/MM/yy HH:mm",
    ],
    "labels.names.soft": [True],
    "labels.reference.attributes": [["gender"]],
    "labels.reference.intersections": [[["gender", "age"]]],
    "trips.stay_radius_m": [0],
    "recommenders.locations": [
        {"kind": "square", "centre": [48.2, 16.37], "side_m": 15000, "cells": 64},
        {"kind": "venue"},
    ],
    "recommenders.position_weighting": ["log", "reciprocal"],
    "recommenders.criteria.0.of": ["location"],
    "recommenders.criteria.0.given": ["user"],
    "recommenders.criteria.0.target": ["uniform", "history", "overall"],
    "recommenders.criteria.0": [
        {"name": "business_size_kl", "of": ["group", "class"], "target": "uniform"},
        {"name": "business_size_kl", "of": "user", "given": "location", "target": "overall"},
    ],
    "recommenders.study.models": [["tests.release.plugin:familiar"]],
    "recommenders.study.grid": ["paper"],
    "recommenders.study.candidates": [20, "adjacent"],
    "recommenders.rerank.criterion": ["business_size_kl"],
    "recommenders.rerank.attribute": ["gender"],
    "ads.digits": [[3.5]],
    "ads.multiscale": [True],
    "ads.emd": ["exact", "clustered", "none"],
    "ads.pair_search": ["executors"],
    "ads.interests.features": ["shares"],
    "ads.interests.split": ["time"],
    "evidence": [{"replicates": 0, "emd_replicates": 0}, {"replicates": 39, "emd_replicates": 3}],
    "limits": [dict.fromkeys(COMPARISONS, 0.5), {"homepage": dict.fromkeys(COMPARISONS, 0.5)}],
}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {as_toml(each)}' for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return str(value) if isinstance(value, float | dt.date) else json.dumps(value)


@pytest.fixture
def refusal(placefair, webhook, tmp_path):
    """Why the reference with one setting changed is refused. A sound one gets to `--since`."""

    def refuse(setting, value):
        table = settings = tomllib.loads(REFERENCE)
        settings["webhook"]["url"] = webhook.url
        *parents, last = (int(part) if part.isdigit() else part for part in setting.split("."))
        for part in parents:
            table = table[part]
        table[last] = value
        lines = (f"{key} = {as_toml(each)}" for key, each in settings.items())
        (tmp_path / "audit.toml").write_text("\n".join(lines))
        refused = placefair("audit", "audit.toml", "--since", "2026-02-01")
        assert refused.code == 2
        return refused.err

    return refuse


def test_a_mistake_is_refused_before_the_dates_are(refusal):
    """The tests below rest on this."""
    assert "--since" in refusal("seed", 0)
    said = refusal("trips.min_cels", 5)
    assert "min_cels" in said and "--since" not in said


@pytest.mark.parametrize("source", [{"path": "file.csv"}, {"table": "db.rows"}], ids=str)
@pytest.mark.parametrize("section", COLUMNS)
def test_an_input_takes_every_setting_and_column(refusal, section, source):
    columns = {name: f"my_{name}" for name in COLUMNS[section].split()}
    assert "--since" in refusal(section, source | READING | {"columns": columns})


@pytest.mark.parametrize(
    ("setting", "value"), [(key, each) for key in CHOICES for each in CHOICES[key]], ids=str
)
def test_a_choice_is_accepted(refusal, setting, value):
    assert "--since" in refusal(setting, value)


def test_the_reference_gives_the_same_defaults():
    """No run here takes them all, but `test_examples` holds today's reference to the code."""
    examples = leaves(tomllib.loads(without_defaults(REFERENCE)))
    stated = leaves(tomllib.loads(REFERENCE))
    defaults = {path: value for path, value in stated.items() if path not in examples}
    assert defaults["ads", "digits"] == [0, 1, 2, 3, 4]
    del defaults["recommenders", "rerank", "strength"]  # It is chosen now.

    text = (ROOT / "conf" / "reference.toml").read_text()
    today = leaves(tomllib.loads(text) | {"fail_on": ["breach"]})  # It lists more now.
    assert {path: today.get(path) for path in defaults} == defaults
    assert not defaults.keys() & leaves(tomllib.loads(without_defaults(text))).keys()
