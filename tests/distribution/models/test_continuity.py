import numpy as np
import pytest

from simcli.distribution import Distribution

VERDICTS = {
    "holds": [
        (1, "log_odds", "2*sin(4*pi*x1) + abs(x1-0.3)/2"),
        (1, "log_odds", "where(x1<0.5, x1, 1-x1)"),
        (1, "log_odds", "tan(x1)"),
        (1, "log_odds", "x1*log(x1)"),
        (1, "log_odds", "(exp(x1)-1)/x1"),
        (1, "log_odds", "log(1+x1^0.1)"),
        (1, "log_odds", "tanh(1e6*(x1-0.3))/(1+x1)"),
        (100, "log_odds", "1/(1+sum(x))"),
        (20, "probability", "0.1+0.8*mean(x)"),
        (1, "probability", "expit(100*(x1-0.5))"),
        (2, "probability", "ndtr(10*(x1-x2))"),
    ],
    "fails": [
        (1, "log_odds", "log(x1/(1-x1))"),
        (1, "log_odds", "log(abs(x1^2-0.3))"),
        (1, "log_odds", "1e-9/(x1-0.3)"),
        (1, "log_odds", "tan(3*x1)"),
        (1, "log_odds", "sin(1/x1)"),
        (1, "log_odds", "5*x1+0.001*(x1>0.3)"),
        (1, "log_odds", lambda X: np.sign(X - 0.3)),
        (1, "probability", "0.5+0.5*sin(7*x1)"),
        (1, "probability", "ndtr(1/x1)"),
        (1, "probability", "min(1, 2*x1+0.1)"),
        (2, "log_odds", "(x1-0.31)/hypot(x1-0.31, x2-0.77)"),
        (2, "probability", "clip((28-50*norm(x-0.5))/20, 0, 1)"),
        (5, "log_odds", "log(norm(x-j/7))"),
        (20, "log_odds", "sum(ndtri(x)**2)-d"),
        (20, "probability", "0.1+0.8*(x1+x2+x3+x4+x5>2.5)"),
    ],
    "unknown": [
        (2, "log_odds", "where(x1<x2, x1, x2)"),
        (1, "log_odds", np.sin),
        (1, "probability", "1/(1+exp(-100*(x1-0.5)))"),
    ],
}


@pytest.mark.parametrize(
    ("verdict", "dimension", "key", "formula"),
    [(verdict, *case) for verdict, cases in VERDICTS.items() for case in cases],
)
def test_condition_ib_is_the_continuity_of_the_log_odds(verdict, dimension, key, formula):
    conditions = Distribution(dimension=dimension, **{key: formula}).conditions()
    assert (conditions["Ia"].verdict, conditions["Ib"].verdict) == ("holds", verdict)


def test_a_failed_condition_reports_the_location():
    distribution = Distribution(dimension=3, probability="0.1+0.8*(x2>0.3137)")
    assert "x2 = 0.3137" in distribution.conditions()["Ib"].reason


@pytest.mark.parametrize(
    ("formula", "planes"),
    [
        ("(x1>0.5) != (x3>0.5)", [(0, 0.5), (2, 0.5)]),
        ("(x1>0.9)*(x2>0.95)", [(0, 0.9), (1, 0.95)]),
        ("x1>x2", []),
        ("(x1>2)+x2", []),
    ],
)
def test_axis_aligned_jumps_are_found(formula, planes):
    assert Distribution(dimension=3, probability=formula).joint.jump_planes == planes
