"""Estimators whose features or scores are not what a sum of numeric trees takes and gives."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

import simcli
from simcli.classifiers.isolation import capture_warnings

DISTRIBUTION = simcli.Distribution(dimension=2, log_odds="6*(x1-x2)")
X, Z = DISTRIBUTION.sample(200, rng=0)
POINTS = DISTRIBUTION.sobol(2**13, rng=0)[0]


def insert_missing_values(X):
    return np.where(X > 0.7, np.nan, X)


def insert_rare_missing_values(X):
    """Each coordinate has one of the 2**13 Sobol points in this range."""
    return np.where(X < 2**-13, np.nan, X)


def create_text_categories(X):
    return pd.DataFrame({"a": pd.cut(X[:, 0], [-1, 0.3, 0.6, 2], labels=list("cab")), "b": X[:, 1]})


def create_integer_categories(X):
    return pd.DataFrame({"a": pd.cut(X[:, 0], [-1, 0.3, 0.6, 2], labels=[7, 0, 3]), "b": X[:, 1]})


MODELS = {
    "forest": RandomForestClassifier(3, random_state=0, categorical_features="from_dtype"),
    "histograms": HistGradientBoostingClassifier(max_iter=3),
    "lightgbm": LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1),
    "xgboost": XGBClassifier(n_estimators=3, n_jobs=1),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "transform",
    [
        insert_missing_values,
        insert_rare_missing_values,
        create_text_categories,
        create_integer_categories,
    ],
)
def test_a_pipeline_with_nan_or_categories_has_the_error_of_its_predictions(name, transform):
    with capture_warnings():
        model = make_pipeline(FunctionTransformer(transform), MODELS[name]).fit(X, Z > 0)
        errors = simcli.prediction_error(
            model, DISTRIBUTION, {"kind": "sobol", "points": len(POINTS)}
        )
        predictions = model.predict(POINTS)
    p = DISTRIBUTION.probability(POINTS)
    assert errors[-1] == pytest.approx(np.where(predictions, 1 - p, p).mean(), abs=2e-3)


def test_a_decision_function_that_returns_probabilities_is_rejected():
    class Unsigned:
        def decision_function(self, X):
            return DISTRIBUTION.probability(X)

    with pytest.raises(simcli.InputError, match="must return signed scores"):
        simcli.prediction_error(Unsigned(), DISTRIBUTION)
