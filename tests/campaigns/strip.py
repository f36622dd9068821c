"""A made-up city of square areas in a row, whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
import shapely

import fairness
from fairness.ads.fences import audit as fence_audit
from fairness.ads.settings import Ads
from fairness.features.geography.atlas import Atlas
from fairness.features.geography.census import Census
from fairness.features.geography.fence_rows import fences_of
from fairness.features.places.area_map import AreaMap
from fairness.ingest.inputs.campaigns import Campaigns
from fairness.metrics import metrics_by_name
from fairness.results.notes import with_reasons
from fairness.stats.audit import AuditData, Sampling
from fairness.stats.correction import corrected
from fairness.stats.verdicts import judge
from fairness.tables import DETAILS, MEASUREMENTS

SOUTH, WEST, SIDE = 48.0, 16.0, 0.01
IDS = ["01", "02", "03", "04"]
CENSUS = pd.DataFrame({"area": IDS, "red": [900, 700, 300, 100], "blue": [100, 300, 700, 900]})
FLOORS = {"fence_impact_ratio": 0.8, "reached_impact_ratio": 0.8, "delivery_variance": 0.1}


def box(start, end, north=0):
    """From and to so many areas from the west."""
    south = SOUTH + north * SIDE
    return shapely.box(WEST + start * SIDE, south, WEST + end * SIDE, south + SIDE)


def point(east, north=0):
    return {"lat": SOUTH + (north + 0.5) * SIDE, "lon": WEST + np.asarray(east) * SIDE}


def areas(ids=IDS):
    return pd.DataFrame({"area": ids, "geometry": [box(at, at + 1).wkb for at in range(len(ids))]})


def atlas(census=CENSUS, ids=IDS, homes=None):
    where = census.set_index("area").reindex(columns=["region", "lon", "lat"])
    counts = census.set_index("area").drop(columns=where.columns, errors="ignore").astype(float)
    area_map = AreaMap.of(areas(ids).assign(name=None)) if ids else None
    return Atlas(area_map, Census(counts.sum(axis=1), {"colour": counts}, where=where), homes)


def fence(*rows, within=None, market=None):
    def table(rows):
        types = dict.fromkeys(["lat", "lon", "radius_m", "unit_m", "exclude"], float)
        columns = {each.name for each in Campaigns.columns} | types.keys()
        rows = pd.DataFrame(rows or [{}], columns=sorted(columns), dtype=object)
        rows["geometry"] = [getattr(shape, "wkb", None) for shape in rows["geometry"]]
        return rows.astype(types).assign(campaign="c", country="at")

    return fences_of(table(rows), within or atlas(), market and table(market))["c"]


def audited(own, limit=0.8, references=None, **settings):
    """A fence's ratios by group, and its tables."""
    sampling = Sampling(reference_groups=references or {})
    data = AuditData(
        {}, *[None] * 3, sampling, *[None] * 3, own.atlas, {"c": own}, lambda *_: limit
    )
    result = fence_audit.measure(data, Ads(fences=settings))
    rows = MEASUREMENTS.conform(m.as_row() for m in corrected(result.measurements))
    rows = with_reasons(judge(rows, {"fence_impact_ratio": limit}, metrics_by_name()))
    tables = {name: table.conform(result.details.get(name, ())) for name, table in DETAILS.items()}
    return rows.query("metric == 'fence_impact_ratio'").set_index("group"), tables


def people(count, seed=0):
    """Each with a home, and a true colour that the audit is not told."""
    rng = np.random.default_rng(seed)
    at = rng.integers(len(IDS), size=count)
    is_blue = rng.random(count) < CENSUS["blue"].to_numpy()[at] / 1000
    columns = {"area": np.take(IDS, at), "colour": np.where(is_blue, "blue", "red")}
    return pd.DataFrame({"user": [f"user-{n}" for n in range(count)], **columns})


def served(users, chance, campaign="c", seed=0):
    reached = users[np.random.default_rng(seed).random(len(users)) < chance]
    return reached[["user"]].assign(time="2026-01-01", campaign=campaign)


def audit(spark, config=None, **inputs):
    settings = {"date": "2026-01-01", "limits": FLOORS, "evidence": {"replicates": 199}}
    if "census" in inputs:
        settings["inputs"] = {"census": {"attribute": "colour"}}
    return fairness.audit(settings | (config or {}), spark=spark, **inputs)


def column(run, metric, name="value", campaign="c"):
    rows = run.measurements.query("metric == @metric and campaign == @campaign")
    return dict(zip(rows["group"], rows[name], strict=True))
