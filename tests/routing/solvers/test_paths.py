import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.routing import solve_aggregated_program
from simcli.routing import generators
from simcli.routing.solvers import paths
from simcli.routing.solvers.linear_program import compute_optimum
from simcli.routing.solvers.paths import solve_by_paths
from tests.routing.helpers import (
    KNOWN_OPTIMA,
    draw_problem,
    make_network,
    make_unit_demands,
    validate_flow,
)


def assert_certified_bounds(problem, epsilon, expected_optimum, rtol):
    solution = solve_by_paths(*problem, epsilon)
    assert (solution.lower_bound <= expected_optimum * (1 + rtol)).all()
    assert (solution.congestion >= expected_optimum * (1 - rtol)).all()
    assert solution.congestion[-1] <= (1 + epsilon) * solution.lower_bound[-1]
    loads = validate_flow(solution.flow, *problem)
    np.testing.assert_allclose(solution.loads, loads, 1e-12)
    assert (loads / problem[0].capacities).max() == pytest.approx(solution.congestion[-1], 1e-12, 0)
    return solution


@pytest.mark.parametrize("name", KNOWN_OPTIMA)
def test_the_solvers_find_known_optima(name):
    *problem, expected_optimum = KNOWN_OPTIMA[name]
    assert_certified_bounds(problem, 1e-6, expected_optimum, 1e-13)
    assert compute_optimum(*problem) == pytest.approx(expected_optimum, rel=1e-12)


@given(draw_problem(), st.sampled_from([0.5, 0.01, 1e-4]))
def test_the_bounds_bracket_the_linear_programs_optimum_at_every_round(problem, epsilon):
    expected_optimum = solve_aggregated_program(*problem)
    assert_certified_bounds(problem, epsilon, expected_optimum, 1e-7)
    assert compute_optimum(*problem) == pytest.approx(expected_optimum, rel=1e-7)


@given(draw_problem((6, 9, 18), (0, 6, 18)), st.sampled_from([0.01, 1e-6]))
def test_capacities_and_demands_may_span_the_supported_range(problem, epsilon):
    assert_certified_bounds(problem, epsilon, compute_optimum(*problem), 1e-8)


def test_one_pair_spreads_over_200_disjoint_paths():
    network = make_network([(end, middle) for end in (0, 1) for middle in range(2, 202)])
    solution = assert_certified_bounds(
        (network, make_unit_demands([(0, 1)])), 0.001, 1 / 200, 1e-13
    )
    assert len(solution.flow.amounts) == 200


@pytest.mark.parametrize(("directed", "expected_optimum"), [(False, 2 / 8), (True, 1 / 3)])
def test_parallel_capacities_add_and_directions_share_only_an_undirected_edge(
    directed, expected_optimum
):
    network = make_network([(0, 1), (0, 1), (1, 0), (1, 1)], [1, 2, 5, 1e-9], directed)
    assert_certified_bounds(
        (network, make_unit_demands([(0, 1), (1, 0), (1, 1)])), 1e-5, expected_optimum, 1e-13
    )


def test_a_small_gap_on_an_expander_takes_few_rounds():
    rng = np.random.default_rng(0)
    network = generators.make_random_regular(200, 4, rng)
    problem = network, generators.make_random_pairs(network, 200, np.random.default_rng(1))
    assert assert_certified_bounds(problem, 1e-3, compute_optimum(*problem), 1e-8).rounds[-1] < 150


def test_a_large_grid_takes_few_rounds_and_stores_no_duplicate_path():
    network = generators.make_grid(30, 30)
    problem = network, generators.make_random_pairs(network, 30, np.random.default_rng(0))
    solution = solve_by_paths(*problem, 0.01)
    flow = solution.flow
    assert solution.rounds[-1] < 40
    assert validate_flow(flow, *problem).max() <= 1.01 * solution.lower_bound[-1]
    routes = map(tuple, np.split(flow.edges, flow.path_offsets[1:-1]))
    assert len(set(zip(flow.path_pairs, routes, strict=True))) == len(flow.amounts)


def test_the_bounds_remain_valid_at_max_rounds(monkeypatch):
    monkeypatch.setattr(paths, "MAX_ROUNDS", 2)
    solution = solve_by_paths(*KNOWN_OPTIMA["grid"][:2], 1e-6)
    assert solution.rounds.tolist() == [1, 2]
    assert solution.lower_bound[-1] <= 3 < solution.congestion[-1]
