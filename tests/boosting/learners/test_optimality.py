"""Each weak learner minimizes the weighted error that the earlier rounds imply."""

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from simcli.boosting import boost
from simcli.boosting.trees.projection import generate_directions
from tests.boosting.oracles import (
    compute_implied_weights,
    compute_min_rectangle_error,
    compute_min_stump_error,
    compute_min_tree_error,
    compute_predictions,
    compute_staged_scores,
    create_noisy_sample,
    draw_small_sample,
)


def check_rounds(fit, X, z, booster="adaboost", weights=1.0):
    """Check `fit.weighted_errors`. Return (signed weights, error) by round, until the fit stops."""
    signed_weights = compute_implied_weights(
        compute_staged_scores(fit, X)[:-1], z, booster, weights
    )
    errors = np.maximum(-signed_weights * compute_predictions(fit, X), 0).sum(axis=1)
    is_active = np.concatenate([[True], (fit.alphas[:-1] > 0) & (fit.weighted_errors[:-1] > 0)])
    is_active = np.logical_and.accumulate(is_active)
    np.testing.assert_allclose(fit.weighted_errors[is_active], errors[is_active], rtol=0, atol=1e-9)
    return list(zip(signed_weights[is_active], errors[is_active], strict=True))


def assert_optimal(sample, hypotheses, compute_min_error, rounds=4):
    X, z, weights = sample
    fit = boost(X, z, hypotheses, rounds=rounds, weights=weights)
    for signed_weights, error in check_rounds(fit, X, z, weights=weights):
        assert error == pytest.approx(compute_min_error(X, signed_weights), abs=1e-12)


@settings(max_examples=300)
@given(draw_small_sample(max_size=60))
def test_every_stump_is_optimal(sample):
    assert_optimal(sample, "stumps", compute_min_stump_error, rounds=20)


@settings(max_examples=200)
@given(draw_small_sample())
def test_trees_of_three_leaves_equal_brute_force(sample):
    space = {"kind": "optimal_trees", "leaves": 3}
    assert_optimal(
        sample, space, lambda X, weights: compute_min_tree_error(X, weights, 3), rounds=3
    )


@pytest.mark.parametrize("leaves", [2, 4, 5])
@settings(max_examples=70)
@given(draw_small_sample(dimensions=[1], max_size=10))
def test_optimal_trees_in_one_dimension_equal_brute_force(leaves, sample):
    space = {"kind": "optimal_trees", "leaves": leaves}
    assert_optimal(
        sample, space, lambda X, weights: compute_min_tree_error(X, weights, leaves), rounds=2
    )


@settings(max_examples=300)
@given(draw_small_sample(dimensions=[1, 2], max_size=30))
def test_rectangles_equal_brute_force(sample):
    assert_optimal(sample, "rectangles", compute_min_rectangle_error)


@settings(max_examples=60)
@given(draw_small_sample(dimensions=[3, 5], max_size=40))
def test_above_two_dimensions_a_rectangle_is_no_worse_than_the_best_stump(sample):
    X, z, weights = sample
    fit = boost(X, z, "rectangles", rounds=5, weights=weights)
    for signed_weights, error in check_rounds(fit, X, z, weights=weights):
        assert error <= compute_min_stump_error(X, signed_weights) + 1e-12


@pytest.mark.parametrize("d", [2, 3])
def test_a_perceptron_has_the_best_offset_along_the_best_direction(d):
    X, z = create_noisy_sample(200, d)
    fit = boost(X, z, {"kind": "perceptrons", "directions": 9}, rounds=50)
    projections = X @ fit.directions.T
    for signed_weights, error in check_rounds(fit, X, z):
        assert error == pytest.approx(
            compute_min_stump_error(projections, signed_weights), abs=1e-12
        )


@pytest.mark.parametrize(
    ("n_directions", "d", "min_degrees"), [(32, 2, 5.6), (7, 2, 22), (20, 3, 20)]
)
def test_directions_include_the_axes_and_have_a_minimum_angle(n_directions, d, min_degrees):
    directions = generate_directions(n_directions, d)
    assert directions.shape == (n_directions, d)
    np.testing.assert_array_equal(directions[:d], np.eye(d))
    assert np.abs(directions @ directions.T - np.eye(n_directions)).max() < np.cos(
        np.radians(min_degrees)
    )


@pytest.mark.parametrize("booster", ["adaboost", "hedge", "logistic", "squared"])
@pytest.mark.parametrize(("n", "d", "rounds"), [(100, 1, 20000), (3000, 1, 1000), (400, 3, 5000)])
def test_stumps_remain_optimal_over_many_rounds(booster, n, d, rounds):
    X, z = create_noisy_sample(n, d)
    checked_rounds = check_rounds(boost(X, z, booster=booster, rounds=rounds), X, z, booster)
    assert len(checked_rounds) == rounds
    for signed_weights, error in checked_rounds[:: rounds // 200]:
        assert error == pytest.approx(compute_min_stump_error(X, signed_weights), abs=1e-10)


@pytest.mark.parametrize("tree_size", [{"leaves": 2}, {"leaves": 4}, {"leaves": 8}, {"depth": 3}])
@pytest.mark.parametrize(("n", "d"), [(600, 1), (2000, 2), (500, 6)])
def test_greedy_trees_have_scikit_learns_weighted_errors(tree_size, n, d):
    X, z = create_noisy_sample(n, d, seed=d)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, n)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=tree_size.get("leaves"), max_depth=tree_size.get("depth")
    )
    reference = AdaBoostClassifier(tree, n_estimators=40, random_state=0).fit(X, z, weights)
    fit = boost(X, z, {"kind": "trees", **tree_size}, rounds=40, weights=weights)
    np.testing.assert_allclose(fit.weighted_errors, reference.estimator_errors_, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("d", "seed"), [(1, 0), (2, 0), (2, 1), (5, 0)])
def test_weights_do_not_drift_on_a_small_sample_with_large_edges(d, seed):
    X, z = create_noisy_sample(50, d, seed)
    fit = boost(X, z, {"kind": "trees", "leaves": 8}, rounds=100_000)
    assert np.isfinite([fit.alphas, fit.log_costs]).all()
    assert check_rounds(fit, X, z)


@pytest.mark.parametrize(
    "hypotheses", [{"kind": "trees", "leaves": 6}, "optimal_trees", "rectangles"]
)
def test_thresholds_are_midpoints_of_adjacent_values_in_their_node(hypotheses):
    X, z = create_noisy_sample(80, 2)
    trees = boost(X, z, hypotheses, rounds=60).trees
    for parents, features, thresholds, _ in zip(*trees, strict=True):
        leaf_indices = np.zeros(len(X))
        for split in np.flatnonzero(thresholds < np.inf):
            x = X[:, features[split]]
            is_left = (leaf_indices == parents[split]) & (x <= thresholds[split])
            is_right = (leaf_indices == parents[split]) & (x > thresholds[split])
            assert thresholds[split] == (x[is_left].max() + x[is_right].min()) / 2
            leaf_indices[is_right] = split + 1
