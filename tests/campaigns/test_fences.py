import numpy as np
import pandas as pd
import pytest
import shapely

from fairness.features.geography.fence_rows import fence_warnings
from fairness.runtime.errors import InputError
from tests.campaigns.strip import CENSUS, IDS, atlas, audited, box, fence, point
from tests.reading.shorthand import read, write


def shares(own):
    return list(own.shares(pd.Index(IDS))["inside"])


def warning(own):
    return next(fence_warnings({"c": own}, own.atlas))


@pytest.mark.parametrize(
    ("rows", "inside"),
    [
        ([], [1, 1, 1, 1]),
        ([{"area": "04", "exclude": 1}], [1, 1, 1, 0]),
        ([{"area": "1"}, {"area": "1400000US02"}], [1, 1, 0, 0]),
        ([{"area": "01"}, {"area": "01", "exclude": 1}], [0, 0, 0, 0]),
        ([{"geometry": box(0.5, 2)}, {"geometry": box(1.5, 2.25)}], [0.5, 1, 0.25, 0]),
        ([{"geometry": box(0.5, 2), "exclude": 1}], [0.5, 0, 1, 1]),
        (
            [{"area": "01"}, {"geometry": box(0, 2)}, {"geometry": box(0.75, 1.5), "exclude": 1}],
            [0.75, 0.5, 0, 0],
        ),
    ],
)
def test_the_share_of_each_area_by_hand(rows, inside):
    assert shares(fence(*rows)) == pytest.approx(inside)


def test_a_circle_covers_its_own_ground():
    width, height = 746.2, 1111.9  # Of an area, in metres.
    found = shares(fence({**point(1), "radius_m": 300}))
    assert found == pytest.approx([np.pi * 300**2 / 2 / width / height] * 2 + [0, 0], 1e-3)
    as_geometry = {"geometry": shapely.Point(point(1)["lon"], point(1)["lat"]), "radius_m": 300}
    assert shares(fence(as_geometry)) == found


def test_a_circle_crosses_the_180th_meridian():
    shape = fence({"lat": -17, "lon": 179.999, "radius_m": 1_000}).included.shape
    assert list(shapely.intersects_xy(shape, [179.995, -179.995, 0], -17)) == [True, True, False]


def test_a_redlined_fence_breaches_and_its_causes_sum_to_the_gap():
    own = fence({"area": "03", "exclude": 1}, {"area": "04", "exclude": 1})
    ratios, tables = audited(own)
    assert dict(ratios["value"]) == pytest.approx({"blue": 0.25, "red": 1})
    assert dict(ratios["verdict"]) == {"blue": "breach", "red": "pass"}
    assert "census counts are taken as exact" in ratios.loc["blue", "reason"]
    parts = tables["fence_gaps"].set_index("area")["part"]
    assert dict(parts) == pytest.approx({"01": 1 / 3, "02": 1 / 6, "03": 1 / 6, "04": 1 / 3})
    [summary] = tables["fences"].to_dict("records")
    assert summary["audience"] == 2000 and summary["proposed_ratio"] >= 0.8
    assert summary["residents_added"] + summary["residents_dropped"] == 2000
    assert (
        tables["fence_areas"].query("proposed == 1")["residents"].sum()
        == summary["proposed_audience"]
    )


def test_a_ratio_of_just_the_limit_passes():
    ratios, tables = audited(fence({"area": "01"}, {"area": "02"}), limit=0.25)
    assert set(ratios["verdict"]) == {"pass"} and tables["fences"]["proposed_ratio"].isna().all()


def test_a_named_reference_group():
    ratios, _ = audited(fence({"area": "01"}), references={"colour": "Blue"})
    assert dict(ratios["value"]) == pytest.approx({"blue": 1, "red": 9})


def test_excluded_areas_without_counts_cannot_make_a_pass():
    """Those that are left are balanced, so the census alone shows no gap."""
    counted = CENSUS[CENSUS["area"].isin(["01", "04"])]
    ratios, _ = audited(fence({"area": "03", "exclude": 1}, within=atlas(counted)))
    assert set(ratios["value"]) == {1} and set(ratios["verdict"]) == {"inconclusive"}
    assert ratios["reason"].str.contains(r"without counts \(2\).*would decide it").all()
    whole_market, _ = audited(fence(within=atlas(counted)))
    assert set(whole_market["verdict"]) == {"pass"}


def test_excluded_areas_without_an_outline_still_count():
    own = fence(*({"area": area, "exclude": 1} for area in IDS[2:]), within=atlas(ids=IDS[:2]))
    assert audited(own)[0].loc["blue", "value"] == pytest.approx(0.25)


def test_counts_beyond_the_map_withhold_a_pass_that_they_could_undo():
    ratios, _ = audited(fence({"geometry": box(0, 2)}, within=atlas(ids=IDS[:2])))
    assert set(ratios["value"]) == {1} and ratios.loc["blue", "verdict"] == "inconclusive"


def test_an_unknown_area_gives_a_warning_and_no_pass():
    own = fence({"area": "77", "exclude": 1}, *({"area": area} for area in IDS))
    assert set(audited(own)[0]["verdict"]) == {"inconclusive"}
    assert "(77)" in warning(own)
    with pytest.raises(InputError, match=r"none of its areas \(77\).*Map `area`"):
        fence({"area": "77"})


def test_a_fence_around_nobody_is_no_pass():
    far_off = fence({"lat": 50, "lon": 16, "radius_m": 500})
    assert set(audited(far_off)[0]["verdict"]) == {"inconclusive"}
    assert "outside all areas" in warning(far_off)
    with pytest.raises(InputError, match="longitude swapped"):
        fence({"lat": 16.005, "lon": 48.005, "radius_m": 500, "exclude": 1})
    with pytest.raises(InputError, match=r"Add \[inputs.areas\]"):
        fence({**point(1), "radius_m": 500}, within=atlas(ids=None))


@pytest.mark.parametrize("exclude", [0, 1])
@pytest.mark.parametrize("listed", [IDS, IDS[:2]])
def test_one_shape_that_touches_no_area_leaves_neither_a_pass_nor_a_breach(listed, exclude):
    rows = [{"geometry": box(0, 1), "exclude": 0}, *({"area": area} for area in listed)]
    own = fence(*rows, {"lat": 48, "lon": -16, "radius_m": 500, "exclude": exclude})
    assert set(audited(own)[0]["verdict"]) == {"inconclusive"}
    assert "outside all areas" in warning(own)


def test_a_radius_that_could_be_in_thousands_is_refused(tmp_path):
    write(tmp_path, {"a.csv": "campaign;lat;lon;radius_m\nc;48,1;16,2;1.500\n"})
    with pytest.raises(InputError, match="thousands separator"):
        read(None, "campaigns", tmp_path / "a.csv")


def test_homes_by_point_and_by_area():
    lon = point([0.2, 0.8, np.nan, np.nan, 2.5])["lon"]
    homes = pd.DataFrame(
        {"area": ["01", "01", "01", "02", "03"], "lat": lon * 0 + 48.005, "lon": lon}
    )
    own = fence({"geometry": box(0.5, 3)}, {"area": "03", "exclude": 1})
    assert list(own.holds(homes)) == pytest.approx([0, 1, 0.5, 1, 0])


def test_a_tiny_group_is_not_judged_and_is_no_reference():
    ratios, _ = audited(fence({"area": "01"}, within=atlas(CENSUS.assign(green=[4, 0, 0, 0]))))
    assert dict(ratios["verdict"]) == {"red": "pass", "blue": "breach", "green": "too_small"}


@pytest.mark.parametrize(("residents", "verdict"), [(218, "too_small"), (2_180, "breach")])
def test_a_fence_of_a_few_households_gets_no_breach(residents, verdict):
    census = CENSUS.assign(red=[residents, *[3_000] * 3], blue=[0, *[3_000] * 3])
    ratios, _ = audited(fence({"area": "01"}, within=atlas(census)))
    assert ratios.loc["blue", "verdict"] == verdict


@pytest.mark.parametrize("side", ["included", "excluded"])
@pytest.mark.parametrize("listed", ["01", "01,02,03,04"])
def test_targeting_that_cannot_be_placed_is_named_and_decides_nothing(listed, side):
    own = fence({"included_areas": listed, f"{side}_other": "Metro 501"})
    ratios, _ = audited(own)
    assert set(ratios["verdict"]) == {"inconclusive"}
    assert ratios["reason"].str.contains("Metro 501").all() and "Metro 501" in warning(own)
