import numpy as np
import pytest
from hypothesis import given

from simcli.routing import generators, shortest_paths
from simcli.routing.network import Network
from tests.routing.helpers import compute_reference_distances, draw_problem, validate_flow


@given(draw_problem())
def test_path_lengths_match_networkx(problem):
    network, demands = problem
    lengths = 1 / network.capacities
    flow = shortest_paths.route_on_shortest_paths(
        shortest_paths.build_search(*problem), demands, lengths
    )
    validate_flow(flow, *problem)
    np.testing.assert_allclose(
        flow.compute_path_lengths(lengths), compute_reference_distances(*problem, lengths), 1e-13
    )


def test_the_batch_size_changes_no_path(monkeypatch):
    network = generators.make_grid(5, 7)
    rng = np.random.default_rng(0)
    demands = generators.make_random_pairs(network, 60, rng)
    lengths = rng.random(network.edge_count)
    search = shortest_paths.build_search(network, demands)
    expected = shortest_paths.route_on_shortest_paths(search, demands, lengths)
    monkeypatch.setattr(shortest_paths, "MAX_BATCH_WORK", 300)
    np.testing.assert_equal(
        shortest_paths.route_on_shortest_paths(search, demands, lengths), expected
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("decades", [0, 1, 100])
def test_bidirectional_search_finds_simple_shortest_paths(directed, decades):
    rng = np.random.default_rng(decades)
    network = generators.make_random_regular(120, 4, rng)
    if directed:
        endpoints = np.vstack([network.endpoints, network.endpoints[:, ::-1]])
        network = Network(network.node_names, endpoints, np.ones(len(endpoints)), directed=True)
    demands = generators.make_random_pairs(network, 150, rng)
    lengths = 10.0 ** -rng.uniform(0, decades, network.edge_count)
    flow = shortest_paths.route_on_shortest_paths(
        shortest_paths.build_search(network, demands), demands, lengths
    )
    validate_flow(flow, network, demands)
    for path, source in enumerate(demands.endpoints[:, 0]):
        nodes = flow.traverse_path(path, source, network)[0]
        assert len(set(nodes)) == len(nodes)
    expected = compute_reference_distances(network, demands, lengths)
    np.testing.assert_allclose(flow.compute_path_lengths(lengths), expected, 1e-13)
