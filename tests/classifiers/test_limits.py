import pytest

import simcli
from simcli.classifiers import EstimatorSpec
from simcli.classifiers.limits import check_limits

FOREST = {"kind": "RandomForestClassifier", "n_estimators": 10**8}
GAUSSIAN_PROCESS = "GaussianProcessClassifier"


def validate_limits(config):
    spec = EstimatorSpec.from_config(config, {"n": 10**5, "d": 2}, "mine")
    check_limits(spec, 10**5, 2)
    return spec


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({"kind": "BaggingClassifier", "n_estimators": "1e8"}, "mine.n_estimators"),
        ({"kind": "BaggingClassifier", "estimator": FOREST}, "mine.estimator.n_estimators"),
        (
            {"kind": "VotingClassifier", "estimators": {"a": "SVC", "b": FOREST}},
            "mine.estimators.b.n_estimators",
        ),
        (
            {"kind": "StackingClassifier", "final_estimator": {**FOREST, "n_estimators": 10**6}},
            "mine.final_estimator.n_estimators",
        ),
        (
            {"kind": "BaggingClassifier", "n_estimators": 10**5, "estimator": "LGBMClassifier"},
            "mine.n_estimators",
        ),
        ({"kind": "XGBClassifier", "num_parallel_tree": 10**7}, "mine.num_parallel_tree"),
        (
            {"kind": "XGBClassifier", "n_estimators": 1, "num_parallel_tree": 10**6},
            "mine.num_parallel_tree",
        ),
        ({"kind": "LogisticRegressionCV", "Cs": 10**8}, "mine.Cs"),
        ({"kind": "MLPClassifier", "hidden_layer_sizes": [10**5] * 2}, "mine.hidden_layer_sizes"),
        (GAUSSIAN_PROCESS, "mine"),
        ("LabelPropagation", "mine"),
        ({"kind": "VotingClassifier", "estimators": {"a": GAUSSIAN_PROCESS}}, "mine.estimators.a"),
    ],
)
def test_an_oversized_classifier_is_rejected_from_its_config(config, key):
    with pytest.raises(simcli.InputError, match="exceeds the limit") as error_info:
        validate_limits(config)
    assert error_info.value.key == key


@pytest.mark.parametrize(
    "config",
    [
        {"kind": "LGBMClassifier", "n_estimators": 10**6},
        {"kind": "LogisticRegression", "max_iter": 10**8},
        {"kind": "LabelSpreading", "kernel": "knn"},
        {"kind": "BaggingClassifier", "estimator": GAUSSIAN_PROCESS, "max_samples": 500},
        {"kind": "BaggingClassifier", "estimator": GAUSSIAN_PROCESS, "max_samples": 0.01},
    ],
)
def test_a_large_value_within_the_limits_is_accepted(config):
    assert validate_limits(config).kind == config["kind"]
