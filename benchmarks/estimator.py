"""`BoostingClassifier` in five-fold cross-validation, on data with many ties."""

import itertools

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import cross_val_score

import simcli
from benchmarks.baselines import SKLEARN_ADABOOST
from benchmarks.timing import Row, measure_cpu_time

ROUNDS = 200
# The distinct values per column. A survey has flags, ratings, an age and a measurement.
CARDINALITIES = {"10 survey columns": [2, 2, 2, 3, 5, 5, 10, 30, 80, 1000], "20 flags": [2] * 20}


def make_dataset(n, cardinalities):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.binomial(count - 1, rng.beta(2, 3, n)) for count in cardinalities])
    X_scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    log_odds = X_scaled @ rng.normal(0, 0.6, len(cardinalities)) + X_scaled[:, 4] * X_scaled[:, 8]
    return X.astype(float), np.where(rng.logistic(size=n) < log_odds, "yes", "no")


def time_cross_validation(model, X, y, repeats):
    return measure_cpu_time(lambda: cross_val_score(model, X, y, error_score="raise"), repeats)


def iter_rows():
    for (name, cardinalities), n in itertools.product(CARDINALITIES.items(), (500, 50_000)):
        X, y = make_dataset(n, cardinalities)
        cost = time_cross_validation(simcli.BoostingClassifier(rounds=ROUNDS), X, y, 4)
        baseline_cost = time_cross_validation(AdaBoostClassifier(n_estimators=ROUNDS), X, y, 1)
        workload = f"`cross_val_score`, {ROUNDS} stumps, {n:,} rows of {name}"
        yield Row(workload, SKLEARN_ADABOOST, cost, baseline_cost, 50)
