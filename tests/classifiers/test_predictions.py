"""Classifiers that are scored from their predictions: labels, scores and random numbers."""

import random
from pathlib import Path

import numpy as np
import pytest

import simcli

DISTRIBUTION = {"dimension": 1, "probability": "0.1 + 0.8*(x1>0.5)"}
PLUGIN = """
import random
import numpy as np
import simcli

class BayesRule:
    def fit(self, X, z):
        self.classes_ = z[np.sort(np.unique(z, return_index=True)[1])]

    def compute_probabilities(self, X):
        positive = 0.1 + 0.8 * (X[:, :1] > 0.5)
        return np.where(self.classes_ == 1, positive, 1 - positive)

@simcli.register_classifier
class Labels(BayesRule):
    def predict(self, X):
        return np.where(X[:, 0] > 0.5, 1, -1)

@simcli.register_classifier
class Probabilities(BayesRule):
    predict_proba = BayesRule.compute_probabilities

@simcli.register_classifier
class Scores(BayesRule):
    def decision_function(self, X):
        return X[:, 0] - 0.5

@simcli.register_classifier
class Unsigned(BayesRule):
    def decision_function(self, X):
        return 0.1 + 0.8 * (X[:, 0] > 0.5)

@simcli.register_classifier
class Majority:
    def fit(self, X, z):
        self.vote = z.mean()

    def decision_function(self, X):
        return self.vote * (0.5 + X[:, 0] / 2)

@simcli.register_measure
def draw_noise(F, p, weights):
    return np.random.rand()

@simcli.register_classifier
class Noisy:
    def __init__(self):
        self.offset = np.random.rand() / 4

    def fit(self, X, z):
        self.cut = self.offset + np.random.rand() / 4 + random.random() / 4

    def staged_decision_function(self, X):
        for _ in range(2):
            yield X[:, 0] - self.cut + np.random.randn(len(X)) / 9 + random.random() / 9
"""


def run_study(classifiers, output_directory="out", **overrides):
    Path("mine.py").write_text(PLUGIN)
    config = {
        "distribution": DISTRIBUTION,
        "sample_sizes": 40,
        "replicates": 6,
        "booster": "none",
        "classifiers": classifiers,
        "scoring": {"kind": "sobol", "points": 1024},
    }
    return simcli.run(
        config | overrides, output_directory, jobs=1, figures=False, plugins=["mine.py"]
    )


def test_the_order_of_classes_does_not_change_the_meaning_of_labels():
    results = run_study({"a": "Labels", "b": "Probabilities", "c": "Scores"}, measures="brier")
    assert {results.sample(0, index)[1][0] for index in range(6)} == {-1, 1}
    for cell in range(3):
        assert results.curves(cell) == pytest.approx(0.1, abs=1e-3)
    assert results.curves(1, "brier") == pytest.approx(0.09, abs=1e-3)


def test_a_decision_function_that_returns_probabilities_is_rejected():
    with pytest.raises((simcli.InputError, simcli.RunError), match="must return signed scores"):
        run_study({"mine": "Unsigned"})


def test_a_signed_score_that_is_positive_everywhere_is_accepted():
    results = run_study({"mine": "Majority"}, distribution={"dimension": 1, "probability": 0.8})
    assert results.curves(0) == pytest.approx(0.2)


def test_a_plugin_that_uses_the_global_generators_is_reproducible(tables):
    for seed, output_directory in enumerate(["first", "second"]):
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        results = run_study({"mine": "Noisy"}, output_directory, measures="draw_noise")
        assert np.random.rand() == np.random.RandomState(seed).rand()  # noqa: NPY002
        assert random.random() == random.Random(seed).random()
    assert tables("first") == tables("second")
    assert len(set(results.curves(0)[:, 0])) == 6


def test_a_default_stack_has_a_log_loss():
    stack = {"kind": "StackingClassifier", "estimators": {"a": "GaussianNB"}, "cv": 2}
    results = run_study({"mine": stack}, measures="log_loss", replicates=1)
    distribution = simcli.Distribution(**DISTRIBUTION)
    X = distribution.sobol(4096, rng=0)[0]
    log_probabilities = np.log(results.fit().predict_proba(X))
    p = distribution.probability(X)
    expected = -np.mean((1 - p) * log_probabilities[:, 0] + p * log_probabilities[:, 1])
    assert results.curves(0, "log_loss")[0, 0] == pytest.approx(expected, abs=1e-3)
