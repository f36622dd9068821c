from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.dense import all_pairs_gain, distances
from fairness.ads.sweep import Topic, _solve
from tests.solvers.cases import contrast, random_profiles


def test_a_sweep_is_optimal_under_limits_that_bind_at_every_k_some_or_none():
    rng = np.random.default_rng(0)
    profiles, scores = random_profiles(rng, 40, 20, visits=9), rng.random(40)
    contrasts = contrast(1.0 * (scores > 0.5), 1.0 * (scores <= 0.5))[None]
    ks, limits = [0.5, 1.0, 2.0], [0.01, 0.4, 1.0]
    scale = SimpleNamespace(digits=2, profiles=lambda visits: profiles)
    ads = SimpleNamespace(
        k=ks,
        parity=SimpleNamespace(epsilon=limits),
        generic_revenue=1,
        targeted_revenue=2,
        solver_seconds=3600,
    )
    topic = Topic("travel", np.arange(40), {2: scores}, scores)

    policies = _solve(scale, topic, None, contrasts, ads, None)

    assert [(p.epsilon, p.k) for p in policies] == [(e, k) for e in [None, *limits] for k in ks]
    reused = [p.targeting is policies[ks.index(p.k)].targeting for p in policies[3:]]
    assert reused == [False] * 3 + [True, False, False] + [True] * 3
    apart = distances(profiles, profiles)
    for policy in policies[3:]:
        best = all_pairs_gain(apart, 2 * scores - 1, policy.k, contrasts, policy.epsilon)
        assert policy.expected_revenue == pytest.approx(40 + best, abs=1e-6)
