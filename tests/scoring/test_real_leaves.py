"""Arbitrary trees with real-valued leaves, as external libraries produce them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcli.boosting import Ensemble, Trees
from simcli.boosting.boosters.settings import AdaBoost
from simcli.distribution import Distribution
from simcli.scoring import create_sample_scorer, prediction_error
from simcli.scoring.diagnostics import Diagnostics
from tests.boosting.oracles import compute_staged_scores

GRID_SIZE = 32  # cuts are multiples of 1/GRID_SIZE, so F is constant on each cell
DISTRIBUTIONS = {d: Distribution(dimension=d, probability=f"(x1 + 3*x{d})/4") for d in (1, 2)}


def create_random_trees(seed, rounds, split_count, d, is_integer):
    rng = np.random.default_rng(seed)
    shape = rounds, split_count
    cuts = np.where(rng.random(shape) < 0.2, np.inf, rng.integers(0, GRID_SIZE, shape) / GRID_SIZE)
    parents = rng.integers(0, np.arange(1, split_count + 1), shape)
    values = rng.normal(size=(rounds, split_count + 1))
    trees = Trees(
        parents, rng.integers(0, d, shape), cuts, np.rint(values) if is_integer else values
    )
    return Ensemble.from_trees(trees, d)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([1, 2, 9, 3000]), st.integers(1, 2), st.booleans())
def test_every_scorer_agrees_with_a_sum_over_the_grid(seed, split_count, d, is_integer):
    fit = create_random_trees(seed, 3 if split_count > 100 else 20, split_count, d, is_integer)
    distribution = DISTRIBUTIONS[d]
    X = (np.indices([GRID_SIZE] * d).reshape(d, -1).T + 0.5) / GRID_SIZE
    F = compute_staged_scores(fit, X)[1:]
    p = distribution.probability(X)
    np.testing.assert_array_equal(fit.decision_function(X), F[-1])
    expected = np.where(F >= 0, 1 - p, p).mean(axis=1)
    np.testing.assert_allclose(prediction_error(fit, distribution, "exact"), expected, atol=1e-9)
    np.testing.assert_allclose(prediction_error(fit, distribution, "sobol"), expected, atol=1e-5)
    sample_errors = np.mean((F >= 0) != (p > 0.4), axis=1)
    np.testing.assert_array_equal(
        create_sample_scorer(X, p > 0.4).score_segment(fit), sample_errors
    )

    diagnostics = Diagnostics(distribution, AdaBoost(kind="adaboost"), np.random.default_rng(0))
    cost = diagnostics.evaluate_segment(fit, np.array([2]))["log_population_cost"]
    assert np.exp(cost) == pytest.approx(np.mean(p * np.exp(-F[2]) + (1 - p) * np.exp(F[2])), 1e-3)
