"""The results of Jiang's paper and the lecture, checked in complete studies."""

import numpy as np
import pytest

# For 2·sin(4πx), from an independent implementation: the minimum excess and its standard error.
REFERENCE_EXCESS = {100: (0.0243, 0.0005), 1000: (0.0043, 0.0001), 10_000: (0.0014, 0.0001)}
MIN_COST = 0.80854129344493182  # E 2√(p(1 − p))


def test_the_minimum_excess_decreases_with_n_as_in_an_independent_implementation(study):
    summary = study(sample_sizes=list(REFERENCE_EXCESS), rounds=1000, replicates=200).summary
    expected, error = np.array(list(REFERENCE_EXCESS.values())).T
    assert summary["min_excess"].is_monotonic_decreasing
    assert (abs(summary["min_excess"] - expected) < 3 * np.hypot(summary["min_pe_se"], error)).all()


def test_the_population_s_fit_approaches_the_bayes_function(study):
    results = study(sample_sizes="inf", population={"rounds": 10_000}, diagnostics=True)
    last = results.path.iloc[-1]
    assert last["pe"] - results.summary["bayes_error"][0] < 1e-4
    assert last["distance_to_bayes"] < 0.012
    assert 0 < np.exp(last["log_population_cost"]) - MIN_COST < 1e-4


def test_a_sample_s_fit_approaches_the_population_s_under_lemma_1_s_bound(study):
    skewed = {"dimension": 1, "log_odds": "2*sin(7*x1) + x1 - 0.3"}
    sweep = {"booster": ["adaboost", "logistic", "squared"]}
    results = study(distribution=skewed, sample_sizes=[100, 1e4], diagnostics=True, sweep=sweep)
    path = results.path
    assert (path["pe"] - results.summary["bayes_error"][0] < path["distance_to_bayes"]).all()
    small, large = path["distance_to_population"][path["round"] == 20].to_numpy().reshape(3, 2).T
    assert (large < small / 2).all()


def test_zero_training_error_gives_the_nearest_neighbour_rule(study):
    distribution = {"dimension": 1, "probability": "0.2 + 0.6*x1**2"}
    results = study(distribution=distribution, rounds=5000)
    assert results.path["train_error"].iloc[-1] == 0
    for replicate_index, final_pe in enumerate(results.replicates["final_pe"]):
        X, z, _ = results.entries[0].cell.draw_replicate(replicate_index).sample
        x = np.sort(X[:, 0])
        labels = z[X[:, 0].argsort()]
        edges = np.r_[0, (x[1:] + x[:-1]) / 2, 1]
        masses = np.diff(0.4 * edges**3 - 0.6 * edges)  # ∫ 2p − 1
        assert final_pe == pytest.approx(0.5 - masses @ labels / 2, abs=1e-11, rel=0)


def test_stumps_stall_on_an_interaction_and_richer_spaces_do_not(study):
    saddle = {"dimension": 2, "log_odds": "24*(x1-0.5)*(x2-0.5)"}
    sweep = {"hypotheses": ["stumps", "optimal_trees", "rectangles", "perceptrons"]}
    sizes = [100, 1000, 10_000]
    summary = study(distribution=saddle, sample_sizes=sizes, rounds=150, sweep=sweep).summary
    stumps, *richer = summary["min_excess"].to_numpy().reshape(4, 3)
    assert stumps.min() > 0.05
    assert (np.diff(richer) < 0).all()
    assert np.max(richer, axis=0)[-1] < 0.01


def test_claim_1_bounds_the_training_error_where_its_premise_holds(study):
    noiseless = {"dimension": 1, "probability": "sin(6*pi*x1**2) > 0"}
    results = study(distribution=noiseless, booster={"kind": "hedge", "gamma": 0.1}, rounds=1000)
    assert results.summary["premise_rounds"][0] == 1000
    assert (results.path["train_error"] <= np.exp(-(0.1**2) * results.path["round"] / 2)).all()
