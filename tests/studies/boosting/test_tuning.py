"""Tuning with `{tune: [...]}`, and the rules that score held-out points."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import simcli
from simcli.api import read_study
from simcli.classifiers import EstimatorSpec
from simcli.errors import InputError
from simcli.studies.boosting.methods.base import Sample

BASE = {
    "distribution": {"dimension": 2, "log_odds": "6*(x1 - x2)"},
    "sample_sizes": 43,  # the folds have unequal sizes
    "rounds": 12,
    "replicates": 3,
    "scoring": {"kind": "sobol", "points": 256},
}
TUNED_TREES = {"kind": "trees", "leaves": {"tune": [2, 4]}}
KNN = "KNeighborsClassifier"


def read_cell(**keys):
    return read_study(BASE | keys).entries[0].cell


def read_classifier_cell(classifier, **keys):
    return read_cell(booster="none", classifiers={"rival": classifier}, **keys)


def list_splits(replicate):
    folds = replicate.create_stream("folds").permutation(len(replicate.sample.z)) % 5
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(5)]


def score_exactly(estimator, X, z):
    """The accuracy times a multiple of both fold sizes, so that tied means are equal floats."""
    return (estimator.predict(X) == z).sum() * (72 // len(z))


def score_cost(estimator, X, z):
    is_positive = estimator.predict_proba(X)[:, 1] >= 1 / 4
    return -np.where(z > 0, 3 * ~is_positive, is_positive).sum() * (72 // len(z))


def test_choice_equals_grid_search_with_ties():
    grid = {"weights": ["uniform", "distance"], "n_neighbors": [9, 1, 7, 15]}
    classifier = {"kind": KNN, "standardize": True} | {k: {"tune": v} for k, v in grid.items()}
    cell = read_classifier_cell(classifier)
    pipeline = Pipeline([("scale", StandardScaler()), ("knn", KNeighborsClassifier())])
    tie_count = 0
    for index in range(3):
        replicate = cell.draw_replicate(index)
        parameters = {f"knn__{name}": values for name, values in grid.items()}
        search = GridSearchCV(
            pipeline, parameters, scoring=score_exactly, cv=list_splits(replicate)
        )
        search.fit(*replicate.sample[:2])
        assert replicate.choice.candidate_index == search.best_index_
        tie_count += (search.cv_results_["rank_test_score"] == 1).sum() > 1
    assert tie_count


@pytest.mark.parametrize(
    ("measure", "scoring"),
    [
        ("pe", score_exactly),
        ("log_loss", "neg_log_loss"),
        ("brier", "neg_brier_score"),
        ("auc", "roc_auc"),
        ({"kind": "cost", "false_negative": 3}, score_cost),
    ],
)
def test_tuned_tree_count_equals_grid_search(measure, scoring):
    grid = {"learning_rate": [0.1, 0.9], "n_estimators": [2, 9, 5]}
    classifier = {"kind": "GradientBoostingClassifier", "max_depth": 1, "random_state": 0}
    classifier |= {name: {"tune": values} for name, values in grid.items()}
    cell = read_classifier_cell(classifier, stopping={"kind": "cv", "measure": measure})
    replicate = cell.draw_replicate(0)
    estimator = GradientBoostingClassifier(max_depth=1, random_state=0)
    search = GridSearchCV(estimator, grid, scoring=scoring, cv=list_splits(replicate))
    search.fit(*replicate.sample[:2])
    assert replicate.choice.candidate_index == search.best_index_
    assert replicate.choice.round == search.best_params_["n_estimators"]


def test_booster_choice_minimizes_the_mean_fold_error():
    cell = read_cell(
        hypotheses=TUNED_TREES, booster={"kind": "adaboost", "shrinkage": {"tune": [1, 0.3]}}
    )
    for index in range(3):
        replicate = cell.draw_replicate(index)
        X, z, _ = replicate.sample
        errors = {}
        for candidate_index, candidate in enumerate(cell.experiment.method.candidates):
            for train, test in list_splits(replicate):
                sample = Sample(X[train], z[train])
                fit = candidate.method.fit_model(sample, replicate.create_stream("fit"))
                for t in range(1, 13):
                    error = Fraction(int((fit.predict(X[test], t) != z[test]).sum()), len(test))
                    errors[candidate_index, t] = errors.get((candidate_index, t), 0) + error
        assert replicate.choice[:2] == min(errors, key=errors.get)


@pytest.mark.parametrize("kind", ["RandomForestClassifier", "GradientBoostingClassifier"])
def test_tree_counts_share_one_path(kind, monkeypatch):
    cell = read_classifier_cell({"kind": kind, "n_estimators": {"tune": [2, 6, 4]}})
    tree_counts = []
    fit = EstimatorSpec.fit

    def count_and_fit(spec, *arguments):
        tree_counts.append(spec.parameters["n_estimators"])
        return fit(spec, *arguments)

    monkeypatch.setattr(EstimatorSpec, "fit", count_and_fit)
    row = cell.compute_replicate(0)
    chosen_count = [2, 6, 4][row["chosen_candidate"]]
    assert tree_counts == [6] * 5 + [chosen_count]
    assert len(row["pe"]) == 6
    assert (row["pe"][chosen_count:] == row["pe"][chosen_count - 1]).all()


def test_tuned_replicate_equals_the_untuned_one_of_its_candidate():
    boosters = ["squared", "logitboost", "adaboost"]
    measures = [{"kind": "log_loss", "clip": 1e-6}]
    cell = read_cell(booster={"tune": boosters}, measures="log_loss")
    rows = [cell.compute_replicate(index) for index in range(4)]
    assert len({row["chosen_candidate"] for row in rows}) > 1
    for index, row in enumerate(rows):
        untuned = read_cell(booster=boosters[row["chosen_candidate"]], measures=measures)
        expected = untuned.compute_replicate(index)
        for name in ("pe", "log_loss"):
            np.testing.assert_array_equal(row[name], expected[name])


def test_cell_has_only_what_every_candidate_gives():
    forest = {"kind": "RandomForestClassifier", "n_estimators": 3}
    cell = read_classifier_cell(
        {"tune": [forest, "LinearSVC"]}, scoring="auto", measures=["brier", "margins"]
    )
    assert cell.experiment.scoring.kind == "sobol"
    assert {tuple(cell.compute_replicate(index)) for index in range(2)} == {
        tuple(cell.compute_replicate(2))
    }
    assert "brier" not in cell.compute_replicate(0)


def test_study_reports_choices_and_resumes_from_its_config(tmp_path):
    nested = {"kind": "DecisionTreeClassifier", "max_depth": {"tune": [1, "d"]}}
    config = BASE | {
        "sample_sizes": [43, "inf"],
        "population": {"nodes": 256, "rounds": 5},
        "hypotheses": TUNED_TREES,
        "classifiers": {
            "bag": {"kind": "BaggingClassifier", "n_estimators": 2, "estimator": nested}
        },
        "sweep": {"case": {"tuned": {}, "fixed": {"hypotheses.leaves": 4}}},
    }
    results = simcli.run(config, tmp_path / "first", jobs=1, figures=False)
    assert results.summary["n"].tolist() == [43, 43, np.inf, 43]
    assert results.table("stopping")[["cell", "rule"]].values.tolist() == [
        [0, "cv(5)"],
        [1, "cv(5)"],
    ]
    table = results.table("tuning")
    assert table["value"].tolist() == ["2", "4", "1", "d"]
    assert table["key"].iloc[-1] == "classifiers.bag.estimator.max_depth"
    depths = [results.fit(3, index).estimator.max_depth for index in range(3)]
    assert table["share"].iloc[-1] == pytest.approx(depths.count(2) / 3)
    reread = read_study(tmp_path / "first" / "config.yaml")
    assert [entry.cell.get_cache_key_fields() for entry in reread.entries] == [
        entry.cell.get_cache_key_fields() for entry in read_study(config).entries
    ]


def test_holdout_minimizes_its_measure_on_the_held_out_share():
    cell = read_cell(stopping={"kind": "holdout", "share": 0.3, "measure": "log_loss"})
    replicate = cell.draw_replicate(0)
    X, z, _ = replicate.sample
    is_test = replicate.create_stream("holdout").permutation(43) >= 30
    fit = replicate._replace(sample=Sample(X[~is_test], z[~is_test])).fit_path()
    scores = [fit.decision_function(X[is_test], t) for t in range(1, 13)]
    losses = [log_loss(z[is_test], 1 / (1 + np.exp(-2 * F))) for F in scores]
    assert cell.compute_replicate(0)["stop_round"] == [np.argmin(losses) + 1]


@pytest.mark.parametrize("measure", ["pe", "log_loss", "auc"])
def test_folds_of_one_class_stop_nothing(measure):
    cell = read_classifier_cell(
        {"kind": "LogisticRegression", "C": {"tune": [1, 10]}},
        distribution={"dimension": 2, "probability": 0.1},
        sample_sizes=10,
        stopping={"kind": "cv", "measure": measure},
    )
    indices = [i for i in range(20) if (cell.experiment.draw_replicate(i).sample.z > 0).sum() == 1]
    assert np.isfinite(cell.compute_replicate(indices[0])["pe"]).all()


def test_error_rate_decides_where_every_fold_has_one_class():
    rules = [{"kind": "cv", "folds": 20, "measure": name} for name in ("auc", "pe")]
    cell = read_cell(sample_sizes=20, stopping=rules)
    rounds = np.array([cell.compute_replicate(index)["stop_round"] for index in range(4)])
    assert rounds.max() > 1
    np.testing.assert_array_equal(rounds[:, 0], rounds[:, 1])


def tune_knn(values, **keys):
    return {"classifiers": {"knn": {"kind": KNN, "n_neighbors": {"tune": values}, **keys}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"hypotheses": TUNED_TREES | {"leaves": {"tune": []}}}, "hypotheses.leaves: .*non-empty"),
        ({"hypotheses": TUNED_TREES | {"leaves": {"tune": [2, 1]}}}, "hypotheses.*got 1"),
        ({"booster": {"tune": []}}, "booster: .*non-empty"),
        ({"booster": {"tune": ["adaboost", "none"]}}, "only boosters"),
        ({"hypotheses": TUNED_TREES, "sample_sizes": "inf"}, "tuning needs a finite"),
        ({"rounds": {"tune": [5, 10]}}, "rounds: tune applies only"),
        (tune_knn(3), "n_neighbors: .*non-empty list"),
        (tune_knn([3, 3]), "distinct"),
        (tune_knn([3, 0]), "n_neighbors: .*rejects"),
        (tune_knn([3, 40]), r"n_neighbors: .*n = 34.*cv\(5\)"),
        (tune_knn(list(range(40)), p={"tune": list(range(40))}), "at most 1,000.*1,600"),
        (tune_knn([3], standardize="yes please"), "standardize: expected true or false"),
        ({"stopping": {"kind": "cv", "measure": "margins"}}, "one value for each round"),
        ({"stopping": {"kind": "cv", "measure": "logloss"}}, "did you mean log_loss"),
        ({"stopping": {"kind": "cv", "measure": "brier"}, "booster": "hedge"}, "probabilities"),
        ({"stopping": {"kind": "holdout", "share": 0.001}}, "at least one"),
    ],
)
def test_invalid_config_is_rejected_before_any_replicate(keys, message):
    with pytest.raises(InputError, match=message):
        read_cell(**keys)
