"""Where an outcome is better or worse: its mean by area, and the spatial scan."""

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.ads.scan.audit import scan_rows
from fairness.ads.scan.settings import Scan
from fairness.features.groups.members import Roster
from fairness.offers.rows import OfferRows
from fairness.stats.audit import AuditData, AuditResult
from fairness.stats.buckets import summed
from fairness.stats.means import Means
from fairness.stats.measurement import Key

_WORTH_DRAWING = 0.05


def by_area(
    campaign: str, outcome: str, table: pd.DataFrame, means: Means, roster: Roster, rows: OfferRows
) -> pd.DataFrame:
    """`tables.OFFER_AREAS`, exact. It also has each area's `people`, and the `reach` of a value."""
    trials = means.trials[:, 0]
    at = np.flatnonzero(table["area"].notna() & (trials > 0))
    area, ids = pd.factorize(table["area"].iloc[at], sort=True)
    totals, sizes = summed(np.c_[means.totals[at], trials[at]], area).T
    # A user who is in many areas is a whole person in each.
    people = table.iloc[at].groupby(area)["user"].nunique() if rows.has_users else sizes
    places = table.iloc[at].groupby(area)[["lat", "lon"]].mean()
    places = places.assign(
        campaign=campaign,
        people=people,
        area=ids if rows.has_areas else ids.map("square {:.0f}".format),
    )
    parts = [
        places.assign(metric=outcome, value=totals / sizes + means.origin, reach=means.reach[0])
    ]
    for members in roster.each:
        own = sparse.csr_array(members.weights[at] * trials[at, None])
        shares = summed(own, area).tocoo()
        value = shares.data / sizes[shares.row]
        names = {
            "attribute": members.attribute,
            "group": np.array(members.names, object)[shares.col],
        }
        parts.append(
            places.iloc[shares.row].assign(**names, value=value, reach=1)[value >= _WORTH_DRAWING]
        )
    return pd.concat(parts)


def scanned(
    key: Key, table: pd.DataFrame, means: Means, rows: OfferRows, scan: Scan, data: AuditData
) -> AuditResult:
    trials = means.trials[:, 0]
    placed = table[["area", "lat", "lon"]].assign(
        user=table["user"] if rows.has_users else table.index,
        rows=table["count"],
        hits=(means.totals[:, 0] / np.where(trials, trials, 1) + means.origin) * table["count"],
    )
    placed = placed.assign(area=placed["area"] if rows.has_areas else None)[trials > 0]
    if data.atlas.areas:
        middles = data.atlas.areas.places.reindex(placed["area"]).set_axis(placed.index)
        placed = placed.fillna(middles[["lat", "lon"]])
    lacking = (
        "no offer has an area; map `area`, add [inputs.areas], or scan circles by `lat` and `lon`"
    )
    are_separate = means.members.alike is not None
    return scan_rows(key, placed, scan, data, lacking, is_measured=True, are_separate=are_separate)
