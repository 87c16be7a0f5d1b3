"""A config for each family whose trees are imported, and for each of its variants."""

import numpy as np

from simcli.classifiers import EstimatorSpec
from simcli.classifiers.families import import_trees
from simcli.classifiers.isolation import capture_warnings

TREE = {"kind": "DecisionTreeClassifier", "max_depth": 3}
IMPORTABLE_CONFIGS = {
    "tree": {"kind": "DecisionTreeClassifier"},
    "extra tree": {"kind": "ExtraTreeClassifier", "min_samples_leaf": 3},
    "forest": {"kind": "RandomForestClassifier", "n_estimators": 6},
    "weighted forest": {
        "kind": "RandomForestClassifier",
        "n_estimators": 6,
        "min_samples_leaf": 4,
        "class_weight": {"-1": 3, "1": 1},
    },
    "extra trees": {"kind": "ExtraTreesClassifier", "n_estimators": 6},
    "bagging": {"kind": "BaggingClassifier", "n_estimators": 6, "max_features": 0.7},
    "adaboost": {"kind": "AdaBoostClassifier", "n_estimators": 12, "estimator": TREE},
    "gradient": {"kind": "GradientBoostingClassifier", "n_estimators": 12},
    "exponential": {
        "kind": "GradientBoostingClassifier",
        "n_estimators": 12,
        "loss": "exponential",
        "init": "zero",
    },
    "histograms": {"kind": "HistGradientBoostingClassifier", "max_iter": 12},
    "lightgbm": {"kind": "LGBMClassifier", "n_estimators": 12},
    "lightgbm xentropy": {"kind": "LGBMClassifier", "n_estimators": 12, "objective": "xentropy"},
    "lightgbm forest": {
        "kind": "LGBMClassifier",
        "n_estimators": 12,
        "boosting_type": "rf",
        "subsample": 0.6,
        "subsample_freq": 1,
    },
    "xgboost": {"kind": "XGBClassifier", "n_estimators": 12},
    "xgboost pruned": {
        "kind": "XGBClassifier",
        "n_estimators": 12,
        "tree_method": "exact",
        "gamma": 2,
    },
    "xgboost dart": {"kind": "XGBClassifier", "n_estimators": 12, "booster": "dart"},
    "xgboost reg:logistic": {
        "kind": "XGBClassifier",
        "n_estimators": 12,
        "objective": "reg:logistic",
    },
}


def fit_estimator(config, X, z):
    spec = EstimatorSpec.from_config(config, {"n": len(z), "d": X.shape[1]}, "test")
    with capture_warnings():
        return spec.fit(X, z, np.random.default_rng(0))


def import_segments(model, d):
    return list(import_trees(model).iter_segments(d))


def predict_positive(model, X):
    with capture_warnings():
        return model.predict(X) > 0
