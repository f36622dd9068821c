"""The maps that place a finding. None means that the run has nothing to place it by."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from fairness.features.geography.fence import circle
from fairness.report import words
from fairness.report.lookup import lookup
from fairness.report.maps import description as tones
from fairness.report.maps.description import LESS, MORE, Map, Mark, Tone
from fairness.report.maps.ground import Ground, Site, bulk
from fairness.report.rows import FenceRow, RegionRow, ValuedRow
from fairness.report.selecting import scanned_rate
from fairness.report.surplus import Surplus
from fairness.tables import FENCE_AREAS

_NUMBERED_AREAS = 10
_SMALLEST_PART = 20  # A fence would be lost on a map that is more times as wide.
_MOST_MARKS = 1_000
_MOST_SHADED = 20_000
_OUTLINED = 150  # The cells of a map that are drawn with their edges.
_FENCE_LEGEND = [
    (tones.INSIDE, "Inside the fence"),
    (tones.PARTLY, "Partly inside"),
    (tones.OUTSIDE, "Outside"),
    (tones.ADDED, "The proposal adds it, or the rest of it"),
    (tones.DROPPED, "The proposal drops it, or the part inside"),
    (tones.EDGE, "The edge of the fence"),
    (tones.NEW_EDGE, "The edge of the proposal"),
    (tones.MARKET_EDGE, "The edge of its market"),
]


def surplus_map(ground: Ground, surplus: Surplus, numbered: list[str], against: str) -> Map | None:
    """It frames every numbered place, and nearly all of what is shown."""
    rows = surplus.named.join(ground.points, how="inner")
    if surplus.axis != "location" or rows.empty:
        return None
    leading = rows["surplus"].abs().nlargest(_MOST_MARKS).index
    rows = rows.loc[leading.union(rows.index.intersection(numbered), sort=False)]
    framed = np.vstack([bulk(rows, 0.03), rows.loc[rows.index.isin(numbered), ["x", "y"]]])
    frame = shapely.total_bounds(shapely.points(framed))
    drawn = Map(frame, [(MORE, "Shown more"), (LESS, "Shown less")])
    largest = rows["surplus"].abs().max() or 1
    for at, (location, shown, expected) in enumerate(rows[["probe", "target"]].itertuples()):
        site = ground.place(location)
        site = site if at < _OUTLINED else replace(site, outline=None)
        note = f"{words.roughly(shown)} of what is shown, against {words.roughly(expected)}"
        size = (abs(shown - expected) / largest) ** 0.5
        drawn.mark(site, shown > expected, size, f"{note} {against}")
    drawn.number([ground.place(name) if name in rows.index else None for name in numbered])
    return drawn


def fence_map(
    ground: Ground, fence: FenceRow, numbered: Sequence[tuple[str | None, str]] = ()
) -> Map | None:
    """`numbered` has an area and a name for each row. It frames the fence and its market."""
    listed = lookup(ground.results).part(FENCE_AREAS, campaign=fence.campaign)
    elsewhere = {0: (tones.OUTSIDE, "Outside the fence"), 1: (tones.INSIDE, "Inside the fence")}
    drawn, framed = Map(ground.whole, other_areas=elsewhere[int(fence.inside_elsewhere or 0)]), []
    columns = ["area", "inside", "proposed", "residents"]
    for area, inside, proposed, residents in listed[columns].to_numpy():
        tone = tones.INSIDE if inside == 1 else tones.PARTLY if inside else tones.OUTSIDE
        if fence.proposed_outline is None:
            tone = (
                tones.ADDED if proposed > inside else tones.DROPPED if proposed < inside else tone
            )
        if site := ground.areas.get(area):
            note = f"{words.percent(inside)} inside the fence; {words.count(residents)} residents"
            drawn.areas[site.area] = tone, note
            framed.append(site.outline)
    if not ground.areas or (len(listed) and not framed):
        return None
    sites = [
        (site := ground.areas.get(area)) and replace(site, label=name) for area, name in numbered
    ]
    drawn.number(sites)
    edges = fence.market_outline, fence.outline, fence.proposed_outline
    for edge, tone in zip(edges, (tones.MARKET_EDGE, tones.EDGE, tones.NEW_EDGE), strict=True):
        if edge is not None:
            drawn.shapes.append((shapely.transform(shapely.from_wkb(edge), ground.project), tone))
    framed += [*(shape for shape, _ in drawn.shapes), *(site.outline for site in sites if site)]
    own = shapely.total_bounds(framed) if framed else ground.whole
    is_lost = _span(ground.whole) > _SMALLEST_PART * _span(own)
    drawn.frame = own if fence.market_outline or is_lost else _around(own, ground.whole)
    used = {tone for tone, _ in (drawn.other_areas, *drawn.areas.values())}
    used |= {tone for _, tone in drawn.shapes}
    drawn.legend = [(tone, name) for tone, name in _FENCE_LEGEND if tone in used]
    return drawn


def _span(frame: np.ndarray) -> float:
    return float(np.ptp(frame.reshape(2, 2), axis=0).max())


def _around(*frames: np.ndarray) -> np.ndarray:
    return np.asarray(shapely.total_bounds([shapely.box(*frame) for frame in frames]))


def exposure_map(ground: Ground, ratios: Sequence[ValuedRow]) -> Map | None:
    """Of the areas whose venues are shown less or more than they are visited."""
    sites = [ground.areas.get(row.group) for row in ratios]
    if not any(sites):
        return None
    drawn = Map(ground.whole, [(MORE, "Shown more than visited"), (LESS, "Shown less")])
    for site, row in zip(sites, ratios, strict=True):
        if site:
            note = f"Shown over visited: {words.number(row.value)}"
            drawn.mark(site, row.value > 1, min(abs(row.value - 1), 1) / 3, note)
    drawn.number(sites[:_NUMBERED_AREAS])
    return drawn


def regions_map(ground: Ground, regions: Sequence[RegionRow]) -> Map | None:
    sites = [ground.areas.get(row.area) or _circle(ground, row) for row in regions]
    if not (outlines := [site.outline for site in sites if site]):
        return None
    frame = _around(shapely.total_bounds(outlines), *[ground.whole] * bool(ground.areas))
    rate = scanned_rate(ground.results, regions[0])
    sides = ("Higher", "Lower") if regions[0].topic else ("Targeted more", "Targeted less")
    drawn = Map(frame, [*zip((MORE, LESS), sides, strict=True)])
    for site, row in zip(sites, regions, strict=True):
        if site:
            inside, outside = (words.amount(each, rate) for each in (row.rate, row.rate_outside))
            note = f"{inside}{'' if row.topic else ' targeted'}, against {outside} elsewhere"
            drawn.mark(site, row.rate > row.rate_outside, 0.4, note)
    drawn.number(sites)
    return drawn


def shaded_map(
    ground: Ground, rows: pd.DataFrame, say: Callable[[float], str], shades: Sequence[Tone]
) -> Map | None:
    """Of `value` by `area`. An area without an outline is a dot at its `lat` and `lon`."""
    rows = rows[rows["area"].isin(list(ground.areas)) | rows["lat"].notna()].head(_MOST_SHADED)
    if rows.empty:
        return None
    low, high = rows["value"].min(), rows["value"].max()
    step = (
        ((rows["value"] - low) / (high - low or 1) * len(shades))
        .astype(int)
        .clip(upper=len(shades) - 1)
    )
    points = ground.project(rows[["lon", "lat"]].to_numpy())
    sites = [
        ground.areas.get(area) or Site("", "", point)
        for area, point in zip(rows["area"], points, strict=True)
    ]
    frame = shapely.total_bounds([site.outline or shapely.Point(site.point) for site in sites])
    drawn = Map(frame, other_areas=(tones.BLANK, "Too few to show"))
    for site, at, value in zip(sites, step, rows["value"], strict=True):
        if site.area is None:
            drawn.marks.append(Mark(site.point, replace(shades[at], marker="o"), 0.25, say(value)))
        else:
            drawn.areas[site.area] = shades[at], say(value)
    for at, own in rows["value"].groupby(step):
        drawn.legend.append(
            (shades[at], " to ".join(dict.fromkeys(map(say, (own.min(), own.max())))))
        )
    drawn.legend += [(tones.BLANK, "Too few to show")] * (0 < len(drawn.areas) < len(ground.areas))
    return drawn


def areas_map(ground: Ground, areas: Sequence[str], name: str) -> Map | None:
    if not (sites := [ground.areas[area] for area in areas if area in ground.areas]):
        return None
    drawn = Map(ground.whole, [(tones.ADDED, name)])
    drawn.areas = {site.area: (tones.ADDED, name) for site in sites}
    drawn.number([*sites[:_NUMBERED_AREAS]])
    return drawn


def _circle(ground: Ground, region: RegionRow) -> Site | None:
    if region.radius_m is None:
        return None
    outline = circle(region.lat, region.lon, region.radius_m).simplify(region.radius_m / 1e7)
    [point] = ground.project(np.array([[region.lon, region.lat]]))
    return Site("", words.region(region), point, shapely.transform(outline, ground.project))
