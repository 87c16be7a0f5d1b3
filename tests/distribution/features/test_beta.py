import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from simcli.distribution import Distribution
from tests.distribution.helpers import make_stream

SHAPES = st.floats(-2, 4).map(lambda exponent: 10**exponent)


@settings(max_examples=30)
@given(SHAPES, SHAPES)
def test_beta_features_are_the_quantiles_of_the_uniform_ones(a, b):
    beta = Distribution(dimension=1, log_odds=0, features={"kind": "beta", "a": a, "b": b})
    u = np.append(make_stream(1).random(2000), [1e-300, 1e-16, 1 - 2**-53])
    x = beta.joint.features.transform_marginals(u[None].copy())[0]
    assert ((x > 0) & (x < 1)).all()
    assert (special.betainc(a, b, np.maximum(x - 3e-16, 0)) <= u + 1e-10).all()
    assert (special.betainc(a, b, np.minimum(x + 3e-16, 1)) >= u - 1e-10).all()
    np.testing.assert_array_equal(beta.draw_sample(2000, make_stream)[0][:, 0], x[:2000])


@pytest.mark.parametrize("shape", [0.33265955329400454, 2.2, 10**0.34375])
def test_the_median_of_a_symmetric_beta_is_one_half(shape):
    """SciPy's `betaincinv(shape, shape, 0.5)` is wrong by at least 1e-10 for these shapes."""
    beta = Distribution(dimension=1, log_odds=0, features={"kind": "beta", "a": shape, "b": shape})
    assert beta.nodes(1)[0].item() == pytest.approx(0.5, abs=1e-15)


@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize("argument", ["x1", "1-x1"])
def test_the_tolerance_includes_the_mass_that_rounds_to_an_endpoint(argument, dimension):
    """The reference value is from quadrature in log x on each half of [0, 1]."""
    distribution = Distribution(
        dimension=dimension,
        log_odds=f"0.3*ndtri({argument}) + 1e-30*sum(x)",
        features={"kind": "beta", "a": 0.1, "b": 0.1},
    )
    value, tolerance = distribution.bayes_error()
    assert abs(value - 0.2836624) <= tolerance <= 3e-3
    assert distribution.get_integral_tolerance() >= 1e-3
