import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.calibration.regions import Map
from fairness.ads.scan.chance import Cells, _Swap
from fairness.ads.scan.regions import circles, each_area
from fairness.ads.scan.significance import scan
from fairness.stats.audit import Sampling
from fairness.stats.measurement import Key


def scanned(site, rows, hits, user=None, regions=None):
    user = np.arange(len(site)) if user is None else user
    cells = Cells(*np.broadcast_arrays(user, site, rows, np.asarray(hits, float)))
    regions = regions or each_area(pd.DataFrame({"area": range(max(site) + 1)}))
    return scan(Key(campaign="c"), cells, regions, Sampling(replicates=199))


@given(st.integers(0, 10_000))
def test_the_value_is_half_of_the_largest_g_statistic(seed):
    rng = np.random.default_rng(seed)
    site, rows = np.arange(40) % 5, rng.integers(2, 9, 40)
    hits = rng.integers(1, rows)

    def g(inside):
        table = [[hits[at].sum(), (rows - hits)[at].sum()] for at in (inside, ~inside)]
        return stats.chi2_contingency(table, False, "log-likelihood").statistic

    expected = max(g(site == area) for area in range(5)) / 2
    assert scanned(site, rows, hits)[0].value == pytest.approx(expected, abs=1e-9)


def test_one_user_with_many_rows_is_one_witness():
    rows, hits = np.r_[500, np.ones(999, int)], np.r_[500, np.arange(999) % 3 == 0]
    measured, listed = scanned(np.arange(1000) % 20, rows, hits)
    assert measured.value > 100 and measured.evidence.p_value > 0.1 and not listed


def test_a_swap_among_like_users_keeps_all_hits():
    rng = np.random.default_rng(0)
    user, rows = np.repeat(np.arange(30), 3), np.tile([4, 2, 1], 30)
    cells = Cells(user, np.arange(90) % 7, rows, rng.binomial(rows, 0.4).astype(float))
    swap = _Swap(cells, rng)
    drawn = np.array([swap.hits_by_site() for _ in range(20)])
    assert drawn.sum(axis=1) == pytest.approx(cells.hits.sum()) and drawn.std(axis=0).all()


@pytest.mark.parametrize("regions", ["areas", "circles"])
def test_a_planted_region_is_found(regions):
    assert all(Map(planted=0.85, rows=3, places=3, regions=regions).night(0))


@pytest.mark.parametrize("alike", ["users", "visits"])
def test_fair_logs_with_dependent_rows_seldom_alarm(alike):
    town = Map(1500, rows=5, places=5, alike=alike)
    assert sum(town.night(seed, 39)[1] for seed in range(100)) <= 7


def test_listed_circles_do_not_overlap_and_both_directions_count():
    sites = pd.DataFrame({"lat": 0.0, "lon": np.arange(40) * 0.004})
    site = np.arange(4000) % 40
    rate = np.select([site < 4, site >= 36], [0.95, 0.05], 0.5)
    regions = circles(sites, np.bincount(site), [500, 1000])
    _, listed = scanned(site, 1, np.random.default_rng(0).random(4000) < rate, regions=regions)
    first, second = sorted(listed[:2], key=lambda region: region["lon"])
    assert first["rate"] > 0.9 and second["rate"] < 0.1
    for at, one in enumerate(listed):
        for other in listed[:at]:
            apart = 111_195 * np.hypot(one["lat"] - other["lat"], one["lon"] - other["lon"])
            assert apart >= 0.999 * (one["radius_m"] + other["radius_m"])


def test_one_odd_area_does_not_make_the_others_odd():
    site = np.arange(8000) % 4
    hits = np.random.default_rng(0).random(8000) < np.where(site == 2, 0.3, 0.5)
    assert [region["area"] for region in scanned(site, 1, hits)[1]] == [2]


def test_a_region_of_few_users_is_not_named_and_nothing_passes():
    site = np.r_[[0] * 8, 1 + np.arange(992) % 9]
    measured, listed = scanned(site, 1, np.r_[[1] * 8, np.arange(992) % 50 == 0])
    assert measured.evidence.ci_low > 0 and not listed and "too few users" in measured.reason
    assert measured.evidence.ci_high == np.inf
