"""The baseline implementations.

Each fits trees with `leaves` leaves to `X` (n, d) and `z` (n,), scores `test_set` (None, or a pair
like `X` and `z`) at every round, and returns the number of rounds that it completed.
"""

import lightgbm
import numpy as np
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
)
from sklearn.tree import DecisionTreeClassifier


def _compute_staged_errors(model, test_set):
    return [
        np.mean(predictions != test_set[1]) for predictions in model.staged_predict(test_set[0])
    ]


def run_sklearn_adaboost(X, z, leaves, rounds, test_set):
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves)
    model = AdaBoostClassifier(tree, n_estimators=rounds).fit(X, z)
    return len(_compute_staged_errors(model, test_set) if test_set else model.estimators_)


def run_sklearn_gradient(X, z, leaves, rounds, test_set):
    model = GradientBoostingClassifier(
        learning_rate=0.1, n_estimators=rounds, max_leaf_nodes=leaves, max_depth=None
    ).fit(X, z)
    return len(_compute_staged_errors(model, test_set)) if test_set else model.n_estimators_


def run_sklearn_histogram(X, z, leaves, rounds, test_set):
    model = HistGradientBoostingClassifier(
        learning_rate=1,
        max_iter=rounds,
        max_leaf_nodes=leaves,
        min_samples_leaf=1,
        l2_regularization=1,
        early_stopping=False,
    ).fit(X, z)
    return len(_compute_staged_errors(model, test_set)) if test_set else model.n_iter_


def run_lightgbm(X, z, leaves, rounds, test_set):
    parameters = {
        "objective": "binary",
        "metric": "binary_error",
        "learning_rate": 1,
        "num_leaves": leaves,
        "min_data_in_leaf": 1,
        "lambda_l2": 1,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    train_set = lightgbm.Dataset(X, z > 0)
    valid_sets = [train_set.create_valid(test_set[0], test_set[1] > 0)] if test_set else None
    model = lightgbm.train(
        parameters, train_set, rounds, valid_sets=valid_sets, keep_training_booster=True
    )
    return model.current_iteration()


def run_numpy_stumps(X, z, leaves, rounds, test_set):
    """simcli's algorithm in NumPy: sort once, then a gather, `cumsum` and `argmax` per feature."""
    orders = [np.argsort(x) for x in X.T]
    signed_weights = z / len(z)
    buffer = np.empty(len(z))
    is_positive = z > 0
    errors = []
    if test_set:
        X_test, z_test = test_set
        F = np.zeros(len(z_test))
        is_test_positive = z_test > 0
    for _ in range(rounds):
        half_total = signed_weights.sum() / 2
        edge = 0.0
        for j, order in enumerate(orders):
            np.cumsum(signed_weights.take(order, out=buffer, mode="clip"), out=buffer)
            for k in (buffer.argmax(), buffer.argmin()):
                if abs(buffer[k] - half_total) > abs(edge):
                    edge = buffer[k] - half_total
                    feature = j
                    threshold = X[order[k], j]
        alpha = np.arctanh(2 * edge)
        match_factor = 1 / (1 + 2 * edge)
        mismatch_factor = 1 / (1 - 2 * edge)
        np.multiply(
            (X[:, feature] <= threshold) == is_positive, match_factor - mismatch_factor, out=buffer
        )
        buffer += mismatch_factor
        signed_weights *= buffer
        if test_set:
            F += (X_test[:, feature] <= threshold) * (2 * alpha) - alpha
            errors.append(np.count_nonzero((F >= 0) != is_test_positive))
        else:
            errors.append(0.5 - abs(edge))
    return len(errors)


SKLEARN_ADABOOST = "scikit-learn AdaBoost"
SKLEARN_GRADIENT = "scikit-learn GradientBoosting"
BASELINES = {
    SKLEARN_GRADIENT: run_sklearn_gradient,
    SKLEARN_ADABOOST: run_sklearn_adaboost,
    "NumPy": run_numpy_stumps,
    "LightGBM": run_lightgbm,
    "HistGB": run_sklearn_histogram,
}
