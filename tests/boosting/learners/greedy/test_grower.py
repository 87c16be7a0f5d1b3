"""Large greedy trees on features with ties, checked split by split against exhaustive search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from simcli.boosting import boost, preprocessing
from simcli.boosting.learners.greedy import learner
from tests.boosting.boosters.test_real_leaves import (
    compute_split_gains,
    create_regression_problem,
    parametrize_real_valued_boosters,
)
from tests.boosting.oracles import compute_staged_scores, create_noisy_sample

SHRINKAGE = 0.3


def compute_max_gain(X, response, weights):
    """Return the maximum gain over all splits between distinct values."""
    order = np.argsort(X, axis=0)
    centered = weights * (response - np.average(response, weights=weights))
    left_weights = weights[order].cumsum(0)[:-1]
    right_weights = weights[order][::-1].cumsum(0)[-2::-1]
    gain = centered[order].cumsum(0)[:-1] ** 2 * (1 / left_weights + 1 / right_weights)
    return gain.max(initial=0, where=np.diff(np.sort(X, axis=0), axis=0) > 0)


def assert_last_tree_is_greedy(fit, booster, X, z, sample_weight):
    """Assert that each split has the maximum gain over all leaves. Return each sample's leaf."""
    F = compute_staged_scores(fit, X)[-2]
    response, weights, compute_leaf_value = create_regression_problem(booster, F, z, sample_weight)
    parents, features, thresholds, values = (array[-1] for array in fit.trees)
    leaf_indices = np.zeros(len(z), int)
    max_gains = {0: compute_max_gain(X, response, weights)}
    tolerance = 1e-11 * (weights * response**2).sum()
    splits = zip(parents, features, thresholds, strict=True)
    for child, (parent, feature, threshold) in enumerate(splits, 1):
        in_parent = leaf_indices == parent
        goes_right = X[:, feature] > threshold
        gain = 0
        if threshold < np.inf:
            gain = compute_split_gains(
                goes_right[in_parent], response[in_parent], weights[in_parent]
            )
        assert gain == pytest.approx(max(max_gains.values()), rel=1e-9, abs=tolerance)
        leaf_indices[in_parent & goes_right] = child
        for leaf in {parent, child} & set(leaf_indices):
            in_leaf = leaf_indices == leaf
            max_gains[leaf] = compute_max_gain(X[in_leaf], response[in_leaf], weights[in_leaf])
    for leaf in set(leaf_indices):
        expected = SHRINKAGE * compute_leaf_value(leaf_indices == leaf)
        assert values[leaf] == pytest.approx(expected, abs=1e-9)
    return leaf_indices


@parametrize_real_valued_boosters
@pytest.mark.parametrize(
    ("n", "d", "n_leaves", "offset"), [(14_000, 33, 8, 0), (900, 4, 70, 0), (4000, 16, 20, -4)]
)
def test_each_split_has_the_maximum_gain_over_all_leaves(booster, n, d, n_leaves, offset):
    rng = np.random.default_rng(d)
    X = rng.normal(size=(n, d))
    sample_weight = rng.uniform(0.5, 1.5, n)
    X[:, 0] = X[:, 0].round(1)
    X[:, 1] = X[:, 1] > 1
    X[:, 2 : d // 2] = (X[:, 2 : d // 2] * np.arange(d // 2 - 2) / 16).round()  # few values, or one
    log_odds = offset + X[:, 0] * X[:, -1] + X[:, : d // 2].sum(axis=1)
    z = np.where(rng.logistic(size=n) < log_odds, 1, -1)
    method = {"kind": booster, "shrinkage": SHRINKAGE}
    fit = boost(X, z, {"kind": "trees", "leaves": n_leaves}, method, 8, sample_weight)
    assert len(set(assert_last_tree_is_greedy(fit, booster, X, z, sample_weight))) == n_leaves


FEATURE_TRANSFORMS = [
    lambda X: X,
    np.round,
    lambda X: np.round(30 * X),
    lambda X: np.where(abs(X) < 2, X[:, :1] + 1e-3 * X, X),  # a cluster, with outliers
    lambda X: np.tile(X[: len(X) // 2], (2, 1)),  # each row twice, as in a population
]


@settings(max_examples=60)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["gentle_adaboost", "logitboost", "gradient_boosting"]),
    st.sampled_from(FEATURE_TRANSFORMS),
    st.sampled_from([1, 2, 3, 18]),
    st.sampled_from([0, 5, 40, 300, 599]),
    st.sampled_from([3, 25]),
)
def test_splits_are_optimal_for_any_small_node_limit(seed, booster, transform, d, limit, n_leaves):
    rng = np.random.default_rng(seed)
    X = transform(rng.normal(size=(600, d)))
    sample_weight = rng.lognormal(size=600)
    z = np.sign(X[:, 0] + rng.normal(size=600))
    method = {"kind": booster, "shrinkage": SHRINKAGE}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner, "get_small_node_limit", lambda *_: limit)
        fit = boost(X, z, {"kind": "trees", "leaves": n_leaves}, method, 5, sample_weight)
    assert_last_tree_is_greedy(fit, booster, X, z, sample_weight)


@pytest.mark.parametrize("limit", [0, 20, 700])
@pytest.mark.parametrize("booster", ["adaboost", "real_adaboost"])
def test_errors_and_costs_match_recomputed_weights_over_many_rounds(booster, limit, monkeypatch):
    monkeypatch.setattr(learner, "get_small_node_limit", lambda *_: limit)
    X, z = create_noisy_sample(1500, 2, seed=0)
    fit = boost(X, z, {"kind": "trees", "leaves": 40}, booster, 300)
    F = compute_staged_scores(fit, X)
    weights = softmax(-z * F[:-1], axis=1)
    errors = (1 - z * np.sign(np.diff(F, axis=0))) / 2
    np.testing.assert_allclose(fit.weighted_errors, (weights * errors).sum(axis=1), atol=1e-9)
    np.testing.assert_allclose(fit.log_costs, logsumexp(-z * F[1:], 1, 1 / len(z)), atol=1e-8)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "squared"])
@pytest.mark.parametrize("subsample", [1, 0.5])
def test_costs_match_recomputed_margins_for_newton_steps_of_any_size(loss, subsample):
    X, z = create_noisy_sample(1100, 2, seed=1)
    method = {"kind": "gradient_boosting", "loss": loss, "subsample": subsample}
    fit = boost(X, z, {"kind": "trees", "leaves": 12}, method, 1500)
    expected = logsumexp(-z * compute_staged_scores(fit, X)[1:], 1, 1 / len(z))
    np.testing.assert_allclose(fit.log_costs, expected, rtol=1e-9, atol=1e-6)


def test_the_cost_is_exact_after_a_very_negative_margin_increases():
    rng = np.random.default_rng(1231)
    X = rng.random((40, 2)).round(1)
    z = np.where(rng.random(40) < np.where(X[:, 0] > 0.5, 0.9, 0.1), 1, -1)
    sample_weight = 10 ** rng.uniform(-6, 0, 40)
    fit = boost(X, z, {"kind": "trees", "leaves": 3}, "gradient_boosting", 150, sample_weight)
    margins = z * compute_staged_scores(fit, X)[1:]
    assert ((margins[:-1].min(axis=1) < -330) & (margins[1:].min(axis=1) > -330)).any()
    expected = logsumexp(-margins, 1, sample_weight / sample_weight.sum())
    np.testing.assert_allclose(fit.log_costs, expected, atol=1e-8)


def test_a_subdivided_bucket_is_not_split_beyond_its_rank_range():
    rng = np.random.default_rng(1)
    x = np.sort(rng.random(10_000))
    X = np.c_[x, x]
    z = rng.choice([-1, 1], 10_000)
    weights = rng.uniform(0.5, 1.5, 10_000)
    method = {"kind": "gradient_boosting", "loss": "squared", "shrinkage": 0.1}
    fit = boost(X, z, {"kind": "trees", "leaves": 1000}, method, 4, weights)
    response = z - compute_staged_scores(fit, X)[-2]
    leaf_indices = np.zeros(len(z), int)
    splits = zip(fit.trees.parents[-1], fit.trees.cuts[-1], strict=True)
    for child, (parent, threshold) in enumerate(splits, 1):
        in_parent = leaf_indices == parent
        gain = compute_split_gains(
            x[in_parent] > threshold, response[in_parent], weights[in_parent]
        )
        expected = compute_max_gain(X[in_parent], response[in_parent], weights[in_parent])
        assert gain == pytest.approx(expected, rel=1e-9)
        leaf_indices[in_parent & (x > threshold)] = child


@pytest.mark.parametrize("booster", ["adaboost", "logitboost"])
def test_ordering_the_samples_by_tiles_does_not_change_the_fit(booster, monkeypatch):
    X, z = create_noisy_sample(70_000, 2, seed=0)
    weights = np.random.default_rng(0).uniform(1, 2, 70_000)
    columns, tiled_weights = preprocessing.order_by_tiles(X.T, weights)
    assert np.abs(np.diff(columns)).mean() < np.abs(np.diff(X.T)).mean() / 5
    np.testing.assert_array_equal(
        columns[:, np.argsort(tiled_weights)], X.T[:, np.argsort(weights)]
    )
    tiled = boost(X, z, {"kind": "trees", "leaves": 8}, booster, 10, weights)
    monkeypatch.setattr(preprocessing, "MIN_TILED_SIZE", np.inf)
    untiled = boost(X, z, {"kind": "trees", "leaves": 8}, booster, 10, weights)
    np.testing.assert_allclose(tiled.decision_function(X), untiled.decision_function(X), atol=1e-9)
