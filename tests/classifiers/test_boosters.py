"""Round t of a path equals the library's model fitted with t rounds."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from xgboost import XGBClassifier

import simcli
from simcli.classifiers import EstimatorSpec
from simcli.classifiers.isolation import capture_warnings
from simcli.studies.boosting.methods.base import Sample, concatenate_segments
from simcli.studies.boosting.methods.external import ExternalClassifierMethod

DISTRIBUTION = simcli.Distribution(dimension=2, log_odds="4*(x1-x2) + 0.5")
X, Z = DISTRIBUTION.sample(200, rng=0)
POINTS = DISTRIBUTION.sample(500, rng=1)[0]
ROUND_COUNT = 6
SCORING = {"kind": "sobol", "points": 4096}
BAGGED = {"subsample": 0.5, "subsample_freq": 1}


def create_method(kind, round_count, parameters):
    round_parameter = "max_iter" if kind.startswith("Hist") else "n_estimators"
    config = {"kind": kind, round_parameter: round_count, "random_state": 0, **parameters}
    return ExternalClassifierMethod(
        EstimatorSpec.from_config(config, {"n": len(Z), "d": 2}, "mine"), DISTRIBUTION, len(Z)
    )


def fit_path(method):
    return concatenate_segments(list(method.iter_segments(Sample(X, Z), np.random.default_rng(0))))


def assert_round_matches_model(method, path, round_number, model):
    tables = path.iter_staged_scores(
        POINTS.T.copy(), np.zeros(len(POINTS)), np.array([round_number - 1])
    )
    log_odds = method.to_log_odds(path, next(iter(tables)), np.array([round_number]))[0]
    with capture_warnings():
        expected = model.predict_proba(POINTS)[:, 1]
        expected_signs = model.predict(POINTS) > 0
        signs = path.decision_function(POINTS, round_number) >= 0
    if getattr(model, "objective", "") == "binary:logitraw":
        expected = expit(expected)
    assert expit(log_odds) == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(signs, expected_signs)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("LGBMClassifier", {"objective": "xentropy"}),
        ("LGBMClassifier", {"objective": "Binary", "boosting_type": "gbrt"}),
        ("LGBMClassifier", {"boosting_type": "goss", "learning_rate": 0.5}),
        ("LGBMClassifier", {"boosting_type": "random_forest", **BAGGED}),
        ("LGBMClassifier", {"boosting_type": "rf", "min_split_gain": 20, **BAGGED}),
        ("LGBMClassifier", {"min_split_gain": 15, **BAGGED}),
        ("LGBMClassifier", {"min_split_gain": 1000, **BAGGED}),
        ("LGBMClassifier", {"min_split_gain": 20, "colsample_bytree": 0.5}),
        ("XGBClassifier", {"objective": "reg:logistic"}),
        ("XGBClassifier", {"objective": "binary:logitraw"}),
        ("XGBClassifier", {"objective": "binary:logitraw", "num_parallel_tree": 2}),
        ("XGBClassifier", {"num_parallel_tree": 3, "subsample": 0.6}),
        ("XGBClassifier", {"base_score": 0.2, "scale_pos_weight": 3, "max_delta_step": 1}),
        ("XGBClassifier", {"booster": "dart", "multi_strategy": "multi_output_tree"}),
        ("GradientBoostingClassifier", {"loss": "exponential", "subsample": 0.5}),
        ("GradientBoostingClassifier", {"n_iter_no_change": 1, "learning_rate": 1}),
        ("GradientBoostingClassifier", {"init": "GaussianNB"}),
        ("HistGradientBoostingClassifier", {"early_stopping": True, "n_iter_no_change": 1}),
        ("AdaBoostClassifier", {"learning_rate": 0.3}),
        ("BaggingClassifier", {"max_features": 1, "max_samples": 0.3}),
    ],
    ids=str,
)
def test_each_round_equals_a_fit_with_that_many_rounds(kind, parameters):
    method = create_method(kind, ROUND_COUNT, parameters)
    path = fit_path(method)
    assert len(path) == ROUND_COUNT
    assert method.is_averaging == (
        "Bagging" in kind or parameters.get("boosting_type", "g")[0] == "r"
    )
    for round_number in range(1, ROUND_COUNT + 1):
        shorter_method = create_method(kind, round_number, parameters)
        model = shorter_method.fit_model(Sample(X, Z), np.random.default_rng(0))
        assert_round_matches_model(method, path, round_number, model)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("LGBMClassifier", {"boosting_type": "dart"}),
        ("LGBMClassifier", {"boosting_type": "DART"}),
        ("XGBClassifier", {"booster": "gblinear", "objective": "binary:logitraw"}),
    ],
    ids=str,
)
def test_a_model_that_is_not_a_sum_of_fixed_trees_has_one_round(kind, parameters):
    method = create_method(kind, 30, parameters)
    with capture_warnings():
        path = fit_path(method)
    assert len(path) == 1
    model = method.fit_model(Sample(X, Z), np.random.default_rng(0))
    assert_round_matches_model(method, path, 1, model)


def test_lightgbm_stops_early_only_if_no_later_round_can_split():
    skipping = create_method("LGBMClassifier", 30, {"min_split_gain": 15, **BAGGED})
    model = skipping.fit_model(Sample(X, Z), np.random.default_rng(0))
    assert model.n_estimators_ < 30
    assert fit_path(skipping).ended_by is None
    stopping = create_method("LGBMClassifier", 30, {"min_split_gain": 15})
    assert fit_path(stopping).ended_by == "stopped early"


def test_a_confident_xgboost_has_finite_log_odds():
    parameters = {"num_parallel_tree": 2, "learning_rate": 40, "max_depth": 1}
    path = fit_path(create_method("XGBClassifier", 1, parameters))
    (F,) = path.iter_staged_scores(POINTS.T, np.zeros(len(POINTS)), np.array([0]))
    assert np.isfinite(F).all()
    assert 2 * F.max() > 17  # where a float32 probability is 1


@pytest.mark.parametrize(
    ("cls", "parameters", "round_count"),
    [
        (XGBClassifier, {"rate_drop": 0.5}, 1),
        (XGBClassifier, {"one_drop": 1}, 1),
        (XGBClassifier, {"num_parallel_tree": 4, "subsample": 0.5}, 5),
        (XGBClassifier, {"objective": "multi:softprob", "num_class": 2}, 5),
        (XGBClassifier, {"objective": "multi:softmax", "num_class": 2}, 5),
        (XGBClassifier, {"objective": "binary:hinge"}, 1),
        (LGBMClassifier, {"boosting": "dart"}, 1),
        (LGBMClassifier, {"application": "regression"}, 1),
        (LGBMClassifier, {"objective": "multiclass", "num_class": 2}, 1),
        (LGBMClassifier, {"objective": "xentlambda"}, 1),
        (LGBMClassifier, {"sigmoid": 3}, 5),
        (LGBMClassifier, {"boost_from_average": False, "is_unbalance": True}, 5),
    ],
    ids=str,
)
def test_keyword_parameters_of_a_fitted_model_set_its_rounds(cls, parameters, round_count):
    points = DISTRIBUTION.sobol(2**14, rng=0)[0]
    probabilities = DISTRIBUTION.probability(points)
    verbosity = -1 if cls is LGBMClassifier else 0
    with capture_warnings():
        model = cls(n_estimators=5, n_jobs=1, verbosity=verbosity, **parameters)
        errors = simcli.prediction_error(model.fit(X, Z > 0), DISTRIBUTION, SCORING)
        predictions = model.predict(points).reshape(len(points), -1)[:, -1]
    assert len(errors) == round_count
    expected = np.where(predictions, 1 - probabilities, probabilities).mean()
    assert errors[-1] == pytest.approx(expected, abs=3e-3)
