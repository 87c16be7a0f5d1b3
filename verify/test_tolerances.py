"""Tolerances against independent reference values, on random formulas and densities.

Each `make_…_case` returns a distribution's config and its Bayes error, from a closed form or from
SciPy's `quad` along the one variable that the log-odds depends on.
"""

import itertools
from math import gamma, pi, sqrt

import numpy as np
import pytest
from scipy import integrate, special, stats

from simcli.distribution import Distribution
from tests.distribution.helpers import compute_risk

REFERENCE_ERROR = 1e-12  # the error of the reference values themselves


def integrate_piecewise(function, *edges):
    pieces = itertools.pairwise(sorted(edges))
    return sum(integrate.quad(function, *piece, epsabs=1e-14, limit=200)[0] for piece in pieces)


def compute_normal_risk(mean, sd):
    """Return the Bayes error for a normally distributed log-odds."""

    def evaluate_integrand(z):
        return compute_risk(mean + sd * z) * np.exp(-z * z / 2)

    root = float(np.clip(-mean / sd, -10, 10))
    return integrate_piecewise(evaluate_integrand, -10, root, 10) / sqrt(2 * pi)


def draw_log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def configure_density(formula):
    return {"kind": "density", "formula": formula}


def make_wave_case(rng, d):
    amplitude = rng.uniform(0.5, 9)
    frequencies = rng.integers(1, 6, d).tolist()
    config = {
        "log_odds": f"{amplitude}*sin(2*pi*sum(k*x) + {rng.random()})",
        "parameters": {"k": frequencies},
    }
    return config, integrate_piecewise(lambda s: compute_risk(amplitude * np.sin(pi * s)), 0, 1)


def make_peak_case(rng, d):
    """Up to three normal peaks, so far inside the cube that no mass is truncated."""
    peak_count = rng.integers(1, 4)
    centres = rng.uniform(0.25, 0.75, (peak_count, d))
    widths = draw_log_uniform(rng, 0.002, 0.03, peak_count)
    proportions = rng.dirichlet(np.ones(peak_count))
    slopes = rng.normal(size=d) / widths[0]
    terms = [
        f"{proportion / width**d}*exp(-sum((x-c{k})^2)/(2*{width}^2))"
        for k, (proportion, width) in enumerate(zip(proportions, widths, strict=True))
    ]
    config = {
        "log_odds": "sum(w*(x-c0))",
        "parameters": {"w": slopes, **{f"c{k}": centre for k, centre in enumerate(centres)}},
        "features": configure_density("+".join(terms)),
    }
    means = (centres - centres[0]) @ slopes
    sds = widths * np.linalg.norm(slopes)
    return config, proportions @ list(map(compute_normal_risk, means, sds, strict=True))


def make_ridge_case(rng, d):
    offset = rng.uniform(-0.5, 0.5)
    width = draw_log_uniform(rng, 2e-4, 0.02)
    slope = rng.uniform(0.3, 3)
    distance = f"(x1 - x{d} - {offset})/{width}"
    other_factors = "".join(f"*x{j}" for j in range(2, d))
    config = {
        "probability": f"expit({slope}*{distance})",
        "features": configure_density(f"exp(-({distance})^2/2){other_factors}"),
    }

    def compute_density(z):
        return np.exp(-z * z / 2) * (1 - abs(offset + width * z))

    edges = (-10, 0, float(np.clip(-offset / width, -10, 10)), 10)
    risk = integrate_piecewise(lambda z: compute_risk(slope * z) * compute_density(z), *edges)
    return config, risk / integrate_piecewise(compute_density, *edges)


def make_ball_case(rng, d, has_density=True):
    """A small ball that contributes nearly all of the Bayes error."""
    radius = draw_log_uniform(rng, 0.002 if d < 3 else 0.015 * d, 0.24)
    volume = pi ** (d / 2) / gamma(d / 2 + 1) * radius**d
    height = max(draw_log_uniform(rng, 1e-4, 3) / volume, 2) if has_density else 1
    config = {
        "probability": f"where(norm(x-c) < {radius}, 0.7, 0.001)",
        "parameters": {"c": rng.uniform(0.25, 0.75, d)},
    }
    if has_density:
        config["features"] = configure_density(f"where(norm(x-c) < {radius}, {height}, 1)")
    mass = height * volume / (height * volume + 1 - volume)
    return config, 0.3 * mass + 0.001 * (1 - mass)


def make_uniform_ball_case(rng, d):
    return make_ball_case(rng, d, has_density=False)


def make_box_case(rng, d):
    low = rng.uniform(0, 0.8, d)
    sides = draw_log_uniform(rng, 0.01, 0.2, d)
    box = "*".join(f"({low[j]} < x{j + 1} < {low[j] + sides[j]})" for j in range(d))
    mass = draw_log_uniform(rng, 1e-3, 3)
    config = {
        "probability": f"0.4*{box}",
        "features": configure_density(f"1 + {mass / sides.prod()}*{box}"),
    }
    return config, 0.4 * (mass + sides.prod()) / (mass + 1)


def make_pole_case(rng, d):
    """Beta features, and a probability that still varies within a rounding error of 0 and 1."""
    a, b = draw_log_uniform(rng, 0.01, 1.5, 2)
    slope = draw_log_uniform(rng, 0.02, 0.5)
    intercept = rng.normal()
    other_terms = "".join(f" + 1e-30*x{j}" for j in range(2, d + 1))
    config = {
        "probability": f"expit({slope}*ndtri(x1) + {intercept}){other_terms}",
        "features": {"kind": "beta", "a": a, "b": b},
    }

    def integrate_half(a, b, sign):
        def evaluate_integrand(log_x):
            weight = np.exp(a * log_x + (b - 1) * np.log1p(-np.exp(log_x)) - special.betaln(a, b))
            return weight * compute_risk(sign * slope * special.ndtri_exp(log_x) + intercept)

        root = np.clip(special.log_ndtr(-sign * intercept / slope), -40 / a, -np.log(2))
        return integrate_piecewise(evaluate_integrand, -40 / a, -10 / a, -5, root, -np.log(2))

    return config, integrate_half(a, b, 1) + integrate_half(b, a, -1)


def make_classes_case(rng, d):
    """Proportional covariance matrices, so that the log-odds is linear in a noncentral χ²."""
    prior = rng.uniform(0.05, 0.95)
    ratio = np.exp(rng.choice([0.3, 1, 6]) * rng.uniform(0.2, 1) / d)
    sd = draw_log_uniform(rng, 1e-3, 1e3, d)
    matrix = np.corrcoef(rng.normal(size=(d, 3 * d + 5))).reshape(d, d)
    shift = rng.normal(size=d) / sqrt(d)
    positive = {"mean": sd * shift, "sd": ratio * sd, "correlation": matrix}
    config = {
        "prior": prior,
        "classes": {"positive": positive, "negative": {"sd": sd, "correlation": matrix}},
    }
    # Z = -1 is more likely within a sphere, in the variables that make its class standard.
    distance_squared = shift @ np.linalg.solve(matrix, shift)
    excess = ratio**2 - 1
    threshold = 2 * d * np.log(ratio) - 2 * special.logit(prior) + distance_squared / excess
    radius_squared = max(threshold * ratio**2 / excess, 0)
    false_negative_rate = stats.ncx2.cdf(
        radius_squared / ratio**2, d, distance_squared * ratio**2 / excess**2
    )
    false_positive_rate = stats.ncx2.sf(radius_squared, d, distance_squared / excess**2)
    return config, prior * false_negative_rate + (1 - prior) * false_positive_rate


CASE_FACTORIES = [
    make_wave_case,
    make_peak_case,
    make_ridge_case,
    make_ball_case,
    make_uniform_ball_case,
    make_box_case,
    make_pole_case,
    make_classes_case,
]
# The dimensions, and the number of cases from each factory.
DIMENSION_GROUPS = {"1": ([1], 24), "2": ([2], 8), "3 to 10": ([3, 4, 6, 10], 8)}


@pytest.mark.parametrize("group", DIMENSION_GROUPS)
def test_the_bayes_error_lies_within_its_tolerance(group):
    dimensions, case_count = DIMENSION_GROUPS[group]
    for index, make_case in enumerate(CASE_FACTORIES):
        if make_case is make_ridge_case and dimensions == [1]:
            continue
        rng = np.random.default_rng([index, dimensions[0]])
        errors = []
        tolerances = []
        for d in np.resize(dimensions, case_count).tolist():
            config, expected = make_case(rng, d)
            value, tolerance = Distribution(dimension=d, **config).bayes_error()
            errors.append(abs(value - expected))
            tolerances.append(tolerance + REFERENCE_ERROR)
        ratios = np.divide(errors, tolerances)
        print(
            f"\nd = {group}, {make_case.__name__}: {(ratios <= 1).sum()} of {case_count} covered; "
            f"maximum error/tolerance {ratios.max():.2f}; median tolerance "
            f"{np.median(tolerances):.0e}, maximum {max(tolerances):.0e}",
            end="",
        )
        assert ratios.max() <= 1


def test_normal_classes_in_high_dimensions_lie_within_a_small_tolerance():
    rng = np.random.default_rng(0)
    ratios = []
    tolerances = []
    for d in [20, 50, 100] * 10:
        config, expected = make_classes_case(rng, d)
        value, tolerance = Distribution(dimension=d, **config).bayes_error()
        ratios.append(abs(value - expected) / tolerance)
        tolerances.append(tolerance)
    print(f"\nd = 20 to 100, classes: maximum error/tolerance {max(ratios):.2f} of 30", end="")
    assert max(ratios) <= 1
    assert max(tolerances) <= 1e-4


@pytest.mark.parametrize("d", [1, 2])
def test_the_integrals_of_exact_scoring_lie_within_their_tolerance(d):
    rng = np.random.default_rng(d)
    ratios = []
    for _ in range(12):
        centre = rng.uniform(0.25, 0.75, d)
        width = draw_log_uniform(rng, 1e-4, 0.03)
        distribution = Distribution(
            dimension=d,
            probability="(1 + prod(x))/2",
            parameters={"c": centre},
            features=configure_density(f"exp(-sum((x-c)^2)/(2*{width}^2))"),
        )
        z = np.sort(rng.normal(size=20))
        expected = [c * stats.norm.cdf(z) - width * stats.norm.pdf(z) for c in centre]
        factors = [
            distribution.compute_integral_factors(j, centre[j] + width * z) for j in range(d)
        ]
        if d == 1:
            errors = factors[0][:, 0] - expected[0]
        else:
            errors = factors[0] @ factors[1].T - np.outer(*expected)
        ratios.append(np.abs(errors).max() / 2 / distribution.get_integral_tolerance())
    print(f"\nd = {d}, exact scoring: maximum error/tolerance {max(ratios):.2f} of 12", end="")
    assert max(ratios) <= 1


def test_sobol_points_and_samples_are_unbiased():
    rng = np.random.default_rng(0)
    z_scores = {"points": [], "samples": []}
    efficiencies = []
    factories = [make_peak_case, make_ridge_case, make_ball_case, make_box_case]
    for make_case, d in itertools.product(factories, [2, 3, 6]):
        config, expected = make_case(rng, d)
        distribution = Distribution(dimension=d, **config)
        point_risks = []
        for _ in range(40):
            points = distribution.make_point_set(2**13, rng)
            point_risks.append(points.weights @ (1 - np.abs(points.mean)) / 2)
        efficiencies.append(1 / (points.weights @ points.weights) / 2**13)
        sample_risks = compute_risk(distribution.log_odds(distribution.sample(50_000, rng)[0]))
        for name, risks in (("points", point_risks), ("samples", sample_risks)):
            z_scores[name].append((np.mean(risks) - expected) / stats.sem(risks))
    for name, values in z_scores.items():
        print(f"\n{name}: maximum error {np.abs(values).max():.1f} standard errors of 12", end="")
        assert np.abs(values).max() < 4
    print(f"\neffective sample size: at least {min(efficiencies):.0%} of the point count")
    assert min(efficiencies) > 0.5
