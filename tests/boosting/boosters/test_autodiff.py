import numpy as np
import pytest

from simcli.boosting.boosters.autodiff import PARTIALS_BY_NAME, MarginFormula


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{name}(0.3*m^2 + 0.2)"
            for name in PARTIALS_BY_NAME
            if PARTIALS_BY_NAME[name].__code__.co_argcount == 1 and name.islower()
        ),
        "+m*m - 3/(m + 4) + 2^-m + (m + 3)^m",
        "hypot(m, 2*m + 1) + max(m, -m^3, 0.1) + min(2*m, m^2)",
        "clip(m^3, m/2 - 1, m + 1) + where(m > 0, sqrt(m), m) + (m < 1)*(1 - m)^2 + m*sign(m)",
    ],
)
def test_the_derivative_equals_the_central_difference(text):
    m = np.linspace(-2.03, 2.01, 24)
    formula = MarginFormula(text)
    difference = (formula(m + 1e-6)[0] - formula(m - 1e-6)[0]) / 2e-6
    np.testing.assert_allclose(formula(m)[1], difference, rtol=1e-6, atol=1e-8)
