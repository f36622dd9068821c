"""Other circles that may mend a fence of circles, the smallest change first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from fairness.ads.fences.coverage import Coverage
from fairness.features.geography.fence import EARTH, Circle, Fence, Side, circle
from fairness.features.geography.terrain import ground

_SCALES = (1.1, 0.9, 1.25, 0.8, 1.5, 1.75, 2)
_DOTS = 161  # Across the ground on which a single circle is tried.
_SHIFTS = 6  # Steps from its centre to its edge.
_RADII = 60
_TRIED = 8
_STAYING = 0.5


def other_circles(
    fence: Fence,
    compared: Sequence[Coverage],
    limit: float,
    reach_km: float,
    fewest: float,
    forbidden: pd.Index,
) -> Iterator[Fence]:
    """One circle may move and change its size. Several keep their centres, and grow alike."""
    circles, reach = fence.included.circles, 1000 * reach_km
    barred = fence.excluded.areas.union(forbidden[fence.shares(forbidden)["inside"] < _STAYING])
    options: Iterator[list[Circle]] = (
        [c._replace(radius_m=round(min(scale * c.radius_m, c.radius_m + reach))) for c in circles]
        for scale in _SCALES
    )
    if len(circles) == 1:
        options = ([c] for c in _moved(fence, compared, limit, reach, fewest, barred))
    for option in options:
        shape = shapely.union_all([circle(*each) for each in option])
        new = replace(fence, included=Side(shape=shape, circles=tuple(option)))
        areas = fence.excluded.areas | barred.intersection(new.touched)
        yield replace(new, excluded=replace(fence.excluded, areas=areas))


def _moved(
    fence: Fence,
    compared: Sequence[Coverage],
    limit: float,
    reach: float,
    fewest: float,
    barred: frozenset[str],
) -> Iterator[Circle]:
    """Thousands are weighed on a grid of dots, each with the residents of its bit of ground."""
    [old], terrain = fence.included.circles, fence.atlas.terrain
    assert terrain is not None
    furthest = old.radius_m + reach
    steps = np.linspace(-furthest, furthest, _DOTS)
    dots = (steps + 1j * steps[:, None]).ravel()
    dots = dots[np.abs(dots) <= furthest]
    lon, lat = _degrees(old, dots)
    areas, ids = pd.Index(terrain.areas.locate(lat, lon)), compared[0].market.areas.index
    is_open = areas.isin(ids) & ~areas.isin(barred)
    is_open &= ~shapely.intersects_xy(fence.excluded.shape, lon, lat)
    dots, (of, areas) = dots[is_open], areas[is_open].factorize()
    share = ((steps[1] - steps[0]) / 1000) ** 2 / ground(terrain.shapes(areas))
    share = np.minimum(share, 1 / np.bincount(of))[:, None]
    people = compared[0].census.residents.reindex(areas, fill_value=0).to_numpy()[:, None]
    spreads = [(c.counts.loc[areas] / c.residents)[c.judged].to_numpy() for c in compared]
    was_in = np.abs(dots)[:, None] <= old.radius_m
    amounts = np.hstack(
        [(people * share)[of] * was_in, (np.hstack([people, *spreads]) * share)[of]]
    )
    before, found = amounts[:, 0].sum(), []

    radii = np.linspace(0, furthest, _RADII + 1)[1:].round(-1)
    shifts = np.linspace(-1, 1, 2 * _SHIFTS + 1) * min(old.radius_m, reach)
    for shift in (shifts + 1j * shifts[:, None]).ravel():
        ring = np.searchsorted(radii, np.abs(dots - shift))
        sums = np.array([np.bincount(ring, each, _RADII + 1)[:-1] for each in amounts.T]).cumsum(1)
        staying, audience, shares = sums[0], sums[1], iter(sums[2:])
        fits = (
            (staying >= _STAYING * before) & (audience >= fewest) & (radii + abs(shift) <= furthest)
        )
        for coverage in compared:
            own = {group: next(shares) for group in coverage.judged}
            top = np.max([own[group] for group in coverage.rivals], axis=0)
            fits &= (np.min(list(own.values()), axis=0) >= limit * top) & (top > 0)
        changed = audience + before - 2 * staying
        found += [(changed[at], abs(shift), radii[at], shift) for at in np.flatnonzero(fits)]
    found.sort(key=lambda option: option[:3])
    # The dots are rough, so one that only just fits may fail. Ever larger changes are surer.
    for at in np.unique(np.geomspace(1, len(found), _TRIED).astype(int) - 1) if found else ():
        *_, radius, shift = found[at]
        [lon], [lat] = _degrees(old, np.array([shift]))
        yield Circle(round(lat, 5), round(lon, 5), radius)


def _degrees(centre: Circle, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitudes and latitudes, from metres to the east and, as imaginary parts, to the north."""
    ones, bearings = np.ones(len(offsets)), 90 - np.angle(offsets, deg=True)
    lon, lat, _ = EARTH.fwd(centre.lon * ones, centre.lat * ones, bearings, np.abs(offsets))
    return lon, lat
