import pytest

from simcli.distribution import Distribution


@pytest.mark.parametrize(
    ("dimension", "key", "formula", "expected"),
    [
        (1, "log_odds", "log(x1/(1-x1))", True),
        (1, "log_odds", "abs(x1-0.3)^-0.4", True),
        (1, "log_odds", "1/sqrt(x1)", False),
        (1, "log_odds", "5+0.001/(x1-0.3)", False),
        (1, "probability", "0.5+0.5*sin(7*x1)", True),
        (1, "probability", "x1>0.3", False),
        (1, "probability", "ndtr(20*(x1-0.5))", True),
        (2, "log_odds", "log(x1/x2)", True),
        (2, "log_odds", "1/norm(x)", False),
        (2, "probability", "clip(x1+x2, 0, 1)", False),
    ],
)
def test_square_integrability_depends_on_the_poles(dimension, key, formula, expected):
    assert Distribution(dimension=dimension, **{key: formula}).is_square_integrable() == expected
