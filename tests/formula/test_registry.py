import pickle

import numpy as np
import pytest

from simcli.distribution import Distribution
from simcli.errors import InputError
from simcli.formula import Formula, find_registered_functions, register_function, registry


@pytest.fixture(autouse=True)
def _empty_registry(monkeypatch):
    monkeypatch.setattr(registry, "REGISTERED", {})


def register_with_name(function, name="terrain"):
    function.__name__ = name
    return register_function(function)


def test_a_function_gets_a_copy_of_its_vector_with_one_row_per_point():
    def subtract_in_place(X):
        X[:, 0] -= X[:, 1]
        return X[:, 0]

    register_with_name(subtract_in_place)
    formula = Formula("2*terrain(x[:2]) + x1", 5, {})
    columns = np.random.default_rng(0).random((5, 40_000))
    np.testing.assert_allclose(formula(columns), 3 * columns[0] - 2 * columns[1], atol=1e-15)
    assert formula.axes == (0, 1)


def test_a_formula_that_calls_a_registered_function_is_opaque():
    register_with_name(lambda X: 0.4 * (np.hypot(*(X - 0.43).T) < 0.02))
    value, tolerance = Distribution(dimension=2, probability="terrain(x)").bayes_error()
    assert abs(value - 0.4 * np.pi * 4e-4) <= tolerance <= 1e-5
    register_with_name(lambda X: np.sin(X[:, 0]))
    assert Distribution(dimension=1, log_odds="terrain(x)").conditions()["Ib"].verdict == "unknown"


def test_reregistering_a_function_does_not_reuse_cached_integrals():
    register_with_name(lambda X: X[:, 0])
    old = Distribution(dimension=1, probability="terrain(x)/2")
    assert old.bayes_error()[0] == pytest.approx(1 / 4)
    pickled = pickle.dumps(old)
    register_with_name(lambda X: X[:, 0] ** 2)
    for new in (pickle.loads(pickled), Distribution(dimension=1, probability="terrain(x)/2")):
        assert new.bayes_error()[0] == pytest.approx(1 / 6)
    assert old.probability([0.5]) == 0.25


def test_settings_name_the_functions_that_they_call():
    for name in ("terrain", "weight", "unused"):
        register_with_name(lambda X: 1 + X[:, 0], name)
    features = {"kind": "density", "formula": "weight (x)"}
    keys = {"log_odds": "unused*sin(terrain(x))", "parameters": {"unused": 1}, "features": features}
    assert Distribution(dimension=2, **keys).settings.list_registered_functions() == (
        "terrain",
        "weight",
    )
    assert find_registered_functions("my_terrain(x)") == ()


@pytest.mark.parametrize(
    ("function", "formula", "message"),
    [
        (lambda X: X, "terrain(x)", "terrain must return a value for each row"),
        (lambda X: None, "terrain(x)", "got None"),
        (lambda X: "high", "terrain(x)", "terrain must return numbers"),
        (lambda X: np.sqrt(X[:, 0] - 0.5), "terrain(x)", "undefined"),
        (lambda X: 0, "terrain(x1)", "terrain needs a vector"),
        (lambda X: 0, "terrain(x, x)", "takes 1 argument"),
        (lambda X: 0, "terain(x)", "did you mean terrain"),
    ],
)
def test_an_invalid_call_is_rejected_with_the_cause(function, formula, message):
    register_with_name(function)
    with pytest.raises(InputError, match=message):
        Distribution(dimension=2, log_odds=formula)


@pytest.mark.parametrize(("name", "message"), [("<lambda>", "with def"), ("ln", "already")])
def test_a_function_needs_an_unused_identifier_as_its_name(name, message):
    with pytest.raises(InputError, match=message):
        register_with_name(lambda X: 0, name)
