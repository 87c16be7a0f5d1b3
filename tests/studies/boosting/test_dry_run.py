"""The classifier errors that a dry run detects before any replicate."""

from pathlib import Path

import lightgbm
import pytest
import sklearn
from click.testing import CliRunner

import simcli
from simcli import InputError, api
from simcli.cli import main

CONFIG = {
    "distribution": {"dimension": 3, "log_odds": "6*(x1-x2)"},
    "sample_sizes": 60,
    "booster": "none",
    "replicates": 2,
    "scoring": {"kind": "sobol", "points": 1024},
}
PLUGIN = """
import lightgbm, simcli

@simcli.register_classifier
class Plane:
    def __init__(self, min_size=0):
        self.min_size = min_size

    def fit(self, X, z):
        assert len(z) >= self.min_size, "too few points"

    def decision_function(self, X):
        return X[:, 0] - X[:, 1]

@simcli.register_classifier
class Staged(Plane):
    def staged_decision_function(self, X):
        return [X[:, 0], self.decision_function(X)]
"""


def test_output_that_a_measure_cannot_use_is_rejected(monkeypatch):
    monkeypatch.setattr("sklearn.naive_bayes.GaussianNB.predict_proba", lambda _, X: 9 * X[:, :2])
    config = CONFIG | {"classifiers": {"bayes": "GaussianNB"}}
    assert api.read_study(config).entries
    with pytest.raises(InputError, match=r"classifiers\.bayes: a dry run .* must give probabilit"):
        api.read_study(config | {"measures": "log_loss"})


def test_a_parameter_that_the_folds_are_too_small_for_is_rejected():
    booster = {"kind": "GradientBoostingClassifier", "n_estimators": 3}
    booster["init"] = {"kind": "KNeighborsClassifier", "n_neighbors": "n"}
    config = CONFIG | {"classifiers": {"booster": booster}}
    assert api.read_study(config).entries
    with pytest.raises(InputError, match=r"classifiers\.booster\.init\.n_neighbors: .*cv\(5\)"):
        api.read_study(config | {"stopping": "cv"})


def test_more_folds_than_the_smallest_trial_has_points_are_accepted():
    booster = {"kind": "LGBMClassifier", "n_estimators": 2}
    config = CONFIG | {"classifiers": {"booster": booster}, "sample_sizes": 256}
    assert api.read_study(config | {"stopping": {"kind": "cv", "folds": 65}}).entries


@pytest.mark.parametrize(
    ("overrides", "expected_status"),
    [("", 0), ("stopping=cv", 1), ("sample_sizes=299", 1), ("sample_sizes=400 stopping=cv", 0)],
)
def test_check_fails_if_and_only_if_a_plugin_would(overrides, expected_status):
    Path("plugin.py").write_text(PLUGIN)
    classifiers = {"staged": {"kind": "Staged", "min_size": 300}}
    Path("c.yaml").write_text(str(CONFIG | {"sample_sizes": 300, "classifiers": classifiers}))
    result = CliRunner().invoke(main, f"check c.yaml --plugin plugin.py {overrides}")
    assert result.exit_code == expected_status
    assert ("too few points" in result.stderr) == bool(expected_status)


def test_a_default_stacking_classifier_has_a_log_loss():
    stack = {"kind": "StackingClassifier", "estimators": {"bayes": "GaussianNB"}}
    config = CONFIG | {"classifiers": {"stack": stack}, "measures": "log_loss"}
    summary = simcli.run(config, jobs=1, figures=False).summary
    assert summary["bayes_log_loss"][0] < summary["final_log_loss"][0] < 0.69


def test_a_plugin_of_one_round_has_no_stopping_row_or_finding():
    Path("plugin.py").write_text(PLUGIN)
    config = CONFIG | {"classifiers": {"single": "Plane", "staged": "Staged"}, "stopping": "cv"}
    results = simcli.run(config, "out", jobs=1, figures=False, plugins=["plugin.py"])
    assert "stop_round" not in results.load_rows(0)
    assert results.manifest["versions"]["lightgbm"] == lightgbm.__version__
    for loaded in (results, api.rebuild_results(Path("out"), figures=False)):
        assert loaded.table("stopping")["classifier"].tolist() == ["staged"]


def test_the_manifest_and_the_report_list_the_libraries_versions(monkeypatch):
    monkeypatch.setattr("simcli.report.page.get_figure_specs", lambda _: {})
    boosting = {"kind": "LGBMClassifier", "n_estimators": 2}
    bagging = {"kind": "BaggingClassifier", "n_estimators": 2, "estimator": boosting}
    results = simcli.run(CONFIG | {"classifiers": {"bagging": bagging}}, "out", jobs=1)
    page = Path("out/report.html").read_text()
    for name, library in {"lightgbm": lightgbm, "scikit-learn": sklearn}.items():
        assert results.manifest["versions"][name] == library.__version__
        assert f"{name}&nbsp;{library.__version__}" in page
    assert "Versions that made replicates" not in page
