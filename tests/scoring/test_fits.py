import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import simcli

DISTRIBUTION = simcli.Distribution(dimension=2, probability="0.1 + 0.7*x1*x1 + 0.2*x2")
X, z = DISTRIBUTION.sample(200, rng=0)
STRING_LABELS = np.where(z > 0, "yes", "no")
GRID = (np.stack(np.meshgrid(*[np.arange(300) + 0.5] * 2)) / 300).reshape(2, -1).T
LIGHTGBM_OPTIONS = {"n_jobs": 1, "verbose": -1}

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def compute_grid_error(is_positive):
    p = DISTRIBUTION.probability(GRID)
    return np.where(is_positive, 1 - p, p).mean()


def test_lightgbm_is_exact_at_every_round():
    """Its fit is constant on the boxes between its cuts, whose masses have a closed form."""
    model = lightgbm.LGBMClassifier(n_estimators=15, num_leaves=4, **LIGHTGBM_OPTIONS).fit(
        X, STRING_LABELS
    )
    table = model.booster_.trees_to_dataframe()
    a, b = (
        np.union1d(table.threshold[table.split_feature == f"Column_{j}"], [0, 1]) for j in (0, 1)
    )
    area = np.outer(np.diff(a), np.diff(b))
    mass = 0.1 * area + 0.7 * np.outer(np.diff(a**3) / 3, np.diff(b))
    mass += 0.2 * np.outer(np.diff(a), np.diff(b**2) / 2)
    midpoints = np.meshgrid(a[1:] - np.diff(a) / 2, b[1:] - np.diff(b) / 2, indexing="ij")
    points = np.reshape(midpoints, (2, -1)).T
    stages = (model.predict(points, num_iteration=t).reshape(area.shape) for t in range(1, 16))
    expected = [np.where(stage == "yes", area - mass, mass).sum() for stage in stages]
    errors = simcli.prediction_error(model, DISTRIBUTION, positive_label="yes")
    assert errors == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("model", "rounds"),
    [
        (LogisticRegression(), 1),
        (SVC(), 1),
        (RandomForestClassifier(4, random_state=0), 4),
        (AdaBoostClassifier(LogisticRegression(alpha=0.01), n_estimators=3), 3),
        (make_pipeline(StandardScaler(), LogisticRegression()), 1),
        (make_pipeline(StandardScaler(), RandomForestClassifier(4, random_state=0)), 4),
        (GridSearchCV(AdaBoostClassifier(n_estimators=5), {"learning_rate": [1]}, cv=2), 5),
        (lightgbm.LGBMClassifier(n_estimators=5, linear_tree=True, **LIGHTGBM_OPTIONS), 1),
        (lightgbm.LGBMClassifier(n_estimators=5, objective="regression", **LIGHTGBM_OPTIONS), 1),
    ],
)
def test_any_estimator_has_the_error_of_its_predictions(model, rounds):
    errors = simcli.prediction_error(
        model.fit(X, STRING_LABELS), DISTRIBUTION, positive_label="yes"
    )
    assert len(errors) == rounds
    assert errors[-1] == pytest.approx(compute_grid_error(model.predict(GRID) == "yes"), abs=1e-3)


def test_xgboost_is_scored_up_to_the_round_at_which_it_predicts():
    model = xgboost.XGBClassifier(n_jobs=1, early_stopping_rounds=3)
    model.fit(X[:100], z[:100] > 0, eval_set=[(X[100:], z[100:] > 0)], verbose=False)
    assert len(simcli.prediction_error(model, DISTRIBUTION)) == model.best_iteration + 1


@pytest.mark.parametrize(
    "fit",
    [
        lambda X: simcli.boost(X, z, rounds=5, weights=np.sqrt(np.arange(1, 201))),  # no ties
        lambda X: DecisionTreeClassifier(max_depth=2).fit(X, z),
        lambda X: make_pipeline(make_column_transformer(("passthrough", ["x1"])), SVC()).fit(X, z),
    ],
)
def test_columns_named_as_in_formulas_are_matched_by_name(fit):
    frame = pd.DataFrame(X, columns=["x1", "x2"])
    ordered, swapped = (
        simcli.prediction_error(fit(f), DISTRIBUTION) for f in (frame, frame[["x2", "x1"]])
    )
    assert swapped == pytest.approx(ordered, abs=1e-12)


def test_a_custom_classifier_requires_only_one_prediction_method():
    class Rule:
        def predict_proba(self, X):
            return X[:, 0]

    expected = compute_grid_error(GRID[:, 0] >= 0.5)
    assert simcli.prediction_error(Rule(), DISTRIBUTION) == pytest.approx([expected], abs=1e-4)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC, "is a class"),
        (SVC(), "not been fitted"),
        (make_pipeline(StandardScaler(), SVC()), "not been fitted"),
        (LinearRegression().fit(X, z), "regressor"),
        (SVC().fit(X[:, :1], z), "has 1 features"),
        (DecisionTreeClassifier().fit(X, np.arange(200) % 3), "3 classes"),
        (StandardScaler().fit(X), "has none of predict"),
    ],
)
def test_anything_but_a_fitted_binary_classifier_is_rejected(model, message):
    with pytest.raises(simcli.InputError, match=message):
        simcli.prediction_error(model, DISTRIBUTION)
