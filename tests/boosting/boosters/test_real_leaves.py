"""The boosters whose leaves hold real values."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter
from scipy.special import expit, logsumexp
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from simcli import InputError
from simcli.boosting import Booster, boost, fit
from tests.boosting.oracles import (
    compute_increments,
    compute_staged_scores,
    create_noisy_sample,
    draw_small_sample,
)

REAL_VALUED_BOOSTERS = ["real_adaboost", "gentle_adaboost", "logitboost", "gradient_boosting"]
parametrize_real_valued_boosters = pytest.mark.parametrize("booster", REAL_VALUED_BOOSTERS)
SIZES = [{"leaves": 2}, {"leaves": 6}, {"depth": 3}]


def create_regression_problem(booster, F, z, masses, point_count=None):
    """A round's response and sample weights, and a leaf's value as a function of its points."""
    if booster.endswith("adaboost"):
        w = masses * np.exp(-z * F - (-z * F).max())
        w = w / w.sum()
        delta = 1 / (point_count or len(z))
        if booster == "gentle_adaboost":
            return z, w, lambda leaf: np.average(z[leaf], weights=w[leaf])
        return (
            z,
            w,
            lambda leaf: (
                np.log((w @ (leaf & (z > 0)) + delta) / (w @ (leaf & (z < 0)) + delta)) / 2
            ),
        )
    residual = z * expit(-2 * z * F)
    variance = expit(2 * F) * expit(-2 * F)
    if booster == "logitboost":
        response = np.clip(residual / variance, -4, 4)
        w = masses * residual / response
        return response, w, lambda leaf: np.average(response[leaf], weights=w[leaf]) / 2
    return (
        residual,
        masses,
        lambda leaf: (masses * residual) @ leaf / (2 * (masses * variance) @ leaf),
    )


def get_leaf_indices(tree, X, response):
    """Rounding makes scikit-learn split some nodes of one class. Those count as leaves."""
    leaves = tree.apply(X)
    inside = tree.decision_path(X).toarray().T > 0
    for node in reversed(range(len(inside))):
        if np.ptp(response[inside[node]]) == 0:
            leaves[inside[node]] = node
    return leaves


def create_tie_free_sample(n, d):
    return *create_noisy_sample(n, d, seed=d), np.random.default_rng(1).uniform(0.5, 1.5, n)


@parametrize_real_valued_boosters
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("n", "d", "shrinkage"), [(500, 1, 0.3), (1500, 2, 0.5), (400, 5, 0.2)])
def test_the_fit_equals_a_plain_loop_around_scikit_learns_trees(booster, size, n, d, shrinkage):
    X, z, masses = create_tie_free_sample(n, d)
    F = np.zeros(n)
    booster_config = {"kind": booster, "shrinkage": shrinkage}
    actual = compute_staged_scores(
        boost(X, z, {"kind": "trees", **size}, booster_config, 25, masses), X
    )
    for t in range(25):
        response, weights, value = create_regression_problem(booster, F, z, masses)
        tree = DecisionTreeRegressor(max_leaf_nodes=size.get("leaves"), max_depth=size.get("depth"))
        leaves = get_leaf_indices(tree.fit(X, response, weights), X, response)
        F = F + shrinkage * sum(value(leaves == k) * (leaves == k) for k in np.unique(leaves))
        np.testing.assert_allclose(actual[t + 1], F, rtol=0, atol=1e-9)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "squared"])
@pytest.mark.parametrize(("leaves", "d", "shrinkage"), [(2, 1, 1), (2, 4, 1), (8, 3, 0.2)])
def test_gradient_boosting_equals_scikit_learns(loss, leaves, d, shrinkage):
    X, z, masses = create_tie_free_sample(1000, d)
    options = {
        "learning_rate": shrinkage,
        "max_leaf_nodes": leaves,
        "max_depth": None,
        "init": "zero",
    }
    if loss == "squared":
        expected = (
            GradientBoostingRegressor(n_estimators=40, **options).fit(X, z, masses).predict(X)
        )
    else:
        name, scale = ("log_loss", 2) if loss == "logistic" else (loss, 1)
        model = GradientBoostingClassifier(loss=name, n_estimators=40, **options).fit(X, z, masses)
        expected = model.decision_function(X) / scale
    booster_config = {"kind": "gradient_boosting", "loss": loss, "shrinkage": shrinkage}
    actual = boost(X, z, {"kind": "trees", "leaves": leaves}, booster_config, 40, masses)
    np.testing.assert_allclose(actual.decision_function(X), expected, rtol=0, atol=1e-9)


def compute_split_gains(sides, response, weights):
    """The decrease in the sum of squares from the split that each row of `sides` defines."""
    centered = weights * (response - np.average(response, weights=weights))
    return (sides @ centered) ** 2 * (1 / (sides @ weights) + 1 / (~sides @ weights))


def assert_best_stumps(booster, X, z, masses, rounds, stride=1):
    path = boost(X, z, booster=booster, rounds=rounds, weights=masses)
    F = compute_staged_scores(path, X)
    _, features, cuts, _ = path.trees
    sides = [x <= cut for x in X.T for cut in np.unique(x)[:-1]]
    point_count = len(np.unique(np.column_stack([X, z]), axis=0))
    for t in range(0, path.ended_round - 1 if path.ended_round else rounds, stride):
        response, weights, value = create_regression_problem(booster, F[t], z, masses, point_count)
        below = X[:, features[t, 0]] <= cuts[t, 0]
        actual_gain = compute_split_gains(below, response, weights) if not below.all() else 0
        best = compute_split_gains(np.array(sides), response, weights).max() if sides else 0
        assert actual_gain >= best - 1e-10 * (weights @ response**2)
        assert F[t + 1][below] - F[t][below] == pytest.approx(value(below), abs=1e-9, rel=1e-7)
    cost = logsumexp(-z * F[1:], 1, masses / masses.sum())
    np.testing.assert_allclose(path.log_costs, cost, atol=1e-9)


@settings(max_examples=200)
@given(draw_small_sample(max_size=60), st.sampled_from(REAL_VALUED_BOOSTERS))
def test_every_stump_is_optimal_on_samples_with_ties(sample, booster):
    assert_best_stumps(booster, *sample, rounds=3)


@parametrize_real_valued_boosters
@pytest.mark.parametrize(("n", "d"), [(400, 1), (600, 3)])
def test_stumps_are_the_best_late_in_a_long_path(booster, n, d):
    assert_best_stumps(booster, *create_tie_free_sample(n, d), rounds=3000, stride=150)


@pytest.mark.parametrize(
    "booster",
    [
        *REAL_VALUED_BOOSTERS,
        *(
            {"kind": "gradient_boosting", "subsample": 0.5, "loss": loss}
            for loss in ("logistic", "exponential", "squared")
        ),
    ],
)
@pytest.mark.parametrize("kind", ["separable", "pure leaves", "one class"])
def test_the_path_stays_finite_for_100_000_rounds(booster, kind):
    X, z = create_noisy_sample(20, 2)
    z = {"separable": np.sign(X[:, 0] - 0.5), "pure leaves": z, "one class": -np.ones(20)}[kind]
    space = {"kind": "trees", "leaves": 20 if kind == "pure leaves" else 2}
    path = boost(X, z, space, booster, rounds=100_000)
    F = path.decision_function(X)
    assert np.isfinite([path.alphas, path.weighted_errors, path.log_costs]).all()
    assert path.log_costs[-1] == pytest.approx(logsumexp(-z * F, b=1 / 20), rel=1e-9)
    if isinstance(booster, str):
        assert (z * F > 0).all()


def test_smoothing_sets_the_value_of_a_pure_leaf():
    for booster_config, delta in [({}, 1 / 4), ({"smoothing": 1e-3}, 1e-3)]:
        path = boost(
            range(4), [1, -1, -1, -1], booster={"kind": "real_adaboost", **booster_config}, rounds=1
        )
        expected = np.log(1 + np.array([1, 3]) / 4 / delta) * [0.5, -0.5]
        np.testing.assert_allclose(path.decision_function([0, 3]), expected, rtol=1e-14)


@pytest.mark.parametrize(("n", "fraction", "size"), [(5, 0.5, 2), (70, 0.3, 21), (128, 0.001, 1)])
def test_each_round_draws_a_uniform_subsample_without_replacement(n, fraction, size):
    """With a leaf for each point drawn, and a tiny step, the tree identifies the subsample."""
    booster_config = {
        "kind": "gradient_boosting",
        "loss": "squared",
        "subsample": fraction,
        "shrinkage": 1e-9,
    }
    z = np.arange(n) % 3 > 0
    space = {"kind": "trees", "leaves": n}
    path = boost(np.arange(n), z, space, booster_config, rounds=3000)
    assert ((path.trees.cuts < np.inf).sum(axis=1) == size - 1).all()
    positives = (path.trees.values[:, :size] > 0).sum(axis=1)
    variance = size * z.var() * (n - size) / (n - 1)
    assert positives.mean() == pytest.approx(size * z.mean(), abs=4 * (variance / 3000) ** 0.5)
    assert positives.var() == pytest.approx(variance, rel=0.12)
    assert abs(np.corrcoef(positives[1:], positives[:-1])[0, 1]) < 4 / 3000**0.5


@pytest.mark.parametrize(
    "booster", [*REAL_VALUED_BOOSTERS, {"kind": "gradient_boosting", "subsample": 0.6}]
)
def test_without_ties_the_path_depends_on_the_seed_only_through_subsamples_and_not_on_segments(
    monkeypatch, booster
):
    X, z = create_noisy_sample(100, 2)
    first, other = (boost(X, z, booster=booster, rounds=50, seed=seed) for seed in (0, 1))
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", 7)
    np.testing.assert_array_equal(boost(X, z, booster=booster, rounds=50).alphas, first.alphas)
    assert (first.alphas == other.alphas).all() == isinstance(booster, str)


def test_subsampling_is_disabled_for_the_population():
    booster = TypeAdapter(Booster).validate_python({"kind": "gradient_boosting", "subsample": 0.5})
    assert (
        booster.resolve_parameters(np.inf).subsample,
        booster.resolve_parameters(100).subsample,
    ) == (1, 0.5)


@parametrize_real_valued_boosters
@pytest.mark.parametrize("hypotheses", [{"kind": "trees", "leaves": 5}, "perceptrons"])
def test_the_table_of_splits_rebuilds_the_fit(booster, hypotheses):
    X, z = create_noisy_sample(100, 2)
    path = boost(X, z, hypotheses, booster, rounds=10)
    for t, splits in pd.DataFrame(path.table()).groupby("round"):
        leaf = np.zeros(len(X))
        value = np.full(len(X), splits.leaf_value.iloc[0])
        for split in splits.itertuples():
            x = X @ [split.w1, split.w2] if hypotheses == "perceptrons" else X[:, split.feature - 1]
            goes_right = (leaf == split.leaf) & (x > split.cut)
            leaf[goes_right] = split.new_leaf
            value[goes_right] = split.new_leaf_value
        np.testing.assert_array_equal(value, compute_increments(path, X)[t - 1])
        assert splits.alpha.iloc[0] == np.abs(value).max()


@parametrize_real_valued_boosters
def test_a_path_with_no_edge_ends(booster):
    path = boost([[0, 0], [0, 1], [1, 0], [1, 1]], [1, -1, -1, 1], booster=booster, rounds=9)
    assert (path.ended_round, path.ended_by, path.alphas.max()) == (1, "no edge", 0)


@parametrize_real_valued_boosters
@pytest.mark.parametrize("hypotheses", ["rectangles", "optimal_trees"])
def test_a_space_without_least_squares_is_rejected(booster, hypotheses):
    with pytest.raises(InputError, match=f"{booster} grows .* cannot use {hypotheses}"):
        boost([0, 1], [1, -1], hypotheses, booster)


@pytest.mark.parametrize("p", [0.01, 0.7, 0.78, 0.81, 0.999])
def test_logitboost_estimates_a_probability_at_which_its_response_is_clipped(p):
    path = boost([0, 0], [1, -1], booster="logitboost", rounds=3000, weights=[p, 1 - p])
    assert expit(2 * path.decision_function([0])) == pytest.approx(p, abs=1e-9)
