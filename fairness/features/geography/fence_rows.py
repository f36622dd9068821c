"""From the rows of `campaigns` and `markets` to fences."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from fairness.features.geography.atlas import Atlas
from fairness.features.geography.census import ID_ADVICE
from fairness.features.geography.fence import NOTHING, Circle, Fence, Side, circle
from fairness.features.places.area_map import AreaMap, respelled_as
from fairness.ingest.inputs.campaigns import CIRCLE, SIDES
from fairness.runtime.errors import InputError
from fairness.runtime.names import some_names
from udfs.shapes import moved_east

_FOR_ALL = ""
_NUMBERS = ["lat", "lon", "radius_m", "exclude"]
_COLUMNS = ["campaign", "area", "geometry", "unplaced", *_NUMBERS]
_NEEDS_A_MAP = "Add [inputs.areas], or a `lat` and `lon` for each area of the census."


def fences_of(
    rows: pd.DataFrame, atlas: Atlas, markets: pd.DataFrame | None = None
) -> dict[str, Fence]:
    """By campaign."""
    given = {} if markets is None else _fences(markets, atlas, "markets")
    fences = _fences(rows, atlas, "campaigns")
    unknown, without = given.keys() - {*fences, _FOR_ALL}, fences.keys() - given.keys()
    if unknown and without:
        raise InputError(
            f"markets: `campaigns` has no {some_names(unknown)}, and no market is given for "
            f"{some_names(without)}. Correct the spelling, or remove those rows."
        )
    return {n: replace(f, market=given.get(n, given.get(_FOR_ALL))) for n, f in fences.items()}


def _fences(rows: pd.DataFrame, atlas: Atlas, source: str) -> dict[str, Fence]:
    rows = _one_place_a_row(rows.fillna({"campaign": _FOR_ALL}), source)
    rows = _with_known_areas(_with_shapes(rows, atlas, source), atlas, source)

    def side(own: pd.DataFrame) -> Side:
        drawn = own[own["shape"].notna()]
        shapes, shape, circles = drawn["shape"].to_numpy(), NOTHING, []
        if len(shapes):
            shape = shapely.union_all(shapes[np.argsort(shapely.to_wkb(shapes))])
            circles = sorted({Circle(*row) for row in drawn[list(Circle._fields)].to_numpy()})
        return Side(
            frozenset(own["area"].dropna()),
            shape,
            tuple(circles) * bool(drawn["radius_m"].notna().all()),
            tuple(sorted(set(own["unplaced"].dropna()))),
        )

    return {
        str(name): Fence(atlas, side(own[~out]), side(own[out]), int(own["is_stray"].sum()))
        for name, own in rows.groupby("campaign")
        for out in [own["exclude"] == 1]
    }


def _one_place_a_row(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """A cell may list areas, circles, or places of a kind that no map of ours has."""
    parts, rows = [rows], rows.reset_index(drop=True)
    for is_out, side in enumerate(SIDES if "included_areas" in rows else ()):
        areas, circles, others = (
            rows[f"{side}_{what}"].dropna().astype(str) for what in ("areas", "circles", "other")
        )
        if len(areas) and rows["country"].str.lower().nunique() > 1:
            raise InputError(
                f"{source}: its postal codes are of several countries "
                f"({some_names(rows['country'].dropna())}). Set `country` to the census's."
            )
        circles = circles.str.lower().str.extractall(CIRCLE).droplevel(1).apply(pd.to_numeric)
        circles = circles.set_axis(list(Circle._fields), axis=1)
        circles["radius_m"] *= rows.loc[circles.index, "unit_m"].to_numpy()
        areas = areas.str.split(r"\s*[,;|\n]\s*", regex=True).explode()
        listed = (
            areas[areas != ""].rename("area"),
            others.str.split(",| / ", regex=True).explode().rename("unplaced"),
            circles,
        )
        parts += [
            rows[["campaign"]].join(each, how="right").assign(exclude=is_out) for each in listed
        ]
    rows = pd.concat([part for part in parts if len(part)], ignore_index=True)
    types = dict.fromkeys(_COLUMNS, object) | dict.fromkeys(_NUMBERS, float)
    return rows.reindex(columns=_COLUMNS).astype(types)


def _with_shapes(rows: pd.DataFrame, atlas: Atlas, source: str) -> pd.DataFrame:
    """Within one row a polygon outranks a circle, and a circle an area."""
    shapes = shapely.from_wkb(rows["geometry"].where(rows["geometry"].notna(), None).to_numpy())
    rows = rows.assign(
        lat=rows["lat"].fillna(pd.Series(shapely.get_y(shapes), rows.index)),
        lon=rows["lon"].fillna(pd.Series(shapely.get_x(shapes), rows.index)),
        radius_m=rows["radius_m"].mask(shapely.area(shapes) > 0),
    )
    shapes[~(shapely.area(shapes) > 0)] = None
    is_round = (rows["radius_m"] > 0) & (rows["lat"].abs() <= 90)
    shapes[is_round] = [circle(*row) for row in rows.loc[is_round, list(Circle._fields)].to_numpy()]
    has_shape = ~shapely.is_missing(shapes)
    is_flat = rows[["geometry", "radius_m"]].notna().any(axis=1) & ~has_shape & rows["area"].isna()
    faults = {"enclose no ground": is_flat}
    terrain = atlas.terrain if has_shape.any() else None
    shapes = _on_both_sides(shapes, terrain.areas if terrain else None)
    is_stray = has_shape & bool(terrain)
    if terrain:
        is_stray[terrain.tree.query(shapes, "intersects")[0]] = False
        swapped = "lie on the map only with their latitude and longitude swapped"
        faults[swapped] = _are_swapped(shapes, terrain.areas)
    for fault, has_it in faults.items():
        if has_it.any():
            names = some_names(rows.loc[has_it, "campaign"])
            raise InputError(f"{source}: shapes of {names} {fault}. Mend those rows.")
    rows = rows.assign(shape=shapes, is_stray=is_stray, area=rows["area"].mask(has_shape))
    if has_shape.any() and not terrain and (atlas.census or atlas.has_homes_without_points):
        if rows["area"].isna().all() or not atlas.census:
            raise InputError(f"{source}: circles and polygons need a map. {_NEEDS_A_MAP}")
        rows.loc[has_shape, "unplaced"] = "circles or polygons, with no map to lay them on"
        rows["shape"] = None
    return rows


def _with_known_areas(rows: pd.DataFrame, atlas: Atlas, source: str) -> pd.DataFrame:
    known = atlas.known_areas
    if known.empty and atlas.homes is not None:
        known = pd.Index(atlas.homes["area"].dropna().unique())
    rows = rows.assign(area=respelled_as(known, rows["area"]))
    named = rows["area"].dropna()
    if len(named) and known.empty and atlas.homes is not None:
        raise InputError(f"{source}: it names areas, and homes are points. Add [inputs.areas].")
    if len(known) and len(named) and not named.isin(known).any():
        raise InputError(
            f"{source}: none of its areas ({some_names(named)}) is among the known ones "
            f"({some_names(known)}). {ID_ADVICE}"
        )
    return rows


def fence_warnings(fences: Mapping[str, Fence], atlas: Atlas) -> Iterator[str]:
    """One for each kind of trouble, however many campaigns have it."""

    def whose(names: list[str]) -> str:
        return f"campaigns: {len(names):,} of {len(fences):,} ({some_names(names)})"

    unknown = {n: f.unknown_areas for n, f in fences.items() if len(atlas.known_areas)}
    if ids := frozenset().union(*unknown.values()):
        yield (
            f"{whose([name for name in unknown if unknown[name]])} name areas that are in neither "
            f"`areas` nor `census` ({some_names(ids)}), and so cannot pass. Check the ids, and the "
            "year of the map. If nobody lives there, add them to the census with counts of 0."
        )
    if names := [name for name, fence in fences.items() if fence.stray_shapes]:
        yield (
            f"{whose(names)} have shapes that lie outside all areas, and so get no verdict. Mend "
            "their coordinates, or extend the map."
        )
    if names := [name for name, fence in fences.items() if fence.unplaced]:
        places = some_names(place for name in names for place in fences[name].unplaced)
        advice = f" {_NEEDS_A_MAP}" * (atlas.terrain is None)
        yield (
            f"{whose(names)} target what cannot be placed ({places}), and so get no verdict. List "
            f"a named place's areas in its stead. Shapes need a map.{advice}"
        )


def _on_both_sides(shapes: np.ndarray, areas: AreaMap | None) -> np.ndarray:
    """Where a shape or the map runs past the 180th meridian, one ground has two longitudes."""
    west, _, east, _ = shapely.total_bounds(areas.shapes) if areas else np.zeros(4)
    both, bounds = shapes.copy(), shapely.bounds(shapes)
    for turn in (-360, 360):
        is_there = (bounds[:, 0] + turn < max(east, 180)) & (bounds[:, 2] + turn > min(west, -180))
        for at in np.flatnonzero(is_there):
            both[at] = shapely.union(both[at], moved_east(shapes[at], turn))
    return both


def _are_swapped(shapes: np.ndarray, areas: AreaMap) -> np.ndarray:
    mapped = shapely.box(*shapely.total_bounds(areas.shapes))
    turned = shapely.transform(shapes, lambda corners: corners[:, ::-1])
    return np.asarray(shapely.intersects(mapped, turned) & ~shapely.intersects(mapped, shapes))
