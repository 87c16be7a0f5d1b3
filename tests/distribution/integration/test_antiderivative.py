"""The integrals of exact scoring. In d = 2 they also test `table_2d`."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from simcli.distribution import Distribution
from tests.distribution.helpers import (
    CLIPPED_CUTS,
    CUTS,
)


def compute_integral_table(distribution):
    """Return E[μ(X) 1{X1 <= a, X2 <= b}] for each a and b in `CUTS`."""
    return (
        distribution.compute_integral_factors(0, CUTS)
        @ distribution.compute_integral_factors(1, CUTS).T
    )


@given(st.floats(0, 1), st.floats(-3, 5))
def test_the_integral_in_one_dimension_is_exact_across_a_jump_and_a_steep_root(jump, exponent):
    slope = 10**exponent
    formula = f"expit({slope}*(x1-0.4))/2 + 0.4*(x1>{jump})"
    distribution = Distribution(dimension=1, probability=formula)
    smooth = np.log1p(np.expm1(np.minimum(slope, 1) * CLIPPED_CUTS) * special.expit(-0.4 * slope))
    if slope > 1:
        smooth = np.logaddexp(0, slope * (CLIPPED_CUTS - 0.4)) - np.logaddexp(0, -0.4 * slope)
    expected = smooth / slope + 0.8 * np.maximum(CLIPPED_CUTS - jump, 0) - CLIPPED_CUTS
    error = np.abs(distribution.compute_integral_factors(0, CUTS)[:, 0] - expected).max()
    assert error / 2 <= distribution.get_integral_tolerance() <= 1e-11


def compute_beta_moment(a, b, exponent):
    return (
        special.betainc(a + exponent, b, CLIPPED_CUTS)
        * special.beta(a + exponent, b)
        / special.beta(a, b)
    )


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.5), (0.05, 3), (2, 0.1), (40, 60)])
def test_the_integrals_are_weighted_by_a_beta_density(a, b):
    univariate = Distribution(
        dimension=1, probability="(1+x1)/2", features={"kind": "beta", "a": a, "b": b}
    )
    np.testing.assert_allclose(
        univariate.compute_integral_factors(0, CUTS)[:, 0],
        compute_beta_moment(a, b, 1),
        rtol=0,
        atol=1e-12,
    )
    features = {"kind": "beta", "a": [a, 1.5], "b": [b, 0.7]}
    bivariate = Distribution(dimension=2, probability="(1+x1*x2^2)/2", features=features)
    error = np.abs(
        compute_integral_table(bivariate)
        - np.outer(compute_beta_moment(a, b, 1), compute_beta_moment(1.5, 0.7, 2))
    ).max()
    assert error <= bivariate.get_integral_tolerance() <= 1e-8


def compute_gauss_table(function, breakpoints):
    """The oracle: a product rule on every box between the cuts and the breakpoints."""
    edges = np.unique(np.concatenate([CLIPPED_CUTS, breakpoints, np.linspace(0, 1, 41)]))
    nodes, weights = np.polynomial.legendre.leggauss(12)
    x = (edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2).ravel()
    w = (np.diff(edges)[:, None] * weights / 2).ravel() * (x <= CLIPPED_CUTS[:, None])
    X = np.array(list(itertools.product(x, x)))
    return w @ function(X).reshape(len(x), -1) @ w.T


@pytest.mark.parametrize(
    ("log_odds", "breakpoints"),
    [
        ("16*(0.16-sum((x-0.5)**2))", []),
        ("60*(x2-0.5-0.2*sin(2*pi*x1))", []),
        ("0", []),
        ("3*x2-1", []),
        ("4*(x1>0.3137)*(x2<0.61)-2+x1", [0.3137, 0.61]),
        ("9*abs(x1-0.37)*abs(x2-0.61)-1", [0.37, 0.61]),
        ("2-4*(max(abs(x-0.4))<0.01)", [0.39, 0.41]),
        ("2-9*norm(x-0.4)", 0.4 + np.outer([-1, 1], 0.5 ** np.arange(4, 14)).ravel()),
        (lambda X: 4.0 * (X[:, 0] > 0.3137) * (X[:, 1] < 0.61) - 2, [0.3137, 0.61]),
    ],
)
def test_the_integrals_in_two_dimensions_agree_with_a_product_rule(log_odds, breakpoints):
    distribution = Distribution(dimension=2, log_odds=log_odds)
    error = np.abs(
        compute_integral_table(distribution) - compute_gauss_table(distribution.mean, breakpoints)
    ).max()
    assert error <= distribution.get_integral_tolerance() <= 1e-8


def test_the_integrals_are_weighted_by_a_joint_density():
    features = {"kind": "density", "formula": "7*exp(-9*(x1-x2)^2)"}
    distribution = Distribution(dimension=2, log_odds="4*x1-3*x2", features=features)

    def compute_density(X):
        return np.exp(-9 * (X[:, 0] - X[:, 1]) ** 2)

    expected = compute_gauss_table(lambda X: compute_density(X) * distribution.mean(X), [])
    error = np.abs(
        compute_integral_table(distribution)
        - expected / compute_gauss_table(compute_density, [])[-1, -1]
    ).max()
    assert error <= distribution.get_integral_tolerance() <= 1e-8


def test_an_oblique_jump_has_a_large_tolerance_that_bounds_the_error():
    distribution = Distribution(dimension=2, probability="0.5+0.5*(x1+x2<1)")
    expected = (
        np.outer(CLIPPED_CUTS, CLIPPED_CUTS)
        - np.maximum(np.add.outer(CLIPPED_CUTS, CLIPPED_CUTS) - 1, 0) ** 2 / 2
    )
    assert (
        1e-8
        < np.abs(compute_integral_table(distribution) - expected).max()
        < distribution.get_integral_tolerance()
    )


def test_a_ridge_that_the_table_misses_is_included_in_the_tolerance():
    distribution = Distribution(dimension=2, probability="0.5*(abs(x1-x2-0.1234)<1e-7)")
    ridge_mass = 1e-7 * (1 - 0.1234)
    error = abs((1 + compute_integral_table(distribution)[-1, -1]) / 2 - ridge_mass)
    assert 1e-8 < error <= distribution.get_integral_tolerance()


def test_a_product_has_rank_one():
    distribution = Distribution(dimension=2, probability="(1+sin(9*x1)*x2)/2")
    assert distribution.compute_integral_factors(1, CUTS).shape == (len(CUTS), 1)


def test_the_integral_tolerance_is_infinite_above_two_dimensions():
    assert Distribution(dimension=3, log_odds="x1").get_integral_tolerance() == math.inf
