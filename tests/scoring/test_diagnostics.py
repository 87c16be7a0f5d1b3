import numpy as np
import pytest
from scipy import special

from simcli.boosting import boost
from simcli.boosting.boosters.settings import AdaBoost, Hedge, SequentialFit
from simcli.distribution import Distribution
from simcli.scoring import prediction_error
from simcli.scoring.diagnostics import Diagnostics

ADABOOST = AdaBoost(kind="adaboost")
SQUARED = SequentialFit(kind="squared")
SKEWED = "3*sin(5*x1)+x1-0.4"


def fit_population(distribution, rounds, nodes=None, **method):
    X, weights = distribution.nodes(nodes)
    p = distribution.probability(X)
    masses = np.append(weights * p, weights * (1 - p))
    z = np.repeat([1, -1], len(X))
    return boost(np.vstack([X, X]), z, rounds=rounds, weights=masses, **method)


def compute_diagnostics(
    distribution, fit, indices, population=None, booster=ADABOOST, segment_length=10**6
):
    diagnostics = Diagnostics(distribution, booster, np.random.default_rng(0), population)
    indices = np.array(indices)
    parts = [
        diagnostics.evaluate_segment(
            fit[start : start + segment_length],
            indices[indices // segment_length == start // segment_length] - start,
        )
        for start in range(0, len(fit), segment_length)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def compute_expected(distribution, fit, population, t, X, weights):
    F = fit.decision_function(X, t)
    p = distribution.probability(X)
    population_F = population.decision_function(X, t) if t <= len(population) else np.nan
    return {
        "log_population_cost": special.logsumexp([-F, F], b=[weights * p, weights * (1 - p)]),
        "distance_to_bayes": np.sqrt(weights @ (F - distribution.log_odds(X) / 2) ** 2),
        "distance_to_population": np.sqrt(weights @ (F - population_F) ** 2),
    }


@pytest.mark.parametrize("hypotheses", ["stumps", {"kind": "trees", "leaves": 5}, "perceptrons"])
@pytest.mark.parametrize("segment_length", [7, 1000])
def test_the_diagnostics_are_exact_in_one_dimension(hypotheses, segment_length):
    features = {"kind": "beta", "a": 2, "b": 1}
    distribution = Distribution(dimension=1, log_odds=SKEWED, features=features)
    fit = boost(*distribution.sample(200, 0), hypotheses, rounds=400)
    population = fit_population(distribution, 300, 500, hypotheses=hypotheses)
    indices = [*range(0, 200), 299, 300, 399]
    diagnostics = compute_diagnostics(
        distribution, fit, indices, population, segment_length=segment_length
    )

    edges = np.unique(np.concatenate([[0, 1], fit.get_cuts(0), population.get_cuts(0)]))
    nodes, weights = np.polynomial.legendre.leggauss(12)
    x = (edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2).ravel()
    weights = (np.diff(edges)[:, None] * weights).ravel() * x
    for index in (0, 1, 150, -3, -2, -1):
        expected = compute_expected(distribution, fit, population, indices[index] + 1, x, weights)
        actual = {name: column[index] for name, column in diagnostics.items()}
        assert actual == pytest.approx(expected, abs=1e-11, nan_ok=True)


@pytest.mark.parametrize("hypotheses", ["stumps", "perceptrons"])
def test_the_diagnostics_in_three_dimensions_agree_with_a_finer_rule(hypotheses):
    distribution = Distribution(dimension=3, log_odds="5*x1^2-3*x2+x1*x3")
    fit = boost(*distribution.sample(1000, 0), hypotheses, rounds=40)
    population = fit_population(distribution, 25, 1024, hypotheses=hypotheses)
    indices = [0, 3, 24, 39]
    diagnostics = compute_diagnostics(distribution, fit, indices, population, segment_length=10)
    points = distribution.sobol(2**18, np.random.default_rng(1))
    for index, t in enumerate(indices):
        expected = compute_expected(distribution, fit, population, t + 1, *points)
        actual = {name: column[index] for name, column in diagnostics.items()}
        assert actual == pytest.approx(expected, abs=3e-3, nan_ok=True)


def test_the_population_path_reaches_the_bayes_function_at_the_default_resolution():
    sine = Distribution(dimension=1, log_odds="2*sin(4*pi*x1)")
    fit = fit_population(sine, 10_000)
    diagnostics = compute_diagnostics(sine, fit, [9999])
    min_cost = 0.80854129344493182  # E[2√(p(1−p))], by mpmath
    assert prediction_error(fit, sine)[-1] - sine.bayes_error()[0] < 1e-4
    assert diagnostics["distance_to_bayes"][0] < 0.012
    assert 0 < np.exp(diagnostics["log_population_cost"][0]) - min_cost < 1e-4


@pytest.mark.parametrize("booster", [ADABOOST, SequentialFit(kind="logistic"), SQUARED])
@pytest.mark.parametrize(("dimension", "log_odds"), [(1, SKEWED), (2, "5*x1^2-3*x2")])
def test_the_excess_error_never_exceeds_the_distance_to_bayes(booster, dimension, log_odds):
    distribution = Distribution(dimension=dimension, log_odds=log_odds)
    fit = boost(*distribution.sample(2000, 0), booster=booster.kind, rounds=200)
    distance = compute_diagnostics(distribution, fit, range(200), booster=booster)[
        "distance_to_bayes"
    ]
    assert (prediction_error(fit, distribution) - distribution.bayes_error()[0] < distance).all()
    assert distance.min() < 0.3


def test_sample_paths_converge_to_the_population_path_as_n_grows():
    distribution = Distribution(dimension=1, log_odds=SKEWED)
    population = fit_population(distribution, 3)

    def compute_distance(n):
        fits = [boost(*distribution.sample(n, seed), rounds=3) for seed in range(20)]
        diagnostics = [compute_diagnostics(distribution, fit, [2], population) for fit in fits]
        return np.mean([columns["distance_to_population"] for columns in diagnostics])

    assert compute_distance(100) > 1.5 * compute_distance(3000) > 1.5**2 * compute_distance(100_000)


def test_a_logarithmic_pole_gives_a_finite_and_accurate_distance():
    distribution = Distribution(dimension=1, probability="x1")
    fit = boost([0.25, 0.25, 0.25, 0.75, 0.75, 0.75], [-1, -1, 1, 1, 1, -1], rounds=1)
    alpha = np.log(2) / 2  # with E[F_B²] = π²/12 and E|F_B| = log 2
    expected = np.sqrt(np.pi**2 / 12 - 2 * alpha * np.log(2) + alpha**2)
    assert compute_diagnostics(distribution, fit, [0])["distance_to_bayes"] == pytest.approx(
        expected, 1e-10
    )


def test_without_noise_only_the_squared_loss_has_a_finite_distance():
    distribution = Distribution(dimension=1, probability="x1>0.3")
    fit = boost([0.2, 0.6], [-1, 1], booster="squared", rounds=1)
    assert compute_diagnostics(distribution, fit, [0])["distance_to_bayes"] == np.inf
    distance = compute_diagnostics(distribution, fit, [0], booster=SQUARED)["distance_to_bayes"]
    assert distance == pytest.approx(2 * np.sqrt(0.1))
    assert "distance_to_bayes" not in compute_diagnostics(
        distribution, fit, [0], booster=Hedge(kind="hedge")
    )


def test_the_logarithm_of_a_cost_that_overflows_is_finite():
    distribution = Distribution(dimension=1, log_odds=0)
    fit = boost([0.2, 0.5, 0.8], [1, -1, 1], rounds=5000)
    F = fit.decision_function([0.2, 0.5, 0.8])
    expected = special.logsumexp(np.abs(F), b=np.array([0.35, 0.3, 0.35]) / 2)
    assert expected > 710
    assert compute_diagnostics(distribution, fit, [4999])["log_population_cost"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("dimension", [2, 5])
@pytest.mark.parametrize("features", ["uniform", {"kind": "beta", "a": 2, "b": 1}])
@pytest.mark.parametrize("gap", [1e-3, 1e-5, 1e-7])
def test_the_distance_includes_the_thin_strip_between_a_cut_and_a_jump(dimension, features, gap):
    distribution = Distribution(
        dimension=dimension, probability="(x1<0.6)*(x2<0.7)", features=features
    )
    X = np.zeros((3, dimension))
    X[1, 0] = 2 * (0.6 + gap)
    X[2, 1] = 2 * 0.7
    fit = boost(X, [1, -1, -1], "optimal_trees", "squared", rounds=1)
    power = 1 if features == "uniform" else 2
    excess = ((0.6 + gap) ** power - 0.6**power) * 0.7**power
    distance = compute_diagnostics(distribution, fit, [0], booster=SQUARED)["distance_to_bayes"]
    assert distance == pytest.approx(2 * np.sqrt(excess), rel=0.05)
