"""Which findings are one story, and what each kind of story says."""

import datetime as dt
import tomllib

from fairness.report import record
from fairness.report.headline import headline
from fairness.report.listings import policies
from fairness.report.over_nights import since_when
from fairness.report.stories import stories
from fairness.report.telling import tell
from fairness.results.manifest import ComparedNight
from fairness.stats.causes import Cause, Note
from tests.report.facts import named, numbers
from tests.report.stored import compared, stored

NAMES = {
    f"1:{n}": name
    for n, name in enumerate(["Mall Outlet 1", "Mall Outlet 2 and 2 more", "Opera", None, "Zoo"])
}
PLACES = [{"location": at, "name": name, "lat": 1, "lon": 2} for at, name in NAMES.items()]
EVERYONE = [0.07, 0.07, 0.36, 0.3, 0.2]
STEERED = 0.9, [0.25, 0.23, 0.2, 0.2, 0.12]


def parity(group, value, limit=0.1, metric="parity_kl", **more):
    key = {"recommender": "live", "attribute": "country", "group": group}
    return compared(metric, value, limit=limit, **key | more)


def with_shares(probes, *more, **details):
    """`probes` has each group's value, and its shares of the places."""
    rows = [parity(group, value) for group, (value, _) in probes.items()]
    shares = [
        row
        | {"axis": "location", "outcome": place, "target": target, "probe": probe, "total": 4000}
        for row, (_, own) in zip(rows, probes.values(), strict=True)
        for place, target, probe in zip(NAMES, EVERYONE, own, strict=True)
    ]
    return stored(
        [*rows, *more],
        limits={"parity_kl": 0.1},
        shares=shares,
        places=PLACES,
        locations={"kind": "decimal", "digits": 0},
        **details,
    )


def test_a_bias_its_mirror_and_its_other_metrics_are_one_story_and_another_bias_is_not():
    run = with_shares(
        {
            "steered": STEERED,
            "mirror": (0.4, [0.01, 0.01, 0.42, 0.33, 0.23]),
            "to the zoo": (0.6, [0.07, 0.07, 0.36, 0.1, 0.4]),
        },
        parity("steered", 0.5, None, "calibration_kl"),
        parity("steered", 0.9, recommender="mf", steps=10),
    )
    told = [[finding.group for finding in story.findings] for story in stories(run)]
    assert told == [["steered", "mirror", "steered"], ["to the zoo"], ["steered"]]
    assert named(stories(run)[0].others_in_breach, "steered", "mirror", "to the zoo") == ["mirror"]
    # Three breaches in the log, one in the simulation, and two stories of the log.
    assert numbers(f"{headline(run).text} {headline(run).detail}") == [3, 1, 2]


def test_a_group_that_only_lacks_the_favoured_places_is_in_that_story_even_if_they_are_pooled():
    run = with_shares({"steered": STEERED, "other": (0.4, [0.0, 0.01, 0.42, 0.34, 0.23])})
    shares = run.details["shares"]
    shares.loc[
        (shares["group"] == "other") & (shares["outcome"] == "1:1"), ["outcome", "target"]
    ] = None, 0.14
    shares.drop(shares.query("group == 'other' and outcome == '1:0'").index, inplace=True)
    assert [len(story.findings) for story in stories(run)] == [2]


def test_the_cause_is_told_in_shares_and_counts_with_a_plain_size():
    outlets = {"by": "name", "kind": "Mall Outlet", "places": 3, "probe": 0.521, "target": 0.15}
    outlets["margin"] = 0.01
    run = with_shares({"Italy": STEERED}, kind_shares=[parity("Italy", 0) | outlets])
    cause, size, lack = tell(stories(run)[0]).what
    assert named(cause, "Italy", "Mall Outlet", "Opera") == ["Mall Outlet", "Italy"]
    assert numbers(cause) == [1, 2, 48, 1900, 4000, 14]  # The third outlet has no part in it.
    assert numbers(size) == [(25 - 7) + (23 - 7), 100]
    assert named(lack, "Italy", "Mall Outlet", "Opera") == ["Opera", "Italy"]
    assert numbers(lack) == [20, 800, 4000, 36]


def test_the_map_numbers_the_tables_places_and_a_shared_place_lists_its_venues():
    venues = [
        {"location": "1:1", "position": at, "name": name}
        for at, name in enumerate(["Shoe%27s", "Hats", "Mall Outlet 2"])
    ]
    table, drawn = tell(stories(with_shares({"Italy": STEERED}, place_venues=venues))[0]).details()
    numbered = {number: name for _, number, name in drawn.numbered}
    assert numbered == {
        1: "Mall Outlet 1",
        2: "Shoe's",
        3: "Opera",
        4: "1.0000°N 2.0000°E",
        5: "Zoo",
    }
    assert [row[0] for row in table.rows] == list("12345") and table.rows[2][1] == "Opera"
    assert table.rows[1][1].value == "Shoe's; Hats; Mall Outlet 2"


def repaired(worst_after):
    key = {
        "metric": "parity_kl",
        "recommender": "live",
        "attribute": "country",
        "held_out": "users",
    }
    curve = [
        key | {"strength": 0, "kl": 0.3, "worst_kl": 0.9, "score_kept": 1, "chosen": False},
        key
        | {"strength": 0.5, "kl": 0.1, "worst_kl": worst_after, "score_kept": 0.97, "chosen": True},
    ]
    cost = key | {"metric": "hit_rate", "group": "Italy", "value": 0.38, "change": -0.02}
    run = with_shares({"Italy": STEERED}, rerank_curve=curve, rerank_cost=[cost | {"chosen": True}])
    return tell(stories(run)[0])


def test_the_cost_of_a_repair_stands_in_its_story_with_the_limit_if_it_falls_short():
    short, enough = repaired(0.2), repaired(0.05)
    assert numbers(short.repair) == [0.5, 0.9, 0.2, 0.5, 0.1, 1, 97, 40, 38]
    assert numbers(enough.repair) == [0.5, 0.9, 0.05, 0.1, 97, 40, 38]
    assert short.step != enough.step and not short.config


def test_without_a_repair_the_story_gives_the_config_that_measures_one():
    config = tomllib.loads(tell(stories(with_shares({"Italy": STEERED}))[0]).config)
    assert config["recommenders"]["rerank"] == {"criterion": "parity_kl", "attribute": "country"}


def test_a_delivery_says_how_many_more_people_it_must_reach():
    key = {"campaign": "loans", "attribute": "gender"}
    rates = [
        {"metric": "reached_rate", "group": group, "value": rate, "users": 1000, **key}
        for group, rate in (("f", 0.2), ("m", 0.5))
    ]
    gap = compared("reached_gap", 0.3, 0, limit=0.1, direction="higher", group="m", **key)
    ratio = compared("reached_impact_ratio", 0.4, 1, limit=0.8, group="f", **key)
    [story] = stories(stored([gap, ratio, *rates]))
    [what] = tell(story).what
    assert named(what, "m", "f") == ["f", "m"] and numbers(what) == [20, 200, 1000, 50]
    assert numbers(tell(story).repair) == [(0.8 * 0.5 - 0.2) * 1000]


def test_an_open_verdict_says_what_would_decide_it():
    notes = Note(Cause.ASSUMPTION, "7 labels are right"), Note(Cause.UNDECIDED, "4 times the users")
    idle = {"metric": "hit_rate_gap", "limit": 0.1, "verdict": "inconclusive"}
    run = stored(
        [parity("a", 0.2, notes=notes), idle | {"notes": (Note(Cause.UNMEASURED, "0 rows"),)}]
    )
    undecided, unmeasured = map(tell, stories(run))
    assert numbers(undecided.step) == [4] and "undecided:" not in undecided.step.lower()
    assert unmeasured.what == ["0 rows."] and unmeasured.step


def test_a_story_says_since_when_and_whether_the_change_is_beyond_chance():
    def said(p_change):
        row = parity("a", 0.9)
        run = stored(
            [row],
            manifest={"comparison": ComparedNight(date=dt.date(2026, 3, 8))},
            breaches=[row | {"status": "continuing", "since": dt.date(2026, 3, 1)}],
            drift=[row | {"previous": 0.8, "p_change": p_change}],
        )
        return since_when(run, stories(run)[0].lead)

    assert numbers(said(0.4)) == [1, 2026, 8, 2026, 0.8]
    assert "beyond chance" in said(0.01) and "beyond chance" not in said(0.4)


def test_a_topic_has_one_price_in_the_cells_that_earn_most():
    rows = [
        {"metric": metric, "topic": "shoes", "digits": digits, "k": k, "value": value}
        for digits, k, price, revenue in [(2, 1, 0.6, 110), (3, 1, 0.2, 130), (3, 2, 0.1, 140)]
        for metric, value in (("price_of_fairness", price), ("expected_revenue", revenue))
    ]
    [price] = policies.price(stored(rows)).rows
    assert price[0] == "shoes" and numbers(" ".join(price)) == [3, 1, 130, 20]


def test_visits_that_are_not_the_rows_of_an_input_are_explained():
    def said(visits):
        counts = [{"metric": "users", "value": 9}, {"metric": "checkins", "value": visits}]
        return record.history(stored(counts))

    assert numbers(said(990)) == [990, 9] and numbers(said(2500)) == [2500, 9]
    assert "check-ins" in said(2500) and "check-ins" not in said(990)
