"""A run with concealed values: what it shows, and how it is judged and followed."""

import datetime as dt
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairness
from fairness.ads.delivered import between_groups
from fairness.results.exact import NUMBERS
from fairness.results.judging import NOT_AT_HAND, judged
from fairness.stats.audit import AuditResult, Sampling
from fairness.stats.correction import corrected
from tests.audit.town import GROUPS, USERS
from tests.disclosure.populations import groups_of
from tests.disclosure.runs import exact_of, run_of
from tests.report.packed import readable
from tests.report.stored import stored

GAPS = "metric == 'reached_gap' and verdict != 'too_small'"


@pytest.fixture(scope="module")
def exact():
    """The east is reached at 0.8 and the west at 0.3. The isle is the only other group."""
    groups, users = groups_of(side=["east"] * 200 + ["west"] * 200 + ["isle"] * 3)
    reached = np.repeat([1.0, 0, 1, 0, 1], [160, 40, 60, 140, 3])
    exposure = pd.DataFrame({"impressions": 1, "targeted": reached, "reached": reached}, users)
    return corrected(between_groups("c", exposure, groups, Sampling()).measurements)


def night(measured, limit, **config):
    limits = {} if limit is None else {"reached_gap": limit}
    results = stored([each.as_row() for each in measured], limits=limits)
    results.manifest.config |= config
    return exact_of(results, AuditResult(measured))


@pytest.mark.parametrize("limit", [None, 0.1, 0.45, 0.9])
def test_verdicts_stay_and_numbers_go(exact, limit):
    run, results = run_of(night(exact, limit)), judged(night(exact, limit))
    kept = ["verdict", "limit", "users"]
    pd.testing.assert_frame_equal(run.measurements[kept], results.measurements[kept])
    gaps = run.measurements.query(GAPS)
    assert len(gaps) == 2 and gaps[NUMBERS].isna().all(axis=None)
    assert not gaps["reason"].str.contains(r"\d").any()
    assert run.failed == (limit == 0.1)


@pytest.mark.parametrize(("limit", "label"), [(0.1, "Breach"), (None, "Beyond chance")])
def test_a_concealed_finding_is_still_reported(exact, limit, label):
    run = run_of(night(exact, limit))
    page = readable(run.report())
    assert "At a higher rate than the rest" in page and "Values concealed" in page
    assert (
        "Concealed: with the other rows" in page
        and "0.49" not in page
        and "Not computed" not in page
    )
    assert run.summary()[1].startswith("Breach" if limit else "No limit set")


@pytest.mark.parametrize("limit", [0.1, 0.45, 0.9])
def test_judging_again_uses_the_private_rows(exact, limit):
    again = run_of(night(exact, 0.3)).judge({"reached_gap": limit})
    pd.testing.assert_frame_equal(again.measurements, run_of(night(exact, limit)).measurements)


@pytest.mark.parametrize(
    ("then", "now", "verdict"),
    [
        (0.2, 0.2, "breach"),
        (0.2, 0.1, "breach"),
        (0.2, 0.21, "inconclusive"),
        (0.8, 0.8, "pass"),
        (0.8, 0.9, "pass"),
        (0.8, 0.7, "inconclusive"),
        (None, 0.1, "inconclusive"),
    ],
)
def test_without_them_a_verdict_stands_only_where_it_follows(exact, then, now, verdict):
    again = run_of(night(exact, then), with_private=False).judge({"reached_gap": now})
    gaps = again.measurements.query(GAPS)
    assert set(gaps["verdict"]) == {verdict} and gaps[NUMBERS].isna().all(axis=None)
    assert gaps["reason"].str.contains(NOT_AT_HAND).all() == (verdict == "inconclusive")
    assert "not at hand" in again.manifest["warnings"][0]


@pytest.mark.parametrize("user", ["value", "concealed", "chance", "users", "too_small", "breach"])
def test_a_user_and_a_campaign_named_like_our_own_words_change_nothing_else(exact, user):
    measured = [replace(m, key=replace(m.key, campaign=user)) for m in exact]
    exact = night(measured, 0.45, fail_on=["breach", "too_small"])
    plain, run = run_of(exact), run_of(exact, users=[user])
    assert run.measurements["concealed"].sum() > 0 and run.failed == plain.failed
    assert run.manifest["config"] == plain.manifest["config"]
    shown, expected = (each.measurements.query("concealed") for each in (run, plain))
    pd.testing.assert_frame_equal(shown.drop(columns="campaign"), expected.drop(columns="campaign"))
    state = ["verdict", "cause", "concealed", "value"]
    pd.testing.assert_frame_equal(run.measurements[state], plain.measurements[state])


def test_gaps_whose_audit_names_no_population_go_if_a_group_is_withheld(exact):
    run = run_of(night([replace(m, among=None) for m in exact], 0.1))
    assert run.measurements.query(GAPS)["value"].isna().all() and run.failed
    assert run.measurements.query("metric == 'reached_rate'")["value"].count() == 2


@pytest.mark.parametrize("name", ["visits", "shares"])
def test_an_audits_table_that_no_rule_lets_out_stays_private(name):
    audited = AuditResult(details={name: [{"metric": "parity_kl", "outcome": "clinic"}]})
    run = run_of(exact_of(stored(), audited))
    assert run.table("shares").empty and "clinic" not in readable(run.report())
    assert list(run.private_table(name)["outcome"]) == ["clinic"]


def test_nights_are_followed_from_the_private_rows(spark, tmp_path):
    def night(day, targeted):
        date = dt.date(2026, 1, day)
        log = pd.DataFrame(
            {"user": USERS, "time": str(date), "campaign": "c", "targeted": targeted}
        )
        config = {"ads": {}, "limits": {"reached_gap": 0.3}}
        inputs = {"deliveries": log, "groups": GROUPS}
        return fairness.audit(config, spark=spark, date=date, output=tmp_path, **inputs)

    first = night(1, (GROUPS["side"] == "east").astype(int))
    second = night(2, GROUPS.index % 2)
    assert first.failed and not second.failed
    assert list(first.private_table("concealed").query(GAPS)["value"]) == [0.9375, 1]
    drift = second.table("drift").query(GAPS)
    assert set(drift["status"]) == {"ended"} and set(drift["p_change"]) == {0.049}
    for rows in (drift, second.table("trend"), fairness.open_history(tmp_path)):
        numbers = rows.query(GAPS).filter([*NUMBERS, "previous", "change"])
        assert len(numbers) and numbers.isna().all(axis=None)
    assert not fairness.open_run(tmp_path, "2026-01-01").judge({"reached_gap": 0.99}).failed

    shutil.rmtree(tmp_path / "private")
    assert "private folder is gone" in " ".join(night(3, GROUPS.index % 2).summary())
