"""Other libraries' classifiers: their trees on a million points, each class, and a cluster."""

import time
from pathlib import Path

import numpy as np
import pytest

import simcli
from simcli.api import read_study
from simcli.classifiers.registry import (
    OPTIONAL_LIBRARIES,
    get_named_parameters,
    get_sklearn_classes,
    load_library_class,
)
from simcli.runner.execution.worker import limit_threads
from tests.classifiers.examples import (
    IMPORTABLE_CONFIGS,
    fit_estimator,
    import_segments,
    predict_positive,
)
from tests.conftest import _register_toy_study_and_change_directory, spawn, tables, wait_until  # noqa: F401
from tests.runner.execution.test_cluster import cluster  # noqa: F401

DISTRIBUTION = {"dimension": 4, "log_odds": "4*(x1-0.5) + 24*(x2-0.5)*(x3-0.5)"}
# These require several labels for each point.
MULTI_OUTPUT_KINDS = {"ClassifierChain", "MultiOutputClassifier"}


def create_config(entry, **overrides):
    return {
        "distribution": DISTRIBUTION,
        "booster": "none",
        "classifiers": {"external": entry},
        **overrides,
    }


@pytest.mark.parametrize("name", IMPORTABLE_CONFIGS)
def test_imported_trees_predict_as_their_library_on_a_million_points(name):
    distribution = simcli.Distribution(**DISTRIBUTION)
    model = fit_estimator(IMPORTABLE_CONFIGS[name], *distribution.sample(3000, rng=0))
    X = distribution.sample(10**6, rng=1)[0]
    F = sum(segment.decision_function(X) for segment in import_segments(model, 4))
    differing = np.abs(F[(F >= 0) != predict_positive(model, X)])
    print(f"\n{name}: {len(differing)} differ, with |F| up to {differing.max(initial=0):.1e}")
    assert differing.max(initial=0) < (1e-6 if "xgboost" in name else 1e-9)


@pytest.mark.parametrize("kind", [*get_sklearn_classes(), *OPTIONAL_LIBRARIES])
def test_every_class_runs_with_the_error_of_its_predictions(kind):
    members = {"estimator": "LogisticRegression", "estimators": {"a": "GaussianNB", "b": "SVC"}}
    required = [
        name
        for name, parameter in get_named_parameters(load_library_class(kind)).items()
        if parameter.default is parameter.empty
    ]
    if kind == "SelfTrainingClassifier":
        required.append("estimator")
    entry = {"kind": kind, **{key: members[key] for key in required if key in members}}
    config = create_config(entry, sample_sizes=100, replicates=1, measures="brier")
    if kind in MULTI_OUTPUT_KINDS:
        with pytest.raises(simcli.InputError, match="rejects its parameters"):
            read_study(config)
        return
    results = simcli.run(config, jobs=1, figures=False)
    distribution = simcli.Distribution(**DISTRIBUTION)
    X = distribution.sobol(2**14, rng=0)[0]
    p = distribution.probability(X)
    is_positive = predict_positive(results.fit(), X)
    assert len(np.unique(results.fit().classes_)) == 2
    error = np.where(is_positive, 1 - p, p).mean()
    assert results.summary["final_pe"][0] == pytest.approx(error, abs=0.006)


@pytest.mark.parametrize(
    ("entry", "n"),
    [
        ({"kind": "RandomForestClassifier", "n_estimators": 30}, 20_000),
        ({"kind": "KNeighborsClassifier", "n_neighbors": "ceil(sqrt(n))"}, 3000),
        ({"kind": "LGBMClassifier", "n_estimators": 500}, 20_000),
        ({"kind": "XGBClassifier", "n_estimators": 300}, 5000),
        ({"kind": "LogisticRegression"}, 300_000),
        ({"kind": "SVC"}, 2000),
        ({"kind": "GaussianProcessClassifier"}, 1500),
    ],
    ids=str,
)
def test_the_runtime_estimate_is_within_a_factor_of_three(entry, n):
    with limit_threads():
        cell = read_study(create_config(entry, sample_sizes=n)).entries[0].cell
        expected = cell.estimate_runtime()
        cell.compute_replicate(0)  # warm-up
        start = time.process_time()
        cell.compute_replicate(1)
    elapsed = time.process_time() - start
    print(f"\n{entry}: {expected:.2f} s expected, {elapsed:.2f} s elapsed")
    assert 1 / 3 < expected / elapsed < 3


def test_tables_are_the_same_on_a_cluster(cluster, tables):  # noqa: F811
    classifiers = {
        name: IMPORTABLE_CONFIGS[name] for name in ("forest", "lightgbm", "xgboost", "histograms")
    }
    config = {"distribution": DISTRIBUTION, "sample_sizes": [50, 500], "rounds": 20}
    config |= {"replicates": {"min": 4, "max": 12, "relative_se": 0.05}, "measures": "brier"}
    config["classifiers"] = classifiers | {"logit": "LogisticRegression"}
    cluster.add_worker()
    simcli.run(config, Path("on-cluster").resolve(), scheduler=cluster.address, figures=False)
    simcli.run(config, "local", jobs=1, figures=False)
    assert tables("on-cluster") == tables("local")


def test_a_tuned_comparison_is_the_same_on_a_cluster_and_after_resuming(cluster, tables):  # noqa: F811
    config = {
        "distribution": {"dimension": 3, "log_odds": "6*(x1 - x2*x3) - 1.5"},
        "hypotheses": {"kind": "trees", "leaves": {"tune": [2, 4]}},
        "classifiers": {"knn": {"kind": "KNeighborsClassifier", "n_neighbors": {"tune": [3, 9]}}},
        "sample_sizes": 60,
        "rounds": 40,
        "replicates": 6,
        "measures": ["auc", {"kind": "cost", "false_negative": 3}, "bias_variance"],
        "stopping": [{"kind": "cv", "folds": 3, "measure": "auc"}, "holdout"],
        "comparison": {"measure": "cost", "baseline": "knn"},
    }
    cluster.add_worker()
    simcli.run(config, Path("on-cluster").resolve(), scheduler=cluster.address, figures=False)
    simcli.run(config | {"replicates": 3}, "resumed", jobs=1, figures=False)
    simcli.run(config | {"comparison": {"measure": "auc"}}, "resumed", jobs=2, figures=False)
    chunks = set(Path("resumed").glob("store/*/*.npz"))
    simcli.run(config, "resumed", figures=False)
    assert set(Path("resumed").glob("store/*/*.npz")) == chunks
    assert {"contrasts.csv", "tuning.csv", "bias_variance.csv"} <= tables("resumed").keys()
    assert tables("on-cluster") == tables("resumed")
