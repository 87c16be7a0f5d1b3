import numpy as np
import pytest

from simcli.distribution import Distribution
from tests.distribution.helpers import make_ar1_correlation


@pytest.mark.parametrize("correlation", [0, 0.6, make_ar1_correlation(4, 0.6)])
def test_a_formula_is_evaluated_on_the_normal_values(correlation):
    features = {"kind": "normal", "mean": "j", "sd": 2, "correlation": correlation}
    distribution = Distribution(dimension=4, probability="0.4*(x2 > 2)*(x3 > 3)", features=features)
    expected = 0.4 * (0.25 + np.arcsin(0.6 * np.any(correlation)) / (2 * np.pi))
    value, tolerance = distribution.bayes_error()
    assert abs(value - expected) <= tolerance <= 1e-9
    points = distribution.make_point_set(2**14, 0, refine_jumps=True)
    probabilities = distribution.probability(points.get_columns().T)
    assert points.weights @ probabilities == pytest.approx(expected, abs=2e-3)
    X, _ = distribution.sample(50_000, 0)
    assert distribution.probability(X).mean() == pytest.approx(expected, abs=5e-3)
    assert distribution.conditions()["Ib"].verdict == "fails"
