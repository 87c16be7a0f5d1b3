"""Routing problems for the tests, and reference implementations."""

import dataclasses

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from simcli.routing import generators
from simcli.routing.io.loaders import load_network
from simcli.routing.network import Demands, Network


def make_network(endpoints, capacities=None, directed=False):
    endpoints = np.array(endpoints)
    capacities = np.ones(len(endpoints)) if capacities is None else np.array(capacities, float)
    return Network(
        [str(node) for node in range(endpoints.max() + 1)], endpoints, capacities, directed
    )


def load_edges(text, name="net.csv", directed=None, **options):
    network = load_network(name, text.encode(), directed, **options)
    rows = zip(network.endpoints, network.capacities, strict=True)
    return [
        (network.node_names[tail], network.node_names[head], value) for (tail, head), value in rows
    ]


def make_unit_demands(endpoints):
    return Demands(np.array(endpoints), np.ones(len(endpoints)))


# Each optimum is the demand across a cut over the cut's capacity.
KNOWN_OPTIMA = {
    "ring, all pairs": (
        generators.make_ring(8),
        generators.make_all_pairs(generators.make_ring(8)),
        8,
    ),
    "ring, neighbours": (generators.make_ring(8), make_unit_demands([(0, 1)] * 10), 5),
    "hypercube": (
        generators.make_hypercube(4),
        make_unit_demands([(i, 15 - i) for i in range(8)]),
        1,
    ),
    "grid": (generators.make_grid(6, 6), make_unit_demands([(i, 35 - i) for i in range(18)]), 3),
    "ring, opposite": (generators.make_ring(4), make_unit_demands([(0, 2), (1, 3)]), 1),
}


@st.composite
def draw_problem(draw, capacity_decades=(0, 0.5, 2), demand_decades=(0, 0.5, 2)):
    """Draw a ring with random chords, including loops and parallel edges, and random pairs."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    node_count = draw(st.integers(2, 12))
    chord_count = draw(st.integers(0, 25))
    pair_count = draw(st.integers(1, 12))
    ring = np.column_stack([np.arange(node_count), np.roll(np.arange(node_count), 1)])
    endpoints = np.vstack([ring, rng.integers(node_count, size=(chord_count, 2))])
    capacities = 10 ** (
        draw(st.sampled_from(capacity_decades)) * rng.uniform(-1, 1, len(endpoints))
    )
    amounts = 10 ** (draw(st.sampled_from(demand_decades)) * rng.uniform(-1, 1, pair_count))
    pair_endpoints = np.vstack([(0, 1), rng.integers(node_count, size=(pair_count - 1, 2))])
    network = make_network(endpoints, capacities, draw(st.booleans()))
    if network.directed and draw(st.booleans()):
        undirected_edges = np.flatnonzero(rng.random(len(endpoints)) < 0.5).tolist()
        network = dataclasses.replace(network, undirected_edges=undirected_edges)
    return network, Demands(pair_endpoints, amounts)


def compute_reference_distances(network, demands, lengths):
    graph = nx.MultiDiGraph() if network.directed else nx.MultiGraph()
    graph.add_weighted_edges_from(zip(*network.endpoints.T.tolist(), lengths, strict=True))
    for edge in network.undirected_edges:
        graph.add_edge(*network.endpoints[edge, ::-1].tolist(), weight=lengths[edge])
    return np.array([nx.dijkstra_path_length(graph, *pair) for pair in demands.endpoints.tolist()])


def validate_flow(flow, network, demands):
    """Assert that `flow` routes exactly `demands` on simple paths, and return its edge loads."""
    loads = np.zeros(network.edge_count)
    assert len(flow.pair_offsets) == len(demands.endpoints) + 1
    for pair, (source, target) in enumerate(demands.endpoints):
        paths = range(flow.pair_offsets[pair], flow.pair_offsets[pair + 1])
        assert np.isclose(flow.amounts[paths].sum(), demands.amounts[pair], rtol=1e-11, atol=0)
        for path in paths:
            visited = [target]
            for edge in flow.edges[flow.path_offsets[path] : flow.path_offsets[path + 1]]:
                tail, head = network.endpoints[edge]
                is_undirected = not network.directed or edge in network.undirected_edges
                assert visited[-1] == head or (visited[-1] == tail and is_undirected)
                visited.append(tail + head - visited[-1])
                loads[edge] += flow.amounts[path]
            assert visited[-1] == source
            assert len(set(visited)) == len(visited)
            assert flow.amounts[path] > 0
    return loads
