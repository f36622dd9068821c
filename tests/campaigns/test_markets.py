"""Two towns of four areas each, 74 km apart. Most of the western one is red, and the other blue."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairness.features.geography.atlas import Atlas
from fairness.features.geography.fence_rows import fences_of
from fairness.features.places.area_map import AreaMap
from fairness.runtime.errors import InputError
from tests.campaigns.strip import atlas, audited, box, fence, point

EAST = [0, 1, 2, 3, 100, 101, 102, 103]
IDS = [f"a{at}" for at in EAST]
TOWNS = pd.DataFrame({"area": IDS, "red": [900] * 4 + [100] * 4, "blue": [100] * 4 + [900] * 4})
REGIONS = TOWNS.assign(region=["west"] * 4 + ["east"] * 4)
POINTS = TOWNS.assign(**point(np.add(EAST, 0.5)))
HALF_OF_THE_WEST = [{"area": "a0"}, {"area": "a1"}]


def outlined(census):
    rows = pd.DataFrame({"area": IDS, "geometry": [box(at, at + 1).wkb for at in EAST]})
    return Atlas(AreaMap.of(rows.assign(name=None)), atlas(census, None).census, None)


@pytest.mark.parametrize(
    ("within", "given_rows", "keys", "name", "blue"),
    [
        (
            outlined(REGIONS),
            [{"area": a} for a in IDS[:5]],
            {},
            "its given market",
            4 / 13 * 3.7 / 3.6,
        ),
        (outlined(REGIONS), None, {"market_km": 500}, "the region west", 1),
        (outlined(TOWNS), None, {}, "the areas within 50 km", 1),
        (atlas(POINTS, None), None, {}, "the areas within 50 km", 1),
        (outlined(TOWNS), None, {"market_km": 80}, "the areas within 80 km", 1 / 9),
        (atlas(TOWNS, None), None, {}, "the whole census", 1 / 9),
    ],
)
def test_the_first_rule_that_applies_gives_the_market(within, given_rows, keys, name, blue):
    ratios, tables = audited(fence(*HALF_OF_THE_WEST, within=within, market=given_rows), **keys)
    assert tables["fences"]["market_name"].item() == name
    assert ratios.loc["blue", "value"] == pytest.approx(blue)
    assert ratios.loc["blue", "verdict"] == ("pass" if blue == 1 else "breach")


def test_a_fence_that_only_excludes_is_held_against_the_whole_census():
    own = fence(*({"area": a, "exclude": 1} for a in IDS[4:]), within=atlas(REGIONS, None))
    assert audited(own)[0].loc["blue", "value"] == pytest.approx(1 / 9)


def test_a_small_fence_on_no_map_is_undecided_and_says_how_to_give_a_market():
    census = TOWNS.assign(red=[900, *[90_000] * 7])
    ratios, _ = audited(fence({"area": "a0"}, within=atlas(census, None)))
    assert set(ratios["verdict"]) == {"inconclusive"}
    assert ratios["reason"].str.contains(r"\[inputs.markets\]").all()


@settings(max_examples=15)
@given(st.integers(0, 1_000))
def test_with_only_points_the_bounds_hold_what_the_outlines_give(seed):
    rng, (north, east) = np.random.default_rng(seed), np.divmod(np.arange(144), 12)
    census = pd.DataFrame({"area": [f"a{at}" for at in range(144)]})
    census = census.assign(
        red=rng.integers(900, size=144), blue=rng.integers(1, 1 + 90 * (east + 1))
    )
    squares = [box(x, x + 1, y).wkb for x, y in zip(east, north, strict=True)]
    areas = AreaMap.of(census[["area"]].assign(geometry=squares, name=None))
    spots = point(east + rng.uniform(0.35, 0.65, 144), north + rng.uniform(-0.15, 0.15, 144))
    circle = {**point(rng.uniform(4, 8), rng.uniform(4, 8)), "radius_m": rng.uniform(1_500, 3_000)}
    exact, _ = audited(fence(circle, within=Atlas(areas, atlas(census, None).census, None)), 0.1)
    rough, _ = audited(fence(circle, within=atlas(census.assign(**spots), None)), 0.1)
    assert exact["value"].between(rough["low"], rough["high"]).all()
    assert (rough["low"] < rough["high"]).any()
    assert list(rough["value"]) == pytest.approx(list(exact["value"]), abs=0.1)


def test_a_market_under_a_misspelt_name_is_refused():
    rows, markets = (pd.DataFrame({"campaign": [name], "area": "a0"}) for name in ("Sale", "Sael"))
    with pytest.raises(InputError, match="has no Sael, and no market is given for Sale"):
        fences_of(rows, atlas(TOWNS, None), markets)
