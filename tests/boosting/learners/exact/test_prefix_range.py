import numba
import numpy as np
import pytest

from simcli.boosting.learners.exact.prefix_range import LANE_COUNT, compute_prefix_range


@numba.njit
def compute_range_compiled(sites, weights, bins, multipliers, rises, falls):
    compute_prefix_range(sites, weights, bins, multipliers, rises, falls)


@pytest.mark.parametrize("site_count", [0, 1, 50])
def test_the_simd_prefix_range_equals_the_numpy_definition(site_count):
    rng = np.random.default_rng(0)
    weights = rng.integers(-999, 999, 50, np.int32)
    bins = rng.integers(0, 200, 50, np.uint8)
    multipliers = rng.integers(0, 3, (200, LANE_COUNT), np.int32)
    sites = rng.integers(0, 50, site_count, np.uint32)
    expected, actual = np.ones((2, 2, LANE_COUNT), np.int32)
    compute_prefix_range(sites, weights, bins, multipliers, *expected)
    compute_range_compiled(sites, weights, bins, multipliers, *actual)
    np.testing.assert_array_equal(actual, expected)
