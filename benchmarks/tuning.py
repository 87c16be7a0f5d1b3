"""A tuned study, per replicate, against a scikit-learn script that reuses staged predictions."""

import itertools
import tempfile
from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

import simcli
from benchmarks.timing import Row, measure_cpu_time

DISTRIBUTION = {"dimension": 10, "log_odds": "4*sum(x-0.5)"}
LEAF_COUNTS = [2, 4, 8]
SHRINKAGES = [0.1, 1.0]
FOLDS = 5
ROUNDS = 500
SAMPLE_SIZE = 500
REPLICATES = 20  # of the study; the script takes long enough with one
TEST_SIZE = 10_000  # of the script; the study scores 65,536 points


def run_study() -> None:
    config = {
        "distribution": DISTRIBUTION,
        "hypotheses": {"kind": "trees", "leaves": {"tune": LEAF_COUNTS}},
        "booster": {"kind": "adaboost", "shrinkage": {"tune": SHRINKAGES}},
        "stopping": {"kind": "cv", "folds": FOLDS},
        "sample_sizes": SAMPLE_SIZE,
        "rounds": ROUNDS,
        "replicates": REPLICATES,
    }
    with tempfile.TemporaryDirectory() as output_directory:
        simcli.run(config, output_directory, jobs=1, figures=False)


def compute_staged_errors(candidate: tuple[int, float], training: tuple, test: tuple) -> list:
    """Return the error on `test` after each round of a fit to `training`. Both are (X, z)."""
    leaf_count, shrinkage = candidate
    tree = DecisionTreeClassifier(max_leaf_nodes=leaf_count)
    model = AdaBoostClassifier(tree, n_estimators=ROUNDS, learning_rate=shrinkage, random_state=0)
    X, z = test
    errors = [np.mean(labels != z) for labels in model.fit(*training).staged_predict(X)]
    return errors + errors[-1:] * (ROUNDS - len(errors))


def run_script() -> float:
    """Tune and refit one replicate, and return its test error at the chosen round."""
    distribution = simcli.Distribution(**DISTRIBUTION)
    X, z = distribution.sample(SAMPLE_SIZE, 0)
    candidates = list(itertools.product(LEAF_COUNTS, SHRINKAGES))
    errors = np.zeros((len(candidates), ROUNDS))
    for train, test in KFold(FOLDS).split(X):
        for index, candidate in enumerate(candidates):
            errors[index] += compute_staged_errors(
                candidate, (X[train], z[train]), (X[test], z[test])
            )
    index, round_index = np.unravel_index(errors.argmin(), errors.shape)
    test_sample = distribution.sample(TEST_SIZE, 1)
    return compute_staged_errors(candidates[index], (X, z), test_sample)[round_index]


def iter_rows() -> Iterator[Row]:
    workload = "Tuned AdaBoost, 3 sizes × 2 shrinkages, 5 folds, 500 rounds, d=10, n=500"
    cost = measure_cpu_time(run_study) / REPLICATES
    yield Row(workload, "a scikit-learn script", cost, measure_cpu_time(run_script, 1), 100)
