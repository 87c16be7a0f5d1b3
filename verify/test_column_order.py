"""Permuting the columns of X changes no mean, for any booster and hypothesis space."""

import itertools

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

import simcli

REAL_VALUED_SPACES = [
    "stumps",
    {"kind": "trees", "leaves": 4},
    {"kind": "trees", "depth": 5},
    "perceptrons",
    {"kind": "perceptrons", "directions": 7},
]
EXACT_SPACES = [
    "optimal_trees",
    {"kind": "optimal_trees", "leaves": 4},
    "rectangles",
    {"kind": "rectangles", "exact": True},
]
DISCRETE_BOOSTERS = [
    "adaboost",
    "logistic",
    "squared",
    "hedge",
    {"kind": "margin_loss", "loss": "max(0, 1 - m)^2"},
]
REAL_VALUED_BOOSTERS = [
    "real_adaboost",
    "gentle_adaboost",
    "logitboost",
    "gradient_boosting",
    {"kind": "gradient_boosting", "subsample": 0.7},
]
# Each case is (hypotheses, booster, d, n). Small samples have the most ties.
CASES = [
    *itertools.product(REAL_VALUED_SPACES + EXACT_SPACES, DISCRETE_BOOSTERS, [5], [10]),
    *itertools.product(REAL_VALUED_SPACES, REAL_VALUED_BOOSTERS, [5], [10]),
    *itertools.product(["rectangles"], DISCRETE_BOOSTERS, [2], [6]),  # its own learner in d = 2
    # Only trees on larger samples have small nodes.
    *itertools.product([{"kind": "trees", "leaves": 40}], ["adaboost", "logitboost"], [5], [300]),
]
REPLICATES = 400
ROUNDS = 5
FAMILY_ERROR_RATE = 0.01
MIN_P_VALUE = FAMILY_ERROR_RATE / (2 * len(CASES) + 3)  # Bonferroni's, over this file's t-tests


def compute_statistics(fit, X_test, z_test, signal_column):
    """Return the test error, and the mean size of the cuts' component along `signal_column`."""
    directions = np.eye(fit.dimension) if fit.directions is None else fit.directions
    used_directions = directions[fit.trees.features[fit.trees.cuts < np.inf]]
    signal_fraction = np.abs(used_directions[:, signal_column]).sum() / max(len(used_directions), 1)
    return np.mean(fit.predict(X_test) != z_test), signal_fraction


@pytest.mark.parametrize(("hypotheses", "booster", "d", "n"), CASES, ids=str)
def test_reversing_the_columns_changes_no_mean(hypotheses, booster, d, n):
    rng = np.random.default_rng(0)
    X_test = rng.random((300, d))
    z_test = np.where(X_test[:, 0] > 0.5, 1, -1)
    original = []
    reversed_ = []
    for seed in range(REPLICATES):
        X = rng.random((n, d))
        z = np.where((X[:, 0] > 0.5) != (rng.random(n) < 0.1), 1, -1)
        fit = simcli.boost(X, z, hypotheses, booster, ROUNDS, seed=seed)
        original.append(compute_statistics(fit, X_test, z_test, 0))
        fit = simcli.boost(X[:, ::-1], z, hypotheses, booster, ROUNDS, seed=seed)
        reversed_.append(compute_statistics(fit, X_test[:, ::-1], z_test, d - 1))
    assert ttest_rel(original, reversed_).pvalue.min() > MIN_P_VALUE


def test_deep_trees_have_the_error_of_scikit_learn_in_either_column_order():
    distribution = simcli.Distribution(dimension=20, probability="x1 + x2 > 1")
    X_test, z_test = distribution.sample(4000, rng=0)
    errors = []
    for seed in range(1, REPLICATES + 1):
        X, z = distribution.sample(200, rng=seed)
        tree = DecisionTreeClassifier(max_depth=6)
        reference = AdaBoostClassifier(tree, n_estimators=50, random_state=seed).fit(X, z)
        predictions = [reference.predict(X_test)]
        for step in (1, -1):
            fit = simcli.boost(X[:, ::step], z, {"kind": "trees", "depth": 6}, rounds=50, seed=seed)
            predictions.append(fit.predict(X_test[:, ::step]))
        errors.append(np.mean(np.array(predictions) != z_test, axis=1))
    print(f"\nscikit-learn, simcli, simcli on reversed columns: {np.mean(errors, axis=0).round(4)}")
    for first, second in itertools.combinations(np.transpose(errors), 2):
        assert ttest_rel(first, second).pvalue > MIN_P_VALUE
