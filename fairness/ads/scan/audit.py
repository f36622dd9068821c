"""Places each campaign's deliveries, and scans them."""

import numpy as np
import pandas as pd
from pyspark.sql import functions as F

from fairness.ads.audience import Audiences
from fairness.ads.delivered import exposure_by_user
from fairness.ads.scan.chance import Cells
from fairness.ads.scan.metrics import SCAN_LLR
from fairness.ads.scan.regions import circles, each_area
from fairness.ads.scan.settings import Scan
from fairness.ads.scan.significance import scan
from fairness.features.geography.atlas import Atlas
from fairness.runtime.engine.driver import collect
from fairness.runtime.progress import progress
from fairness.runtime.user_keys import by_key
from fairness.stats.audit import AuditData, AuditResult
from fairness.stats.causes import Cause
from fairness.stats.measurement import Key, unmeasured
from fairness.tables import SCAN_REGIONS

_NO_PLACE = "no delivery has a place; give [inputs.homes], or `lat` and `lon` with `targeted`"


def measure(data: AuditData, settings: Scan) -> AuditResult:
    result, site, digits = AuditResult(), settings.site, settings.digits
    if "deliveries" in data.tables:
        progress.info("Scanning regions")
        homes, audiences = by_key(_home_sites(data.atlas, digits)[site]), Audiences(data)
        for campaign, logged in _by_user_and_site(data, site, digits).groupby("campaign"):
            rows = _trials(campaign, logged, homes, audiences)
            result.extend(scan_rows(Key(campaign=campaign), rows, settings, data, _NO_PLACE))
    return result


def scan_rows(
    key: Key,
    rows: pd.DataFrame,
    settings: Scan,
    data: AuditData,
    if_unplaced: str,
    is_measured: bool = False,
    are_separate: bool = False,
) -> AuditResult:
    """`rows` has user, the site, rows and hits. The last two arguments are those of its `Cells`."""
    placed, by_area = rows.dropna(subset=settings.site), settings.regions == "areas"
    if placed.empty:
        return AuditResult([unmeasured(SCAN_LLR, key, if_unplaced)])
    summed = placed.groupby(["user", *settings.site])[["rows", "hits"]].sum().reset_index()
    by_site = summed.groupby(settings.site)
    numbers = summed.groupby("user").ngroup().to_numpy(), by_site.ngroup().to_numpy()
    sums = summed["rows"].to_numpy(), summed["hits"].to_numpy(float)
    cells = Cells(*numbers, *sums, is_measured, are_separate)
    sites, sizes = by_site.size().reset_index()[settings.site], np.bincount(cells.site, cells.rows)
    regions = each_area(sites) if by_area else circles(sites, sizes, settings.radii_m)
    measured, listed = scan(key, cells, regions, data.sampling)
    if lost := round(rows["rows"].sum() - placed["rows"].sum()):
        where = "in no known area" if by_area else "at no known place"
        measured = measured.noting(Cause.REMARK, f"{lost:,} rows are {where}, and are left out")
    if by_area and data.atlas.areas:
        places = data.atlas.areas.places
        listed = [row | places.reindex([row["area"]]).iloc[0].to_dict() for row in listed]
    return AuditResult([measured], {SCAN_REGIONS.name: listed})


def _by_user_and_site(data: AuditData, site: list[str], digits: int) -> pd.DataFrame:
    """`is_at_home` marks the deliveries without a point that the scan can use."""
    rows, areas = data.tables["deliveries"], data.atlas.scheme
    has_point = F.col("lat").isNotNull()
    if site != ["area"]:
        rows = rows.withColumns({name: F.round(name, digits) for name in site})
    elif areas:
        rows = rows.withColumn("area", areas.location())
    else:
        rows, has_point = rows.withColumn("area", F.lit(None).cast("string")), F.lit(False)
    by_site = exposure_by_user(rows.withColumn("is_at_home", ~has_point), "is_at_home", *site)
    return collect(by_site, "deliveries by user and place", data.capacity)


def _home_sites(atlas: Atlas, digits: int) -> pd.DataFrame:
    """A home that is known only by its area lies in the middle of it."""
    if atlas.homes is None:
        return pd.DataFrame(columns=["area", "lat", "lon"])
    homes = atlas.homes
    if atlas.areas:
        middles = atlas.areas.places.reindex(homes["area"]).set_axis(homes.index)
        homes = homes.fillna(middles[["lat", "lon"]])
        homes["area"] = homes["area"].where(middles["lat"].notna())
    return homes.round(digits)


def _trials(
    campaign: str, logged: pd.DataFrame, homes: pd.DataFrame, audiences: Audiences
) -> pd.DataFrame:
    """(user, site, rows, hits). For a log of served ads, an eligible user is one row, at home."""
    if logged["says_targeted"].all():
        at_home = homes.reindex(logged["user"]).set_axis(logged.index)
        sites = {name: logged[name].mask(logged["is_at_home"], at_home[name]) for name in homes}
        return logged.assign(**sites, rows=logged["impressions"], hits=logged["targeted"])
    audience = audiences.of(campaign, logged)
    assert audience is not None
    hits = logged.groupby("user")["reached"].max().reindex(audience.users, fill_value=0)
    return homes.reindex(audience.users).assign(rows=1, hits=hits).reset_index(names="user")
