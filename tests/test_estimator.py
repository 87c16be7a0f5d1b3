import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_estimator,
    check_sample_weight_equivalence_on_dense_data,
)

import simcli
from simcli import BoostingClassifier, InputError

X, z = simcli.Distribution(dimension=3, log_odds="30*(x1-0.5)*(x2-0.5)").sample(400, rng=0)
FRAME = pd.DataFrame(X, columns=["age", "dose", "noise"])
STRING_LABELS = np.where(z > 0, "well", "ill")
TREES = {"kind": "trees", "leaves": 4}
SUBSAMPLED = {"kind": "gradient_boosting", "subsample": 0.5}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_estimator_passes_the_scikit_learn_checks():
    check_estimator(BoostingClassifier())


@pytest.mark.parametrize("booster", ["real_adaboost", SUBSAMPLED])
@pytest.mark.parametrize(
    "hypotheses", ["stumps", "perceptrons", {"kind": "trees", "leaves": "n/9"}]
)
def test_integer_weights_equal_repeated_rows(hypotheses, booster):
    model = BoostingClassifier(hypotheses, booster, rounds="n")
    check_sample_weight_equivalence_on_dense_data("BoostingClassifier", model)


@pytest.mark.parametrize("weight", [1e-9, 1 / 400, 1000, 1000.5, 1e300])
def test_the_scale_of_the_weights_does_not_change_real_adaboost(weight):
    model = BoostingClassifier(TREES, "real_adaboost", 20)
    expected = model.fit(X, z).decision_function(X)
    model.fit(X, z, np.full(400, weight))
    np.testing.assert_array_equal(model.decision_function(X), expected)


@pytest.mark.parametrize("booster", ["real_adaboost", SUBSAMPLED])
def test_the_fit_is_continuous_at_integer_weights(booster):
    weights = np.random.default_rng(0).integers(1, 5, 400)
    model = BoostingClassifier("stumps", booster, "round(n/200)")
    expected = model.fit(X, z, weights).decision_function(X)
    for factor in (1 - 1e-9, 1 + 1e-9):
        model.fit(X, z, weights * factor)
        assert len(model.ensemble_) == round(weights.sum() / 200)
        np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-7)


@pytest.mark.parametrize("scale", [1, 1.001, 1e9])
def test_a_subsample_of_a_frequency_table_draws_observations(scale):
    counts = scale * np.array([6000, 4000, 3000, 7000])
    model = BoostingClassifier("stumps", SUBSAMPLED, 5).fit(
        [[0], [0], [1], [1]], [1, 0] * 2, counts
    )
    np.testing.assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0.6, 0.3], atol=0.02)


@pytest.mark.parametrize("booster", ["adaboost", "logitboost"])
def test_the_estimator_equals_boost_at_every_stage(booster):
    weights = np.random.default_rng(0).random(400)
    model = BoostingClassifier(TREES, booster, 20).fit(FRAME, STRING_LABELS, weights)
    model = pickle.loads(pickle.dumps(model))
    fit = simcli.boost(X, z, TREES, booster, 20, weights)
    F = np.array([fit.decision_function(X, t) for t in range(1, 21)])
    np.testing.assert_allclose(list(model.staged_decision_function(FRAME)), F, atol=1e-9)
    assert (np.array(list(model.staged_predict(FRAME))) == np.where(F >= 0, "well", "ill")).all()
    probabilities = np.array(list(model.staged_predict_proba(FRAME)))
    np.testing.assert_allclose(probabilities, np.stack([expit(-2 * F), expit(2 * F)], axis=2))
    assert (model.predict_proba(FRAME) == probabilities[-1]).all()
    assert (
        list(model.staged_score(FRAME, STRING_LABELS))
        == ((F >= 0) == (z > 0)).mean(axis=1).tolist()
    )
    assert set(model.ensemble_.table()["feature_name"]) <= set(model.feature_names_in_)


@pytest.mark.parametrize("booster", ["adaboost", "real_adaboost"])
def test_repeated_rows_fit_as_they_do_in_boost(booster):
    coarse = np.round(4 * X)
    model = BoostingClassifier("stumps", booster, "n/40").fit(coarse, z)
    expected = simcli.boost(coarse, z, "stumps", booster, 10).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-9)


def test_distinct_rows_that_share_a_large_value_are_not_merged():
    with_large_column = np.column_stack([np.full(400, 1e30), X])
    expected = BoostingClassifier(rounds=5).fit(X, z).decision_function(X)
    model = BoostingClassifier(rounds=5).fit(with_large_column, z)
    np.testing.assert_allclose(model.decision_function(with_large_column), expected, atol=1e-9)


def test_columns_in_another_order_are_rejected():
    with pytest.raises(ValueError, match="same order"):
        BoostingClassifier().fit(FRAME, STRING_LABELS).predict(FRAME[["dose", "age", "noise"]])


def test_a_search_over_a_pipeline_finds_that_an_interaction_needs_trees():
    pipeline = make_pipeline(StandardScaler(), BoostingClassifier(rounds=10))
    grid = {"boostingclassifier__hypotheses": ["stumps", TREES]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3).fit(FRAME, STRING_LABELS)
    assert search.best_params_ == {"boostingclassifier__hypotheses": TREES}
    assert search.score(FRAME, STRING_LABELS) > 0.8


def test_majority_vote_has_no_probabilities():
    assert not hasattr(BoostingClassifier(booster={"kind": "hedge"}), "predict_proba")
    assert not hasattr(BoostingClassifier(booster="hedge").fit(X, z), "staged_predict_proba")


def test_the_random_state_draws_the_subsamples():
    def fit_scores(seed):
        booster = {"kind": "gradient_boosting", "subsample": 0.5}
        return (
            BoostingClassifier("stumps", booster, 5, seed).fit(X, z).decision_function(X).tolist()
        )

    assert fit_scores(1) == fit_scores(1) != fit_scores(2)
    assert fit_scores(np.random.RandomState(1)) == fit_scores(np.random.RandomState(1))


def test_multiclass_labels_need_a_wrapper_and_an_invalid_parameter_is_named():
    three_class_labels = (3 * X[:, 0]).astype(int)
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        BoostingClassifier().fit(X, three_class_labels)
    assert (
        OneVsRestClassifier(BoostingClassifier())
        .fit(X, three_class_labels)
        .score(X, three_class_labels)
        == 1
    )
    with pytest.raises(InputError, match="did you mean adaboost"):
        BoostingClassifier(booster="adabost").fit(X, z)


def test_boost_and_run_do_not_import_scikit_learn():
    code = "import simcli, sys; simcli.boost, simcli.run; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
