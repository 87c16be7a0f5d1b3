"""The AUC kernels against a sum over all pairs."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from simcli.scoring.auc import PairSample, compress_scores, compute_auc


def compute_pairwise_auc(F, positive, negative):
    concordance = (F[:, None] > F) + (F[:, None] == F) / 2
    return positive @ concordance @ negative / (positive.sum() * negative.sum())


def make_tied_path(rng, round_count, point_count):
    """Return integer votes (round, point), and a tenth of them with rounding errors."""
    steps = rng.choice([-3, -1, 1, 2], (round_count, point_count))
    return steps.cumsum(axis=0), (0.1 * steps).cumsum(axis=0)


@pytest.mark.parametrize("point_count", [1, 2, 30, 400])  # the largest exceeds the limit on moves
def test_auc_equals_the_pairwise_sum_despite_rounded_ties(point_count):
    rng = np.random.default_rng(point_count)
    votes, F = make_tied_path(rng, 40, point_count)
    masses = rng.random((2, point_count))
    expected = [compute_pairwise_auc(row, *masses) for row in votes]
    assert compute_auc(F, *masses) == pytest.approx(expected, abs=1e-13)
    if point_count == 400:
        assert len(np.unique(F[-1])) > len(np.unique(votes[-1]))


def test_auc_of_labels_equals_scikit_learn_and_is_nan_for_one_class():
    rng = np.random.default_rng(0)
    F = rng.integers(10, size=(3, 200)).astype(float)
    y = (rng.random(200) < 0.3).astype(float)
    assert compute_auc(F, y, 1 - y) == pytest.approx([roc_auc_score(y, row) for row in F])
    assert np.isnan(compute_auc(F, np.ones(200), np.zeros(200))).all()


def test_compression_preserves_the_order_of_infinite_and_tiny_scores():
    rng = np.random.default_rng(0)
    F = 1e-30 * rng.normal(size=(1, 100))
    F[0, :6] = [np.inf, np.inf, -np.inf, 1e200, 0, 0]
    masses = rng.random((2, 100))
    expected = compute_pairwise_auc(F[0], *masses)
    assert compute_auc(compress_scores(F), *masses) == pytest.approx([expected], abs=1e-13)


def test_sampled_pairs_average_to_all_pairs():
    rng = np.random.default_rng(0)
    votes, F = make_tied_path(rng, 6, 1024)
    p = 1 / (1 + np.exp(2 - F[-1] * 4))
    bayes_auc = compute_pairwise_auc(p, p, 1 - p)
    expected = [(compute_pairwise_auc(row, p, 1 - p) - 0.5) / (bayes_auc - 0.5) for row in votes]
    ratios = np.array([PairSample.draw(p, 1 - p, rng).compute_gini_ratio(F) for _ in range(2000)])
    standard_error = ratios.std(axis=0) / np.sqrt(len(ratios))
    assert (np.abs(ratios.mean(axis=0) - expected) <= 4 * standard_error + 1e-12).all()
    assert standard_error.max() < 1e-3


def test_sampled_pairs_tie_values_that_differ_by_rounding():
    rng = np.random.default_rng(0)
    votes, F = make_tied_path(rng, 20, 101)
    pairs = PairSample.draw(*rng.random((2, 101)), rng)
    keys = votes[:, pairs.order]
    signs = np.stack([np.sign(keys[:, :101] - keys[:, k : k + 101]) for k in range(1, 5)], axis=1)
    assert pairs.compute_gini_ratio(F) == pytest.approx((signs * pairs.weights).sum(axis=(1, 2)))
