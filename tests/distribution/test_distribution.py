import doctest
import pickle
import subprocess
import sys

import numpy as np
import pytest

from simcli.distribution import Distribution
from simcli.distribution import distribution as distribution_module
from simcli.distribution.integration import integrator
from tests.distribution.helpers import (
    make_stream,
)


def test_a_label_is_positive_where_its_uniform_number_is_below_p():
    n = 300_000
    X, z = Distribution(dimension=2, probability="x1*x2").draw_sample(n, make_stream)
    np.testing.assert_array_equal(X.T, [make_stream(1).random(n), make_stream(2).random(n)])
    np.testing.assert_array_equal(z, np.where(make_stream(0).random(n) < X.prod(axis=1), 1, -1))
    assert X.flags.f_contiguous


def test_a_sample_is_reproducible_and_attains_the_bayes_error():
    sine = Distribution(dimension=1, log_odds="a*sin(4*pi*x1)", parameters={"a": "2e0"})
    X, z = sine.sample(1e5, np.random.default_rng(0))
    np.testing.assert_array_equal(z, sine.sample(100_000, 0)[1])
    assert np.mean(z * sine.mean(X) < 0) == pytest.approx(sine.bayes_error()[0], abs=0.005)


@pytest.mark.parametrize("config", [{"probability": "x1"}, {"log_odds": "logit(x1)"}])
def test_p_mu_and_the_log_odds_agree(config):
    distribution = Distribution(dimension=1, **config)
    x = np.linspace(0.1, 0.9, 9)
    np.testing.assert_allclose(distribution.probability(x), x)
    np.testing.assert_allclose(distribution.mean(x[:, None]), 2 * x - 1, atol=1e-15)
    np.testing.assert_allclose(distribution.log_odds(list(x)), np.log(x / (1 - x)), atol=1e-15)


def test_normal_scores_are_finite_on_every_scramble():
    sphere = Distribution(dimension=20, log_odds="sum(ndtri(x)**2) - d")
    for seed in range(20):
        assert np.isfinite(sphere.log_odds(sphere.sobol(1024, make_stream(seed))[0])).all()


def test_a_pickle_includes_the_computed_integrals(monkeypatch):
    original = Distribution(dimension=2, log_odds="3*x1-x2^2")

    def compute_integrals(distribution):
        factors = distribution.compute_integral_factors(1, [0.3]).tolist()
        return distribution.bayes_error(), distribution.get_integral_tolerance(), factors

    expected = compute_integrals(original)
    pickled = pickle.dumps(original)
    distribution_module._get_shared_integrator.cache_clear()
    monkeypatch.delattr(integrator, "build_table_grid")
    monkeypatch.delattr(integrator, "integrate_2d")
    assert compute_integrals(pickle.loads(pickled)) == expected


def test_a_bayes_error_in_one_dimension_imports_neither_scipy_nor_numba():
    script = (
        "import sys; from simcli.distribution import Distribution;"
        "wave = Distribution(dimension=1, probability='expit(sin(9*x1))');"
        "wave.bayes_error(); wave.conditions(); wave.sample(10); wave.nodes();"
        "print({'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_docstring_examples_pass():
    failed, attempted = doctest.testmod(distribution_module)
    assert failed == 0
    assert attempted > 10


@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize(
    "features", [{"kind": "beta", "a": 2, "b": 1}, {"kind": "density", "formula": "x1"}]
)
def test_sobol_points_and_nodes_follow_the_features(features, dimension):
    distribution = Distribution(dimension=dimension, log_odds=0, features=features)
    for X, weights in (distribution.sobol(2**14, make_stream(0)), distribution.nodes()):
        assert X.flags.f_contiguous
        assert weights @ X[:, 0] == pytest.approx(2 / 3, abs=1e-4)
