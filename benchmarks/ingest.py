"""From CSV check-ins to checked visit counts at five granularities."""

import math
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.checkins import LAST_DAY, Crowd
from benchmarks.harness import Clock, Row, measure, require_agreement
from fairness.features.mobility.profiles import collect_visits
from fairness.pipeline.config.load import load_config
from fairness.pipeline.inputs import load_with_state
from fairness.pipeline.writing import keep_in_folder
from fairness.runtime.engine.launch import Launch
from fairness.runtime.engine.sql_settings import audit_settings
from fairness.runtime.storage import open_folder

DIGITS = (0, 1, 2, 3, 4)
GEOTAGGED = 16_537_404

Answer = list[tuple[int, int]]
"""For each granularity, the number of (user, cell) pairs and of visits."""


def with_placefair(clock: Clock, checkins: Path, engine: str = "embedded") -> Answer:
    """A first night's own path: it also stores the daily counts, and tallies every row."""
    config = load_config({"date": LAST_DAY, "inputs": {"checkins": {"path": checkins}}, "ads": {}})
    folder = open_folder(checkins.with_suffix(f".{engine}"))
    with Launch(engine).session() as spark, audit_settings(spark), clock.running():
        loaded = load_with_state(spark, config, keep_in_folder(folder, "work"), {}, folder, "run")
        visits = collect_visits(loaded.tables["checkins"], DIGITS, config.capacity)
    return [(counts.nnz, int(counts.sum())) for counts in visits.counts.values()]


def with_pandas(clock: Clock, checkins: Path) -> Answer:
    with clock.running():
        rows = pd.concat(pd.read_csv(file, dtype={"user": str}) for file in checkins.iterdir())
        time = pd.to_datetime(rows["time"], format="ISO8601", errors="coerce")
        rows = rows[
            (time < pd.Timestamp(LAST_DAY) + pd.Timedelta(days=1))
            & rows["user"].notna()
            & rows["lat"].between(-90, 90)
            & rows["lon"].between(-180, 180)
        ]
        micro = [np.rint(rows[name].to_numpy() * 1e6) for name in ("lat", "lon")]
        counts = [
            rows.groupby(
                ["user", *(np.trunc(side / 10 ** (6 - digits)) for side in micro)], sort=False
            ).size()
            for digits in DIGITS
        ]
    return [(len(visits), int(visits.sum())) for visits in counts]


def with_duckdb(clock: Clock, checkins: Path) -> Answer:
    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    with clock.running():
        database.execute(
            """create table checked as select user, lat, lon from read_csv(?, columns = {
                user: varchar, time: timestamp, lat: 'decimal(9, 6)', lon: 'decimal(9, 6)'})
            where time::date <= ? and user is not null and abs(lat) <= 90 and abs(lon) <= 180""",
            [f"{checkins}/*.csv", LAST_DAY],
        )
        counts = [
            database.sql(
                f"select user, trunc(lat * {10**digits}), trunc(lon * {10**digits}), "
                "count(*) as visits from checked group by all"
            ).to_arrow_table()["visits"]
            for digits in DIGITS
        ]
    return [(len(visits), int(visits.to_numpy().sum())) for visits in counts]


def beside_one_machine(scratch: Path) -> Iterator[Row]:
    checkins = Crowd.behind(GEOTAGGED).write_history(scratch / "even", GEOTAGGED)
    ours = measure(with_placefair, checkins)
    sides = [
        ("embedded", ours, "DuckDB", with_duckdb, 2, 4),
        (
            "on the JVM",
            measure(with_placefair, checkins, "jvm"),
            "pandas",
            with_pandas,
            1,
            math.inf,
        ),
    ]
    for engine, side, name, alternative, most, gigabytes in sides:
        theirs = measure(alternative, checkins)
        require_agreement(side.answer == theirs.answer, f"visit counts of {name}")
        ratio = side.seconds / theirs.seconds
        yield Row(
            f"16.5M CSV check-ins to checked counts, {engine}",
            name,
            side,
            theirs,
            f"at most {most} times" + (f", in {gigabytes} GB" if gigabytes < math.inf else ""),
            f"{ratio:.2f} times, same counts",
            ratio <= most and side.peak_mb <= 1024 * gigabytes,
        )

    skewed = measure(
        with_placefair, Crowd.behind(GEOTAGGED, True).write_history(scratch / "skewed", GEOTAGGED)
    )
    require_agreement(skewed.answer[0][1] == ours.answer[0][1], "visits under skew")
    ratio = skewed.seconds / ours.seconds
    work = "The same embedded, one user and one venue with a tenth of the rows each"
    yield Row(
        work,
        "ours without skew",
        skewed,
        ours,
        "at most 1.5 times",
        f"{ratio:.2f} times",
        ratio <= 1.5,
    )


ROWS = {"ingest": beside_one_machine}
