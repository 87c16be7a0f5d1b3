"""The Bayes cost against closed forms and reference values."""

import numpy as np
import pytest
from scipy import stats

from simcli import Distribution
from simcli.distribution.integration.bayes_cost import compute_bayes_cost


def test_the_sine_has_its_reference_value():
    sine = Distribution(dimension=1, log_odds="2*sin(4*pi*x1)")
    assert compute_bayes_cost(sine.integrator, 4, 1)[0] == pytest.approx(0.428853, abs=5e-7)
    assert compute_bayes_cost(sine.integrator, 1, 1) == sine.bayes_error()


def test_twonorm_with_a_rare_class_has_its_closed_form():
    cut = np.log(0.95 / (9 * 0.05)) / 4
    expected = 9 * 0.05 * stats.norm.cdf(cut - 2) + 0.95 * stats.norm.sf(cut + 2)
    value, tolerance = compute_bayes_cost(Distribution("twonorm", prior=0.05).integrator, 9, 1)
    assert abs(value - expected) <= tolerance < 1e-9
    assert value == pytest.approx(0.029365, abs=5e-7)


@pytest.mark.parametrize(("false_negative", "false_positive"), [(4, 1), (0.3, 700), (0, 1)])
def test_a_uniform_probability_has_its_closed_form(false_negative, false_positive):
    integrator = Distribution(dimension=1, probability="x1").integrator
    value, tolerance = compute_bayes_cost(integrator, false_negative, false_positive)
    expected = false_negative * false_positive / (false_negative + false_positive) / 2
    assert abs(value - expected) <= tolerance < 1e-9
