"""`auc` and `cost` against integrations that share nothing with them but the fit."""

import itertools

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from simcli.api import read_study
from simcli.boosting import fit
from simcli.errors import InputError
from simcli.report.figures import get_figure_specs

MEASURES = ["auc", {"kind": "cost", "false_negative": 4}]
SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
CUBE = {"dimension": 3, "log_odds": "6*(x1 - 0.5) + 9*(x2 - 0.5)*(x3 - 0.5) - 1"}


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", 16)


def compute_expected_values(scores, is_positive, positive, negative):
    """Return scikit-learn's AUC of `scores`, and the cost of `is_positive`, on class masses."""
    labels = np.repeat([1, 0], len(scores))
    auc = roc_auc_score(labels, np.tile(scores, 2), sample_weight=np.append(positive, negative))
    return auc, np.where(is_positive, negative, 4 * positive).sum()


def integrate_sine(cuts):
    """Return the midpoints (interval, 1) between `cuts`, and the two class masses there."""
    edges = np.union1d(np.clip(cuts, 0, 1), [0, 1])
    positive = [
        integrate.quad(lambda x: expit(2 * np.sin(4 * np.pi * x)), *ends, epsabs=1e-13)[0]
        for ends in itertools.pairwise(edges)
    ]
    return (edges[1:, None] + edges[:-1, None]) / 2, np.array(positive), np.diff(edges) - positive


def draw_cube_points():
    X = stats.qmc.Sobol(3, rng=0).random_base2(15)
    p = expit(6 * (X[:, 0] - 0.5) + 9 * (X[:, 1] - 0.5) * (X[:, 2] - 0.5) - 1)
    return X, p / len(X), (1 - p) / len(X)


@pytest.mark.parametrize(
    ("booster", "threshold"),
    [("adaboost", np.log(1 / 4) / 2), ({"kind": "hedge", "gamma": 0.1}, 0)],  # hedge has no p̂
)
@pytest.mark.parametrize("n", [60, "inf"])
def test_a_booster_is_exact_in_one_dimension(study, replayed, booster, threshold, n):
    keys = {"sample_sizes": n, "replicates": 1, "rounds": 40, "population": {"nodes": 1024}}
    results = study(measures=MEASURES, booster=booster, **keys)
    ensemble = results.fit()
    X, *masses = integrate_sine(ensemble.get_cuts(0))
    replay = replayed(results, 0, 0)["path"]
    for t in (1, 2, 7, 40):
        F = ensemble.decision_function(X, t).round(9)
        expected = compute_expected_values(F, threshold <= F, *masses)
        assert results.path.loc[t - 1, ["auc", "cost"]].tolist() == pytest.approx(
            expected, abs=1e-9
        )
        assert (replay["auc"][t - 1], replay["cost"][t - 1]) == pytest.approx(expected, abs=1e-9)


def test_a_forest_is_exact_with_tied_votes_and_votes_at_the_threshold(study):
    forest = {"kind": "RandomForestClassifier", "n_estimators": 10, "max_leaf_nodes": 30}
    results = study(measures=MEASURES, classifiers={"forest": forest}, replicates=1)
    model = results.fit(cell=1)
    X, *masses = integrate_sine(np.hstack([tree.tree_.threshold for tree in model.estimators_]))
    estimates = model.predict_proba(X)[:, 1].round(9)
    assert (estimates == 0.2).any()
    expected = compute_expected_values(estimates, estimates >= 0.2, *masses)
    final_values = results.summary.loc[1, ["final_auc", "final_cost"]].tolist()
    assert final_values == pytest.approx(expected, abs=1e-6)  # the library rounds X to float32


def test_sobol_values_agree_with_a_test_set(study):
    classifiers = {"knn": "KNeighborsClassifier", "ridge": "RidgeClassifier"}
    results = study(distribution=CUBE, measures=MEASURES, classifiers=classifiers, replicates=3)
    X, *masses = draw_cube_points()
    for cell, threshold in enumerate([np.log(1 / 4) / 2, 0.2, 0]):
        expected = []
        for index in range(3):
            model = results.fit(cell, index)
            scores = model.predict_proba(X)[:, 1] if cell == 1 else model.decision_function(X)
            expected.append(compute_expected_values(scores, scores >= threshold, *masses))
        final_values = results.summary.loc[cell, ["final_auc", "final_cost"]].tolist()
        assert final_values == pytest.approx(np.mean(expected, axis=0), abs=2e-3)


@pytest.mark.parametrize("distribution", [SINE, CUBE])
def test_equal_costs_give_the_prediction_error(study, distribution):
    path = study(distribution=distribution, measures="cost").path
    tolerance = 1e-9 if distribution is SINE else 1e-3
    assert path["cost"].tolist() == pytest.approx(path["pe"].tolist(), abs=tolerance)


def test_a_constant_score_has_an_auc_of_exactly_one_half(study):
    classifiers = {"constant": "DummyClassifier"}
    results = study(distribution=CUBE, measures="auc", classifiers=classifiers, replicates=2)
    assert results.summary.loc[1, "final_auc"] == pytest.approx(0.5, abs=1e-12)


def test_the_population_has_errors_that_contain_the_true_values(study):
    keys = {"sample_sizes": "inf", "rounds": 20, "population": {"nodes": 2048}}
    results = study(distribution=CUBE, measures=MEASURES, **keys)
    X, *masses = draw_cube_points()
    F = results.fit().decision_function(X)
    row = results.summary.loc[0]
    expected = compute_expected_values(F, np.log(1 / 4) / 2 <= F, *masses)
    for name, value in zip(["auc", "cost"], expected, strict=True):
        assert abs(row[f"final_{name}"] - value) < row[f"final_{name}_error"] < 0.05


def test_the_expected_cost_and_the_exponential_cost_have_separate_figures(study):
    results = study(measures=MEASURES, diagnostics=True, rounds=5, replicates=2)
    figures = get_figure_specs(results)
    assert {"auc", "expected_cost", "cost"} <= figures.keys()
    assert "exponential" in figures["cost"].draw.__doc__
    assert results.summary.loc[0, "max_auc"] == results.path["auc"].max()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"false_negative": -1}, "false_negative.*0.*-1"),
        ({"false_positive": float("inf")}, "false_positive"),
        ({"threshold": 0}, "threshold.*0"),
        ({"threshold": 1.5}, r"threshold.*1\.5"),
        ({"false_negative": 0}, "set threshold"),
        ({"false_negative": 0, "false_positive": 0, "threshold": 0.5}, "greater than 0"),
    ],
)
def test_an_invalid_cost_is_rejected_when_the_config_is_read(keys, message):
    with pytest.raises(InputError, match=message):
        read_study({"distribution": SINE, "sample_sizes": 50, "measures": {"kind": "cost", **keys}})
