import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from simcli.distribution import Distribution
from tests.distribution.helpers import make_ar1_correlation


def make_classes(dimension, positive, negative, **config):
    return Distribution(
        dimension=dimension, classes={"positive": positive, "negative": negative}, **config
    )


def compute_linear_rule_error(distance, prior):
    shift = special.logit(prior) / distance
    false_negative_rate = special.ndtr(-distance / 2 - shift)
    return prior * false_negative_rate + (1 - prior) * special.ndtr(shift - distance / 2)


@settings(max_examples=12)
@given(st.sampled_from([1, 2, 3, 100]), st.floats(-0.9, 0.9), st.floats(0.02, 0.98))
def test_classes_with_equal_covariances_have_the_error_of_the_linear_rule(dimension, rho, prior):
    matrix = make_ar1_correlation(dimension, rho)
    sd = np.geomspace(1e-3, 1e3, dimension)
    shared = {"sd": sd, "correlation": matrix}
    distribution = make_classes(dimension, {"mean": sd / dimension, **shared}, shared, prior=prior)
    distance = np.sqrt(np.linalg.inv(matrix).sum()) / dimension
    value, tolerance = distribution.bayes_error()
    assert abs(value - compute_linear_rule_error(distance, prior)) <= tolerance <= 1e-8


@pytest.mark.parametrize(("dimension", "ratio"), [(1, 1e5), (2, 300), (3, 10), (100, 1.1)])
def test_concentric_classes_have_the_error_of_a_sphere(dimension, ratio):
    distribution = make_classes(dimension, {"sd": ratio, "correlation": 0.3}, {"correlation": 0.3})
    radius_squared = 2 * dimension * np.log(ratio) / (1 - ratio**-2)
    expected = (
        stats.chi2.sf(radius_squared, dimension)
        + stats.chi2.cdf(radius_squared / ratio**2, dimension)
    ) / 2
    value, tolerance = distribution.bayes_error()
    assert abs(value - expected) <= tolerance <= 1e-8


MIXTURE = [
    {"weight": 1, "mean": "j/2", "sd": 0.7, "correlation": 0.5},
    {"weight": 3, "mean": -1, "sd": "1+j/4"},
]


def compute_class_densities(X, rho=-0.3):
    """The oracle: return prior × density for each class, computed by SciPy."""
    d = X.shape[1]
    j = np.arange(1, d + 1)
    first = stats.multivariate_normal(j / 2, 0.49 * (0.5 + 0.5 * np.eye(d))).pdf(X)
    second = stats.multivariate_normal(np.full(d, -1), np.diag((1 + j / 4) ** 2)).pdf(X)
    negative = stats.multivariate_normal(0 * j, make_ar1_correlation(d, rho)).pdf(X)
    return 0.3 * (first + 3 * second) / 4, 0.7 * negative


def make_mixture(dimension, **config):
    return make_classes(
        dimension,
        MIXTURE,
        {"correlation": make_ar1_correlation(dimension, -0.3)},
        prior=0.3,
        **config,
    )


@pytest.mark.parametrize("dimension", [1, 2, 4])
def test_a_mixture_has_the_log_odds_and_the_moments_of_its_components(dimension):
    distribution = make_mixture(dimension)
    j = np.arange(1, dimension + 1)
    X, z = distribution.sample(100_000, 0)
    positive, negative = compute_class_densities(X)
    np.testing.assert_allclose(distribution.log_odds(X), np.log(positive / negative), atol=1e-10)
    np.testing.assert_allclose(
        np.cov(X[z < 0].T), make_ar1_correlation(dimension, -0.3).squeeze(), atol=0.02
    )
    for points, weights in (distribution.sobol(2**16, 0), distribution.nodes()):
        np.testing.assert_allclose(weights @ points, 0.3 * (j / 2 - 3) / 4, atol=2e-3)
    value, tolerance = distribution.bayes_error()
    assert value == pytest.approx(
        weights @ special.expit(-abs(distribution.log_odds(points))), abs=1e-3
    )
    assert tolerance <= 1e-4
    low, high = distribution.extent().T
    assert (((low < X) & (high > X)).mean(axis=0) > 0.998).all()
    assert (high - low < 15).all()


def test_reduced_classes_give_the_bayes_error_of_the_original_classes():
    distribution = make_classes(
        6, [{"mean": "j/6", "sd": 2}, {"mean": -0.5}], {"correlation": 0.4}, prior=0.6
    )
    X, weights = distribution.sobol(2**18, 0)
    assert len(distribution.joint.reduce_dimension().axes) <= 5
    assert distribution.bayes_error()[0] == pytest.approx(
        weights @ (1 - abs(distribution.mean(X))) / 2, abs=5e-4
    )


REAL_CUTS = np.array([-np.inf, -30, -2.2, -0.3, 0, 0.4, 1.7, 5, np.inf])


def test_exact_integrals_in_one_dimension_are_accurate_for_any_real_cut():
    distribution = make_classes(
        1, [{"sd": 1e-4}, {"mean": 1000, "sd": 500}], {}, prior=0.2, label_noise=0.1
    )
    cuts = np.sort(np.append(REAL_CUTS, [-1e-4, 3e-4, 1200]))
    positive_mass = 0.1 * (special.ndtr(cuts / 1e-4) + special.ndtr(cuts / 500 - 2))
    expected = positive_mass - 0.8 * special.ndtr(cuts)
    error = abs(distribution.compute_integral_factors(0, cuts)[:, 0] - 0.8 * expected).max()
    assert error <= distribution.get_integral_tolerance() <= 1e-11
    log_odds, weights, cut_counts = distribution.build_gauss_rule(cuts[1:-1])
    signed_masses = np.bincount(cut_counts, weights * np.tanh(log_odds / 2)).cumsum()
    np.testing.assert_allclose(signed_masses, 0.8 * expected[1:], atol=1e-11)


def test_exact_integrals_in_two_dimensions_are_accurate():
    distribution = make_classes(2, {"correlation": 0.8}, {"mean": [1, -1], "sd": [0.01, 3]})
    table = (
        distribution.compute_integral_factors(0, REAL_CUTS)
        @ distribution.compute_integral_factors(1, REAL_CUTS).T
    )

    def compute_correlated_cdf(a, b):
        def evaluate_integrand(x):
            return stats.norm.pdf(x) * special.ndtr((b - 0.8 * x) / 0.6)

        return integrate.quad(evaluate_integrand, -10, np.clip(a, -10, 10), epsabs=1e-12)[0]

    for a, b in [(2, 3), (4, 4), (6, 2), (8, 5), (8, 8), (0, 5)]:
        negative = special.ndtr((REAL_CUTS[a] - 1) / 0.01) * special.ndtr((REAL_CUTS[b] + 1) / 3)
        error = abs(
            table[a, b] - (compute_correlated_cdf(REAL_CUTS[a], REAL_CUTS[b]) - negative) / 2
        )
        assert error <= distribution.get_integral_tolerance() <= 1e-8
