"""Decimal reference values are from mpmath, between the roots; the others are closed forms."""

from math import acos, asinh, log, pi, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from simcli.distribution import Distribution
from tests.distribution.helpers import compute_risk

SINE_ERROR = 0.23557377172509108


SADDLE_ERROR = 0.24708989607694579


def integrate_piecewise(function, *edges):
    return integrate.quad(function, edges[0], edges[-1], points=edges[1:-1], epsabs=1e-14)[0]


def compute_peak_error(width):
    excess = integrate_piecewise(
        lambda u: compute_risk(-2 + 6 * np.exp(-u * u)) - compute_risk(2), 0, sqrt(log(3)), 3, 10
    )
    return compute_risk(2) + 2 * width * excess


def assert_bayes_error(expected, max_tolerance, **config):
    value, tolerance = Distribution(**config).bayes_error()
    assert abs(value - expected) <= tolerance <= max_tolerance


@pytest.mark.parametrize(
    ("dimension", "log_odds", "expected", "max_tolerance"),
    [
        (1, 0, 0.5, 1e-12),
        (1, 800, 0.0, 1e-12),
        (1, "8*(x1-0.5)", 0.16874931316053389, 1e-12),
        (1, "2*sin(4*pi*x1)", SINE_ERROR, 1e-12),
        (1, "2*sin(400*pi*x1)", SINE_ERROR, 1e-12),
        (1, "2*sin(40000*pi*x1)", SINE_ERROR, 1e-2),  # exceeds the bisection budget
        (1, "10*abs(x1-0.37)-2", 0.2337469340351544, 1e-12),
        (1, "2000*(x1-0.3137)", log(2) / 1000, 1e-12),
        (1, "1e9*(x1-0.3137)", 2e-9 * log(2), 1e-12),
        (1, "log(x1/(1-x1))", 0.25, 1e-12),
        (1, "(x1-0.5)/abs(x1-0.5)", compute_risk(1), 1e-12),
        (
            1,
            "x1^2-0.6*x1+0.09",
            integrate_piecewise(lambda x: compute_risk((x - 0.3) ** 2), 0, 0.3, 1),
            1e-12,
        ),
        (1, "-2+6*exp(-((x1-0.4321)/0.002)^2)", compute_peak_error(0.002), 1e-12),
        (1, "-2+6*exp(-((x1-0.4321)/1e-8)^2)", compute_peak_error(1e-8), 1e-12),
        (
            1,
            lambda X: -2 + 6 * np.exp(-(((X - 0.4321) / 2e-4) ** 2)),
            compute_peak_error(2e-4),
            1e-12,
        ),
        (100, "2*sin(4*pi*x77)", SINE_ERROR, 1e-12),
        (2, "16*(0.16-sum((x-0.5)**2))", 0.23571527004425473, 1e-9),
        (2, "24*(x1-0.5)*(x2-0.5)", SADDLE_ERROR, 1e-9),
        (2, lambda X: 24 * (X - 0.5).prod(axis=1), SADDLE_ERROR, 1e-9),
        (2, "8*(x2-0.5-0.2*sin(2*pi*x1))", 0.16550375840181865, 1e-9),
        (2, "2*sin(8*pi*(x1+x2))", SINE_ERROR, 1e-9),
        (2, "log(x1/x2)", 1 - log(2), 1e-9),
        (100, "24*(x3-0.5)*(x50-0.5)", SADDLE_ERROR, 1e-9),
        (10, "2*(x1+x2+x3+x4+x5-2.5)", 0.28569304872294447, 2e-5),
        (
            6,
            "sum(ndtri(x)**2)-d",
            integrate_piecewise(lambda s: compute_risk(s - 6) * stats.chi2.pdf(s, 6), 0, 6, 99),
            1e-4,
        ),
    ],
)
def test_the_tolerance_bounds_the_error_for_a_log_odds(
    dimension, log_odds, expected, max_tolerance
):
    assert_bayes_error(expected, max_tolerance, dimension=dimension, log_odds=log_odds)


@pytest.mark.parametrize(
    ("dimension", "probability", "expected", "max_tolerance"),
    [
        (1, "0.1+0.8*(x1>0.3137)", 0.1, 1e-12),
        (1, lambda X: 0.1 + 0.3 * (X > 0.3137), 0.1 + 0.3 * 0.6863, 1e-12),
        (1, "0.1+0.3*(abs(x1-0.3)<1e-7)", 0.1 + 6e-8, 1e-12),
        (1, "0.4*(sin(5*x1)>0.99999999)", 0.16 * acos(0.99999999), 1e-12),
        (1, "floor(1000*x1)/2000", 999 / 4000, 1e-12),
        (1, "sqrt(x1)/2", 1 / 3, 1e-12),
        (2, "clip((28-50*norm(x-0.5))/20, 0, 1)", 0.22135286163166764, 1e-9),
        (2, "abs(x1-x2)/2", 1 / 6, 1e-9),
        (2, "norm(x)/4", (sqrt(2) + asinh(1)) / 12, 1e-9),
        (2, "0.4*(norm(x-0.4321)<0.3)", 0.4 * pi * 0.09, 1e-9),
        (2, "0.4*(norm(x-0.4321)<0.001)", 0.4 * pi * 1e-6, 1e-9),
        (2, "0.4*(abs(x1-x2)<1e-4)", 0.4 * (2e-4 - 1e-8), 1e-9),
        (2, lambda X: 0.4 * (np.hypot(*(X - [0.4321, 0.47]).T) < 0.02), 0.4 * pi * 4e-4, 1e-5),
        (2, lambda X: np.maximum(0.4 - 40 * np.hypot(*(X - 0.43).T), 0), 0.4 * pi / 3e4, 1e-9),
        (3, "0.4*(norm(x-0.5)<0.4)", 0.4 * 4 / 3 * pi * 0.064, 2e-4),
        (4, "0.4*(max(x)<0.02)", 0.4 * 0.02**4, 2e-4),
        (20, "0.1+0.8*(x1+x2+x3+x4+x5>2.5)", 0.1, 2e-4),
        (100, "mean(x^2)/2", 1 / 6, 1e-4),
    ],
)
def test_the_tolerance_bounds_the_error_for_a_probability(
    dimension, probability, expected, max_tolerance
):
    assert_bayes_error(expected, max_tolerance, dimension=dimension, probability=probability)


@pytest.mark.parametrize(
    ("dimension", "probability", "features", "expected", "max_tolerance"),
    [
        (1, "expit(2*sin(4*pi*x1))", {"kind": "beta", "a": 2, "b": 5}, 0.22810032759554787, 1e-12),
        (2, "x1*x2/2", {"kind": "beta", "a": [0.5, 2], "b": [0.5, 5]}, 1 / 14, 1e-9),
        (4, "x2*x3*x4/2", {"kind": "beta", "a": [9, 1, 2, 3], "b": 1}, 1 / 8, 2e-5),
        (1, "x1", {"kind": "density", "formula": "1e-30*(x1<0.3)"}, 0.15, 1e-12),
        (2, "x1/2", {"kind": "density", "formula": "x1>x2"}, 1 / 3, 1e-9),
        (5, "x1/2", {"kind": "density", "formula": "x1+x2+x3"}, 5 / 18, 2e-5),
    ],
)
def test_the_bayes_error_is_weighted_by_the_feature_density(
    dimension, probability, features, expected, max_tolerance
):
    assert_bayes_error(
        expected, max_tolerance, dimension=dimension, probability=probability, features=features
    )


SHAPES = st.floats(-2, 3).map(lambda exponent: 10**exponent)


@given(SHAPES, SHAPES)
def test_any_beta_density_is_integrated_to_full_accuracy(a, b):
    expected = (a * special.betainc(a + 1, b, 0.5) + b * special.betainc(b + 1, a, 0.5)) / (a + b)
    assert_bayes_error(
        expected, 1e-12, dimension=1, probability="x1", features={"kind": "beta", "a": a, "b": b}
    )


@given(st.floats(0, 1), st.floats(0, 8))
def test_any_linear_log_odds_is_integrated_to_full_accuracy(root, exponent):
    slope = 10**exponent
    half_integrals = np.log(2) - np.logaddexp(0, -slope * np.array([root, 1 - root]))
    assert_bayes_error(
        half_integrals.sum() / slope, 1e-12, dimension=1, log_odds=f"{slope}*(x1-{root})"
    )


def compute_entropy(log_odds):
    return special.entr(special.expit(log_odds)) + special.entr(special.expit(-log_odds))


TWONORM_ENTROPY = integrate.quad(lambda z: compute_entropy(8 + 4 * z) * stats.norm.pdf(z), -10, 10)[
    0
]


@pytest.mark.parametrize(
    ("config", "expected", "max_tolerance"),
    [
        ({"dimension": 1, "probability": "x1"}, 0.5, 1e-11),
        ({"dimension": 2, "probability": "x1*(x2>0.4)"}, 0.3, 1e-8),
        ({"dimension": 3, "probability": "mod(sum(x), 1)"}, 0.5, 2e-4),
        ({"kind": "twonorm"}, TWONORM_ENTROPY, 1e-8),
        ({"kind": "nested_spheres", "label_noise": 0.1}, compute_entropy(np.log(9)), 1e-4),
    ],
)
def test_the_tolerance_bounds_the_error_of_an_expectation(config, expected, max_tolerance):
    value, tolerance = Distribution(**config).expectation(compute_entropy)
    assert abs(value - expected) <= tolerance <= max_tolerance
