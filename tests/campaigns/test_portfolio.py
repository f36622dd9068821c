"""Made-up exports in the platforms' layouts, from `init` to the table of all campaigns."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import fairness
from fairness.ads.breakdowns import from_totals
from fairness.ads.portfolio import amounts
from fairness.ingest.onboarding.init import starter_config
from fairness.ingest.onboarding.recognising import recognise
from fairness.runtime.errors import ConfigError, InputError
from fairness.stats.audit import Sampling
from fairness.stats.causes import Cause
from jobs.cli import main
from tests.campaigns.strip import audit, column, people
from tests.reading.shorthand import write

CENSUS = """zcta5,pop,red,blue,lat,lon
01001,1000,900,100,48.005,16.005
01002,1000,700,300,48.005,16.015
01003,1000,300,700,48.005,16.025
01004,1000,100,900,48.005,16.035
"""
SNAP = """\
ADID,Spend,Impressions,CountryCode,Radius Targeting (Included),Radius Targeting (Excluded),\
Metros (Included),Metros (Excluded),Postal Codes (Included),Postal Codes (Excluded)
small,5,100,united states,,,,,"01001,01002",
large,9,"2,000",united states,,,,,,"01003,01004"
all,1,9000,united states,"latitude 48.005;longitude 16.02;radius 9.0",,,,,
metro,1,50,united states,,,New York,,"01001,01002,01003,01004",
typo,1,70,united states,,,,,"01001,01002,01003,01004,99999",
"""
GOOGLE = """\
Gender report
"January 1, 2026 - January 31, 2026"
Gender,Campaign,Ad group,Status,Clicks,Impr.,Cost
Female,Jobs,Drivers,Enabled,12,"1,000",6.00
Male,Jobs,Drivers,Enabled,80,"15,000","1,040.00"
Unknown,Jobs,Drivers,Enabled,5,700,2.50
Female,Jobs,Nurses,Enabled,12,"3,000",6.00
Male,Jobs,Nurses,Enabled,80,"1,000",40.00
Female,Flats,Lofts,Enabled,12,"51,000",6.00
Male,Flats,Lofts,Enabled,80,"49,000",40.00
Total: Account, --, --,,281,"120,700","1,140.50"
"""
META = """\
Campaign Name,Ad Set Name,Gender,Reach,Impressions,Amount Spent (EUR)
Jobs,Drivers,female,3000,4000,1.5
Jobs,Drivers,male,12000,16000,6
Jobs,Drivers,unknown,10,12,0
"""
EVEN = "audience = { female = 0.5, male = 0.5 }"


def onboarded(spark, folder, files, given):
    """Runs what `init` writes, with `given` in place of the comment that asks for it."""
    text = starter_config(recognise([write(folder, files) / name for name in files]), folder)
    text = re.sub(rf"# {given.split()[0]} =.*", given, text) if given else text
    (folder / "audit.toml").write_text(f"date = 2026-01-31\n{text}")
    assert tomllib.loads(text)["limits"]
    return fairness.audit(folder / "audit.toml", spark=spark)


@pytest.mark.each_engine(long_on_jvm=True)
def test_snaps_library_runs_once_it_has_a_unit(spark, tmp_path):
    files = {"ads.csv": SNAP, "census.csv": CENSUS}
    with pytest.raises(InputError, match="radius_unit"):
        onboarded(spark, tmp_path, files, "")
    run = onboarded(spark, tmp_path, files, 'radius_unit = "km"')
    table = run.table("portfolio")
    assert list(zip(table["campaign"], table["fence"], table["impressions"], strict=True)) == [
        ("large", "breach", 2_000),
        ("small", "breach", 100),
        ("typo", "inconclusive", 70),
        ("metro", "inconclusive", 50),
        ("all", "pass", 9_000),
    ]
    assert set(table["delivery"]) == {"not checked"} and list(table["group"][:2]) == ["blue"] * 2
    assert column(run, "fence_impact_ratio", campaign="large")["blue"] == pytest.approx(0.25)


@pytest.mark.each_engine(long_on_jvm=True)
def test_googles_report_is_summed_over_its_ad_groups(spark, tmp_path):
    run = onboarded(spark, tmp_path, {"report.csv": GOOGLE}, EVEN)
    assert column(run, "delivery_variance", campaign="Jobs") == pytest.approx({None: 0.3})
    table = run.table("portfolio")[["campaign", "delivery", "group", "impressions", "spend"]]
    assert table.to_numpy().tolist() == [
        ["Jobs", "breach", "Female", 20_700, 1_094.5],
        ["Flats", "pass", "Male", 100_000, 46],
    ]


def test_metas_breakdown_needs_the_audiences_shares(spark, tmp_path):
    run = onboarded(spark, tmp_path, {"export.csv": META}, EVEN)
    assert column(run, "delivery_variance", campaign="Jobs / Drivers") == pytest.approx({None: 0.3})
    with pytest.raises(ConfigError, match="no group women"):
        onboarded(spark, tmp_path, {"export.csv": META}, EVEN.replace("female", "women"))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["1234.5", "USD 1,234.50", "$1,234", "1.2345E+03"], [1_234.5, 1_234.5, 1_234, 1_234.5]),
        (["1.234,50 €", "1 234,5", "1.234 EUR"], [1_234.5, 1_234.5, 1_234]),
        (["0.125", "24.125"], [0.125, 24.125]),
        (["1,234,567", "--", None], [1_234_567, float("nan"), float("nan")]),
    ],
)
def test_amounts_however_a_column_writes_them(column, expected):
    assert list(amounts(pd.Series(column))) == pytest.approx(expected, nan_ok=True)


def judged_totals(rows, **audience):
    rows = pd.DataFrame(rows, columns=["campaign", "attribute", "group", "delivered", "reached"])
    found = from_totals(rows.assign(eligible=np.nan), Sampling(), pd.Series(audience))
    return {(m.key.campaign, m.key.attribute): m for m in found if m.key.group is None}


def test_an_audience_is_split_among_the_attributes_and_a_group_without_a_row_got_nothing():
    groups = {"women": "sex", "men": "sex", "old": "age", "young": "age"}
    rows = [("even", attribute, group, 5_000, 4_000) for group, attribute in groups.items()]
    found = judged_totals([*rows, ("men", "sex", "men", 900, 900)], **dict.fromkeys(groups, 0.5))
    values = {key: measured.value for key, measured in found.items()}
    assert values == {("even", "age"): 0, ("even", "sex"): 0, ("men", "sex"): 0.5}


def test_a_place_without_a_row_makes_no_breach_and_allows_no_pass():
    rows = [("west", "location", town, 5_000, 4_000) for town in "ab"]
    [measured] = judged_totals(rows, a=1, b=1, c=1).values()
    assert measured.value == 0 and measured.has(Cause.NO_PASS)


def test_many_impressions_of_a_few_people_are_too_few_to_judge():
    [measured] = judged_totals(
        [("c", "sex", "w", 150, 3), ("c", "sex", "m", 60, 1)], w=1, m=1
    ).values()
    assert measured.has(Cause.TOO_SMALL)


def test_init_reads_a_report_in_the_encoding_that_it_is_told(tmp_path):
    (tmp_path / "report.csv").write_text(GOOGLE, encoding="utf-16")
    command = ["init", str(tmp_path / "report.csv"), "--output", str(tmp_path / "audit.toml")]
    assert (main(command), main([*command, "--encoding", "utf-16"])) == (2, 0)
    written = tomllib.loads((tmp_path / "audit.toml").read_text())["inputs"]["breakdowns"]
    assert (written["encoding"], written["attribute"]) == ("utf-16", "gender")


def test_coverage_counts_the_ads_above_each_floor(spark):
    ads = {
        "a": (1_000, 0.5),
        "b": (1_000, 0.58),
        "c": (5_000, 0.7),
        "d": (300, 0.55),
        "e": (200, 0.5),
    }
    rows = [
        (name, "sex", group, 10**6, round(total * share))
        for name, (total, women) in ads.items()
        for group, share in {"women": women, "men": 1 - women}.items()
    ]
    rows = pd.DataFrame(rows, columns=["campaign", "attribute", "group", "eligible", "delivered"])
    run = audit(spark, {"limits": {"variance_coverage": 0.7}}, breakdowns=rows)
    found = run.measurements.query("metric == 'variance_coverage'").set_index("group")
    assert dict(
        zip(found.index, zip(found["value"].round(2), found["verdict"], strict=True), strict=True)
    ) == {
        "within 5%, from 300 impressions": (0.5, "breach"),
        "within 5%, from 1,000 impressions": (0.33, "breach"),
        "within 10%, from 300 impressions": (0.75, "pass"),
        "within 10%, from 1,000 impressions": (0.67, "breach"),
    }


def test_an_audience_can_be_weighted_by_each_persons_impressions(spark):
    """Blue people see three times as much of everything."""
    users = people(600)
    users["count"] = users["colour"].map({"blue": 3, "red": 1})
    log = pd.concat(users[["user", "count"]].assign(campaign=name) for name in "abc")
    inputs = {"deliveries": log.assign(time="2026-01-01"), "groups": users[["user", "colour"]]}
    by_heads, weighted = (
        column(audit(spark, {"ads": {"audience_weighting": by}}, **inputs), "delivery_variance")
        for by in ("people", "impressions")
    )
    blue = users["colour"].eq("blue").mean()
    assert by_heads[None] == pytest.approx(3 * blue / (1 + 2 * blue) - blue)
    assert weighted[None] == pytest.approx(0)
