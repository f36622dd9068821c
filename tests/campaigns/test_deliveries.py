import numpy as np
import pandas as pd
import pytest

import fairness
from fairness.ads.breakdowns import from_totals
from fairness.privacy.rates import with_telling_concealed
from fairness.runtime.errors import InputError
from fairness.stats.audit import Sampling
from fairness.stats.causes import Cause
from tests.campaigns.strip import CENSUS, areas, audit, column, people, point, served
from tests.report.packed import readable

USERS = people(6_000)
HOMES, GROUPS = USERS[["user", "area"]], USERS[["user", "colour"]]


@pytest.fixture(scope="module")
def night(spark, tmp_path_factory):
    in_the_west = USERS["area"] < "03"
    logs = [
        served(USERS, 0.5, "even"),
        served(USERS, np.where(USERS["colour"] == "blue", 0.33, 0.5), "skewed", 1),
        served(USERS[in_the_west], 0.5, "Redlined", 2),
        served(USERS, np.where(in_the_west, 0.5, 0.4), "spilt", 3),
    ]
    rows = [(name, area, "yes") for name in ("redlined", "spilt") for area in ("3", "4")]
    campaigns = pd.DataFrame([("even", None, None), *rows], columns=["campaign", "area", "exclude"])
    config = {"output": str(tmp_path_factory.mktemp("night")), "scan": {}}
    inputs = {"areas": areas(), "census": CENSUS, "homes": HOMES, "campaigns": campaigns}
    return fairness.open_run(audit(spark, config, deliveries=pd.concat(logs), **inputs).path)


@pytest.mark.each_engine(long_on_jvm=True)
def test_the_fence_and_the_delivery_are_judged_apart(night):
    def verdicts(metric, campaign):
        return column(night, metric, "verdict", campaign)

    assert verdicts("fence_impact_ratio", "Redlined") == {"blue": "breach", "red": "pass"}
    assert "breach" not in verdicts("reached_impact_ratio", "Redlined").values()
    # Groups that come from just four areas could differ for any reason that those areas do.
    assert set(verdicts("reached_impact_ratio", "even").values()) == {"inconclusive"}


def in_blocks(spark, log, known=40, **inputs):
    """Each area is ten blocks, and the census has the first `known` of them."""
    block = USERS["area"] + (USERS.index % 10).astype(str)
    census = CENSUS.merge(pd.Series(range(10), name="block"), how="cross")
    census = census.assign(area=census["area"] + census.pop("block").astype(str))[:known]
    return audit(spark, census=census, homes=HOMES.assign(area=block), deliveries=log, **inputs)


def test_groups_from_many_areas_can_pass(spark):
    run = in_blocks(spark, served(USERS, 0.5))
    assert set(run.measurements.query("limit > 0 and value > 0")["verdict"]) == {"pass"}


@pytest.mark.parametrize("declared", [{}, {"groups": GROUPS}], ids=["from homes", "declared"])
def test_homes_that_the_census_lacks_hide_no_gap(spark, declared):
    run = in_blocks(spark, served(USERS, np.where(USERS["area"] == "04", 0, 0.5)), 30, **declared)
    assert column(run, "reached_impact_ratio")["blue"] > 0.9
    assert column(run, "reached_impact_ratio", "verdict")["blue"] == "inconclusive"
    assert run.table("losses").query("group == 'blue'")["excess"].max() > 0.3


@pytest.mark.each_engine(long_on_jvm=True)
@pytest.mark.parametrize(
    ("colours", "verdict"), [(["blue"], "inconclusive"), (["blue", "red"], "pass")]
)
def test_rows_that_are_set_aside_cost_a_verdict_only_if_uneven(spark, colours, verdict):
    log = served(USERS, 0.8)
    is_broken = USERS["colour"][log.index].isin(colours) & (log.index % 20 < 3)
    run = audit(
        spark, groups=GROUPS, deliveries=log.assign(time=log["time"].mask(is_broken, "soon"))
    )
    assert column(run, "reached_impact_ratio", "verdict")["blue"] == verdict
    assert ("Mend the missing data" in " ".join(run.summary())) == (verdict != "pass")
    assert run.table("losses").set_index("group")["lost"]["blue"] == pytest.approx(0.15, abs=0.03)


def test_a_skew_that_proxy_groups_shrink_to_over_the_floor_is_no_pass(night):
    value, low, verdict = (
        column(night, "reached_impact_ratio", name, "skewed")["blue"]
        for name in ("value", "low", "verdict")
    )
    assert value > 0.8 and low == pytest.approx(0.66, abs=0.06) and verdict != "pass"
    assert column(night, "reached_gap", "direction", "skewed") == {"blue": "lower", "red": "higher"}


def test_ads_served_outside_the_fence_are_no_pass(spark):
    fence = pd.DataFrame({"campaign": "c", "area": ["01", "02"]})
    given = {"census": CENSUS, "homes": HOMES, "groups": GROUPS, "campaigns": fence}
    run = audit(spark, deliveries=served(USERS, 0.8), **given)
    assert set(column(run, "reached_impact_ratio", "cause").values()) == {"no_pass"}


def test_the_audiences_say_whom_they_leave_out(night):
    audiences = night.table("audiences").set_index("campaign")
    assert (
        audiences.loc["spilt", "served_outside"] > 1_000
        and "no fence" in audiences.loc["skewed", "basis"]
    )


def test_the_scan_finds_the_skew_without_groups(night):
    regions = night.table("scan_regions").query("p_value < 0.01")
    assert set(regions["campaign"]) == {"skewed"}
    assert list(regions["rate"] < regions["rate_outside"]) == list(regions["area"] >= "03")


def test_the_users_are_compared_with_the_census(night):
    rows = night.measurements.set_index(["metric", "group"])["value"].sort_index()
    assert rows["census_share", "blue"].item() == 0.5
    assert rows["user_share", "blue"].item() == pytest.approx(0.5, abs=0.02)
    assert list(rows["home_coverage"]) == [1]


def test_the_proposed_file_can_be_audited_and_passes(spark, night):
    proposed = {"campaigns": {"path": f"{night.path}/proposed_fences.csv"}, "census": {}}
    again = audit(spark, {"inputs": proposed}, census=CENSUS)
    assert set(column(again, "fence_impact_ratio", "verdict", "Redlined").values()) == {"pass"}


def test_the_report_explains_it_and_names_no_user(night):
    page = readable(night.report())
    assert "covers blue (colour) less" in page and "user-1" not in page
    assert (
        "At a lower rate than the rest" in page and "Regions that are treated differently" in page
    )
    assert all(night.figure(name).axes for name in ("fence", "audience", "make_up", "scan"))


def test_values_by_hand_with_a_list_of_the_eligible(spark):
    groups = pd.DataFrame({"user": range(50), "colour": ["red"] * 30 + ["blue"] * 20})
    log = pd.DataFrame({"user": [*range(10), 30, 31], "time": "2026-01-01", "campaign": "c"})
    eligible = pd.DataFrame({"user": [*range(20), *range(30, 50)], "campaign": "C"})
    run = audit(
        spark, deliveries=log.assign(count=[3] * 10 + [5] * 2), groups=groups, eligible=eligible
    )
    assert column(run, "reached_rate") == {"red": 0.5, "blue": 0.1}
    assert column(run, "impression_share") == {"red": 0.75, "blue": 0.25}
    assert column(run, "delivery_variance") == {None: 0.25}
    assert not column(run, "delivered_rate")
    assert any("no column for `targeted`" in line for line in run.manifest["warnings"])


def test_a_log_in_which_all_is_targeted_is_no_pass(spark):
    run = audit(spark, deliveries=served(USERS, 0.4).assign(targeted=True), groups=GROUPS)
    assert set(column(run, "reached_impact_ratio", "verdict").values()) == {"inconclusive"}


@pytest.mark.parametrize("campaigns", ["c", "cd"])
def test_groups_that_list_only_the_served_are_no_pass(spark, campaigns):
    log = pd.concat([served(USERS, 0.4, name, seed) for seed, name in enumerate(campaigns)])
    run = audit(spark, deliveries=log, groups=GROUPS[GROUPS["user"].isin(log["user"])])
    assert set(column(run, "reached_impact_ratio", "verdict").values()) == {"inconclusive"}
    assert "taken from the log" in column(run, "delivery_variance", "reason")[None]


def test_a_faulty_point_costs_a_delivery_only_its_place(spark):
    log = USERS[:400].assign(time="2026-01-01", campaign="c", **point(np.arange(400) % 4 + 0.5))
    log["targeted"], log.loc[:3, ["lat", "lon"]] = log.index % 4 == 0, 0
    inputs = {"deliveries": log.drop(columns=["area", "colour"]), "groups": GROUPS[:400]}
    scanned = audit(spark, {"scan": {"regions": "circles", "radii_m": [300]}}, **inputs)
    assert scanned.manifest["rows"]["deliveries"]["kept"] == 400
    assert column(scanned, "scan_llr")[None] == pytest.approx(
        -99 * np.log(1 / 4) - 297 * np.log(3 / 4)
    )
    assert "4 rows are at no known place" in column(scanned, "scan_llr", "reason")[None]


def test_one_broken_row_of_a_fence_stops_the_run(spark):
    rows = pd.DataFrame({"campaign": "c", "area": ["01"] * 9 + [None], **point([np.nan] * 9 + [1])})
    rows["lat"] = rows["lat"].where(rows["lon"].notna())
    with pytest.raises(InputError, match=r"missing_radius 1.*needs a `radius`"):
        audit(spark, campaigns=rows, census=CENSUS)


def totals(eligible, delivered):
    groups = ["women", "men", "unknown"][: len(eligible)]
    rows = {"campaign": "c", "attribute": "sex", "group": groups}
    return pd.DataFrame(rows | {"eligible": eligible, "delivered": delivered, "reached": delivered})


def test_a_platforms_totals(spark):
    rows = totals([50_000, 50_000], [30_000, 70_000])
    rows.loc[2] = ["c", "sex", "Total", 100_000, 100_000, None]
    run = audit(spark, breakdowns=rows)
    assert column(run, "delivery_variance") == pytest.approx({None: 0.2})
    assert column(run, "delivery_variance", "verdict") == {None: "breach"}


def test_a_few_impressions_in_the_right_shares_prove_nothing():
    measured, *_ = from_totals(totals([50_000, 50_000], [15, 15]), Sampling())
    assert measured.value == 0 and measured.evidence.ci_high > 0.1
    assert next(from_totals(totals([50_000, 50_000], [5, 4]), Sampling())).evidence is None
    with pytest.raises(InputError, match="look like shares"):
        list(from_totals(totals([0.5, 0.5], [0.3, 0.7]), Sampling()))


def test_a_row_that_sums_the_others_does_not_halve_the_variance():
    rows = totals([50_000, 50_000, 100_000], [32_000, 68_000, 100_000])
    unnamed, *_ = from_totals(rows, Sampling())
    named, *_ = from_totals(rows.replace("unknown", "All genders"), Sampling())
    assert named.value == pytest.approx(0.18) and unnamed.evidence.ci_high > 0.18


def test_shares_do_not_give_away_a_small_groups_impressions():
    found = list(from_totals(totals([500, 500, 3], [300, 700, 9]), Sampling()))
    found = with_telling_concealed(found, 10)
    shares = [m for m in found if m.metric.name == "impression_share"]
    assert [m.has(Cause.TOO_SMALL) or m.has(Cause.CONCEALED) for m in shares] == [True] * 3


@pytest.mark.each_engine(long_on_jvm=True)
def test_a_log_that_is_summed_in_parts_gives_the_same_measurements(spark, monkeypatch):
    log = pd.concat(served(USERS[:600], 0.4, name, seed) for seed, name in enumerate("cd"))
    whole = audit(spark, deliveries=log, groups=GROUPS[:600]).measurements
    monkeypatch.setattr("fairness.ads.campaigns._ROWS_AT_ONCE", 200)
    in_parts = audit(spark, deliveries=log, groups=GROUPS[:600]).measurements
    pd.testing.assert_frame_equal(in_parts, whole)
