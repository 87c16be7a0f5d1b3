"""The key `standardize`."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simcli.classifiers import EstimatorSpec, Predictions
from simcli.classifiers.families import import_trees, infer_path_shape
from simcli.classifiers.standardization import add_scaler, split_scaler

RNG = np.random.default_rng(0)
X, X_TEST = RNG.random((2, 80, 2)) * [1, 1000] + [0, 1e6]
Z = np.where(X[:, 0] + RNG.normal(0, 0.1, 80) > 0.5, 1, -1)
KNN = {"kind": "KNeighborsClassifier", "standardize": True}


def create_spec(config):
    spec = EstimatorSpec.from_config(config, {"n": 80, "d": 2}, "classifiers.mine")
    spec.validate_parameters()
    return spec


@pytest.mark.parametrize("config", [KNN, {"kind": "VotingClassifier", "estimators": {"a": KNN}}])
def test_classifier_sees_features_scaled_by_its_training_data(config):
    estimator = create_spec(config).fit(X, Z, np.random.default_rng(0))
    expected = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X, Z).predict(X_TEST)
    assert (expected != KNeighborsClassifier().fit(X, Z).predict(X_TEST)).any()
    np.testing.assert_array_equal(Predictions(estimator, X).decision_function(X_TEST), expected)


def test_imported_trees_have_cuts_on_the_raw_features():
    spec = create_spec({"kind": "RandomForestClassifier", "n_estimators": 5, "standardize": True})
    estimator = spec.fit(X, Z, np.random.default_rng(0))
    (segment,) = import_trees(estimator).iter_segments(2)
    np.testing.assert_array_equal(segment.predict(X_TEST), estimator.predict(X_TEST))


def test_class_without_tags_predicts_from_raw_features():
    class FirstFeatureSign:
        def predict(self, X):
            return np.where(X[:, 0] > 0, 1, -1)

    model = add_scaler(FirstFeatureSign())
    split_scaler(model)[0].fit(X)
    expected = np.where(X_TEST[:, 0] > X[:, 0].mean(), 1, -1)
    np.testing.assert_array_equal(model.predict(X_TEST), expected)
    np.testing.assert_array_equal(Predictions(model, X).decision_function(X_TEST), expected)


def test_standardized_members_are_not_imported():
    member = {"kind": "DecisionTreeClassifier", "standardize": True}
    spec = create_spec({"kind": "BaggingClassifier", "estimator": member})
    assert not infer_path_shape(spec, 80).has_trees
