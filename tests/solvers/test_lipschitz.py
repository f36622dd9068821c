import math

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from benchmarks.dense import distances
from fairness.solvers.distance import visit_shares
from fairness.solvers.lipschitz import PairAudit, audit_pairs
from fairness.solvers.lp import solve_policies
from tests.solvers.cases import populations, random_profiles

TWINS = visit_shares(np.ones((2, 3)))


@given(populations(most=600))
def test_logged_probabilities_agree_with_brute_force(population):
    profiles, rng = population
    users, ks = profiles.shape[0], [0, 0.5, 2, math.inf]
    rates = profiles @ rng.random(profiles.shape[1]) ** 2 if users % 2 else rng.random(users)
    audit = audit_pairs(profiles, 4 * rates, np.full(users, 4), ks, exact=np.ones(users, bool))
    upper = np.triu_indices(users, 1)
    gap, apart = np.abs(rates[:, None] - rates)[upper], distances(profiles, profiles)[upper]
    with np.errstate(divide="ignore"):
        slopes = gap[gap > 1e-9] / apart[gap > 1e-9].round(12)
    assert audit.violating_share == pytest.approx([np.sum(slopes > k) / len(gap) for k in ks])
    assert audit.smallest_k == pytest.approx(slopes.max(initial=0), rel=1e-4)


def test_few_impressions_prove_nothing():
    assert audit_pairs(TWINS, [3, 0], [3, 3], [0, 1]) == PairAudit([0, 0], 0, 2, 0)


def test_many_impressions_prove_that_twins_differ():
    audit = audit_pairs(TWINS, [900, 100], [1000, 1000], [5, math.inf])
    assert audit == PairAudit([1, 0], math.inf, 2, 2)


def test_the_smallest_k_is_the_gap_between_simultaneous_intervals():
    profiles = visit_shares(np.array([[1, 1], [2, 0], [0, 1]]))
    audit = audit_pairs(profiles, [80, 10, 0], [100, 50, 0], [1])
    high = stats.binomtest(80, 100).proportion_ci(1 - 0.05 / 2)
    low = stats.binomtest(10, 50).proportion_ci(1 - 0.05 / 2)
    assert audit.smallest_k == pytest.approx((high.low - low.high) / 0.5)
    assert audit.users == 2


def test_a_policy_passes_at_its_own_k_whether_logged_or_sampled():
    rng = np.random.default_rng(0)
    profiles, impressions = random_profiles(rng, 400, 30, visits=9), rng.integers(1, 2_000, 400)
    (policy,) = solve_policies(profiles, rng.random(400), [1])
    rates, ks = policy.targeting, [0.5, 1]
    logged = audit_pairs(profiles, rates * impressions, impressions, ks, exact=impressions > 0)
    sampled = audit_pairs(profiles, rng.binomial(impressions, rates), impressions, ks)
    assert logged.violating_share[0] > sampled.violating_share[0] > 0
    assert logged.violating_share[1] == sampled.violating_share[1] == 0
    assert sampled.smallest_k < logged.smallest_k == pytest.approx(1)


@pytest.mark.parametrize(
    ("targeted", "impressions", "message"),
    [
        ([2, 0], [1, 1], "between 0"),
        ([math.nan, 0], [1, 1], "between 0"),
        ([1], [1], "each profile"),
        ([1, 0], [1, 0], "two users"),
    ],
)
def test_bad_counts_are_refused(targeted, impressions, message):
    with pytest.raises(ValueError, match=message):
        audit_pairs(TWINS, targeted, impressions, [1])
