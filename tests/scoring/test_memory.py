import tracemalloc

import numpy as np
import pytest
from pydantic import TypeAdapter

from simcli.boosting import Booster, Hypotheses, boost, iter_segments
from simcli.distribution import Distribution
from simcli.distribution.integration import qmc_points
from simcli.scoring import Scoring, create_sample_scorer, pointwise, prediction_error
from simcli.scoring.diagnostics import Diagnostics
from simcli.studies.boosting import cost_model
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.prediction_error import PredictionError
from simcli.studies.boosting.methods.boosting import BoostingMethod
from tests.boosting.oracles import compute_staged_scores

ADABOOST = TypeAdapter(Booster).validate_python("adaboost")


def measure_peak_bytes(function):
    """Return the result and peak bytes of a second call. Kernels allocate no untraced memory."""
    function()
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("hypotheses", "n", "d", "rounds"),
    [
        ({"kind": "perceptrons", "directions": 4096}, 300, 2, 300),
        ({"kind": "perceptrons", "directions": 1024}, 2000, 2, 800),
        ("stumps", 100, 10_000, 20),
        ("stumps", 10**5, 1, 10**5),
        ({"kind": "trees", "leaves": 64}, 10**4, 10, 10),
        ({"kind": "trees", "leaves": 8}, 10**4, 2, 1000),
        ("rectangles", 10**4, 5, 10),
        ("optimal_trees", 10**4, 3, 3),
        ({"kind": "rectangles", "exact": True}, 3000, 4, 3),
        ({"kind": "optimal_trees", "leaves": 4}, 3000, 3, 3),
    ],
)
def test_memory_is_small_and_within_a_factor_of_two_of_its_estimate(hypotheses, n, d, rounds):
    distribution = Distribution(dimension=d, log_odds=f"2*sin(9*x1 + 3*x{d})")
    space = TypeAdapter(Hypotheses).validate_python(hypotheses).resolve_parameters(n, d)
    scoring = (
        TypeAdapter(Scoring)
        .validate_python("auto")
        .resolve_for_space(distribution, space, n, rounds)
    )

    def score_path():
        scorer = scoring.create_scorer(distribution, np.random.default_rng(0))
        for segment in segments:
            scorer.score_segment(segment)

    segments, fit_bytes = measure_peak_bytes(
        lambda: list(iter_segments(*distribution.sample(n, 0), space, ADABOOST, rounds))
    )
    scoring_bytes = measure_peak_bytes(score_path)[1]
    assert fit_bytes + scoring_bytes < 250e6
    experiment = Experiment(distribution, n, 0, BoostingMethod(space, ADABOOST, rounds), scoring)
    assert 0.5 < cost_model.estimate_fit_cost(experiment).bytes / fit_bytes < 2
    scoring_cost = cost_model.estimate_measure_cost(PredictionError(), experiment)
    assert 0.5 < scoring_cost.bytes / scoring_bytes < 2


def test_diagnostics_do_not_hold_every_coordinate():
    distribution = Distribution(dimension=5000, probability="0.2 + 0.6*(x7 > 0.3)")
    fit = boost(*distribution.sample(100, 0), rounds=10)
    _, peak_bytes = measure_peak_bytes(
        lambda: Diagnostics(distribution, ADABOOST, np.random.default_rng(0)).evaluate_segment(
            fit, np.arange(10)
        )
    )
    assert peak_bytes < 100e6


@pytest.mark.parametrize("hypotheses", [{"kind": "trees", "leaves": 3}, "perceptrons"])
def test_points_made_in_blocks_give_the_same_error(monkeypatch, hypotheses):
    distribution = Distribution(dimension=5, log_odds="4*(x2 - x5)")
    fit = boost(*distribution.sample(300, 0), hypotheses, rounds=3)
    scoring = {"kind": "sobol", "points": 5000}
    expected = prediction_error(fit, distribution, scoring)
    for module in (qmc_points, pointwise):
        monkeypatch.setattr(module, "MAX_CACHED_COORDINATES", 2**11)
    np.testing.assert_array_equal(prediction_error(fit, distribution, scoring), expected)
    staged_errors = prediction_error(
        lambda X: compute_staged_scores(fit, X)[1:], distribution, scoring
    )
    np.testing.assert_array_equal(staged_errors, expected)


def test_projections_made_in_blocks_count_every_error():
    X, z = Distribution(dimension=2, log_odds="4*(x1 - x2)").sample(5000, 0)
    fit = boost(X[:200], z[:200], {"kind": "perceptrons", "directions": 500}, rounds=200)
    expected = np.mean((compute_staged_scores(fit, X)[1:] >= 0) != (z > 0), axis=1)
    np.testing.assert_array_equal(create_sample_scorer(X, z).score_segment(fit), expected)


@pytest.mark.parametrize("booster", ["real_adaboost", "logitboost"])
@pytest.mark.parametrize(("leaves", "n", "d"), [(2, 10**5, 1), (2, 10**5, 2), (64, 10**4, 10)])
def test_the_estimate_of_memory_holds_for_real_valued_leaves(booster, leaves, n, d):
    distribution = Distribution(dimension=d, log_odds="2*sin(9*x1)")
    space = TypeAdapter(Hypotheses).validate_python({"kind": "trees", "leaves": leaves})
    _, peak_bytes = measure_peak_bytes(
        lambda: boost(*distribution.sample(n, 0), space, booster, rounds=3)
    )
    assert 0.5 < space.estimate_memory(n, d) / peak_bytes < 2
