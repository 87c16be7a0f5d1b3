import numpy as np
import pytest

from simcli.distribution import Distribution
from simcli.distribution.integration import qmc_points

FEATURES = [
    "uniform",
    {"kind": "beta", "a": [1, 2, 3, 4, 5], "b": 2},
    {"kind": "density", "formula": "1+x2*x5"},
    {"kind": "density", "formula": "exp(-900*(x2-x5)^2)"},
]


@pytest.mark.parametrize("features", FEATURES)
def test_points_generated_in_blocks_equal_the_cached_points(features, monkeypatch):
    distribution = Distribution(dimension=5, log_odds="x2-x4", features=features)
    X, weights = distribution.sobol(1000, np.random.default_rng(0))
    monkeypatch.setattr(qmc_points, "MAX_CACHED_COORDINATES", 700)
    points = distribution.make_point_set(1000, np.random.default_rng(0))
    assert max(block.size for block in points.iter_blocks()) <= 700
    np.testing.assert_array_equal(np.hstack(list(points.iter_blocks())), X.T)
    np.testing.assert_array_equal(points.get_columns([0, 4]), X.T[[0, 4]])
    np.testing.assert_array_equal(points.weights, weights)
    np.testing.assert_array_equal(points.mean, distribution.mean(X))
    np.testing.assert_array_equal(points.log_odds, distribution.log_odds(X))


@pytest.mark.parametrize(
    "features", ["uniform", *FEATURES[2:], {"kind": "density", "formula": "x2>x5"}]
)
def test_points_near_a_jump_give_the_mass_of_a_thin_strip(features):
    distribution = Distribution(dimension=5, probability="x2>0.4", features=features)
    points = distribution.make_point_set(2**14, np.random.default_rng(0), refine_jumps=True)
    X = points.get_columns().T
    weights = points.weights
    reference_X, reference_weights = distribution.sobol(2**18, np.random.default_rng(0))
    marginal_density = reference_weights @ (abs(reference_X[:, 1] - 0.4) < 0.02) / 0.04
    assert weights @ (abs(X[:, 1] - 0.4) < 1e-6) == pytest.approx(2e-6 * marginal_density, rel=0.1)
    assert weights @ X[:, 4] == pytest.approx(reference_weights @ reference_X[:, 4], abs=2e-3)
