import networkx as nx
import numpy as np
import pytest

from simcli.routing import generators
from tests.routing.helpers import make_network


def test_nodes_are_numbered_as_documented():
    assert {head - tail for tail, head in generators.make_grid(2, 3).endpoints.tolist()} == {1, 3}
    assert {tail ^ head for tail, head in generators.make_hypercube(3).endpoints.tolist()} == {
        1,
        2,
        4,
    }


@pytest.mark.parametrize(("nodes", "degree"), [(30, 2), (8, 3), (30, 28), (5, 4)])
def test_random_regular_graphs_are_regular_simple_and_connected(nodes, degree):
    for seed in range(20):
        endpoints = generators.make_random_regular(
            nodes, degree, np.random.default_rng(seed)
        ).endpoints
        graph = nx.Graph(endpoints.tolist())
        assert dict(graph.degree) == dict.fromkeys(range(nodes), degree)
        assert nx.is_connected(graph)


def test_random_pairs_are_uniform_over_distinct_endpoints():
    endpoints = generators.make_random_pairs(
        generators.make_ring(3), 60_000, np.random.default_rng(0)
    ).endpoints
    counts = np.bincount(endpoints @ [3, 1], minlength=9).reshape(3, 3)
    np.testing.assert_allclose(counts, 10_000 * (1 - np.eye(3)), rtol=0.04)


def test_all_pairs_are_ordered_only_in_a_directed_network():
    cycle = [(0, 1), (1, 2), (2, 0)]
    assert len(generators.make_all_pairs(make_network(cycle)).endpoints) == 3
    assert (
        len(
            np.unique(
                generators.make_all_pairs(make_network(cycle, directed=True)).endpoints, axis=0
            )
        )
        == 6
    )
