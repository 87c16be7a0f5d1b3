"""Ties between features are broken uniformly at random, independently in each round."""

import numpy as np
import pytest
from scipy.stats import chisquare, ttest_rel

from simcli.boosting import boost
from simcli.boosting.learners.greedy import learner
from simcli.boosting.randomness import create_random_state, draw_permutation
from tests.boosting.oracles import create_noisy_sample

MIN_P_VALUE = 1e-4
TREES = {"kind": "trees", "leaves": 8}
EXACT_RECTANGLES = {"kind": "rectangles", "exact": True}
FOUR_LEAVES = {"kind": "optimal_trees", "leaves": 4}


def create_equivalent_features(n):
    """Return X, z and weights, where all columns give the same splits but round differently."""
    X, z = create_noisy_sample(n, 1)
    x = X[:, 0]
    return np.column_stack([x, -x, x**2, 1 - x]), z, np.random.default_rng(0).uniform(1, 2, n)


def count_splits_by_feature(fit):
    return np.bincount(fit.trees.features[fit.trees.cuts < np.inf], minlength=fit.dimension)


@pytest.mark.parametrize("booster", ["adaboost", "logistic", "gentle_adaboost", "logitboost"])
@pytest.mark.parametrize(("hypotheses", "small_node_limit"), [("stumps", 0), (TREES, 150)])
def test_one_greedy_fit_uses_equivalent_features_equally(
    hypotheses, small_node_limit, booster, monkeypatch
):
    monkeypatch.setattr(learner, "get_small_node_limit", lambda *_: small_node_limit)
    X, z, weights = create_equivalent_features(300)
    fit = boost(X, z, hypotheses, {"kind": booster, "shrinkage": 0.02}, 400, weights)
    assert chisquare(count_splits_by_feature(fit)).pvalue > MIN_P_VALUE


@pytest.mark.parametrize("booster", ["adaboost", "gentle_adaboost"])
def test_rounding_errors_above_the_tie_tolerance_favor_no_column(booster, monkeypatch):
    """Histograms of deep nodes come from repeated subtraction, so some of their ties are missed."""
    monkeypatch.setattr(learner, "get_small_node_limit", lambda *_: 0)
    X, z, weights = create_equivalent_features(300)
    method = {"kind": booster, "shrinkage": 0.02}
    fits = (boost(X, z, TREES, method, 400, weights, seed) for seed in range(40))
    counts = np.array([count_splits_by_feature(fit) for fit in fits])
    # Columns 2 and 3 order the samples as columns 0 and 1 do.
    assert ttest_rel(counts[:, :2].sum(axis=1), counts[:, 2:].sum(axis=1)).pvalue > MIN_P_VALUE
    assert (counts / counts.sum(axis=1, keepdims=True)).min() > 0.15


@pytest.mark.parametrize(
    ("hypotheses", "d"),
    [
        ("optimal_trees", 4),
        (FOUR_LEAVES, 4),
        ("rectangles", 2),
        ("rectangles", 4),
        (EXACT_RECTANGLES, 4),
    ],
)
def test_one_exact_fit_uses_duplicate_features_equally(hypotheses, d):
    X, z = create_noisy_sample(60, 1)
    trees = boost(np.tile(X, d), z, hypotheses, rounds=400).trees
    is_used = trees.cuts < np.inf
    first_features = trees.features[np.arange(400), is_used.argmax(axis=1)][is_used.any(axis=1)]
    assert chisquare(np.bincount(first_features, minlength=d)).pvalue > MIN_P_VALUE


@pytest.mark.parametrize(
    "hypotheses", ["stumps", TREES, "optimal_trees", FOUR_LEAVES, "rectangles", EXACT_RECTANGLES]
)
def test_the_seed_and_not_rounding_chooses_between_perfect_splits(hypotheses):
    X, _, weights = create_equivalent_features(50)
    fits = (
        boost(X, X[:, 0] > 0.3, hypotheses, "adaboost", 1, weights, seed) for seed in range(120)
    )
    assert chisquare(sum(map(count_splits_by_feature, fits))).pvalue > MIN_P_VALUE


@pytest.mark.parametrize("hypotheses", [TREES, "optimal_trees", "rectangles", "perceptrons"])
def test_the_seed_determines_the_fit(hypotheses):
    X, z, _ = create_equivalent_features(50)
    first, repeated, other = (
        boost(X, z, hypotheses, rounds=30, seed=seed).trees.features for seed in (1, np.int8(1), 2)
    )
    np.testing.assert_array_equal(first, repeated)
    assert (first != other).any()


def test_the_directions_of_perceptrons_favor_no_feature():
    X, z = create_noisy_sample(10, 3)
    space = {"kind": "perceptrons", "directions": 5}
    directions = [boost(X, z, space, rounds=1, seed=seed).directions[-1] for seed in range(120)]
    counts = np.unique(directions, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert chisquare(counts).pvalue > MIN_P_VALUE


def test_consecutive_seeds_give_uniform_permutations():
    permutations = [draw_permutation(4, create_random_state(seed)) for seed in range(4800)]
    counts = np.unique(permutations, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert chisquare(counts).pvalue > MIN_P_VALUE
