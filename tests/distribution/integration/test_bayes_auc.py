"""The Bayes AUC against closed forms and an independent integration."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit

from simcli import Distribution

SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}


@pytest.mark.parametrize(
    ("keys", "expected", "max_tolerance"),
    [
        ({"dimension": 1, "probability": "x1"}, 5 / 6, 1e-7),
        ({"dimension": 1, "probability": 0.3}, 1 / 2, 1e-7),
        ({"dimension": 1, "probability": "0.9*(x1 > 0.9998)"}, 1 - 1e-5 / (1 - 1.8e-4), 1e-7),
        # These depend on several variables, and use Sobol points.
        ({"kind": "twonorm"}, stats.norm.cdf(4 / np.sqrt(2)), 1e-5),
        ({"kind": "twonorm", "prior": 0.05}, stats.norm.cdf(4 / np.sqrt(2)), 1e-4),
        ({"dimension": 3, "probability": "0.1 + 0.8*(x1 + x2 + x3 > 1.5)"}, 0.9, 2e-4),
        # E|p − p'| = 2∫G(1 − G) = 13/54, where G(u) = u − u ln u is the distribution function of p.
        ({"dimension": 2, "probability": "x1*x2"}, 1 / 2 + (13 / 54) / (4 * 3 / 16), 1e-4),
    ],
)
def test_the_tolerance_contains_the_closed_form(keys, expected, max_tolerance):
    value, tolerance, _ = Distribution(**keys).integrator.bayes_auc
    assert abs(value - expected) <= tolerance < max_tolerance


def test_the_sine_has_its_reference_value():
    # p = expit(2 sin θ) increases on θ = π(u − ½), so u is its quantile level.
    moment, _ = integrate.quad(lambda u: (2 * u - 1) * expit(2 * np.sin(np.pi * (u - 0.5))), 0, 1)
    value, tolerance, _ = Distribution(**SINE).integrator.bayes_auc
    assert abs(value - (0.5 + 2 * moment)) <= tolerance < 1e-7
    assert value == pytest.approx(0.826587, abs=5e-7)


def test_twonorm_has_its_reference_value():
    assert Distribution("twonorm").integrator.bayes_auc.value == pytest.approx(0.997661, abs=5e-7)


def test_one_class_has_no_auc():
    assert np.isnan(Distribution(dimension=1, probability=1).integrator.bayes_auc.value)
