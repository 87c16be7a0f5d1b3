import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simcli.routing import generators
from simcli.routing.solvers.cuts import compute_cut_bound
from tests.routing.helpers import KNOWN_OPTIMA, draw_problem, make_network, make_unit_demands


def compute_reference_cut_bound(network, demands, utilisation):
    def sum_cut(cluster, endpoints, weights):
        tails, heads = np.isin(endpoints, list(cluster)).T
        sums = np.array([weights[tails & ~heads].sum(), weights[~tails & heads].sum()])
        return sums if network.directed else sums.sum(keepdims=True)

    reversible = list(network.undirected_edges)
    links = np.vstack([network.endpoints, network.endpoints[reversible, ::-1]])
    capacities = np.append(network.capacities, network.capacities[reversible])
    graph = nx.empty_graph(network.node_count)
    clusters = [{node} for node in graph]
    for tail, head in network.endpoints[np.argsort(utilisation, kind="stable")].tolist():
        graph.add_edge(tail, head)
        clusters.append(nx.node_connected_component(graph, tail))
    return max(
        (
            sum_cut(cluster, demands.endpoints, demands.amounts)
            / sum_cut(cluster, links, capacities)
        ).max()
        for cluster in clusters
        if len(cluster) < len(graph)
    )


@given(draw_problem(), st.integers(0, 2**32))
def test_the_bound_is_the_maximum_over_clusters(problem, seed):
    utilisation = np.random.default_rng(seed).random(problem[0].edge_count)
    expected = compute_reference_cut_bound(*problem, utilisation)
    assert compute_cut_bound(*problem, utilisation) == pytest.approx(expected, rel=1e-9)


def test_a_saturated_minimum_cut_certifies_the_optimum():
    network, demands, expected_optimum = KNOWN_OPTIMA["grid"]
    is_cut_edge = (network.endpoints < 18).sum(axis=1) == 1
    assert compute_cut_bound(network, demands, 1.0 * is_cut_edge) == expected_optimum


def test_a_disconnected_network_has_the_maximum_bound_of_its_components():
    ring = generators.make_ring(3).endpoints
    network = make_network(np.vstack([ring, ring + 3]), [0.1, 0.2, 0.3, 1, 1, 1])
    demands = make_unit_demands([(0, 1), (3, 4)])
    assert compute_cut_bound(network, demands, np.zeros(6)) == pytest.approx(1 / 0.3)
