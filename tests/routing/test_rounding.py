import math

import numpy as np
import pytest
from hypothesis import given

from simcli.routing import generators, rounding
from simcli.routing.network import Demands
from simcli.routing.solvers.experts import solve_by_experts
from simcli.routing.solvers.paths import solve_by_paths
from tests.routing.helpers import KNOWN_OPTIMA, draw_problem, make_network, validate_flow


@given(draw_problem())
def test_rounded_and_repaired_routes_are_valid_and_repair_never_increases_congestion(problem):
    network, demands = problem
    flow = solve_by_paths(*problem, 0.01).flow
    rounded = rounding.round_flow(flow, *problem, 5, np.random.default_rng(0))
    samples = rounding.sample_routes(flow, 5, np.random.default_rng(0))
    loads = np.array(
        [validate_flow(flow.select_paths(sample, demands.amounts), *problem) for sample in samples]
    )
    np.testing.assert_allclose(rounded.congestions, (loads / network.capacities).max(axis=1))
    np.testing.assert_allclose(rounded.mean_loads, loads.mean(axis=0))
    np.testing.assert_array_equal(rounded.best_routes, samples[rounded.congestions.argmin()])
    routes = rounding.repair_routes(flow, *problem, rounded.best_routes)
    assert len(routes.amounts) == len(demands.amounts)
    repaired = (validate_flow(routes, *problem) / network.capacities).max()
    assert repaired <= rounded.congestions.min() * (1 + 1e-12)


@pytest.mark.parametrize("solve", [solve_by_paths, solve_by_experts])
def test_each_edges_mean_load_is_its_fractional_load_and_the_tail_is_bounded(solve):
    network = generators.make_grid(4, 5)
    rng = np.random.default_rng(1)
    count = 200_000
    demands = Demands(
        generators.make_random_pairs(network, 15, rng).endpoints, rng.uniform(0.2, 3, 15)
    )
    solution = solve(network, demands, 0.1)
    rounded = rounding.round_flow(solution.flow, network, demands, count, rng)
    max_increment = rounding.compute_max_increment(solution.flow, network, demands)
    assert max_increment == demands.amounts.max()
    # A load's variance is at most its mean times the largest demand.
    errors = np.sqrt(solution.loads * max_increment / count)
    assert (abs(rounded.mean_loads - solution.loads) <= 4 * errors).all()
    for level in np.quantile(rounded.congestions, [0.5, 0.99, 1]):
        bound = rounding.compute_tail_bound(
            level, solution.congestion[-1], max_increment, network.edge_count
        )
        assert (rounded.congestions >= level).mean() <= bound


def test_pairs_are_rounded_independently():
    problem = make_network([(0, 1)] * 2), Demands(np.array([(0, 1)] * 2), np.ones(2))
    flow = solve_by_experts(*problem, 0.1).flow
    rounded = rounding.round_flow(flow, *problem, 40_000, np.random.default_rng(0))
    assert (rounded.congestions == 2).mean() == pytest.approx(0.5, abs=0.01)


def test_invert_tail_bound_inverts_the_tail_bound():
    L = math.log(180 / 0.05)
    level = 6 + L / 3 + math.sqrt(L**2 / 9 + 12 * L)
    assert rounding.invert_tail_bound(6, 1, 180, 0.05) == pytest.approx(level)
    assert rounding.invert_tail_bound(18, 3, 180, 0.05) == pytest.approx(3 * level)
    assert rounding.compute_tail_bound(3 * level, 18, 3, 180) == pytest.approx(0.05)


def compute_repair_results(network, demands):
    solution = solve_by_paths(network, demands, 0.01)
    rounded = rounding.round_flow(solution.flow, network, demands, 1000, np.random.default_rng(0))
    routes = rounding.repair_routes(solution.flow, network, demands, rounded.best_routes)
    return solution.lower_bound[-1], rounded.congestions.min(), routes.compute_congestion(network)


def test_repair_attains_the_integer_lower_bound_where_rounding_does_not():
    network = generators.make_grid(15, 15)
    rng = np.random.default_rng(0)
    runs = [
        compute_repair_results(network, generators.make_random_pairs(network, 225, rng))
        for _ in range(10)
    ]
    assert sum(math.ceil(lower) == repaired < rounded for lower, rounded, repaired in runs) >= 8


def test_opposite_pairs_on_a_square_have_unsplittable_congestion_2():
    assert compute_repair_results(*KNOWN_OPTIMA["ring, opposite"][:2])[1:] == (2, 2)
