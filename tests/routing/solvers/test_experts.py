import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.routing import solve_aggregated_program
from simcli.routing import generators
from simcli.routing.network import Demands
from simcli.routing.solvers import experts
from simcli.routing.solvers.experts import compute_congestion_bound, solve_by_experts
from tests.routing.helpers import KNOWN_OPTIMA, draw_problem, make_network, validate_flow


def assert_claim_2(problem, epsilon, expected_optimum):
    network, demands = problem
    solution = solve_by_experts(network, demands, epsilon)
    expected_rounds = demands.amounts.sum() * math.log(network.edge_count) / epsilon**2
    assert solution.rounds[-1] == math.ceil(expected_rounds)
    gain = solution.average_gain[-1]
    chain = [gain, solution.lower_bound[-1], expected_optimum, solution.congestion[-1]]
    chain += [compute_congestion_bound(gain, epsilon), (expected_optimum + epsilon) / (1 - epsilon)]
    assert (np.diff(chain) >= -1e-9).all()
    assert solution.lower_bound.max() - 1e-9 <= expected_optimum <= solution.congestion.min() + 1e-9
    loads = validate_flow(solution.flow, network, demands)
    np.testing.assert_allclose(solution.loads, loads, 1e-9)
    assert loads.max() == pytest.approx(solution.congestion[-1])


@pytest.mark.parametrize("name", KNOWN_OPTIMA)
def test_claim_2_holds_where_the_optimum_is_known(name):
    *problem, expected_optimum = KNOWN_OPTIMA[name]
    assert_claim_2(problem, 0.1, expected_optimum)


@settings(max_examples=50)
@given(draw_problem((0,), (0, 0.5)), st.sampled_from([0.1, 0.3, 0.9]))
def test_claim_2_holds_on_random_problems(problem, epsilon):
    assert_claim_2(problem, epsilon, solve_aggregated_program(*problem))


def test_weights_beyond_the_float_range_do_not_overflow():
    network = make_network(list(nx.petersen_graph().edges))
    assert_claim_2((network, generators.make_all_pairs(network)), 0.015, 5)


def test_every_round_matches_the_reference_multiplicative_update():
    """Parallel edges tie only where they are interchangeable, so the gains are determined."""
    amounts = np.array([0.7, 1.9])
    epsilon = 0.3
    problem = (
        make_network([(0, 1)] * 3 + [(1, 2)] * 2),
        Demands(np.array([(0, 2), (1, 2)]), amounts),
    )
    solution = solve_by_experts(*problem, epsilon)
    weights = np.ones(5)
    gains = []
    for _ in solution.rounds:
        loads = np.zeros(5)
        loads[[weights[:3].argmin(), 3 + weights[3:].argmin()]] = amounts[0], amounts.sum()
        gains.append(weights @ loads / weights.sum())
        weights *= (1 + epsilon) ** (loads / amounts.sum())
    np.testing.assert_allclose(solution.average_gain, np.cumsum(gains) / solution.rounds, 1e-12)
    np.testing.assert_allclose(solution.lower_bound, np.maximum.accumulate(gains), 1e-12)


def test_sampling_rounds_stores_fewer_paths_and_changes_no_bound(monkeypatch):
    network = generators.make_grid(8, 8)
    problem = network, generators.make_random_pairs(network, 10, np.random.default_rng(0))
    exact = solve_by_experts(*problem, 0.05)
    monkeypatch.setattr(experts, "EPOCH_ROWS", 8000)
    sampled = solve_by_experts(*problem, 0.05)
    assert len(sampled.flow.amounts) < 0.7 * len(exact.flow.amounts)
    np.testing.assert_array_equal(sampled.congestion, exact.congestion)
    np.testing.assert_allclose(validate_flow(sampled.flow, *problem), exact.loads, atol=0.05)
