import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fairness.recommenders.models.factorisation import CONFIDENCE_PER_VISIT, best_factors


@given(st.integers(0, 1000), st.sampled_from([0.001, 0.1]))
def test_factors_are_the_dense_weighted_least_squares(seed, decay):
    rng = np.random.default_rng(seed)
    counts, others = rng.poisson(0.5, (12, 7)), rng.normal(size=(7, 3))
    found = best_factors(sparse.csr_array(counts), others, decay)
    for visits, factors in zip(counts, found, strict=True):
        root = np.sqrt(1 + CONFIDENCE_PER_VISIT * visits)
        penalty = np.sqrt(decay * np.count_nonzero(visits)) * np.eye(3)
        left = np.vstack([root[:, None] * others, penalty])
        right = np.append(root * (visits > 0), np.zeros(3))
        np.testing.assert_allclose(factors, np.linalg.lstsq(left, right)[0], atol=1e-9)
