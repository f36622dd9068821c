"""Whole audits of offers, against pandas and NumPy's least squares."""

import numpy as np
import pandas as pd
import pytest

import fairness
from fairness.offers import rows as offer_rows
from fairness.pipeline.config.load import load_config
from fairness.runtime.errors import ConfigError
from jobs import cli

OUTCOMES = {
    "price": {"worse": "higher"},
    "slow": {"column": "speed", "below": 25, "worse": "higher"},
    "speed": {"worse": "lower"},
}


def quotes(count=3_000, seed=0):
    rng = np.random.default_rng(seed)
    area = rng.integers(60, size=count)
    rows = pd.DataFrame(
        {
            "area": [f"a{n}" for n in area],
            "wealth": np.array(["poor", "middle", "rich"])[area % 3],
            "gender": rng.choice(["f", "m"], count),
            "km": rng.gamma(3, 1, count).round(2) + (area % 3 == 0),
            "plan": rng.choice(["x", "y", "z"], count),
        }
    )
    price = 100 + 2 * rows["km"] + 3 * (rows["plan"] == "x") + 4 * (rows["gender"] == "f")
    speed = rng.choice([10, 50, 200], count) / np.where(area % 3 == 0, 3, 1)
    return rows.assign(price=(price + rng.normal(size=count)).round(2), speed=speed.round())


def audit(spark, rows, limits=(), attributes=("wealth", "gender"), more=(), frames=(), **offers):
    config = {
        "date": "2026-01-15",
        "inputs": {"offers": {"attributes": list(attributes)}},
        "offers": {"outcomes": OUTCOMES, "adjust_for": ["km", "plan"]} | offers,
        "evidence": {"replicates": 199},
        "limits": dict(limits),
    }
    return fairness.audit(config | dict(more), spark=spark, offers=rows, **dict(frames))


def by_group(run, metric, column="value"):
    return run.measurements.query("metric == @metric").set_index("group")[column]


def expected(rows, attribute, name):
    values = rows["speed"] < 25 if name == "slow" else rows[name]
    means = values.groupby(rows[attribute]).mean()
    controls = np.c_[rows["km"], pd.get_dummies(rows["plan"])]
    for group, mean in means.items():
        inside = rows[attribute] == group
        fit = np.linalg.lstsq(np.c_[inside, controls].astype(float), values.astype(float))[0]
        yield name, group, mean
        yield f"{name}_gap", group, mean - values[~inside].mean()
        yield f"{name}_ratio", group, mean / (means.max() if name == "speed" else means.min())
        yield f"{name}_gap_adjusted", group, fit[0]


def assert_values(run, rows):
    found = run.measurements.set_index(["metric", "group"])["value"]
    for attribute in ("wealth", "gender"):
        for name in OUTCOMES:
            for metric, group, value in expected(rows, attribute, name):
                assert found[metric, group] == pytest.approx(value, abs=1e-6), (metric, group)


LIMITS = {"price_gap": 1, "price_gap_adjusted": 1, "speed_ratio": 0.8, "slow_ratio": 1.25}


@pytest.mark.each_engine
def test_values_and_verdicts_hold_whether_rows_are_summed_or_not(spark, monkeypatch):
    rows = quotes()
    single = audit(spark, rows, LIMITS)
    monkeypatch.setattr(offer_rows, "ONE_BY_ONE", 100)
    summed = audit(spark, rows, LIMITS)
    for run in (single, summed):
        assert_values(run, rows)
        breaches = run.measurements.query("verdict == 'breach'")
        assert set(zip(breaches["metric"], breaches["group"], strict=True)) == {
            *(("price_gap", "poor"), ("price_gap", "f"), ("price_gap_adjusted", "f")),
            *(("speed_ratio", "poor"), ("slow_ratio", "poor")),
        }
        assert by_group(run, "price_gap_adjusted", "verdict")["poor"] == "pass"
        assert by_group(run, "price", "users")["f"] == (rows["gender"] == "f").sum()
    widths = [run.measurements.eval("ci_high - ci_low").dropna() for run in (single, summed)]
    assert np.median(np.abs(np.log((widths[0] + 1e-9) / (widths[1] + 1e-9)))) < 0.1


def test_a_count_stands_for_so_many_rows_and_a_user_for_one_witness(spark):
    rows = quotes(60).assign(count=50)
    many = rows.loc[rows.index.repeat(50)].drop(columns="count")
    counted = audit(spark, rows, attributes=["gender"])
    users = audit(spark, many.assign(user=many.index.map("u{}".format)), attributes=["gender"])
    gap = next(v for m, g, v in expected(many, "gender", "speed") if (m, g) == ("speed_gap", "f"))
    widths = []
    for run, people in ((counted, 50), (users, 1)):
        row = run.measurements.query("metric == 'speed_gap' and group == 'f'").iloc[0]
        assert row["value"] == pytest.approx(gap)
        assert row["users"] == people * (rows["gender"] == "f").sum()
        widths.append(row["ci_high"] - row["ci_low"])
    assert widths[1] > 5 * widths[0]


@pytest.mark.parametrize("place", [["area"], ["lat", "lon"]], ids=" ".join)
def test_areas_that_differ_for_their_own_reasons_accuse_no_group(spark, place):
    rng = np.random.default_rng(1)
    area = rng.integers(60, size=12_000)
    noise = {f"n{n}": rng.choice(["a", "b"], 60)[area] for n in range(6)}
    rows = pd.DataFrame({"area": area, "lat": 40 + area / 50, "lon": 3.0, **noise})
    rows = rows[[*place, *noise]].assign(
        price=rng.normal(50, 5, 60)[area] + rng.normal(size=12_000)
    )
    outcomes = {"price": OUTCOMES["price"]}
    run = audit(spark, rows, {"price_gap": 0}, noise, outcomes=outcomes, adjust_for=[])
    assert by_group(run, "price_gap").max() > 1
    assert not run.failed


def test_controls_that_leave_nothing_to_compare_give_no_verdict(spark):
    rows = quotes()
    rows["km"] += 100 * (rows["gender"] == "f")
    run = audit(spark, rows, {"price_gap_adjusted": 50}, adjust_for=["km", "area"])
    adjusted = run.measurements.query("metric == 'price_gap_adjusted'").set_index("group")
    assert set(adjusted["verdict"]) == {"inconclusive"}
    assert "nothing is left to compare" in adjusted.loc["poor", "reason"]
    assert "wholly apart" in adjusted.loc["f", "reason"]


def test_a_row_of_totals_is_no_offer(spark):
    rows = quotes()
    with_total = pd.concat([rows, rows[:1].assign(gender="Total", price=rows["price"].sum())])
    clean, summed = (audit(spark, each, {"price_gap": 0.1}) for each in (rows, with_total))
    assert dict(by_group(summed, "price_gap")) == pytest.approx(dict(by_group(clean, "price_gap")))


def test_what_is_no_number_is_counted_and_cannot_hide_a_gap(spark):
    rows = quotes()
    rows["price"] = [f"${price}" for price in 100 + 10 * (rows.index % 2)]
    is_hidden = (rows["gender"] == "f") & (rows.index % 4 == 1)
    rows.loc[is_hidden, "price"] = "call us"
    rows.loc[:9, "speed"] = None
    rows["km"] = rows["km"].astype(str).where(rows.index % 3 > 0, "unknown")
    run = audit(spark, rows, {"price_gap": 0.1})
    assert run.manifest["rows"]["offers"]["set_aside"] == {"bad_outcome": is_hidden[:10].sum()}
    said = " ".join(run.manifest["warnings"])
    assert f"{is_hidden[10:].sum()} rows have no number under 'price'" in said
    assert "no number under 'km'" in said
    assert by_group(run, "price")["m"] == pytest.approx(105, abs=0.5)
    assert by_group(run, "price_gap")["m"] > 1  # It is only what the lost rows leave.
    assert by_group(run, "price_gap", "verdict")[["f", "m"]].tolist() == ["inconclusive"] * 2
    assert by_group(run, "speed")["f"] == pytest.approx(rows.query("gender == 'f'")["speed"].mean())


def test_a_fee_that_one_group_alone_pays_breaches_a_ceiling(spark):
    """Each of the thirty users has rows in both groups."""
    rows = quotes().assign(user=lambda rows: (rows.index % 30).map("u{}".format))
    rows["price"] = 5 * (rows["gender"] == "f")
    run = audit(spark, rows, {"price_ratio": 1.25}, ["gender"])
    assert by_group(run, "price_ratio", "verdict").eq("breach").tolist() == [True, False]
    assert list(by_group(run, "price", "users")) == [30, 30]
    assert "30 people" in run.report()


def test_groups_come_from_users_and_from_the_census_and_the_scan_finds_an_area(spark):
    rows = quotes().assign(user=lambda rows: rows.index.map("u{}".format))
    rows.loc[rows["area"] == "a1", "price"] += 12
    is_poor = np.arange(60) % 3 == 0
    census = pd.DataFrame({"area": [f"a{n}" for n in range(60)], "east": 100 + 700 * is_poor})
    run = audit(
        spark,
        rows.drop(columns=["gender", "wealth"]),
        {"speed_gap": 5, "scan_llr": 0},
        [],
        {"scan": {}},
        {"census": census.assign(west=900 - census["east"]), "groups": rows[["user", "gender"]]},
    )
    weights = np.where(rows["wealth"] == "poor", 8, 1)
    assert by_group(run, "speed")["east"] == pytest.approx(
        np.average(rows["speed"], weights=weights)
    )
    assert by_group(run, "speed_gap", "verdict")["east"] == "breach"
    assert by_group(run, "price")["f"] == pytest.approx(rows.query("gender == 'f'")["price"].mean())
    first = run.table("scan_regions").query("topic == 'price'").iloc[0]
    assert first["area"] == "a1"
    assert first["rate"] == pytest.approx(rows.query("area == 'a1'")["price"].mean())
    assert "the mean “price” is" in run.report() and 'data-figure="offers"' in run.report()
    [bars] = run.figure("offers", metric="speed", attribute="group").axes[0].containers
    assert list(bars.datavalues) == pytest.approx(by_group(run, "speed")[["east", "west"]].tolist())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"outcomes": {"recall": {"worse": "lower"}}}, "there is a metric recall already"),
        ({"outcomes": {"parity": {"worse": "lower"}}}, "there is a metric parity_gap already"),
        ({"outcomes": dict.fromkeys(["a", "a_gap"], OUTCOMES["price"])}, "metric a_gap already"),
        ({"outcomes": {"price": {}}}, "worse"),
        ({"outcomes": OUTCOMES, "adjust_for": ["Speed"]}, "'Speed' is an outcome"),
        ({"outcomes": OUTCOMES, "limits": {"price_ratio": 0.8}}, "a ceiling of 1 or more"),
    ],
)
def test_a_config_that_would_mislead_is_refused(settings, message):
    offers = dict(settings)
    with pytest.raises(ConfigError, match=message):
        load_config({"limits": offers.pop("limits", {}), "offers": offers}, ["offers"])


@pytest.mark.usefixtures("spark")
def test_init_writes_a_config_whose_nights_can_be_judged_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = quotes().rename(columns={"price": "Monthly Price", "wealth": "income"})
    rows.assign(approved=np.where(rows["speed"] > 5, "yes", "no")).to_csv("export.csv", index=False)
    assert cli.main(["init", "export.csv"]) == 0
    config = load_config("audit.toml")
    assert config.inputs.offers.attributes == ["income", "gender"]
    worse = {name: outcome.worse for name, outcome in config.offers.outcomes.items()}
    assert worse == {"monthly_price": "higher", "speed": "lower", "approved": "lower"}
    for day in ("2026-01-14", "2026-01-15"):
        fairness.audit("audit.toml", date=day, output="out")
    run = fairness.open_run("out")
    assert not run.failed and (run.table("drift")["change"].dropna() == 0).all()
    judged = run.judge({"approved_gap": 0.1})
    assert list(judged.measurements.query("verdict == 'breach'")["group"]) == ["poor"]
    # Beside the groups' exact means, exact ones by area would give a small area's away.
    shown = run.table("offer_areas").query("metric == 'speed'")["value"]
    assert len(shown) == 60 and (shown % 10 == 0).all()


def test_omaha_gives_the_published_rates_and_providence_no_breach(spark, real_data, tmp_path):
    folder = real_data / "internet-offers"
    run = fairness.audit(folder / "omaha.toml", spark=spark, output=tmp_path)
    both = pd.read_csv(folder / "omaha.expected.csv").merge(
        run.measurements, on=["metric", "attribute", "group"], how="left"
    )
    assert np.allclose(both["value_x"], both["value_y"], rtol=0, atol=1e-6)
    row = both.query("metric == 'slow_gap' and group == 'least white'").iloc[0]
    assert row["verdict"] == "breach"
    assert (row["ci_high"] - row["ci_low"]) / 3.92 == pytest.approx(0.047, rel=0.1)
    providence = pd.read_csv(folder / "providence.csv.gz", dtype=str)
    assert not fairness.audit(folder / "omaha.toml", spark=spark, offers=providence).failed
