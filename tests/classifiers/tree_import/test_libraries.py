import numpy as np
import pytest

import simcli
from simcli.boosting import Ensemble
from simcli.classifiers.isolation import capture_warnings
from simcli.classifiers.tree_import import conversion
from tests.classifiers.examples import (
    IMPORTABLE_CONFIGS,
    fit_estimator,
    import_segments,
    predict_positive,
)

DISTRIBUTION = simcli.Distribution(dimension=3, log_odds="3*(x1-x2) + 0.6", features="normal")


@pytest.mark.parametrize("name", IMPORTABLE_CONFIGS)
def test_imported_trees_give_the_librarys_predictions_and_probabilities(name, monkeypatch):
    monkeypatch.setattr(conversion, "MAX_SEGMENT_ROUNDS", 5)
    model = fit_estimator(IMPORTABLE_CONFIGS[name], *DISTRIBUTION.sample(400, rng=0))
    segments = import_segments(model, 3)
    fit = Ensemble.concatenate_segments(segments)
    X = DISTRIBUTION.sample(3000, rng=1)[0]
    # Points on a cut, and one ulp to each side of it.
    for axis in range(3):
        cuts = fit.get_cuts(axis)[:300]
        cuts = cuts[np.abs(cuts) > 1e-30]  # LightGBM rounds a smaller x to 0
        near_cuts = np.concatenate([np.nextafter(cuts, -9), cuts, np.nextafter(cuts, 9)])
        X[1000 * axis :][: len(near_cuts), axis] = near_cuts
    F = fit.decision_function(X)
    # Fractional votes that sum to a tie may be rounded either way.
    is_untied = (name != "weighted forest") | (np.abs(F) > 1e-9)
    assert np.array_equal((F >= 0)[is_untied], predict_positive(model, X)[is_untied])
    log_odds = segments[-1].link.to_log_odds(F[None], np.array([len(fit)]))[0]
    with capture_warnings():
        assert (1 + np.tanh(log_odds / 2)) / 2 == pytest.approx(
            model.predict_proba(X)[:, 1], abs=1e-6
        )


@pytest.mark.parametrize("name", ["adaboost", "gradient", "histograms"])
def test_each_round_is_the_librarys_stage(name):
    model = fit_estimator(IMPORTABLE_CONFIGS[name], *DISTRIBUTION.sample(300, rng=0))
    (fit,) = import_segments(model, 3)
    X = DISTRIBUTION.sample(500, rng=1)[0]
    for t, stage in enumerate(model.staged_predict(X), start=1):
        assert np.array_equal(fit.predict(X, t), stage)


@pytest.mark.parametrize("name", ["gradient", "histograms", "lightgbm", "xgboost", "tree"])
def test_a_tie_is_broken_as_in_the_library(name):
    X = np.zeros((10, 3))
    z = np.repeat([-1, 1], 5)
    model = fit_estimator(IMPORTABLE_CONFIGS[name], X, z)
    assert np.array_equal(import_segments(model, 3)[0].predict(X) > 0, predict_positive(model, X))
