import numpy as np
import pytest
from scipy.special import expit, log_expit

from simcli.scoring.proper import compute_proper_scores


@pytest.mark.parametrize("point_count", [1, 7, 1000])
def test_the_scores_match_their_definitions_at_every_scale(point_count):
    rng = np.random.default_rng(point_count)
    log_odds = rng.normal(size=(12, point_count)) * np.logspace(-6, 5, 12)[:, None]
    positive, negative = rng.random((2, point_count)) / point_count
    scores = compute_proper_scores(log_odds, positive, negative)
    log_loss = -log_expit(log_odds) @ positive - log_expit(-log_odds) @ negative
    brier = expit(-log_odds) ** 2 @ positive + expit(log_odds) ** 2 @ negative
    np.testing.assert_allclose(scores.log_loss, log_loss, rtol=1e-13, atol=1e-13)
    np.testing.assert_allclose(scores.brier, brier, rtol=0, atol=1e-13)
    assert (scores.max_abs_log_odds == np.abs(log_odds).max(axis=1)).all()


def test_infinite_log_odds_have_zero_loss_if_correct_and_infinite_loss_otherwise():
    log_odds = np.array([[np.inf, -np.inf], [np.inf, np.inf]])
    scores = compute_proper_scores(log_odds, np.array([0.75, 0]), np.array([0, 0.25]))
    assert scores.log_loss.tolist() == pytest.approx([0, np.inf], abs=1e-15)
    assert scores.brier.tolist() == pytest.approx([0, 0.25], abs=1e-15)
