import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from simcli.boosting import boost
from tests.boosting.oracles import (
    compute_implied_weights,
    compute_predictions,
    compute_staged_scores,
    create_noisy_sample,
    draw_small_sample,
)

BOOSTERS = ["adaboost", "logistic", "squared", "hedge"]
SPACES = ["stumps", {"kind": "trees", "leaves": 4}, "optimal_trees", "rectangles", "perceptrons"]


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("hypotheses", SPACES)
@pytest.mark.parametrize("booster", BOOSTERS)
def test_every_booster_learns_with_every_space(booster, hypotheses, d):
    X, z = create_noisy_sample(150, d)
    fit = boost(X, z, hypotheses, booster, rounds=200)
    F = compute_staged_scores(fit, X)
    signed_weights = compute_implied_weights(F[:-1], z, booster)
    errors = np.maximum(-signed_weights * compute_predictions(fit, X), 0).sum(axis=1)
    np.testing.assert_allclose(fit.weighted_errors, errors, atol=1e-11)
    np.testing.assert_allclose(fit.log_costs, logsumexp(-z * F[1:], 1, 1 / len(z)), atol=1e-10)
    np.testing.assert_allclose(fit.decision_function(X, rounds=70), F[70], atol=1e-12)
    assert np.mean(fit.predict(X) != z) < np.mean(fit.predict(X, rounds=1) != z)


@pytest.mark.parametrize("booster", BOOSTERS[:3])
@pytest.mark.parametrize(("n", "rounds"), [(300, 100), (30, 3000)])
def test_the_hypothesis_has_zero_edge_after_an_exact_line_search(booster, n, rounds):
    X, z = create_noisy_sample(n, 2)
    rounds = 100 if booster == "squared" else rounds  # its residuals soon reach rounding error
    fit = boost(X, z, {"kind": "trees", "leaves": 3}, booster, rounds)
    next_weights = compute_implied_weights(compute_staged_scores(fit, X)[1:], z, booster)
    assert np.abs((next_weights * compute_predictions(fit, X)).sum(axis=1)).max() < 1e-10


@pytest.mark.parametrize("booster", BOOSTERS[:3])
def test_shrinkage_scales_the_step(booster):
    X, z = create_noisy_sample(100, 1)
    full, shrunk = (
        boost(X, z, booster={"kind": booster, "shrinkage": s}, rounds=1) for s in (1, 0.1)
    )
    assert shrunk.alphas[0] == pytest.approx(0.1 * full.alphas[0], rel=1e-14)


@settings(max_examples=150)
@given(draw_small_sample(max_size=30), st.sampled_from(BOOSTERS), st.sampled_from(SPACES))
def test_the_exponential_cost_bounds_the_training_error(sample, booster, hypotheses):
    X, z, weights = sample
    fit = boost(X, z, hypotheses, booster, rounds=60, weights=weights)
    errors = (z * compute_staged_scores(fit, X)[1:] <= 0) @ weights / weights.sum()
    assert (errors <= np.exp(fit.log_costs) * (1 + 1e-12)).all()
    assert (fit.weighted_errors <= 0.5 + 1e-15).all()
    assert (fit.alphas >= 0).all()


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.floats(0.02, 0.3), st.sampled_from(SPACES))
def test_claim_1_holds_while_its_premise_does(seed, gamma, hypotheses):
    X = np.random.default_rng(seed).random((60, 2))
    z = np.where(X.sum(axis=1) > 1, 1, -1)
    fit = boost(X, z, hypotheses, {"kind": "hedge", "gamma": gamma}, rounds=2000)
    premise = np.logical_and.accumulate(fit.weighted_errors <= 0.5 - gamma)
    errors = np.mean(z * compute_staged_scores(fit, X)[1:] <= 0, axis=1)
    assert (errors <= np.exp(-(gamma**2) * np.arange(1, 2001) / 2))[premise].all()


def test_hedge_shrinks_the_weights_of_correctly_classified_points():
    fit = boost([0, 1, 2], [1, -1, 1], booster={"kind": "hedge", "gamma": 0.5}, rounds=2)
    np.testing.assert_allclose(fit.weighted_errors, [1 / 3, 1 / 4], atol=1e-7)
    np.testing.assert_allclose(fit.alphas, math.log(2) / 2, atol=2**-26)


def test_a_tied_vote_is_exactly_zero():
    X, z = create_noisy_sample(200, 2)
    fit = boost(X, z, booster="hedge", rounds=5000)
    points = np.random.default_rng(0).random((2000, 2))
    votes = compute_predictions(fit, points).sum(axis=0)
    assert (votes == 0).any()
    np.testing.assert_array_equal(fit.decision_function(points), fit.alphas[0] * votes)


@pytest.mark.parametrize("d", [1, 2])
def test_a_clamped_weight_regains_its_true_value(d):
    X, z = create_noisy_sample(12, d, seed=3)
    weights = np.logspace(0, -290, 12)
    fit = boost(X, z, rounds=100_000, weights=weights)
    F = compute_staged_scores(fit, X)
    errors = np.maximum(
        -compute_implied_weights(F[:-1], z, weights=weights) * compute_predictions(fit, X), 0
    )
    np.testing.assert_allclose(fit.weighted_errors, errors.sum(axis=1), atol=1e-9)
    np.testing.assert_allclose(fit.log_costs, logsumexp(-z * F[1:], 1, weights), atol=1e-8)
    assert (fit.predict(X) == z).all()
