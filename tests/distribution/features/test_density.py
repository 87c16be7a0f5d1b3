import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from simcli.distribution import Distribution
from simcli.distribution import distribution as distribution_module
from simcli.distribution.features import density
from simcli.errors import InputError

NARROW_PEAK = "exp(-sum((x-0.5)^2)/(2*0.02^2))"


CENTRE = [0.21, 0.63, 0.37, 0.55, 0.71, 0.3, 0.44, 0.62, 0.28, 0.77]


def make_distribution(formula, dimension=1, **config):
    features = {"kind": "density", "formula": formula}
    return Distribution(dimension=dimension, features=features, **(config or {"log_odds": "x1"}))


# A dimension, a density, and a statistic that is uniform under it.
CASES = {
    "mild": (3, "x1*(x3<x1)", lambda X: X[:, 2] / X[:, 0]),
    "peak": (3, NARROW_PEAK, lambda X: stats.chi2.cdf((((X - 0.5) / 0.02) ** 2).sum(axis=1), 3)),
    "corner": (3, "exp(-30*sum(x))", lambda X: stats.gamma.cdf(30 * X.sum(axis=1), 3)),
    "ridge": (4, "exp(-((x2-x4)/1e-4)^2/2)", lambda X: stats.norm.cdf((X[:, 1] - X[:, 3]) / 1e-4)),
    "ring": (2, "0.3<norm(x-0.5)<0.31", lambda X: (((X - 0.5) ** 2).sum(axis=1) - 0.09) / 0.0061),
    "two boxes": (
        2,
        "(0.2<x1<0.2001)*(0.7<x2<0.7001) + (0.6<x1<0.6003)*(0.1<x2<0.1001)",
        lambda X: (X[:, 0] - np.where(X[:, 0] < 0.5, 0.2, 0.5999)) / 4e-4,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_samples_points_and_nodes_follow_the_density(case):
    dimension, formula, statistic = CASES[case]
    distribution = make_distribution(formula, dimension)
    assert stats.kstest(statistic(distribution.sample(20_000, 0)[0]), "uniform").pvalue > 0.001
    for X, weights in (distribution.sobol(2**16, np.random.default_rng(0)), distribution.nodes()):
        assert len(X) == 2**16
        assert 1 / (weights @ weights) > 0.65 * len(X)
        assert weights.max() <= 1.01 * distribution.bound_point_mass(2**16) < 100 / 2**16
        masses, _ = np.histogram(statistic(X), 8, (0, 1), weights=weights)
        np.testing.assert_allclose(masses, 1 / 8, atol=3e-3)


@pytest.mark.parametrize("centre", [0.3, CENTRE])
def test_a_small_dense_ball_contributes_to_the_bayes_error(centre):
    distribution = make_distribution(
        "where(norm(x-c)<0.2, 5000, 1)",
        10,
        probability="where(norm(x-c)<0.2, 0.7, 0.001)",
        parameters={"c": centre},
    )
    volume = np.pi**5 / 120 * 0.2**10
    mass = 5000 * volume / (1 + 4999 * volume)
    value, tolerance = distribution.bayes_error()
    assert abs(value - (0.001 + 0.299 * mass)) <= tolerance < 3e-5


def test_nodes_in_one_dimension_are_the_quantiles_of_a_narrow_density():
    X, weights = make_distribution("exp(-((x1-0.3)/1e-5)^2/2)").nodes(1000)
    np.testing.assert_allclose(
        stats.norm.cdf(X[:, 0], 0.3, 1e-5), np.arange(0.5, 1000) / 1000, atol=1e-5
    )
    np.testing.assert_allclose(weights, 1e-3, rtol=0.01)


def test_the_search_finds_a_narrow_peak():
    X, _ = make_distribution("1+1000*(abs(x1-0.3)<1e-6)").sample(10_000, 0)
    assert stats.binomtest(int((abs(X - 0.3) < 1e-6).sum()), 10_000, 0.002 / 1.002).pvalue > 0.001


def test_a_draw_on_a_peak_that_the_search_missed_raises_an_error():
    distribution = make_distribution(lambda X: 1 + 50 * (abs(X[:, 0] - 0.31371) < 2e-7))
    with pytest.raises(InputError, match=r"density is 51 at x1 = 0\.3137\d*, above the bound"):
        distribution.sample(8_000_000, 0)


def test_sampling_restarts_with_a_larger_bound_when_a_weight_exceeds_it():
    distribution = make_distribution(lambda X: X[:, 0] ** 2)
    distribution.joint.features.max_weight = 1.0
    assert stats.kstest(distribution.sample(20_000, 0)[0][:, 0] ** 3, "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x1-0.5", r"non-negative, got -0\.\d+ at x1 = 0\.[0-4]"),
        ("1/sqrt(x1)", "unbounded"),
        ("1/sqrt(1-x1)", "unbounded"),
        ("0*x1", "density is 0"),
    ],
)
def test_an_invalid_density_is_rejected(formula, message):
    with pytest.raises(InputError, match=message):
        make_distribution(formula)


def test_a_pickle_includes_the_fitted_proposal(monkeypatch):
    distribution = make_distribution(NARROW_PEAK, 3)
    pickled = pickle.dumps(distribution)
    distribution_module._get_shared_integrator.cache_clear()
    monkeypatch.delattr(density, "fit_proposal")
    np.testing.assert_array_equal(pickle.loads(pickled).nodes(64)[0], distribution.nodes(64)[0])


def test_samples_and_nodes_do_not_depend_on_simd_extensions():
    script = (
        "import hashlib; from simcli.distribution import Distribution\n"
        f"for formula in ['{NARROW_PEAK}', 'exp(-(norm(x-0.5)-0.3)^2/1e-4)']:\n"
        "    peaked = Distribution(dimension=3, log_odds='x1', "
        "features={'kind': 'density', 'formula': formula})\n"
        "    points = peaked.sample(999, 0)[0].tobytes() + peaked.nodes()[0].tobytes()\n"
        "    print(hashlib.sha1(points).hexdigest())"
    )
    extensions = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    without_simd = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(extensions),
        "OPENBLAS_CORETYPE": "Nehalem",
    }
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | overrides)
        for overrides in ({}, without_simd)
    }
    assert len(outputs) == 1
