"""The statistics of the proper scores, and the defaults, values and error of `log_loss.clip`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import simcli
from simcli.api import read_study, rebuild_results
from simcli.errors import InputError
from simcli.studies.boosting.measures.proper_scores import Brier
from simcli.studies.boosting.report.tables import build_contents

SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
CUBE = {"dimension": 10, "probability": "0.1 + 0.8*(x1 + x2 > 1)"}
FOREST = {"kind": "RandomForestClassifier", "n_estimators": 20}


def get_cache_key_fields(measures="log_loss", **keys):
    config = {"distribution": SINE, "sample_sizes": 50, "measures": measures} | keys
    return read_study(config).entries[-1].cell.get_cache_key_fields()


def get_log_loss_table(results):
    return next(table for table in build_contents(results).tables if table.title == "Log loss")


def compute_log_loss(estimate, p, clip):
    estimate = np.clip(estimate, clip, 1 - clip)
    return -p * np.log(estimate) - (1 - p) * np.log1p(-estimate)


@pytest.mark.parametrize(
    ("booster", "expected_clip"),
    [
        ("adaboost", 0),
        ("logitboost", 0),
        ("gradient_boosting", 0),
        ({"kind": "margin_loss", "loss": "exp(-m)"}, 0),
        ({"kind": "margin_loss", "loss": "log(1 + exp(-2*m))"}, 0),
        ("squared", 1e-6),
        ({"kind": "gradient_boosting", "loss": "squared"}, 1e-6),
        ({"kind": "margin_loss", "loss": "max(1 - m, 0)^2"}, 1e-6),
    ],
)
def test_a_booster_is_clipped_by_default_only_if_its_link_saturates(booster, expected_clip):
    assert get_cache_key_fields(booster=booster)["measure log_loss"]["clip"] == expected_clip


@pytest.mark.parametrize(
    ("classifier", "expected_clip"),
    [
        (FOREST, 1e-6),
        ("DecisionTreeClassifier", 1e-6),
        ("BaggingClassifier", 1e-6),
        ("KNeighborsClassifier", 1e-6),
        ("LogisticRegression", 1e-6),
        ({"kind": "GradientBoostingClassifier", "n_estimators": 2}, 0),
        ({"kind": "AdaBoostClassifier", "n_estimators": 2}, 0),
    ],
)
def test_votes_and_predict_proba_are_clipped_by_default(classifier, expected_clip):
    fields = get_cache_key_fields(classifiers={"other": classifier})
    assert fields["measure log_loss"]["clip"] == expected_clip


def test_the_cache_key_has_the_resolved_clip():
    default = get_cache_key_fields(booster="squared")
    assert get_cache_key_fields({"kind": "log_loss", "clip": 1e-6}, booster="squared") == default
    assert get_cache_key_fields({"kind": "log_loss", "clip": 0}, booster="squared") != default


@pytest.mark.parametrize("clip", [-1e-9, 0.5, np.inf, np.nan, True, "small"])
def test_an_invalid_clip_is_rejected(clip):
    with pytest.raises(InputError, match="clip"):
        get_cache_key_fields({"kind": "log_loss", "clip": clip})


@pytest.mark.parametrize("classifier", [FOREST, "KNeighborsClassifier"], ids=["forest", "knn"])
def test_the_clipped_log_loss_agrees_with_monte_carlo_on_predict_proba(study, classifier):
    keys = {"booster": "none", "classifiers": {"other": classifier}, "replicates": 2}
    results = study(distribution=CUBE, measures="log_loss", **keys)
    X = np.random.default_rng(0).random((100_000, 10))
    p = 0.1 + 0.8 * (X[:, 0] + X[:, 1] > 1)
    estimates = np.array([results.fit(0, index).predict_proba(X)[:, 1] for index in range(2)])
    assert np.isin(estimates, [0, 1]).any()
    losses = compute_log_loss(estimates, p, 1e-6).mean(axis=0)
    row = results.summary.iloc[0]
    assert abs(row["final_log_loss"] - losses.mean()) < 4 * stats.sem(losses)
    assert row["log_loss_clip"] == 1e-6
    # The error allows for the largest clipped loss in a region that no point hit.
    final = results.path.iloc[-1]
    unseen_mass = np.log(1000) / 2**14 / 2
    assert final["log_loss_error"] - final["log_loss_se"] >= -np.log(1e-6) * unseen_mass


def test_an_explicit_clip_applies_to_any_method_and_to_no_other_measure(study, replayed):
    unclipped = study(measures=["log_loss", "brier"], replicates=1).path
    results = study(measures=[{"kind": "log_loss", "clip": 0.2}, "brier"], replicates=1)
    x = (np.arange(200_000) + 0.5) / 200_000
    estimate = expit(2 * results.fit().decision_function(x))
    expected = compute_log_loss(estimate, expit(2 * np.sin(4 * np.pi * x)), 0.2).mean()
    assert results.path["log_loss"].iloc[-1] == pytest.approx(expected, abs=2e-5)
    assert results.path["brier"].equals(unclipped["brier"])
    assert set(unclipped["log_loss_clip"]) == {0}
    assert set(results.path["log_loss_clip"]) == {0.2}
    assert set(replayed(results, 0, 0)["path"]["log_loss_clip"]) == {0.2}


def test_a_score_has_the_same_curve_statistics_as_the_prediction_error(study):
    results = study(measures="brier", replicates=20)
    scores = results.curves(0, "brier")
    experiment = results.entries[0].cell.experiment
    curve = Brier(kind="brier").load_statistics(experiment, results.load_rows(0))
    assert curve.rounds[curve.best_index] == scores.mean(axis=0).argmin() + 1
    assert curve.rounds[curve.best_index] != results.summary["best_round"][0]
    np.testing.assert_allclose(curve.by_round["brier_se"], stats.sem(scores))
    np.testing.assert_array_equal(curve.crossfit[::2], scores[::2, scores[1::2].sum(0).argmin()])
    assert curve.rise.difference == pytest.approx(scores[:, -1].mean() - scores.mean(axis=0).min())


def test_the_report_names_the_clip_of_each_cell(study):
    results = study(measures="log_loss", sweep={"booster": ["adaboost", "squared", "hedge"]})
    assert [row[-1] for row in get_log_loss_table(results).rows] == ["none", "1e-06", ""]


def test_an_unclipped_forest_has_an_unbounded_error_where_its_points_hit_no_zero(study):
    results = study(
        distribution={"dimension": 10, "log_odds": "x1 - 0.5"},
        booster="none",
        classifiers={"forest": FOREST | {"n_estimators": 60}},
        measures={"kind": "log_loss", "clip": 0},
        replicates=2,
    )
    row = results.summary.iloc[0]
    assert row["final_log_loss"] < row["final_log_loss_error"] == np.inf
    assert get_log_loss_table(results).rows[0][-1].endswith("∞")
    results.plot("log_loss").draw_without_rendering()


def test_replicates_stored_without_a_clip_are_reported_without_one(tmp_path):
    source = Path(__file__).parents[2] / "stored" / "format-2-measures"
    directory = shutil.copytree(source, tmp_path / "stored")
    simcli.load(directory).plot("log_loss").draw_without_rendering()
    summary = rebuild_results(directory, figures=False).summary
    assert summary["log_loss_clip"].tolist() == [0, 0]
    assert summary["final_log_loss"].iloc[1] == np.inf
