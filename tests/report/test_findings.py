import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairness.report import words
from fairness.report.caveats import first_screen_notes
from fairness.report.changes import changes
from fairness.report.findings import STATUSES, findings
from fairness.report.headline import headline, summary
from fairness.report.stories import stories
from fairness.report.telling import tell
from fairness.results.manifest import ComparedNight
from fairness.stats.causes import Cause, Note
from tests.report.facts import named, numbers
from tests.report.stored import compared, stored

LIMITS = {"parity_kl": 0.1}
YESTERDAY = {"comparison": ComparedNight(date=dt.date(2026, 3, 8))}


def parity(group, value, recommender="live", **more):
    key = {"recommender": recommender, "attribute": "country", "group": group}
    return compared("parity_kl", value, **key, **more)


def ranking(rows, column="group"):
    return [(getattr(found, column), found.status) for found in findings(stored(rows))]


def test_breaches_lead_and_passes_are_no_findings():
    rows = [
        parity("passes", 0.11, limit=0.1),
        parity("undecided", 0.2, limit=0.1),
        parity("no limit", 0.9),
        parity("just over", 0.3, limit=0.1),
        parity("far over", 0.6, limit=0.1),
        parity("noise", 0.12),
    ]
    assert ranking(rows) == [
        ("far over", "breach"),
        ("just over", "breach"),
        ("undecided", "inconclusive"),
        ("no limit", "signal"),
    ]


def test_a_simulation_is_one_finding_at_its_longest_replay_after_real_logs():
    replays = [
        parity("a", 5 - steps / 100, "mf", steps=steps, limit=0.1) for steps in (10, 50, 100)
    ]
    rows = [*replays, parity("a", 0.3, limit=0.1)]
    assert ranking(rows, "steps") == [(None, "breach"), (100, "breach")]


def test_a_breach_at_a_short_replay_does_not_hide_behind_a_pass_at_the_longest():
    rows = [
        parity("a", 0.9, "mf", steps=10, limit=0.1),
        parity("a", 0.1, "mf", steps=100, limit=0.1),
    ]
    assert ranking(rows, "steps") == [(10, "breach")]
    head = headline(stored(rows, limits=LIMITS))
    assert (head.status, numbers(head.text)) == ("breach", [1]) and "simulation" in head.text


def test_one_system_cannot_fill_the_first_screen():
    rows = [parity(group, 2, "loud", limit=0.1) for group in "abcd"]
    rows.append(parity("a", 0.3, "quiet", limit=0.1))
    assert [name for name, _ in ranking(rows, "recommender")[:2]] == ["loud", "quiet"]


def test_a_low_ratio_is_the_bad_one_and_its_limit_is_a_floor():
    key = {"campaign": "loans", "attribute": "gender", "baseline": 0.95, "limit": 0.8}
    rows = [
        compared("delivered_impact_ratio", ratio, group=group, **key)
        for group, ratio in {"a": 0.6, "b": 0.4, "c": 1}.items()
    ]
    worst, second = findings(stored(rows))
    assert (worst.group, second.group) == ("b", "a")
    assert numbers(worst.in_numbers) == [0.4, 0.95, 0.4, 0.5, 0.8] and "floor" in worst.in_numbers


def test_the_summary_says_what_breached_for_whom_and_by_how_much():
    run = stored([parity("Italy", 0.5, limit=0.1)], limits=LIMITS)
    head, first, *_ = summary(run)
    assert numbers(head) == [1] and named(head, "live") == ["live"]
    assert named(first, "live", "Italy", STATUSES["breach"]) == [
        STATUSES["breach"],
        "live",
        "Italy",
    ]
    assert numbers(first) == [0.5, 0.1, 0.35, 0.45, 0.1]
    assert first.endswith(tell(stories(run)[0]).step)


def test_without_limits_it_says_so_and_shows_the_strongest_evidence_without_a_claim():
    run = stored([parity("a", 0.11), parity("b", 0.14)])
    first, second, *_ = summary(run)
    assert headline(run).status == "signal" and numbers(first) == [0, 2]
    [found, _] = findings(run)
    assert (found.group, found.status) == ("b", "chance")
    assert found.metric.title in found.title and "No difference is beyond chance" in second


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ([parity("a", 0.1, limit=0.1)], "pass"),
        ([parity("a", 0.1, limit=0.1), parity("b", 0.2, limit=0.1)], "inconclusive"),
        ([{"metric": "parity_kl", "verdict": "too_small"}], "inconclusive"),
        (
            [parity("a", 0.1, limit=0.1), {"metric": "parity_kl", "verdict": "too_small"}],
            "inconclusive",
        ),
        (
            [{"metric": "parity_kl", "verdict": "inconclusive", "reason": "no match"}],
            "inconclusive",
        ),
        ([], "untested"),
    ],
)
def test_missing_evidence_is_never_an_all_clear(rows, status):
    assert headline(stored(rows, limits=LIMITS)).status == status


def test_a_small_p_value_is_not_beyond_chance_while_the_interval_holds_zero():
    assert ranking([parity("a", 0.3, ci_low=-0.1)]) == [("a", "chance")]


def test_a_distance_between_two_groups_is_one_finding():
    rows = [compared("emd", 0.6, attribute="gender", group=group, digits=2) for group in "fm"]
    assert ranking(rows) == [("f", "signal")]


def test_a_custom_criterion_is_a_comparison():
    row = compared("even_classes", 0.5, recommender="live", limit=0.1)
    [found] = findings(stored([row], criteria=[{"name": "even_classes"}]))
    assert (found.metric.name, found.status) == ("even_classes", "breach")


@pytest.mark.parametrize("cause", Cause)
def test_a_finding_goes_by_its_causes_and_not_by_their_words(cause):
    """A user's name for a group can stand in any note."""
    words_of_all = (
        "shut out: concealed: no evidence: , but the disparity is beyond chance; no pass: x"
    )
    row = {"metric": "parity_kl", "verdict": "inconclusive", "notes": (Note(cause, words_of_all),)}
    [found] = findings(stored([row]))
    assert found.is_shut_out == (cause is Cause.SHUT_OUT)
    assert found.is_unmeasured == (cause is not Cause.CONCEALED)


def test_a_concealed_value_still_says_whether_it_was_tested_and_is_beyond_chance():
    hidden, untested = Note(Cause.CONCEALED, "few people"), Note(Cause.NO_EVIDENCE, "one user")
    key = {"metric": "parity_kl", "recommender": "live", "attribute": "country"}
    rows = [
        key | {"group": "a", "notes": (hidden,), "beyond_chance": True},
        key | {"group": "b", "notes": (hidden,)},
        key | {"group": "c", "notes": (untested, hidden)},
    ]
    assert ranking(rows) == [("a", "signal"), ("b", "chance"), ("c", "untested")]


def test_what_bars_a_pass_is_not_held_against_a_breach():
    notes = Note(Cause.NO_PASS, "days are missing"), Note(Cause.REMARK, "against Austria")
    rows = [parity("a", 0.9, limit=0.1, notes=notes), parity("b", 0.2, limit=0.1, notes=notes)]
    breach, undecided = (found.remark.lower() for found in findings(stored(rows)))
    assert "against austria" in breach and "days are missing" not in breach
    assert "days are missing" in undecided


def test_the_first_screen_says_what_passes_assume():
    def assuming(text):
        return (Note(Cause.ASSUMPTION, text), Note(Cause.REMARK, "an aside"))

    passing = parity("a", 0.1, limit=0.1, notes=assuming("labels are right; all of them"))
    run = stored([passing, parity("b", 0.9, limit=0.1, notes=assuming("homes are known"))])
    [note] = first_screen_notes(run)
    assert "labels are right; all of them" in note and "aside" not in note


def test_changes_count_breaches_that_began_went_on_and_ended():
    nights = {"A": ("pass", 0.5), "B": ("breach", 0.9), "C": ("breach", 0.1), "D": ("pass", 0.1)}
    nights |= {"E": ("pass", 0.4), "F": nights["B"], "G": nights["B"]}
    drift = [
        parity(group, value, limit=0.1, previous=0.12, change=value - 0.12, previous_verdict=then)
        for group, (then, value) in nights.items()
    ]
    drift[0]["p_change"], drift[2]["status"] = 0.01, "ended"
    tally, first = changes(stored(drift, drift=drift, manifest=YESTERDAY))
    assert numbers(tally) == [8, 2026, 2, 3, 1]
    assert named(tally, "ended", "continuing", "new") == ["new", "continuing", "ended"]
    assert numbers(first) == [0.12, 0.5] and named(first, *nights) == ["A"]
    assert "beyond chance" in first


def test_a_breach_with_nothing_to_compare_it_with_is_not_lost_from_the_changes():
    old = parity("a", 0.1, limit=0.1, previous=0.1, change=0, previous_verdict="pass")
    run = stored([old, parity("b", 0.9, limit=0.1)], drift=[old], manifest=YESTERDAY)
    assert list(map(numbers, changes(run))) == [[8, 2026], [1]]


def test_changes_say_why_there_is_no_comparison_and_name_missed_nights():
    comparison = ComparedNight(reason="the grid changed", missed_nights=[dt.date(2026, 3, 7)])
    why, missed = changes(stored(manifest={"comparison": comparison}))
    assert "the grid changed" in why and numbers(missed) == [1, 7, 2026]


def test_the_largest_gap_stands_for_its_settings_even_if_another_is_surer():
    key = {"topic": "shoes", "attribute": "gender", "group": "f", "k": 1, "baseline": 0}
    rows = [
        compared("parity_gap", 0.028, margin=0.001, digits=2, **key),
        compared("parity_gap", 0.063, margin=0.04, digits=3, **key),
    ]
    [found] = findings(stored(rows))
    assert numbers(found.in_numbers)[0] == 6.3 and found.settings == 2


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("St._Stephen%27s_Cathedral", "St. Stephen's Cathedral"),
        ("Sch%C3%B6nbrunn", "Schönbrunn"),
        ("100% Bio", "100% Bio"),
        ("50%ab off_sale", "50%ab off_sale"),
    ],
)
def test_a_name_from_a_web_address_is_decoded(name, shown):
    assert words.place(name) == shown


@given(st.floats(1e-8, 1 - 1e-8))
def test_a_share_never_rounds_to_nothing_or_everything(share):
    assert words.percent(share) not in ("0%", "0.0%", "100%", "100.0%")


@given(st.text(), st.integers(6, 80))
def test_a_name_fits_on_one_line(text, most):
    name = words.name(text, most)
    assert len(name) <= most
    assert len(name.splitlines()) <= 1
