import sys
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

import simcli
from simcli import api
from simcli.runner.run import replay_replicate
from simcli.runner.storage.store import compute_cache_key

PLANE = {"dimension": 2, "log_odds": "6*(x1-x2)"}
FOREST = {"kind": "RandomForestClassifier", "n_estimators": 4}
KNN = {"kind": "KNeighborsClassifier", "n_neighbors": "ceil(sqrt(n))"}
LIGHTGBM = {"kind": "LGBMClassifier", "n_estimators": 8, "min_child_samples": 5}
SMALL_SOBOL = {"kind": "sobol", "points": 4096}


def read_entries(**keys):
    return api.read_study({"distribution": PLANE, "sample_sizes": [30], **keys}).entries


def test_a_swept_key_multiplies_only_the_cells_that_it_affects():
    entries = read_entries(
        classifiers={"forest": FOREST, "knn": {**KNN, "n_neighbors": "k"}},
        sample_sizes=[30, "inf"],
        sweep={"hypotheses": ["stumps", "rectangles"], "distribution.parameters.k": [1, 3]},
    )
    assert [tuple(entry.labels.values()) for entry in entries] == [
        (0, "stumps", None, "boosting", 30),
        (1, "stumps", None, "boosting", np.inf),
        (2, "rectangles", None, "boosting", 30),
        (3, "rectangles", None, "boosting", np.inf),
        (4, None, None, "forest", 30),
        (5, None, 1, "knn", 30),
        (6, None, 3, "knn", 30),
    ]
    assert [entry.combination for entry in entries] == [0, 0, 1, 1, 2, 3, 4]


def test_a_case_multiplies_only_the_cells_that_it_affects():
    cases = {
        "plain": {},
        "slow": {"booster.shrinkage": 0.5},
        "big": {"classifiers.forest.n_estimators": 9},
    }
    entries = read_entries(classifiers={"forest": FOREST, "knn": KNN}, sweep={"case": cases})
    assert [tuple(entry.swept.values()) for entry in entries] == [
        *[("plain", "boosting"), ("slow", "boosting")],
        *[("plain", "forest"), ("big", "forest"), (None, "knn")],
    ]


def test_a_classifier_changes_no_other_cache_key_and_its_key_has_the_library_version(monkeypatch):
    def compute_keys(**classifiers):
        return [
            compute_cache_key(entry.cell)
            for entry in read_entries(classifiers=classifiers, stopping="cv")
        ]

    booster_key, forest_key, lightgbm_key = compute_keys(forest=FOREST, external=LIGHTGBM)
    assert compute_keys() == [booster_key]
    assert compute_keys(renamed={**FOREST, "n_jobs": 2}) == [booster_key, forest_key]
    monkeypatch.setattr(lightgbm, "__version__", "99")
    *other_keys, changed_key = compute_keys(forest=FOREST, external=LIGHTGBM)
    assert other_keys == [booster_key, forest_key]
    assert changed_key != lightgbm_key


def test_all_methods_share_samples_and_refits_match_the_stored_curves(study):
    classifiers = {"forest": FOREST, "lightgbm": LIGHTGBM, "logit": "LogisticRegression"}
    distribution = simcli.Distribution(**PLANE)
    results = study(
        distribution=distribution, classifiers=classifiers, replicates=3, measures="brier"
    )
    summary = results.summary
    X, z = results.sample(cell=0, replicate=2)
    assert list(summary.columns[:3]) == ["cell", "classifier", "n"]
    assert list(summary["scoring"]) == ["exact", "exact", "exact", "sobol"]
    assert list(summary["rounds"]) == [50, 4, 8, 1]
    points = distribution.sobol(2**14, rng=0)[0]
    p = distribution.probability(points)
    for cell in range(4):
        assert np.array_equal(results.sample(cell, 2)[0], X)
        fit = results.fit(cell=cell, replicate=2)
        tolerance = 1e-3 if cell == 3 else 1e-12
        errors = simcli.prediction_error(fit, distribution)
        assert results.curves(cell)[2] == pytest.approx(errors, abs=tolerance)
        assert results.curves(cell, "train_error")[2, -1] == pytest.approx(
            np.mean(fit.predict(X) != z)
        )
        if cell:
            estimates = np.tile(fit.predict_proba(points)[:, 1], 2)
            masses = np.append(p, 1 - p)
            brier = brier_score_loss(np.repeat([1, 0], len(p)), estimates, sample_weight=masses)
            assert results.curves(cell, "brier")[2, -1] == pytest.approx(brier, abs=2e-3)
    comparisons = results.table("comparisons")
    assert list(comparisons["baseline_cell"]) == [0, 0, 0]
    differences = summary["final_pe"][1:] - summary["final_pe"][0]
    assert list(comparisons["final_pe_difference"]) == pytest.approx(list(differences))


def test_in_one_dimension_the_nearest_neighbour_is_adaboost_with_no_training_error(study):
    nearest = {"nearest": {**KNN, "n_neighbors": 1}}
    results = study(classifiers=nearest, sample_sizes=25, rounds=5000, scoring=SMALL_SOBOL)
    assert not results.curves(0, "train_error")[:, -1].any()
    assert results.curves(1)[:, 0] == pytest.approx(results.curves(0)[:, -1], abs=1e-12)


def test_a_sample_of_one_class_predicts_that_class(study):
    classifiers = {"svm": "SVC", "logit": "LogisticRegression", "xgboost": "XGBClassifier"}
    results = study(
        distribution={"dimension": 1, "probability": 0.3},
        classifiers=classifiers,
        booster="none",
        sample_sizes=3,
        replicates=12,
        scoring=SMALL_SOBOL,
        measures=[{"kind": "log_loss", "clip": 0}, "margins"],
    )
    label_sums = np.array([results.sample(0, index)[1].sum() for index in range(12)])
    assert 0 < (label_sums == -3).sum() < 12
    for cell in range(3):
        assert results.curves(cell)[label_sums == -3] == pytest.approx(0.3)
    last_rows = results.path.groupby("classifier", sort=False).last()
    assert list(last_rows["log_loss"].fillna(-1)) == [-1, np.inf, np.inf]
    assert list(last_rows["min_margin"].notna()) == [False, False, True]


def test_stopping_rules_apply_to_boosters_and_rates_to_all(study):
    results = study(
        distribution=PLANE,
        classifiers={"forest": FOREST, "lightgbm": LIGHTGBM, "knn": KNN},
        booster="none",
        sample_sizes=[20, 200],
        stopping=[{"kind": "schedule", "rounds": "n/4"}, {"kind": "cv", "folds": 2}],
        diagnostics=True,
        scoring=SMALL_SOBOL,
        replicates=8,
    )
    stopping = results.table("stopping")
    rates = results.table("rates").set_index("classifier")
    assert set(stopping["classifier"]) == {"lightgbm"}
    assert list(stopping["mean_round"][::2]) == [5, 8]
    assert "distance_to_bayes" not in results.path
    assert rates["excess_exponent"]["knn"] < 0
    assert np.isnan(rates["round_exponent"]["knn"])


def test_a_warning_is_shown_once(study, capfd, recwarn):
    unconverged = {
        "unconverged": {"kind": "LogisticRegression", "max_iter": 1},
        "lightgbm": "LGBMClassifier",
    }
    results = study(
        classifiers=unconverged, booster="none", sample_sizes=[20, 30], scoring=SMALL_SOBOL
    )
    stdout, stderr = capfd.readouterr()
    assert stderr.count("ConvergenceWarning") == 1
    assert "unconverged warned in 12 of 12 replicates" in stderr
    assert not stdout
    assert not recwarn
    assert list(results.summary["ended_by"][2:]) == ["stopped early"] * 2


def test_results_open_and_rebuild_without_their_library(study, monkeypatch, tables):
    results = study(distribution=PLANE, classifiers={"external": LIGHTGBM}, booster="none")
    expected_tables = tables(results.folder)
    monkeypatch.setattr(lightgbm, "__version__", "99")
    with pytest.raises(simcli.InputError, match="a library"):
        simcli.load(results.folder).fit()
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    rebuilt = api.rebuild_results(results.folder)
    assert tables(results.folder) == expected_tables
    assert (results.folder / "report.html").exists()
    assert len(rebuilt.sample()[1]) == 60
    with pytest.raises(simcli.InputError, match="pip install lightgbm"):
        rebuilt.fit()


@pytest.mark.parametrize(("classifier", "file_count"), [(FOREST, 3), (KNN, 2)])
def test_a_replay_repeats_the_stored_path(study, classifier, file_count):
    results = study(
        classifiers={"external": classifier}, booster="none", replicates=2, scoring=SMALL_SOBOL
    )
    directory = Path("replay")
    replay_replicate(results, 0, 1, directory)
    path = np.genfromtxt(directory / "path.csv", delimiter=",", names=True)
    assert np.array_equal(np.ravel(path["pe"]), results.curves(0)[1])
    assert len(list(directory.glob("*.csv"))) == file_count
    assert (directory / "fit.png").exists()


def test_tables_are_the_same_on_two_workers_and_after_resuming(tables):
    config = {"distribution": PLANE, "sample_sizes": 50, "rounds": 9, "replicates": 4}
    config |= {
        "classifiers": {"forest": FOREST, "knn": KNN, "external": LIGHTGBM},
        "scoring": SMALL_SOBOL,
    }
    simcli.run(config, "direct", jobs=2, figures=False)
    simcli.run(config, "resumed", {"replicates": 1, "classifiers.knn": None}, jobs=1, figures=False)
    simcli.run(config, "resumed", jobs=1, figures=False)
    assert tables("direct") == tables("resumed")


# The cuts of its stages approach ½. It has fewer stages if the first label is −1.
PLUGIN = """
import simcli, threadpoolctl

@simcli.register_classifier
class Thresholds:
    n_estimators = 4

    def fit(self, X, z):
        pools = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()
        assert {pool["num_threads"] for pool in pools} == {1}
        self.cuts = [0.1, 0.2, 0.3, 0.4][: 3 + z[0]]

    def staged_decision_function(self, X):
        return (X[:, 0] - cut for cut in self.cuts)
"""


def test_a_plugin_class_has_its_stages_and_its_results_open_without_it(tables):
    Path("plugin.py").write_text(PLUGIN)
    config = {"distribution": {"dimension": 1, "probability": "x1 > 0.5"}, "sample_sizes": 60}
    config |= {"classifiers": {"plugin": "Thresholds"}, "booster": "none", "stopping": "cv"}
    config |= {"scoring": SMALL_SOBOL, "replicates": 6, "measures": "brier"}
    results = simcli.run(config, "out", jobs=1, figures=False, plugins=["plugin.py"])
    paths = {tuple(path) for path in results.curves(0).round(2).tolist()}
    assert paths == {(0.4, 0.3, 0.2, 0.1), (0.4, 0.3, 0.3, 0.3)}
    expected_tables = tables("out")
    assert tables(api.rebuild_results(results.folder, figures=False).folder) == expected_tables


def test_a_sample_or_fit_that_does_not_exist_is_rejected(study):
    results = study(sample_sizes=[20, "inf"], population={"rounds": 2, "nodes": 64})
    for arguments, message in [
        ((2, 0), "cell .* 0 to 1, got 2"),
        ((0, 6), "0 to 5"),
        ((0, 0.5), "got 0.5"),
        ((1, 0), "n = inf"),
    ]:
        with pytest.raises(simcli.InputError, match=message):
            results.sample(*arguments)
    assert len(results.fit(1)) == 2


def test_a_python_function_in_a_study_is_rejected_with_a_remedy(study):
    with pytest.raises(simcli.InputError, match=r"distribution\.log_odds: .*plug-in"):
        study(distribution=simcli.Distribution(dimension=1, log_odds=lambda X: X[:, 0]))
