"""The next night's recommender audit, from stored daily counts and from scratch."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fairness
from benchmarks.checkins import LAST_DAY, Crowd
from benchmarks.harness import Clock, Row, measure, require_agreement
from benchmarks.ingest import GEOTAGGED
from fairness.config.load import load_config
from fairness.engine.launch import start_session
from fairness.pipeline.night import run_ingest

LOG_DAYS, WINDOW = 90, 30


def _config(folder: Path, output: str) -> dict[str, object]:
    grid = {"kind": "square", "centre": [40.73, -73.95], "side_m": 60_000, "cells": 64}
    return {
        "date": LAST_DAY,
        "window_days": WINDOW,
        "output": folder / output,
        "inputs": {
            name: {"path": folder / name}
            for name in ("checkins", "recommendations", "groups", "venues")
        },
        "recommenders": {"locations": grid},
    }


def _write_until_yesterday(folder: Path, crowd: Crowd) -> None:
    """Half of the rows are two years of check-ins, and half are the log's daily files."""
    crowd.write_history(folder / "checkins", GEOTAGGED // 2)
    for back in range(1, LOG_DAYS):
        _write_log(folder, crowd, LAST_DAY - dt.timedelta(days=back))
    users, venues = np.arange(crowd.users), np.arange(20_000)
    pd.DataFrame({"user": users, "side": users % 3}).to_csv(folder / "groups", index=False)
    lat, lon = crowd.places[venues].T
    pd.DataFrame({"venue": venues, "lat": lat, "lon": lon, "class": venues % 7}).to_csv(
        folder / "venues", index=False
    )


def _write_log(folder: Path, crowd: Crowd, day: dt.date) -> None:
    crowd.write(folder / "recommendations" / f"{day}.csv", GEOTAGGED // 2 // LOG_DAYS, day, 1)


def store_yesterday(clock: Clock, folder: Path) -> None:
    with start_session() as spark:
        run_ingest(
            spark, load_config(_config(folder, "kept"), date=LAST_DAY - dt.timedelta(days=1))
        )


def audit_tonight(clock: Clock, folder: Path, output: str) -> np.ndarray:
    with start_session() as spark, clock.running():
        run = fairness.audit(_config(folder, output), spark=spark)
    return run.measurements[["value", "baseline", "p_adjusted"]].to_numpy()


def next_night(scratch: Path) -> Iterator[Row]:
    crowd = Crowd.behind(GEOTAGGED)
    _write_until_yesterday(scratch, crowd)
    measure(store_yesterday, scratch)
    _write_log(scratch, crowd, LAST_DAY)
    crowd.write(scratch / "checkins" / "tonight.csv", GEOTAGGED // 2 // 730, LAST_DAY, 1)
    ours, theirs = (measure(audit_tonight, scratch, output) for output in ("kept", "fresh"))
    require_agreement(np.allclose(ours.answer, theirs.answer, equal_nan=True), "measurements")
    ratio = theirs.seconds / ours.seconds
    work = "Next night's recommender audit, 30-day window, 16.5M rows"
    yield Row(
        work,
        "from scratch",
        ours,
        theirs,
        "3 times faster",
        f"{ratio:.1f} times faster, same values",
        ratio >= 3,
    )


ROWS = {"next-night": next_night}
