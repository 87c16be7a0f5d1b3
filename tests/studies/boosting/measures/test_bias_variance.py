"""`bias_variance` against a vote of the refitted replicates, and its interval on known votes."""

import numpy as np
import pytest
from scipy import stats

import simcli
from simcli.boosting import fit
from simcli.studies.boosting.report.tables import build_contents
from simcli.studies.boosting.statistics.vote_bias import estimate_bias

SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
STEP = {"dimension": 3, "probability": "0.1 + 0.5*(x1 > 0.4) + 0.4*x2*x3"}


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", 16)


def compute_vote_excess(distribution, X, labels):
    """Return the excess error of the vote of ±1 `labels` (replicate, point). A tie is half."""
    mean = simcli.Distribution(**distribution).mean(X)
    return np.mean(np.abs(mean) - mean * np.sign(np.sum(labels, axis=0))) / 2


@pytest.mark.parametrize(("distribution", "tolerance"), [(SINE, 2e-5), (STEP, 1.5e-3)])
def test_the_bias_is_the_excess_error_of_the_vote(study, replayed, distribution, tolerance):
    results = study(distribution=distribution, measures="bias_variance", replicates=8)
    table = results.table("bias_variance")
    X = stats.qmc.Sobol(distribution["dimension"], rng=0).random_base2(17)
    ensembles = [results.fit(replicate=index) for index in range(8)]
    assert table["round"].tolist() == [1, 10, 50]
    for row in table.itertuples():
        labels = [
            np.where(model.decision_function(X, row.round) >= 0, 1, -1) for model in ensembles
        ]
        assert row.bias == pytest.approx(
            compute_vote_excess(distribution, X, labels), abs=tolerance
        )
        assert row.bias_low <= row.bias <= row.bias_high
        assert row.variance_low <= row.variance <= row.variance_high
    excess = results.path["pe"][table["round"] - 1] - results.summary["bayes_error"][0]
    assert (table["bias"] + table["variance"]).tolist() == pytest.approx(excess.tolist())
    replay = replayed(results, 0, 3)
    replay_excess = replay["path"]["pe"][[0, 9, 49]] - results.summary["bayes_error"][0]
    assert replay["bias_variance"]["excess"] == pytest.approx(replay_excess)


@pytest.mark.parametrize(("distribution", "tolerance"), [(SINE, 5e-4), (STEP, 3e-3)])
def test_external_classifiers_vote_with_their_labels(study, distribution, tolerance):
    classifiers = {
        "knn": {"kind": "KNeighborsClassifier", "n_neighbors": 2},  # a tie predicts −1
        "forest": {"kind": "RandomForestClassifier", "n_estimators": 4},
    }
    results = study(
        distribution=distribution, measures="bias_variance", classifiers=classifiers, replicates=3
    )
    final_biases = results.table("bias_variance").groupby("cell")["bias"].last()
    X = stats.qmc.Sobol(distribution["dimension"], rng=0).random_base2(14)
    for cell in (1, 2):
        labels = [results.fit(cell, index).predict(X) for index in range(3)]
        assert final_biases[cell] == pytest.approx(
            compute_vote_excess(distribution, X, labels), abs=tolerance
        )


def test_the_population_has_no_variance_and_one_replicate_has_no_interval(study):
    results = study(measures="bias_variance", sample_sizes=[60, "inf"], replicates=1, rounds=10)
    sample, population = (rows for _, rows in results.table("bias_variance").groupby("cell"))
    assert sample["bias"].tolist() == pytest.approx(sample["excess"].tolist(), abs=1e-10)
    assert sample[["bias_low", "bias_high", "variance_low"]].isna().all(axis=None)
    assert (population["bias"] == population["excess"]).all()
    assert (population["variance"] == 0).all()
    assert "Bias and variance" in [table.title for table in build_contents(results).tables]


def test_the_interval_ends_at_the_maximum_excess_error(study):
    distribution = {"dimension": 1, "probability": 1}
    results = study(distribution=distribution, measures="bias_variance", replicates=3, rounds=1)
    assert results.table("bias_variance")["bias_high"].tolist() == pytest.approx([1])


@pytest.mark.parametrize("replicate_count", [20, 100])
@pytest.mark.parametrize("q", [0.05, 0.3, 0.499, 0.501, 0.7, 0.95])
def test_the_interval_contains_the_bias_of_independent_votes(q, replicate_count):
    masses = stats.binom.pmf(np.arange(replicate_count + 1), replicate_count, q)
    _, low, high = estimate_bias(masses[None], 1e-12)
    assert low <= (q > 0.5) <= high
    if abs(q - 0.5) > 0.4:
        assert high - low < 0.01
