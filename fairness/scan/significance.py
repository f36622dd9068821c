"""One campaign's scan: its measurement, and the regions that stand out beyond chance."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness.evidence.inference import NO_PASS, NO_REPLICATES
from fairness.evidence.intervals import LEVEL
from fairness.groups.members import too_small
from fairness.measuring.audit import Sampling
from fairness.measuring.measurement import Evidence, Key, Measurement
from fairness.scan.chance import Cells, largest_by_chance, likelihood_ratios
from fairness.scan.metrics import SCAN_LLR
from fairness.scan.regions import Regions
from fairness.seeds import generator
from fairness.tables import Row

_MOST_LISTED = 200
_DECIMALS = 6  # Equal ratios differ in their last bits.
_NEVER_A_PASS = NO_PASS + "a scan can show that a region differs, and never that none does"


def scan(
    campaign: str, cells: Cells, regions: Regions, sampling: Sampling
) -> tuple[Measurement, list[Row]]:
    users = len(np.unique(cells.user))
    blank = Measurement(SCAN_LLR, Key(campaign=campaign), users=users)
    if small := too_small(users, sampling.min_users, " have a known place"):
        return blank.withheld(small), []
    if regions.sites.shape[1] < 2 or not regions.sites.shape[0]:
        return blank.noting("undefined: no region has rows both inside and outside it"), []
    hits, rows = np.bincount(cells.site, cells.hits), np.bincount(cells.site, cells.rows)
    ratios = likelihood_ratios(regions.sites, hits, rows)
    measured = replace(blank, value=ratios.max())
    if not sampling.replicates:
        return measured.noting(NO_REPLICATES), []

    rng = generator(sampling.seed, "scan", campaign)
    null = largest_by_chance(cells, regions.sites, sampling.replicates, rng).round(_DECIMALS)
    ratios = ratios.round(_DECIMALS)
    p_values = (1 + len(null) - np.searchsorted(np.sort(null), ratios)) / (1 + len(null))
    # As at the lower end of any other 95% interval, chance passes this once in 40.
    critical = np.sort(null)[-int(LEVEL / 2 * (1 + len(null)))]
    evidence = Evidence(null.mean(), ratios.max() - critical, np.inf, p_values.min())
    measured = replace(measured, evidence=evidence, by_chance=np.append(ratios.max(), null))

    found = list(_apart(np.where(ratios > critical, ratios, 0), regions, cells, sampling.min_users))
    listed = [
        {"campaign": campaign, "rank": rank, **regions.described.iloc[region]}
        | {"llr": ratios[region], "p_value": p_values[region], **_rates(cells, is_inside)}
        for rank, (region, is_inside) in enumerate(found, 1)
    ]
    if ratios.max() > critical and not (listed and listed[0]["llr"] == ratios.max()):
        measured = measured.noting("the region that stands out most has too few users to be named")
    return measured.noting(_NEVER_A_PASS), listed


def _apart(
    ratios: np.ndarray, regions: Regions, cells: Cells, min_users: int
) -> Iterator[tuple[int, np.ndarray]]:
    """The strongest regions that do not overlap, each with the cells that it holds.

    Neither a region nor what all of them leave may be about just a few people.
    """
    is_left = np.ones(len(cells.user), bool)
    for _ in range(_MOST_LISTED):
        if not ratios[region := int(ratios.argmax())]:
            return
        is_inside = np.isin(cells.site, regions.sites[[region]].indices)
        own, rest = (len(np.unique(cells.user[part])) for part in (is_inside, is_left & ~is_inside))
        if own < min_users or 0 < rest < min_users:
            ratios[region] = 0
            continue
        yield region, is_inside
        is_left &= ~is_inside
        ratios[regions.overlapping(region)] = 0


def _rates(cells: Cells, is_inside: np.ndarray) -> Row:
    inside, outside = (
        cells.hits[at].sum() / cells.rows[at].sum() for at in (is_inside, ~is_inside)
    )
    sizes = {"users": len(np.unique(cells.user[is_inside])), "rows": cells.rows[is_inside].sum()}
    return sizes | {"rate": inside, "rate_outside": outside}
