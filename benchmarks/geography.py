"""Points into areas beside GeoPandas, and large fences beside Vienna's audit."""

from collections.abc import Iterator
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

import fairness
from benchmarks.commands import VIENNA
from benchmarks.harness import Clock, Row, at_most, command, measure, require_agreement
from fairness.ingest.reading.files import files_of
from fairness.ingest.reading.reader import Reader
from fairness.pipeline.config.load import load_config
from fairness.pipeline.geography import area_scheme
from fairness.pipeline.inputs import sources_of
from fairness.runtime.engine.driver import collect
from fairness.runtime.engine.launch import Launch
from fairness.runtime.engine.sql_settings import audit_settings

CAMPAIGNS = VIENNA.with_name("new-york-campaigns")
SNAP = VIENNA.with_name("snap-fences") / "zip-fences.toml"
TRACTS, POINTS = CAMPAIGNS / "tracts.geojson", 10_000_000


def with_placefair(clock: Clock, points: Path) -> dict[str, int]:
    areas = {"path": TRACTS, "columns": {"area": "geoid"}}
    config = load_config({"inputs": {"areas": areas}, "ads": {}}, ["checkins"])
    with Launch("embedded").session() as spark, audit_settings(spark), clock.running():
        source = sources_of(config, {"checkins": None})[0]
        read = Reader(spark, config.zone, config.capacity).read(
            source, files_of(spark, source).files
        )
        scheme = area_scheme(read.rows, config)
        counted = spark.read.parquet(str(points)).groupBy(scheme.key().alias("key")).count()
        named = counted.select(scheme.location_of_key(counted["key"]).alias("area"), "count")
        found = collect(named, "counts by area", config.capacity).dropna()
    return dict(found.itertuples(index=False, name=None))


def with_geopandas(clock: Clock, points: Path) -> dict[str, int]:
    """Only the join itself is timed: the points are geometries already."""
    tracts, rows = geopandas.read_file(TRACTS, columns=["geoid"]), pd.read_parquet(points)
    frame = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(rows.lon, rows.lat, crs=4326))
    with clock.running():
        joined = geopandas.sjoin(frame, tracts)
    return dict(joined["geoid"].groupby(level=0).min().value_counts())


def join(scratch: Path) -> Iterator[Row]:
    rng, points = np.random.default_rng(0), scratch / "points.parquet"
    middles = geopandas.read_file(TRACTS).representative_point().get_coordinates().to_numpy()
    lon, lat = (rng.choice(middles, POINTS) + rng.normal(0, 0.003, (POINTS, 2))).T
    pd.DataFrame({"lat": lat, "lon": lon}).to_parquet(points)
    ours, theirs = measure(with_placefair, points), measure(with_geopandas, points)
    require_agreement(ours.answer == theirs.answer, "points by tract")
    work = "10M points from a file to counts in 2,166 tracts"
    yield at_most(work, "GeoPandas' `sjoin` alone", ours, theirs, 1, ", same counts")


def fences(scratch: Path) -> Iterator[Row]:
    vienna = command("audit", VIENNA / "venues.toml", "--output", scratch / "vienna")
    for work, config, times in (
        ("Snap's 245 fences over 33,120 areas", SNAP, 5),
        ("One fence over 20,000 areas", _large_map(scratch), 2),
    ):
        ours = command("audit", config, "--output", scratch / config.stem)
        proposed = fairness.open_run(scratch / config.stem).table("fences")["proposed_ratio"]
        require_agreement(proposed.min() >= 0.8, "the proposals")
        yield at_most(work, "Vienna's audit", ours, vienna, times, f", {proposed.count()} proposed")


def _large_map(folder: Path) -> Path:
    """Squares, of which the fence leaves out those where most residents are blue."""
    rng, (y, x) = np.random.default_rng(0), np.divmod(np.arange(20_000), 200)
    share = (0.4 + 0.3 * np.sin(x / 9) * np.cos(y / 7) + rng.normal(0, 0.1, len(x))).clip(0, 1)
    residents = rng.integers(500, 5_000, len(x))
    rows = pd.DataFrame({"area": range(len(x)), "blue": rng.binomial(residents, share)})
    rows.assign(red=residents - rows["blue"]).to_parquet(folder / "census.parquet")
    squares = shapely.to_wkt(shapely.box(x / 100, y / 100, (x + 1) / 100, (y + 1) / 100))
    rows[["area"]].assign(geometry=squares).to_parquet(folder / "areas.parquet")
    fence = rows[["area"]][share > 0.5].assign(campaign="c", exclude=True)
    fence.to_parquet(folder / "campaigns.parquet")
    inputs = (f'inputs.{name}.path = "{name}.parquet"' for name in ("areas", "census", "campaigns"))
    (folder / "map.toml").write_text("\n".join([*inputs, "limits.fence_impact_ratio = 0.8"]))
    return folder / "map.toml"


ROWS = {"join": join, "fences": fences}
