import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.dense import dense_emd
from fairness.solvers import exact_transport
from fairness.solvers.clustered import ward_clusters
from fairness.solvers.distance import visit_shares
from fairness.solvers.emd import Transport
from fairness.solvers.lp import solve_policies
from tests.solvers.cases import contrast, populations, random_profiles, two_groups


@settings(max_examples=60)
@given(populations(most=250))
def test_sparse_emd_equals_dense_emd(population):
    profiles, rng = population
    left, right = two_groups(rng, profiles.shape[0])
    emd = Transport(profiles).distance(left, right)
    assert emd.value == pytest.approx(dense_emd(profiles, left, right), abs=1e-9)
    assert (emd.method, emd.low, emd.high, emd.failure) == ("exact", None, None, None)


@settings(max_examples=60)
@given(populations(most=250), st.sampled_from([1, 5, 500]))
def test_clustered_bounds_hold_the_exact_value(population, clusters):
    profiles, rng = population
    sides, transport = two_groups(rng, profiles.shape[0]), Transport(profiles)
    emd, exact = transport.distance(*sides, clusters=clusters), dense_emd(profiles, *sides)
    assert transport.distance(*sides, clusters=clusters, bounds=False).value == emd.value
    assert emd.value == pytest.approx(exact, abs=0.02 if emd.method == "approximate" else 1e-9)
    if emd.method == "approximate":
        assert emd.low <= exact <= emd.high
        assert emd.low <= emd.value <= emd.high


@given(populations(), st.sampled_from([0.2, 1, 3]))
def test_theorem_1_an_individually_fair_policy_has_a_parity_gap_of_at_most_k_emd(population, k):
    profiles, rng = population
    sides = two_groups(rng, profiles.shape[0])
    (policy,) = solve_policies(profiles, (sides[0] + rng.random(len(sides[0]))) / 2, [k])
    emd = Transport(profiles).distance(*sides)
    assert abs(contrast(*sides) @ policy.targeting) <= k * emd.value + 1e-8


@given(populations(), st.sampled_from([0.2, 1]))
def test_theorem_1_some_individually_fair_policy_reaches_that_gap(population, k):
    profiles, rng = population
    sides = two_groups(rng, profiles.shape[0])
    (widest,) = solve_policies(profiles, (1 + contrast(*sides)) / 2, [k])
    emd = Transport(profiles).distance(*sides)
    assert contrast(*sides) @ widest.targeting == pytest.approx(k * emd.value, abs=1e-8)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ([1, 0, 0], [0, 1, 0], 0.25),
        ([1, 0, 0], [0, 0, 7], 1),
        ([2, 0, 0], [0, 1, 1], 0.625),
        ([1, 1, 0], [0, 1, 1], 0.5),
        ([1, 2, 3], [0.1, 0.2, 0.3], 0),
    ],
)
def test_three_users_by_hand(left, right, expected):
    profiles = visit_shares(np.array([[4, 0, 0], [3, 1, 0], [0, 0, 1]]))
    assert Transport(profiles).distance(left, right).value == pytest.approx(expected)


def test_on_two_cells_the_standard_error_is_that_of_two_proportions():
    left = np.arange(150) < 100
    cell = np.r_[np.arange(100) < 80, np.arange(50) < 15] * 1
    emd = Transport(visit_shares(np.eye(2)[cell])).distance(left, ~left)
    assert emd.value == pytest.approx(0.8 - 0.3)
    assert emd.standard_error == pytest.approx(np.sqrt(0.8 * 0.2 / 100 + 0.3 * 0.7 / 50))


def test_ward_finds_neighbourhoods_among_more_users_than_it_samples():
    rng = np.random.default_rng(0)
    home = rng.integers(0, 4, 5_000)
    profiles = visit_shares(20 * np.eye(4)[home] + rng.integers(0, 3, (5_000, 4)))
    cluster = ward_clusters(profiles, np.ones(5_000), 4, rng)
    assert len(set(zip(home, cluster, strict=True))) == len(set(cluster)) == 4


def test_a_solver_that_stops_early_gives_a_reason_and_no_number(monkeypatch):
    monkeypatch.setattr(exact_transport, "_PIVOTS", 3)
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="numItermax"):
        emd = Transport(random_profiles(rng, 80, 20)).distance(*two_groups(rng, 80))
    assert emd.value is None
    assert "not solved" in emd.failure


@pytest.mark.parametrize("left", [[0, 0], [2, -1], [1, np.nan], [1, np.inf], [1]])
def test_bad_weights_are_refused(left):
    with pytest.raises(ValueError, match="weight"):
        Transport(visit_shares(np.eye(2))).distance(left, [1, 1])
