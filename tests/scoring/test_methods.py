import itertools

import numpy as np
import pytest
from scipy import integrate

from simcli.boosting import boost
from simcli.distribution import Distribution
from simcli.scoring import create_sample_scorer, fits, prediction_error
from tests.boosting.boosters.test_discrete_boosters import SPACES
from tests.boosting.oracles import compute_staged_scores

SINE = Distribution(dimension=1, log_odds="2*sin(4*pi*x1)")
DISK = Distribution(dimension=2, log_odds="16*(0.16-sum((x-0.5)**2))")


def fit_sample(distribution, n, hypotheses="stumps", rounds=200, booster="adaboost"):
    X, z = distribution.sample(n, np.random.default_rng(0))
    return boost(X, z, hypotheses, booster, rounds)


def get_edges(fit, axis):
    return np.concatenate([[0], fit.get_cuts(axis), [1]])


@pytest.mark.parametrize("hypotheses", SPACES[:3])
def test_exact_scoring_in_one_dimension_agrees_with_adaptive_quadrature(hypotheses):
    fit = fit_sample(SINE, 2000, hypotheses, rounds=3000)
    edges = get_edges(fit, 0)
    masses = [
        integrate.quad(lambda x: np.tanh(np.sin(4 * np.pi * x)), a, b, epsabs=1e-14)[0]
        for a, b in itertools.pairwise(edges)
    ]
    signs = np.where(compute_staged_scores(fit, (edges[:-1] + edges[1:]) / 2)[1:] >= 0, 1, -1)
    np.testing.assert_allclose(prediction_error(fit, SINE), (1 - signs @ masses) / 2, 0, 1e-11)


@pytest.mark.parametrize("booster", ["adaboost", "hedge"])
@pytest.mark.parametrize("hypotheses", SPACES[:4])
def test_exact_scoring_in_two_dimensions_agrees_with_a_gauss_rule_on_every_box(hypotheses, booster):
    fit = fit_sample(DISK, 500, hypotheses, rounds=150, booster=booster)
    edges = [np.union1d(get_edges(fit, axis), np.linspace(0, 1, 21)) for axis in range(2)]
    nodes, weights = np.polynomial.legendre.leggauss(5)
    x, y = (e[:-1, None] + np.diff(e)[:, None] * (nodes + 1) / 2 for e in edges)
    mu = np.tanh(8 * (0.16 - np.add.outer((x - 0.5) ** 2, (y - 0.5) ** 2)))
    masses = np.einsum("aibj,i,j,a,b->ab", mu, weights / 2, weights / 2, *map(np.diff, edges))
    centres = np.stack(np.meshgrid(x[:, 2], y[:, 2], indexing="ij"), axis=-1).reshape(-1, 2)
    expected = (
        1 - np.where(compute_staged_scores(fit, centres)[1:] >= 0, 1, -1) @ masses.ravel()
    ) / 2
    np.testing.assert_allclose(prediction_error(fit, DISK, "exact"), expected, 0, 1e-8)


@pytest.mark.parametrize("distribution", [SINE, DISK])
def test_sobol_scoring_agrees_with_exact_scoring_within_its_standard_error(distribution):
    fit = fit_sample(distribution, 1000, SPACES[1])
    draws = np.array([prediction_error(fit, distribution, "sobol", seed) for seed in range(24)])
    standard_error = draws.std(axis=0, ddof=1) / 24**0.5
    assert (
        np.abs(draws.mean(axis=0) - prediction_error(fit, distribution)) < 5 * standard_error + 1e-5
    ).all()
    assert standard_error.max() < 1e-4
    assert draws.min() >= distribution.bayes_error()[0]


@pytest.mark.parametrize(
    ("distribution", "scoring"), [(SINE, "exact"), (DISK, "exact"), (DISK, "sobol")]
)
def test_segments_do_not_change_the_score(monkeypatch, distribution, scoring):
    fit = fit_sample(distribution, 300, SPACES[1], rounds=600)
    expected = prediction_error(fit, distribution, scoring)
    monkeypatch.setattr(fits, "SPLITS_PER_SEGMENT", 100)
    np.testing.assert_allclose(prediction_error(fit, distribution, scoring), expected, 0, 1e-13)


def test_zero_training_error_gives_the_nearest_neighbour_rule():
    X, z = SINE.sample(40, np.random.default_rng(1))
    fit = boost(X, z, rounds=20_000)
    assert create_sample_scorer(X, z).score_segment(fit)[-1] == 0
    order = np.argsort(X[:, 0])
    x = X[order, 0]
    edges = np.concatenate([[0], (x[:-1] + x[1:]) / 2, [1]])
    interval_errors = [
        integrate.quad(lambda x, s=s: (1 - s * np.tanh(np.sin(4 * np.pi * x))) / 2, a, b)[0]
        for a, b, s in zip(edges[:-1], edges[1:], z[order], strict=True)
    ]
    assert prediction_error(fit, SINE)[-1] == pytest.approx(sum(interval_errors), abs=1e-11)


def test_a_path_that_ends_early_has_an_error_for_every_round():
    distribution = Distribution(dimension=1, probability="0.1+0.8*(x1>0.3137)")
    errors = prediction_error(boost([0.2, 0.6], [-1, 1], rounds=70_000), distribution)
    np.testing.assert_allclose(errors, np.full(70_000, 0.1 + 0.8 * (0.4 - 0.3137)), 0, 1e-11)


def test_cuts_outside_the_support_have_no_effect():
    fit = boost([-3, -1, 2, 5], [-1, 1, 1, -1], rounds=50)
    imbalanced = Distribution(dimension=1, probability="0.7 + 0*x1")
    assert prediction_error(fit, imbalanced)[-1] == pytest.approx(0.3, abs=1e-12)


def test_invalid_arguments_are_rejected():
    with pytest.raises(ValueError, match="axis-aligned"):
        prediction_error(fit_sample(DISK, 100, "perceptrons"), DISK, "exact")
    with pytest.raises(ValueError, match="1 features"):
        prediction_error(fit_sample(SINE, 100), DISK)
    with pytest.raises(ValueError, match=r"simcli\.Distribution, got dict"):
        prediction_error(fit_sample(SINE, 100), {"dimension": 1})
    with pytest.raises(ValueError, match="seed"):
        prediction_error(fit_sample(SINE, 100), SINE, seed=-1)
    with pytest.raises(ValueError, match="at least 1"):
        prediction_error(lambda X: [], SINE)
    with pytest.raises(ValueError, match="each stage"):
        prediction_error(lambda X: X[:, 0], SINE)
