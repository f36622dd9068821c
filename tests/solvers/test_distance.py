import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

from benchmarks.dense import distances
from fairness.solvers.distance import checked_profiles, merge_identical, mix_scales, visit_shares
from tests.solvers.cases import populations, random_profiles


def test_shares_add_repeated_entries_and_leave_the_counts_alone():
    counts = sparse.csr_array(([1.0, 2.0, 1.0, 0.0, 5.0], [1, 0, 1, 0, 2], [0, 3, 5]))
    assert visit_shares(counts).toarray().tolist() == [[0.5, 0.5, 0], [0, 0, 1]]
    assert counts.data.tolist() == [1, 2, 1, 0, 5]


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([[1, 0], [0, 0]], "Row 1 has no visits"),
        ([[2, -1]], "not negative"),
        ([[1, np.nan]], "finite"),
        ([[1, np.inf]], "finite"),
        ([1, 2], "users by cells"),
    ],
)
def test_bad_counts_are_refused(counts, message):
    with pytest.raises(ValueError, match=message):
        visit_shares(np.array(counts))


def test_counts_are_not_mistaken_for_shares():
    with pytest.raises(ValueError, match="visit_shares"):
        checked_profiles(sparse.csr_array([[1, 2]]))


def test_users_merge_when_their_shares_are_equal():
    distinct, row_of = merge_identical(visit_shares(np.array([[1, 2], [2, 1], [3, 6], [0, 1]])))
    assert row_of.tolist() == [0, 1, 0, 2]
    assert distinct.toarray()[:, 0].tolist() == [1 / 3, 2 / 3, 0]


def test_mixed_scales_tell_near_from_far():
    block, district = visit_shares(np.eye(3)), visit_shares(np.array([[1, 0], [1, 0], [0, 1]]))
    mixed = mix_scales([block, district])
    assert distances(mixed, mixed)[0].tolist() == [0, 0.5, 1]
    with pytest.raises(ValueError, match="same users"):
        mix_scales([block, district[:2]])


@given(populations(most=25))
def test_mixed_scales_are_the_mean_total_variation_and_a_metric(population):
    fine, rng = population
    scales = [fine, random_profiles(rng, fine.shape[0], 3)]
    mixed = checked_profiles(mix_scales(scales))
    apart = distances(mixed, mixed)
    halves = [np.abs(p.toarray()[:, None] - p.toarray()).sum(axis=2) / 2 for p in scales]
    np.testing.assert_allclose(apart, np.mean(halves, axis=0), atol=1e-12)
    assert np.all(apart[:, None, :] <= apart[:, :, None] + apart[None] + 1e-12)
    assert apart.max() <= 1
