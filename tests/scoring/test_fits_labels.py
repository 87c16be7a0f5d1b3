"""Which of a fit's labels `prediction_error` takes for Z = +1."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import simcli

DISTRIBUTION = simcli.Distribution(dimension=1, probability="0.1 + 0.8*(x1 > 0.5)")
X = np.array([[0.2], [0.8]])
parametrize_entry_points = pytest.mark.parametrize(
    "fit_model",
    [
        lambda y: simcli.boost(X, y, rounds=1),
        lambda y: simcli.BoostingClassifier(rounds=1).fit(X, y),
        lambda y: KNeighborsClassifier(1).fit(X, y),
    ],
    ids=["boost", "BoostingClassifier", "KNeighborsClassifier"],
)


def create_categorical(labels, categories):
    return pd.Series(pd.Categorical(labels, categories, ordered=True))


@parametrize_entry_points
@pytest.mark.parametrize("scoring", ["auto", "sobol"])
@pytest.mark.parametrize(
    "y", [create_categorical(["low", "high"], ["low", "high"]), ["well", "sick"], [1, 2], [1, -2]]
)
def test_other_labels_require_positive_label(fit_model, y, scoring):
    fit = fit_model(y)
    with pytest.raises(simcli.InputError, match="positive_label is required"):
        simcli.prediction_error(fit, DISTRIBUTION, scoring)
    for label, expected in zip(y, [0.9, 0.1], strict=True):
        errors = simcli.prediction_error(fit, DISTRIBUTION, scoring, positive_label=label)
        assert errors == pytest.approx([expected], abs=1e-9)


@parametrize_entry_points
@pytest.mark.parametrize(
    "y", [[-1, 1], [0.0, 1.0], [False, True], create_categorical([-1, 1], [1, -1])]
)
def test_standard_labels_have_a_default_positive_label_that_can_be_overridden(fit_model, y):
    fit = fit_model(y)
    assert simcli.prediction_error(fit, DISTRIBUTION) == pytest.approx([0.1])
    assert simcli.prediction_error(fit, DISTRIBUTION, positive_label=y[0]) == pytest.approx([0.9])


def test_a_positive_label_that_the_fit_lacks_is_rejected():
    with pytest.raises(simcli.InputError, match=r"one of \['a', 'b'\], got 'c'"):
        simcli.prediction_error(simcli.boost(X, ["a", "b"]), DISTRIBUTION, positive_label="c")
    with pytest.raises(simcli.InputError, match="when fit is a function"):
        simcli.prediction_error(lambda X: [X[:, 0] - 0.5], DISTRIBUTION, positive_label="b")
