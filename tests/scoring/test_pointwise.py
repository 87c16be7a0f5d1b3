import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcli.boosting import boost
from simcli.distribution import Distribution
from simcli.scoring import create_sample_scorer
from tests.boosting.boosters.test_discrete_boosters import BOOSTERS, SPACES
from tests.boosting.oracles import compute_staged_scores, draw_small_sample

SINE = Distribution(dimension=1, log_odds="2*sin(4*pi*x1)")


@settings(max_examples=200)
@given(
    draw_small_sample(max_size=40),
    st.sampled_from(SPACES),
    st.sampled_from(BOOSTERS),
    st.integers(1, 29),
)
def test_the_sample_error_is_the_misclassified_fraction(sample, hypotheses, booster, split_round):
    X, z, weights = sample
    fit = boost(X[::2], z[::2], hypotheses, booster, rounds=30, weights=weights[::2])
    F = compute_staged_scores(fit, X)[1:]
    scorer = create_sample_scorer(X, z)
    errors = np.concatenate(
        [scorer.score_segment(fit[:split_round]), scorer.score_segment(fit[split_round:])]
    )
    is_untied = ((np.abs(F) > 1e-12) | (booster == "hedge")).all(axis=1)
    np.testing.assert_array_equal(
        errors[is_untied], np.mean((F >= 0) != (z > 0), axis=1)[is_untied]
    )


@pytest.mark.parametrize("hypotheses", SPACES[:3])
def test_the_error_of_a_large_one_dimensional_sample_is_the_misclassified_fraction(hypotheses):
    X, z = SINE.sample(3000, np.random.default_rng(0))
    X = np.round(X * 512) / 512  # some points lie on cuts
    fit = boost(X[:200], z[:200], hypotheses, "hedge", rounds=500)
    scorer = create_sample_scorer(X, z)
    errors = np.concatenate([scorer.score_segment(fit[:123]), scorer.score_segment(fit[123:])])
    np.testing.assert_array_equal(
        errors, np.mean((compute_staged_scores(fit, X)[1:] >= 0) != (z > 0), axis=1)
    )
