"""One campaign's scan: its measurement, and the regions that stand out beyond chance."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from fairness.ads.scan.chance import Cells, largest_by_chance
from fairness.ads.scan.metrics import SCAN_LLR
from fairness.ads.scan.regions import Regions
from fairness.features.groups.members import too_small
from fairness.runtime.seeds import generator
from fairness.runtime.table import Row
from fairness.stats.audit import Sampling
from fairness.stats.causes import Cause
from fairness.stats.chance import Noise
from fairness.stats.estimator import NO_REPLICATES, with_evidence
from fairness.stats.intervals import LEVEL
from fairness.stats.measurement import Key, Measurement

_MOST_LISTED = 200
_DECIMALS = 6  # Equal ratios differ in their last bits.
_NEVER_A_PASS = "a scan can show that a region differs, and never that none does"


def scan(
    key: Key, cells: Cells, regions: Regions, sampling: Sampling
) -> tuple[Measurement, list[Row]]:
    users = cells.users()
    blank = Measurement(SCAN_LLR, key, users=users)
    if small := too_small(users, sampling.min_users, " have a known place"):
        return blank.withheld(small), []
    if regions.sites.shape[1] < 2 or not regions.sites.shape[0]:
        return blank.noting(
            Cause.NO_VALUE, "undefined: no region has rows both inside and outside it"
        ), []
    hits, rows = np.bincount(cells.site, cells.hits), np.bincount(cells.site, cells.rows)
    ratios = cells.ratios(regions.sites, hits, rows)
    measured = replace(blank, value=ratios.max())
    if not sampling.replicates:
        return measured.noting(Cause.NO_EVIDENCE, NO_REPLICATES), []

    rng = generator(sampling.seed, "scan", *filter(None, [key.campaign, key.topic]))
    null = largest_by_chance(cells, regions.sites, sampling.replicates, rng).round(_DECIMALS)
    value, in_order = ratios.max().round(_DECIMALS), np.sort(null)

    def p_value(ratio: float) -> float:
        return float(1 + len(null) - np.searchsorted(in_order, ratio)) / (1 + len(null))

    # As at the lower end of any other 95% interval, chance passes this once in 40.
    critical = in_order[-int(LEVEL / 2 * (1 + len(null)))]
    rounding = ratios.max() - value  # So that a tie stays one.
    measured = with_evidence(
        measured, Noise(null.mean(), critical + rounding, np.inf, null + rounding)
    )
    found = _standing_out(cells, regions, critical, sampling.min_users)
    listed = [
        {**key.as_row(), "rank": rank, "p_value": p_value(row["llr"]), **row}
        for rank, row in enumerate(islice(found, _MOST_LISTED), 1)
    ]
    if value > critical and not (listed and listed[0]["llr"] == value):
        measured = measured.noting(
            Cause.REMARK, "the region that stands out most has too few users to be named"
        )
    return measured.noting(Cause.NO_PASS, _NEVER_A_PASS), listed


def _standing_out(cells: Cells, regions: Regions, critical: float, min_users: int) -> Iterator[Row]:
    """The strongest region, then the strongest of what it leaves, and so on.

    Otherwise one region would shift the rate outside all others, and they would stand out too.
    Neither a region nor what is left beside it may be about just a few people.
    """
    is_left, is_free = np.ones(len(cells.user), bool), np.ones(len(regions.described), bool)
    while True:
        hits, rows = (np.bincount(cells.site, each * is_left) for each in (cells.hits, cells.rows))
        ratios = cells.ratios(regions.sites, hits, rows).round(_DECIMALS) * is_free
        if ratios[region := int(ratios.argmax())] <= critical:
            return
        is_inside = np.isin(cells.site, regions.sites[[region]].indices)
        is_left &= ~is_inside
        is_free &= ~regions.overlapping(region)
        users, others = map(cells.users, (is_inside, is_left))
        if min(users, others) >= min_users:
            inside, outside = (
                cells.hits[at].sum() / cells.rows[at].sum() for at in (is_inside, is_left)
            )
            sizes = {
                "users": users,
                "rows": round(cells.rows[is_inside].sum()),
                "llr": ratios[region],
            }
            yield {
                **regions.described.iloc[region],
                **sizes,
                "rate": inside,
                "rate_outside": outside,
            }
