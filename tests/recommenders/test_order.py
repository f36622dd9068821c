"""Scores, ranks and ties, against every order of the ties and under other ids."""

import math
from itertools import chain, groupby, permutations, product

import numpy as np
import pandas as pd
import pytest

import fairness
from fairness.runtime.errors import InputError
from tests.recommenders.test_hits import QUICK, SCORES, by_the_book, overall

pytestmark = pytest.mark.usefixtures("no_report")

TOP = 3


def tied_lists():
    rng = np.random.default_rng(0)
    rows = [(f"u{u}", v, float(rng.integers(3))) for u in range(24) for v in rng.permutation(8)[:5]]
    went = [(f"u{u}", v) for u in range(24) for v in rng.permutation(8)[: 1 + u % 3]]
    lists = pd.DataFrame(rows, columns=["user", "venue", "score"])
    return lists, pd.DataFrame(went, columns=["user", "venue"])


def every_order(rows):
    best_first = sorted(zip(rows["score"], rows["venue"], strict=True), reverse=True)
    ties = ([venue for _, venue in tied] for _, tied in groupby(best_first, lambda it: it[0]))
    return [list(chain(*parts)) for parts in product(*map(permutations, ties))]


@pytest.mark.each_engine(long_on_jvm=True)
def test_ties_count_as_the_mean_of_their_orders_whatever_the_ids(spark):
    lists, went = tied_lists()
    section = {"top_k": TOP, "position_weighting": "log", "locations": {"kind": "venue"}}
    groups = pd.Series({f"u{user}": "ab"[user % 2] for user in range(24)}, name="side")
    venues = pd.DataFrame({"venue": range(8), "lat": np.arange(8) + 1.0, "lon": 20.0})

    def audited(seed):
        names = np.random.default_rng(seed).permutation(8)
        frames = {"recommendations": lists, "outcomes": went, "venues": venues}
        renamed = {
            name: rows.assign(venue=names[rows["venue"]]).sample(frac=1, random_state=seed)
            for name, rows in frames.items()
        }
        homes = pd.DataFrame({"user": groups.index, "lat": 0.0, "lon": 20.0})
        config = QUICK | {"recommenders": section}
        return fairness.audit(config, spark=spark, groups=groups, homes=homes, **renamed)

    run, other = audited(1), audited(2)
    scores, degrees, exposure = [], [], np.zeros(8)
    for user, rows in lists.groupby("user"):
        orders, own = every_order(rows), set(went.loc[went["user"] == user, "venue"])
        scores.append(np.mean([by_the_book(order, own, TOP) for order in orders], axis=0))
        degrees.append(np.mean([order[:TOP] for order in orders]) + 1)
        for order, place in product(orders, range(TOP)):
            exposure[order[place]] += 1 / math.log2(place + 2) / len(orders)
    gini = np.abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean())
    found = overall(run, [*SCORES, "distance_km", "exposure_gini"]).squeeze()
    assert list(found[SCORES]) == pytest.approx(list(np.mean(scores, axis=0)))
    assert found["distance_km"] == pytest.approx(111.195 * np.mean(degrees), rel=1e-4)
    assert found["exposure_gini"] == pytest.approx(gini)
    key = ["metric", "group"]
    values = [each.measurements.set_index(key)["value"].sort_index() for each in (run, other)]
    pd.testing.assert_series_equal(*values)
    assert any("tied scores" in warning for warning in run.manifest["warnings"])


BY_SCORE = pd.DataFrame(
    [(user, f"v{at}", 1 - at / 10, at + 1) for user in range(6) for at in range(4)],
    columns=["user", "venue", "score", "rank"],
)
SECOND = pd.DataFrame({"user": range(6), "venue": "v1"})


def test_scores_order_lists_whose_ranks_say_nothing(spark):
    log = pd.concat(
        BY_SCORE.assign(recommender=name, rank=rank)
        for name, rank in {"ranked": BY_SCORE["rank"], "none": np.nan, "zeros": 0}.items()
    )
    config = QUICK | {"recommenders": {"top_k": 2}}
    run = fairness.audit(config, spark=spark, recommendations=log, outcomes=SECOND)
    assert overall(run)["mrr"].to_dict() == {"ranked": 0.5, "none": 0.5, "zeros": 0.5}
    assert any("of zeros have one rank" in warning for warning in run.manifest["warnings"])


def test_ranks_against_scores_are_refused_until_one_is_chosen(spark):
    def mrr(**spec):
        frames = {"recommendations": BY_SCORE.assign(rank=5 - BY_SCORE["rank"]), "outcomes": SECOND}
        run = fairness.audit(QUICK | {"inputs": {"recommendations": spec}}, spark=spark, **frames)
        return overall(run)["mrr"].item()

    with pytest.raises(InputError, match=r'lowest score.*order = "score"'):
        mrr()
    assert (mrr(order="score"), mrr(order="rank")) == pytest.approx((1 / 2, 1 / 3))


def test_stored_lists_are_ordered_as_a_fresh_read_orders_them(spark, tmp_path):
    lists, _ = tied_lists()
    lists["time"] = np.resize(["2026-01-02 09:00", "2026-01-02 15:00"], len(lists))
    (tmp_path / "lists").mkdir()
    config = QUICK | {
        "inputs": {"recommendations": {"path": str(tmp_path / "lists")}},
        "recommenders": {"top_k": 1, "locations": {"kind": "venue"}},
    }
    groups = pd.Series({f"u{user}": "ab"[user % 2] for user in range(24)}, name="side")
    for part in range(2):  # Each list is spread over both files.
        lists[np.arange(len(lists)) // 2 % 2 == part].to_csv(tmp_path / f"lists/{part}.csv")
        stored = fairness.audit(config, spark=spark, groups=groups, output=tmp_path / "out")
    fresh = fairness.audit(config, spark=spark, groups=groups)
    first, second = (run.measurements.query("metric == 'parity_kl'") for run in (stored, fresh))
    assert list(first["value"]) == pytest.approx(list(second["value"])) and first["value"].all()


def test_the_study_and_reranking_owe_nothing_to_ids(spark, tmp_path):
    rng, (lists, _) = np.random.default_rng(0), tied_lists()
    venues = pd.DataFrame({"venue": range(8), "lat": 48 + rng.random(8), "lon": 16 + rng.random(8)})
    visits = lists[["user", "venue"]].assign(time="2026-01-02")  # A user's are all at one moment.
    groups = pd.Series({f"u{user}": "ab"[user % 2] for user in range(24)}, name="side")
    section = {
        "locations": {"kind": "venue"},
        "study": {"models": ["random"], "steps": [2], "candidates": 3},
        "rerank": {"strength": 0.0, "length": 2},
    }

    def found(names):
        frames = {"recommendations": lists, "checkins": visits, "venues": venues}
        renamed = {name: rows.assign(venue=names[rows["venue"]]) for name, rows in frames.items()}
        config = QUICK | {"recommenders": section}
        output = tmp_path / str(hash(tuple(names)))
        run = fairness.audit(config, spark=spark, groups=groups, output=output, **renamed)
        shown = run.private_table("reranked").query("recommender == 'default'")
        values = run.measurements.query("recommender == 'random'").sort_values(["metric", "group"])
        return list(values["value"].dropna()), list(shown.sort_values(["user", "rank"])["lat"])

    (values, shown), (other_values, other_shown) = found(np.arange(8)), found(rng.permutation(8))
    assert values and values == pytest.approx(other_values)
    assert len(shown) == 48 and shown == other_shown
