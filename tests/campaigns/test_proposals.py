import itertools

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from fairness.features.geography.atlas import Atlas
from fairness.features.places.area_map import AreaMap
from fairness.runtime.errors import ConfigError
from fairness.solvers.smallest_fence import Choices, Floor, NoListError, smallest_fence
from tests.campaigns.strip import atlas, audited, box, fence, point

SIDE = 20
NORTH, EAST = np.divmod(np.arange(SIDE * SIDE), SIDE)
IDS = pd.Index([f"{x}:{y}" for x, y in zip(EAST, NORTH, strict=True)])
SQUARES = pd.Series([box(x, x + 1, y) for x, y in zip(EAST, NORTH, strict=True)], IDS)
CIRCLE = {**point(8, 10), "radius_m": 2_500}
BLOCK = [{"area": area} for area in IDS[(EAST >= 5) & (EAST < 10) & (abs(NORTH - 10) < 3)]]


def city(blue=None):
    """Its west is red and its east blue. Each column of areas is a neighbourhood."""
    blue = np.where(EAST < SIDE / 2, 200, 800) if blue is None else blue
    census = pd.DataFrame({"area": IDS, "red": 1_000 - blue, "blue": blue})
    rows = {
        "area": IDS,
        "geometry": shapely.to_wkb(SQUARES.to_numpy()),
        "name": [f"Row {x}" for x in EAST],
    }
    return Atlas(AreaMap.of(pd.DataFrame(rows)), atlas(census, None).census, None)


def proposed(tables):
    return tables["fence_areas"].query("proposed > 0")["area"]


def test_a_circle_gets_a_circle_nearby_that_passes():
    _, tables = audited(fence(CIRCLE, within=city()))
    [new] = tables["proposed_circles"][["lat", "lon", "radius_m"]].to_dict("records")
    assert CIRCLE["lon"] < new["lon"] < point(11)["lon"] and new["radius_m"] < 5_000
    assert set(audited(fence(new, within=city()))[0]["verdict"]) == {"pass"}


def test_a_list_stays_in_one_piece_though_a_far_island_would_cost_less(capfd):
    blue = np.where(EAST < SIDE / 2, 200, 790)
    blue[(EAST == 13) & (abs(NORTH - 10) < 9)] = 1_000
    within = city(blue)
    _, tables = audited(fence(*BLOCK, within=within), reach_km=8)
    areas = proposed(tables)
    assert shapely.union_all(SQUARES[areas].to_numpy()).buffer(1e-6).geom_type == "Polygon"
    again, _ = audited(fence(*({"area": area} for area in areas), within=within))
    assert set(again["verdict"]) == {"pass"}
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("on_the_mainland", "is_added"), [(3_000, False), (0, True)])
def test_an_excluded_island_comes_back_only_if_nothing_else_is_enough(on_the_mainland, is_added):
    ids, east = ["town", "suburb", "island"], [0, 1, 5]
    census = pd.DataFrame(
        {"area": ids, "red": [4_000, 0, 0], "blue": [7_000, on_the_mainland, 2_500]}
    )
    rows = census[["area"]].assign(geometry=[box(x, x + 1).wkb for x in east], name=None)
    within = Atlas(AreaMap.of(rows), atlas(census, None).census, None)
    _, tables = audited(fence(*({"area": a, "exclude": 1} for a in ids[1:]), within=within), 0.75)
    assert ("island" in set(proposed(tables))) == is_added and len(proposed(tables))


@pytest.mark.parametrize("rows", [[CIRCLE], BLOCK], ids=["circle", "list"])
def test_a_forbidden_neighbourhood_is_not_added(rows):
    def added(**keys):
        areas = audited(fence(*rows, within=city()), reach_km=6, **keys)[1]["fence_areas"]
        return set(areas.query("inside == 0 and proposed > 0")["neighbourhood"])

    assert "Row 12" in added() and added(forbid=["row 12"]) - {"Row 12"} == added(forbid=["row 12"])
    with pytest.raises(ConfigError, match="Rickers"):
        added(forbid=["Rickers"])


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({}, "no change within 2 km"),
        ({"most_proposals": 0}, "most_proposals"),
        ({"solver_seconds": 1e-9}, "solver_seconds"),
    ],
)
def test_without_a_proposal_the_breach_stands_and_the_reason_is_given(keys, why):
    ratios, tables = audited(fence({**point(3, 10), "radius_m": 1_500}, within=city()), **keys)
    assert ratios.loc["blue", "verdict"] == "breach" and proposed(tables).empty
    assert why in tables["fences"]["reason"].item()


def test_a_circle_does_not_grow_into_a_forbidden_area_that_it_grazes():
    areas = audited(fence(CIRCLE, within=city()), forbid=["11:10"])[1]["fence_areas"]
    grazed = areas.set_index("area").loc["11:10"]
    assert 0 < grazed["inside"] < 0.5 and grazed["proposed"] == 0


def test_what_lies_beyond_the_market_stays_in_the_proposal():
    market = [{"area": area} for area in IDS[EAST > 5]]
    _, tables = audited(fence(*BLOCK, within=city(), market=market), reach_km=8)
    beyond = tables["fence_areas"].query("neighbourhood == 'Row 5'")
    assert list(beyond["proposed"]) == list(beyond["inside"]) == [1] * 5
    [own] = tables["fences"].to_dict("records")
    change = own["residents_added"] - own["residents_dropped"]
    assert (own["audience"], own["proposed_audience"]) == (25_000, 25_000 + change)


def test_what_a_fence_leaves_out_is_summed_by_neighbourhood():
    left_out = IDS[((EAST == 15) & (NORTH < 18)) | (EAST > 15)]
    _, tables = audited(fence(*({"area": a, "exclude": 1} for a in left_out), within=city()))
    rows = tables["fence_neighbourhoods"].set_index("neighbourhood")
    assert dict(rows["areas"]) == {"Row 15": 18} | {f"Row {x}": 20 for x in range(16, 20)}
    assert rows.loc["Row 15", "group_residents"] == 18 * 800


def free(inside, residents, parents=None):
    none, parents = (
        np.zeros(len(inside), bool),
        np.full(len(inside), -1) if parents is None else parents,
    )
    return Choices(inside, residents, none, ~none, parents)


@given(st.integers(0, 10_000), st.sampled_from([[0, 1, 2], [0]]), st.booleans())
def test_the_proposal_is_the_smallest_of_all_lists(seed, references, has_parents):
    rng = np.random.default_rng(seed)
    counts, inside = rng.integers(1, 100, (3, 8)), rng.choice([0, 0.3, 1], 8)
    inside[0] = 1
    parents = rng.integers(-1, np.arange(8)) if has_parents else np.full(8, -1)
    spread, residents = counts / counts.sum(axis=1, keepdims=True), counts.sum(axis=0)
    lists = np.array(list(itertools.product([0, 1], repeat=8)))
    shares, fewest = lists @ spread.T, residents @ inside / 2
    is_allowed = shares.min(axis=1) >= 0.9001 * shares[:, references].max(axis=1)
    is_allowed &= lists @ (residents * inside) >= fewest
    is_allowed &= ((lists <= lists[:, parents]) | (parents < 0)).all(axis=1)
    best = (np.abs(lists - inside) @ residents)[is_allowed].min()
    choices = free(inside, residents, parents)
    found = smallest_fence(choices, [Floor(spread, 0.9, references)], fewest, 60)
    own = spread @ found.is_inside
    assert own.min() >= 0.9 * own[references].max()
    assert found.fewest_changed <= best + 1e-6 and found.changed <= 1.006 * best + 1e-6


def test_an_impossible_audience_is_an_error_and_no_list():
    with pytest.raises(NoListError):
        smallest_fence(free(np.ones(2), np.ones(2)), [Floor(np.eye(2), 0.8, [0, 1])], 3, 60)
