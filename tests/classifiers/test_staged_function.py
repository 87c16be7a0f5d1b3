import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

from simcli.boosting import boost
from simcli.distribution import Distribution
from simcli.scoring import prediction_error

SINE = Distribution(dimension=1, log_odds="2*sin(4*pi*x1)")
DISK = Distribution(dimension=2, log_odds="16*(0.16-sum((x-0.5)**2))")


def test_a_staged_function_has_the_errors_of_the_equivalent_ensemble():
    X, z = DISK.sample(400, np.random.default_rng(0))
    X = X.astype("float32")
    weights = np.random.default_rng(0).uniform(1, 2, 400)
    model = AdaBoostClassifier(n_estimators=15).fit(X, z, weights)
    fit = boost(X, z, {"kind": "trees", "depth": 1}, rounds=15, weights=weights)
    errors = prediction_error(model.staged_decision_function, DISK)
    np.testing.assert_allclose(errors, prediction_error(fit, DISK), atol=5e-4)


@pytest.mark.parametrize(
    "stages",
    [
        lambda X: [X[:, 0] > 0.5],
        lambda X: [(X[:, 0] > 0.5) * 1],
        lambda X: [(X[:, 0] > 0.5) + 1],
        lambda X: [np.ones(len(X)), X[:, 0]],
        lambda X: [np.zeros(len(X))],
        lambda X: [np.column_stack([X, 1 - X])],
        lambda X: [np.where(X[:, 0] > 0.5, "yes", "no")],
        lambda X: None,
    ],
)
def test_labels_and_probabilities_are_rejected_as_stages(stages):
    with pytest.raises(ValueError, match="staged_decision_function"):
        prediction_error(stages, SINE)


def test_signs_and_scores_that_predict_one_class_are_accepted_as_stages():
    imbalanced = Distribution(dimension=1, probability="0.6 + 0.2*x1")
    for stages in (lambda X: [np.ones(len(X)), 3 * X], lambda X: [0.6 + X / 10]):
        np.testing.assert_allclose(prediction_error(stages, imbalanced), 0.3, atol=1e-6)
    signs = prediction_error(lambda X: [X / 2, np.sign(X - 0.5)], imbalanced)
    np.testing.assert_allclose(signs, [0.3, 0.45], atol=1e-6)


def test_a_score_that_is_negative_at_few_points_is_signed():
    distribution = Distribution(dimension=1, probability="0.8")
    errors = prediction_error(lambda X: [(X[:, 0] - 2**-15) / 2], distribution)
    assert errors == pytest.approx([0.2 + 0.6 * 2**-15], abs=1e-9)


@pytest.mark.parametrize("stage_count", [1, 3])
def test_a_stage_count_that_depends_on_the_points_is_rejected(stage_count):
    def list_stages(X):
        return [X[:, 0] - 0.5] * (2 if len(X) < 10 else stage_count)

    with pytest.raises(ValueError, match="same number of stages for any X"):
        prediction_error(list_stages, SINE)
