import numpy as np
import pytest

import simcli
from simcli.classifiers import EstimatorSpec
from simcli.classifiers.registry import (
    OPTIONAL_LIBRARIES,
    get_named_parameters,
    get_sklearn_classes,
    load_library_class,
)
from tests.classifiers.examples import fit_estimator, predict_positive

# The labels are independent of X, so the heavier class is predict_positive.
X = np.repeat([[0.25], [0.75]], 30, axis=0)
Z = np.tile([-1, 1], 30)
DIVERGENT_KINDS = ("NuSVC", "Perceptron")  # on such labels
WEIGHTED_KINDS = [
    kind
    for kind in [*get_sklearn_classes(), *OPTIONAL_LIBRARIES]
    if "class_weight" in get_named_parameters(load_library_class(kind))
    and kind not in DIVERGENT_KINDS
]


def create_config(kind, heavy_label):
    options = {
        "n_estimators": 5,
        "scoring": "neg_log_loss" if kind == "LogisticRegressionCV" else None,
        "average": True,
        "cv": 2,
    }
    parameters = get_named_parameters(load_library_class(kind))
    config = {name: value for name, value in options.items() if name in parameters}
    weights = {str(heavy_label): 5, str(-heavy_label): 1}
    return {"kind": kind, "class_weight": weights, **config}


@pytest.mark.parametrize("kind", WEIGHTED_KINDS)
def test_class_weight_names_the_labels_of_z(kind):
    for label in (-1, 1):
        assert set(predict_positive(fit_estimator(create_config(kind, label), X, Z), X)) == {
            label > 0
        }


@pytest.mark.parametrize(
    "kind",
    [
        "BaggingClassifier",
        "FixedThresholdClassifier",
        "OneVsOneClassifier",
        "OneVsRestClassifier",
        "SelfTrainingClassifier",
        "VotingClassifier",
        "StackingClassifier",
        "GradientBoostingClassifier",
    ],
)
def test_class_weight_names_the_labels_of_z_in_a_nested_estimator(kind):
    for label in (-1, 1):
        member = create_config("LogisticRegression", label)
        arguments = {
            "VotingClassifier": {"estimators": {"a": member}},
            "StackingClassifier": {"estimators": {"a": member}, "final_estimator": member},
            "GradientBoostingClassifier": {"init": member, "n_estimators": 1},
        }.get(kind, {"estimator": member})
        assert set(predict_positive(fit_estimator({"kind": kind, **arguments}, X, Z), X)) == {
            label > 0
        }


@pytest.mark.parametrize("kind", ["AdaBoostClassifier", "CalibratedClassifierCV"])
def test_class_weight_is_unchanged_in_an_estimator_that_passes_the_labels_on(kind):
    z = np.where(X[:, 0] > 0.5, 1, -1)
    model = fit_estimator(
        {"kind": kind, "estimator": create_config("DecisionTreeClassifier", 1)}, X, z
    )
    assert model.estimator.class_weight == {-1: 1, 1: 5}
    assert np.array_equal(model.predict(X), z)


@pytest.mark.parametrize("kind", DIVERGENT_KINDS)
def test_class_weight_is_accepted_on_separable_labels(kind):
    z = np.where(X[:, 0] > 0.5, 1, -1)
    assert np.array_equal(fit_estimator(create_config(kind, 1), X, z).predict(X), z)


def test_a_single_label_is_translated_in_a_nested_estimator():
    member = {"kind": "DummyClassifier", "strategy": "constant", "constant": -1}
    model = fit_estimator({"kind": "VotingClassifier", "estimators": {"a": member}}, X, Z)
    assert set(model.predict(X)) == {-1}


def test_class_weight_is_rejected_where_the_classes_are_relabelled_at_random():
    config = {"kind": "OutputCodeClassifier", "estimator": create_config("SVC", 1)}
    with pytest.raises(simcli.InputError, match="relabels the classes"):
        EstimatorSpec.from_config(config, {"n": 60, "d": 1}, "mine").validate_parameters()
