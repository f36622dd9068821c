import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairness.pipeline.config.load import load_config
from fairness.report.figures import PANELS
from fairness.report.headline import completeness, headline, summary
from fairness.report.listings import data
from fairness.report.page import render
from fairness.results.notes import with_reasons
from fairness.runtime.errors import ConfigError
from fairness.stats.causes import Cause, Note
from tests.report.packed import table_in, told_findings, unpacked
from tests.report.stored import compared, many_campaigns, stored, whole_run


def sections(page):
    return re.findall(r'<(?:section|details class="section") id="(\w+)"', page)


def test_every_figure_is_on_the_page_but_the_maps_which_stories_draw(awkward_page):
    maps = {"heat_maps", "recommender_maps", "fence", "scan"}
    assert set(re.findall(r'data-figure="(\w+)"', awkward_page)) == set(PANELS) - {*maps, "offers"}
    described = unpacked(awkward_page)["maps"]
    assert {(bool(own["areas"]), bool(own["marks"])) for own in described} == {
        (False, True),  # Places that are shown too much.
        (True, False),  # A fence.
        (True, True),  # Regions.
    }


def test_ids_are_unique_and_every_link_stays_inside_the_page(awkward_page):
    ids = Counter(re.findall(r' id="([^"]+)"', awkward_page))
    assert max(ids.values()) == 1
    markup = awkward_page.partition("<script")[0]
    links = re.findall(r'href="([^"]*)"', markup) + re.findall(r"url\((.*?)\)", markup)
    links = [link.partition("?")[0] for link in links if not link.startswith("../../index.html")]
    assert all(link.startswith("data:") or link[1:] in {*ids, ""} for link in links)


def test_sections_without_data_are_left_out():
    assert sections(render(stored())) == ["findings", "data", "method"]
    emd = compared("emd", 0.6, attribute="gender", group="female", digits=3)
    page = render(stored([emd]))
    assert sections(page) == ["findings", "comparisons", "campaigns", "data", "method"]
    assert page == render(stored([emd]))


def test_what_is_missing_is_shown_with_its_reason(awkward_page):
    for text in ("only 3 users are interested", "Tuvalu", "Only 62% of the users", "bad time: 10"):
        assert text in awkward_page
    assert "does not show compliance with any law" in awkward_page


def test_a_run_without_evidence_claims_nothing():
    run = stored([{"metric": "popularity_kl", "recommender": "live", "value": 0.3}])
    assert [row.status for row in table_in(render(run), "comparisons")] == ["untested"]
    assert headline(run).status != "pass" and completeness(run.manifest).status == "untested"


def test_groups_are_accounted_for():
    key = {"metric": "parity_kl", "attribute": "age", "group_source": "inferred"}
    small = {"verdict": "too_small", "reason": "fewer than 10 users"}
    run = stored(
        [
            {"metric": "users", "value": 200},
            {"metric": "labelled_users", "attribute": "age", "value": 150},
            {**key, "recommender": "a", "group": "young", "value": 0.1},
            {**key, "recommender": "b", "group": "young", **small},
            {**key, "recommender": "a", "group": "old", **small},
        ]
    )
    assert data.groups(run).rows == [["age", "inferred", "2", "150", "50\n25.0%"]]
    assert data.withheld(run).rows == [
        ["age", "every result", "1", "old"],
        ["age", "some results", "1", "young"],
    ]
    assert not data.not_computed(run)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: whole_run([f"group {n}" for n in range(500)], ["live"], side=6),
        lambda: many_campaigns(2000, side=45),
    ],
    ids=["500 groups", "2,000 campaigns over 2,000 areas"],
)
def test_a_large_run_makes_a_small_page_that_still_has_every_finding(make):
    run = make()
    page = render(run)
    assert len(page.encode()) < 6_000_000 and page.count("<tr") < 2_000
    told = {each.anchor for each in told_findings(page) if each.status == "breach"}
    breaches = run.measurements.query("verdict == 'breach'")
    assert len(told) == len(
        breaches.drop_duplicates(["metric", "recommender", "campaign", "group"])
    )


SMALL = whole_run(["a", "b", "c"], ["live"], ["mf"], side=3)


@settings(max_examples=12)
@given(st.integers(0, 10_000))
def test_any_part_of_a_run_can_be_told(seed):
    """A report that cannot be drawn would cost a night its result."""
    rng = np.random.default_rng(seed)

    def thinned(rows):
        return rows[rng.random(len(rows)) < rng.choice([0, 0.5, 1])].reset_index(drop=True)

    details = {name: thinned(rows) for name, rows in SMALL.details.items()}
    details["shares"] = details["shares"].drop_duplicates(["metric", "steps", "group"])
    details["shares"].loc[rng.random(len(details["shares"])) < 0.5, "outcome"] = None
    rows = SMALL.measurements[rng.random(len(SMALL.measurements)) < 0.6].reset_index(drop=True)
    is_concealed = rng.random(len(rows)) < 0.2
    rows.loc[is_concealed, ["value", "baseline", "ci_low", "ci_high", "p_adjusted"]] = np.nan
    rows["notes"] = [(Note(Cause.CONCEALED, "few people"),) * int(own) for own in is_concealed]
    run = replace(SMALL, measurements=with_reasons(rows), details=details)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fairness.report.page.inline_svg", lambda *_: "")
        text = render(run).partition("<script")[0] + " ".join(summary(run))
    assert not re.findall(r"\b(?:nan|NaT|None(?![ .]))\b", text)


@pytest.mark.parametrize(
    "url",
    ["https://a.example/{z}/{x}/{y}.png?key=1", "https://a.example/map", "https://a b/{z}{x}{y}"],
)
def test_tiles_need_a_plain_address(url):
    with pytest.raises(ConfigError, match="give `tiles` as"):
        load_config({"report": {"tiles": url}}, {"recommendations"})
