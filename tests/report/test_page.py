import re
from collections import Counter

from fairness.report import coverage, listings
from fairness.report.figures import FIGURES
from fairness.report.page import render
from tests.report.stored import compared, stored, whole_run


def sections(page):
    return re.findall(r'<section id="(\w+)"', page)


def test_every_figure_is_on_the_page(awkward_page):
    # Maps stand beside the findings that they explain.
    assert set(re.findall(r'data-figure="(\w+)"', awkward_page)) == set(FIGURES) - {
        "heat_maps",
        "fence",
        "scan",
    }
    assert "Too much ▲ and too little ▼" in awkward_page


def test_ids_are_unique_and_every_link_stays_inside_the_page(awkward_page):
    ids = Counter(re.findall(r' id="([^"]+)"', awkward_page))
    assert max(ids.values()) == 1
    links = re.findall(r'href="([^"]*)"', awkward_page) + re.findall(r"url\((.*?)\)", awkward_page)
    assert all(link.startswith("data:") or link[1:] in ids for link in links)


def test_sections_without_data_are_left_out():
    assert sections(render(stored())) == ["data", "method"]
    emd = compared("emd", 0.6, attribute="gender", group="female", digits=3)
    page = render(stored([emd]))
    assert sections(page) == ["findings", "policies", "data", "method"]
    assert page == render(stored([emd]))


def test_what_is_missing_is_shown_with_its_reason(awkward_page):
    for text in ("only 3 users are interested", "Tuvalu", "Only 62% of the users", "bad time: 10"):
        assert text in awkward_page
    assert "does not show compliance with any law" in awkward_page


def test_a_run_without_evidence_claims_nothing():
    page = render(stored([{"metric": "popularity_kl", "recommender": "live", "value": 0.3}]))
    assert "No comparison was tested against chance" in page
    assert "Measured 0.3, with no estimate of what chance alone gives" in page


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
    assert coverage.groups(run).rows == [["age", "inferred", "2", "150", "50\n25.0%"]]
    assert coverage.withheld(run).rows == [
        ["age", "every result", "1", "old"],
        ["age", "some results", "1", "young"],
    ]
    assert not listings.not_computed(run)


def test_200_groups_and_20_recommenders_make_a_bounded_page_that_says_what_it_omits():
    recommenders = [f"recommender {n}" for n in range(20)]
    run = whole_run([f"group {n}" for n in range(200)], recommenders, side=6, mapped=1)
    page = render(run)
    assert len(page.encode()) < 2_500_000
    assert page.count("<svg") < 150
    assert "14 of 200 rows are drawn" in page
    assert "10 of 20 panels are drawn" in page
    assert all(f"Recommender “{name}”" in page for name in recommenders)
