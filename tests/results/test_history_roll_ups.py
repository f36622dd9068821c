"""Old traces and photos give the same from a roll-up as from their single rows."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from fairness.ads.topics import interested_users
from fairness.features.mobility.history import visit_history
from fairness.features.mobility.trips import judge_stretches, trip_cells
from fairness.ingest.incremental import batches
from fairness.pipeline.config.model import Config
from fairness.pipeline.inputs import load_unstored, load_with_state
from fairness.pipeline.writing import writing

DATE = dt.date(2026, 1, 10)
AREA = {"south": 48, "west": 16, "north": 48.215, "east": 17}


def in_order(frame):
    rows = frame.toPandas()
    return rows.sort_values(list(rows.columns)).reset_index(drop=True)


@pytest.fixture
def night(spark, tmp_path, monkeypatch):
    """Adds a file, holds what is `found` against a run from scratch, and gives the roll-up."""
    monkeypatch.setattr(batches, "_ROLL_UP_FROM_BYTES", 0)
    (tmp_path / "in").mkdir()

    def run(name, rows, found, later=0, **settings):
        run_id = str(len(list((tmp_path / "in").iterdir())))
        rows.to_csv(tmp_path / "in" / f"{run_id}.csv", index=False)
        settings |= {"inputs": {name: {"path": "in"}}, "output": "out", "area": AREA}
        settings |= {"date": DATE + dt.timedelta(later), "zone": "Europe/Vienna"}
        config = Config.model_validate(settings, context={"folder": tmp_path})
        with writing(spark, config, run_id) as (archive, keep):
            summed = load_with_state(spark, config, keep, {}, archive.folder, run_id)
            whole = load_unstored(spark, config, keep, {})
            for count in ("read", "kept", "set_aside"):
                assert getattr(summed.counts[name], count) == getattr(whole.counts[name], count)
            assert set(whole.warnings) <= set(summed.warnings)
            days = [
                next(iter(each.by_day.values())).groupby(["day", "file_columns"])["rows"].sum()
                for each in (summed, whole)
            ]
            pd.testing.assert_series_equal(*days)
            for ours, right in zip(
                *(found(e.tables[name], config) for e in (summed, whole)), strict=True
            ):
                expected = in_order(right)
                assert len(expected)
                pd.testing.assert_frame_equal(in_order(ours), expected)
            roll_up = max(tmp_path.glob(f"out/private/state/{name}/*.summed"))
            return roll_up.name, pq.read_table(roll_up).num_rows

    return run


def walks(user, days, start="00:45"):
    """Walks over midnight UTC, which leave the area. One day's are in the repeated hour."""
    steps = np.arange(150)
    return pd.concat(
        pd.DataFrame({"user": user, "lat": 48.2 + steps * 1.2e-4, "lon": 16.3}).assign(
            time=pd.Timestamp(f"{day.date()} {start}") + pd.to_timedelta(steps * 10, "s")
        )
        for day in pd.date_range(*days)
    )


def stretches(fixes, config):
    return [judge_stretches(fixes, trip_cells(None), config.trips)]


@pytest.mark.each_engine(long_on_jvm=True)
def test_old_fixes_are_kept_as_stretches(night):
    old = pd.concat(
        [walks("a", ("2025-09-01", "2025-11-25")), walks("b", ["2025-10-26"] * 2, "02:10")]
    )
    first, size = night("traces", old, stretches)
    assert size < len(old) / 2
    assert night("traces", walks("a", ["2026-01-11"] * 2), stretches, 1)[0] == first
    grown, _ = night("traces", walks("c", ("2026-01-01", "2026-01-15")), stretches, 5)
    late, _ = night("traces", walks("a", ["2025-10-01"] * 2, "00:25"), stretches, 5)
    assert len({first, grown, late}) == 3


def visits_and_topics(photos, config):
    visits = visit_history([photos], None, config.zone)
    return [
        visits.groupBy("user").sum("count"),
        interested_users(config.ads.interests, photos, visits, None, None),
    ]


def test_old_photos_are_summed_and_a_late_repeat_is_still_told(night):
    n = np.arange(600)
    photos = pd.DataFrame({"id": n, "user": n % 7, "lat": 48.2 + n % 3 / 100, "lon": 16.3}).assign(
        time=pd.Timestamp("2025-01-01") + pd.to_timedelta(n * 13, "h"),
        tags=[f"own{i} {'Café' if i % 50 == 0 else 'dog'}" for i in n],
    )
    photos.loc[::11, ["lat", "lon"]] = None
    ads = {"interests": {"tags": ["cafe"], "merge_accents": True}}
    first, size = night("photos", pd.concat([photos, photos[:2]]), visits_and_topics, ads=ads)
    assert size < 200
    recent = photos[-5:].assign(time="2026-01-09 10:00")
    assert night("photos", recent, visits_and_topics, ads=ads)[0] == first
    assert night("photos", photos[3:5], visits_and_topics, ads=ads)[0] != first
