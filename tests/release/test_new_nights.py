"""Today's code carries on from the release's output: its last date again, and the night after.

Only values and clear breaches are held. Baselines, intervals and the other verdicts may improve.
"""

import datetime as dt
import json
import shutil
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairness
from tests.release.common import (
    DATES,
    KEY,
    PRIVATE_TABLES,
    STORED,
    TABLES,
    leaves,
    private_folder,
    python,
    run_folder,
)
from tests.release.walking_town import write_town

pytestmark = pytest.mark.slow

LAST, NEXT = DATES[-1], dt.date(2026, 1, 3)
RELEASED = pd.read_parquet(STORED / "history" / f"{LAST}.parquet").astype({"steps": "Int64"})
METRICS = sorted(set(RELEASED["metric"]))
MANIFEST = json.loads((run_folder(STORED, LAST) / "manifest.json").read_text())

# Its target is a table, whose content may come to be part of the definition.
WITH_TABLE = "business_size_kl"


@pytest.fixture(scope="module")
def again(spark, tmp_path_factory):
    """The last date again, from Python, into the default output folder."""
    folder = tmp_path_factory.mktemp("again")
    output = shutil.copytree(STORED, folder / "placefair-output" / "audit")
    run = fairness.audit(write_town(folder, str(LAST)), spark=spark, date=LAST)
    return SimpleNamespace(run=run, output=output)


@pytest.fixture(scope="module")
def after(webhook, tmp_path_factory):
    """The next night, by the command. It has a process to itself, since it stops its session."""
    folder = tmp_path_factory.mktemp("after")
    output = shutil.copytree(STORED, folder / "out")
    config = write_town(folder, str(NEXT), f'[webhook]\nurl = "{webhook.url}"')
    command = "import sys; from jobs.cli import main; sys.exit(main())"
    arguments = ["audit", config, "--date", NEXT, "--output", "out"]
    done = python("-c", command, *arguments, cwd=folder)
    assert done.returncode in (0, 3), done.stderr
    return SimpleNamespace(
        code=done.returncode,
        run=fairness.open_run(output, NEXT),
        history=fairness.open_history(output),
    )


def beside_released(rows, metric):
    """Each of the release's rows, whose columns end in `_then`, with the same one of `rows`."""
    released = RELEASED[RELEASED["metric"] == metric]
    both = released.merge(rows, on=KEY, suffixes=("_then", ""), validate="one_to_one")
    assert len(both) == len(released)
    return both


def close_to(values):
    return pytest.approx(values.tolist(), rel=1e-6, abs=1e-6, nan_ok=True)


def columns(path):
    def kind(of):
        """Engines differ in the unit and zone with which they write the same instant."""
        return "timestamp" if pa.types.is_timestamp(of) else str(of)

    return [(field.name, kind(field.type)) for field in pq.read_table(path).schema]


def assert_kept_in_order(released, today):
    assert released and [each for each in today if each in released] == released


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.each_engine(long_on_jvm=True)
def test_the_last_date_again_gives_the_same_values(again, metric):
    both = beside_released(again.run.measurements, metric)
    assert both["value"].tolist() == close_to(both["value_then"])


def test_the_last_date_again_replaces_that_date(again):
    run_ids = fairness.open_history(again.output).groupby("date")["run_id"].agg(set).to_dict()
    assert run_ids == {
        DATES[0]: {run_folder(STORED, DATES[0]).name},
        LAST: {again.run.manifest["run_id"]},
    }
    assert str(run_folder(again.output, LAST)) == again.run.path
    assert (run_folder(again.output, LAST) / "report.html").is_file()


def test_the_same_walks_survive_cleaning(again):
    released = fairness.open_run(STORED).table("funnel")
    counts = ["attribute", "group", "step", "fixes", "trips", "users"]
    assert len(released.merge(again.run.table("funnel"), on=counts)) == len(released)


def test_a_plug_in_is_tuned_and_replayed(again):
    """It checks what it is given, and stops the run if anything is amiss."""
    own = "recommender == 'tests.release.plugin:familiar'"
    today, then = (run.table("tuning").query(own) for run in (again.run, fairness.open_run(STORED)))
    assert today["parameters"].tolist() == ["penalty=0", "penalty=10"]
    assert today["mrr"].tolist() == close_to(then["mrr"])
    assert today["chosen"].tolist() == then["chosen"].tolist()
    replayed = again.run.measurements.query(f"{own} and metric == 'popularity_kl'")
    assert replayed.dropna(subset="value")["steps"].tolist() == [2, 4]


def test_a_plug_in_that_cannot_train_gives_its_reason(again):
    rows = again.run.measurements.query("recommender == 'tests.release.plugin:declines'")
    [row] = rows[rows["metric"] == "mrr"].to_dict("records")
    assert pd.isna(row["value"]) and "48 users are too few for this model" in row["reason"]


@pytest.mark.parametrize("name", ["measurements", *(f"tables/{name}" for name in TABLES)])
def test_the_columns_of_a_table(again, name):
    paths = (run_folder(output, LAST) / f"{name}.parquet" for output in (STORED, again.output))
    assert_kept_in_order(*map(columns, paths))


@pytest.mark.parametrize("name", PRIVATE_TABLES)
def test_the_columns_of_a_private_table(again, name):
    paths = (private_folder(output, LAST) / name for output in (STORED, again.output))
    assert_kept_in_order(*map(columns, paths))
    assert len(again.run.private_table(name))


def test_the_columns_of_the_history(again):
    paths = (output / "history" / f"{LAST}.parquet" for output in (STORED, again.output))
    assert_kept_in_order(*map(columns, paths))


def test_the_columns_of_the_csv(again):
    paths = (run_folder(output, LAST) / "measurements.csv" for output in (STORED, again.output))
    released, today = map(pd.read_csv, paths)
    assert_kept_in_order(list(released), list(today))
    both = released.merge(today, on=KEY, suffixes=("_then", ""))
    assert len(both) == len(released) and both["value"].tolist() == close_to(both["value_then"])


def test_the_keys_of_the_manifest(again):
    def missing(then, now, path):
        if not isinstance(then, dict):
            return [] if then is None or type(now) is type(then) else [path]
        lost = [(*path, key) for key in then if key not in now]
        return lost + [
            at for key in then if key in now for at in missing(then[key], now[key], (*path, key))
        ]

    stored = json.loads((run_folder(again.output, LAST) / "manifest.json").read_text())
    # Which libraries there are may change, and the config has a test of its own.
    released = MANIFEST | {"versions": {"placefair": "", "python": "", "spark": ""}, "config": {}}
    for manifest in (stored, again.run.manifest):
        assert not missing(released, manifest, ())
    for name, rows in MANIFEST["rows"].items():
        for count in ("read", "kept", "set_aside"):
            assert stored["rows"][name][count] == rows[count]


def test_the_defaults_that_a_run_records(again):
    folder = str(again.output.parent.parent)
    released = json.dumps(MANIFEST["config"] | {"output": "/tmp/town/placefair-output/audit"})
    expected = leaves(json.loads(released.replace("/tmp/town", folder)))
    today = leaves(again.run.manifest["config"] | {"fail_on": ["breach"]})  # It lists more now.
    assert today["recommenders", "rerank", "strength"] is None  # It is chosen now.
    del expected["recommenders", "rerank", "strength"]
    assert {path: today.get(path, "absent") for path in expected} == expected


@pytest.mark.parametrize("metric", METRICS)
def test_the_next_night_is_compared_with_the_releases(after, metric):
    assert after.run.manifest["comparison"]["date"] == str(LAST)
    drift = beside_released(after.run.table("drift"), metric).dropna(subset="value_then")
    assert len(drift) and drift["previous"].tolist() == close_to(drift["value_then"])
    assert drift["change"].notna().all()
    assert drift["change"].tolist() == close_to(drift["value"] - drift["previous"])


@pytest.mark.parametrize("metric", [name for name in METRICS if not name.startswith(WITH_TABLE)])
def test_the_next_night_has_the_releases_definition(after, metric):
    both = beside_released(after.history[after.history["date"] == NEXT], metric)
    assert both["definition"].tolist() == both["definition_then"].tolist()


def test_the_next_night_keeps_the_history_and_the_trend(after):
    earlier = after.history[after.history["date"] < NEXT]
    pd.testing.assert_frame_equal(earlier, fairness.open_history(STORED))
    trend = after.run.table("trend").query("metric in ('parity_kl', 'delivered_gap')")
    nights = trend.groupby("metric")["date"].agg(set)
    assert nights.tolist() == [{*DATES, NEXT}] * 2


def test_a_clear_breach_exits_with_3(after):
    breaches = after.run.measurements.query("verdict == 'breach'")
    assert after.code == 3 and after.run.failed
    steered = breaches.query("metric == 'parity_kl' and recommender == 'homepage'")
    assert set(steered["group"]) == {"east", "west"}


def test_the_webhook_gets_its_keys(after, webhook):
    [message] = webhook.received
    assert (message["date"], message["failed"], message["run"]) == (str(NEXT), True, after.run.path)
    assert message["verdicts"] == after.run.measurements["verdict"].value_counts().to_dict()
    assert isinstance(message["text"], str) and "east" in message["text"]
    assert after.run.manifest["config"]["webhook"]["timeout_seconds"] == 10
