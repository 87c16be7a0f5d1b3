import numba
import numpy as np
import pytest
from pydantic import TypeAdapter

from simcli.boosting import Booster
from simcli.boosting.boosters.losses import LOSSES

compute_derivatives = numba.njit(lambda loss, m: loss.compute_derivatives(m, np.exp(-m), 1.0))
parametrize_losses = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)


@parametrize_losses
def test_the_hessian_is_the_derivative_of_the_gradient(loss):
    for m in np.linspace(-2.95, 2.95, 12):
        slope = (
            compute_derivatives(loss, m - 1e-6)[0] - compute_derivatives(loss, m + 1e-6)[0]
        ) / 2e-6
        assert compute_derivatives(loss, m)[1] == pytest.approx(slope, rel=1e-6, abs=1e-9)


@parametrize_losses
def test_the_bayes_function_minimizes_the_loss_and_the_link_inverts_it(loss):
    log_odds = np.linspace(-5, 5, 11)
    p = 1 / (1 + np.exp(-log_odds))
    bayes_function = loss.compute_bayes_function(log_odds)
    positive_descent, negative_descent = (
        [compute_derivatives(loss, z * F)[0] for F in bayes_function] for z in (1, -1)
    )
    np.testing.assert_allclose(p * positive_descent, (1 - p) * negative_descent, rtol=1e-12)
    np.testing.assert_allclose(loss.to_log_odds(bayes_function), log_odds, atol=1e-12)


def test_the_link_is_accurate_at_large_scores_and_majority_vote_has_none():
    adaboost, squared, hedge = map(
        TypeAdapter(Booster).validate_python, ["adaboost", "squared", "hedge"]
    )
    F = np.array([-1e4, 0, 30])
    np.testing.assert_allclose(adaboost.to_log_odds(F), [-2e4, 0, 60])
    np.testing.assert_allclose(squared.to_log_odds(F), [-np.inf, 0, np.inf])
    assert hedge.to_log_odds(F) is hedge.compute_bayes_function(F) is None
    assert (hedge.get_assumed_edge(), adaboost.get_assumed_edge()) == (0.1, 0)
