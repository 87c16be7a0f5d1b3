"""Synthetic networks with unit capacities, and synthetic unit demands."""

from typing import Any

import numpy as np
lazy import networkx as nx

from simcli.arrays import Floats
from simcli.routing.network import Demands, Network


def make_grid(row_count: int, column_count: int) -> Network:
    """The node in row i and column j has the index i * column_count + j."""
    row, column = np.divmod(np.arange(row_count * column_count), column_count)
    positions = np.column_stack([column, -row]) * 1.0
    return _convert_graph(nx.grid_2d_graph(row_count, column_count), positions)


def make_ring(node_count: int) -> Network:
    angles = 2 * np.pi * np.arange(node_count) / node_count
    positions = np.column_stack([np.sin(angles), np.cos(angles)])
    return _convert_graph(nx.cycle_graph(node_count), positions)


def make_hypercube(dimension: int) -> Network:
    """The indices of adjacent nodes differ in one bit."""
    return _convert_graph(nx.hypercube_graph(dimension))


def make_random_regular(node_count: int, degree: int, rng: np.random.Generator) -> Network:
    """Sample random regular graphs until one is connected."""
    if degree == 2:  # only a ring is connected
        return _convert_graph(nx.cycle_graph(rng.permutation(node_count).tolist()))
    # Pairing stubs at random stalls on dense graphs, so those are sampled as complements.
    sampled_degree = min(degree, node_count - 1 - degree)
    while True:
        graph = nx.random_regular_graph(sampled_degree, node_count, seed=int(rng.integers(2**63)))
        graph = graph if sampled_degree == degree else nx.complement(graph)
        if nx.is_connected(graph):
            return _convert_graph(graph)


def _convert_graph(graph: Any, positions: Floats | None = None) -> Network:
    """Index the nodes and edges of a networkx `graph` in sorted order."""
    indices = {node: index for index, node in enumerate(sorted(graph))}
    endpoints = np.array(sorted(sorted((indices[u], indices[v])) for u, v in graph.edges))
    names = [str(index) for index in range(len(indices))]
    return Network(names, endpoints, np.ones(len(endpoints)), positions=positions)


def make_random_pairs(network: Network, pair_count: int, rng: np.random.Generator) -> Demands:
    """Sample independent pairs, uniformly among those of two distinct nodes."""
    endpoints = rng.integers([network.node_count, network.node_count - 1], size=(pair_count, 2))
    endpoints[:, 1] += endpoints[:, 1] >= endpoints[:, 0]
    return Demands(endpoints, np.ones(pair_count))


def make_all_pairs(network: Network) -> Demands:
    """List all unordered pairs of nodes, or all ordered pairs if `network` is directed."""
    endpoints = np.column_stack(np.triu_indices(network.node_count, 1))
    if network.directed:
        endpoints = np.concatenate([endpoints, endpoints[:, ::-1]])
    return Demands(endpoints, np.ones(len(endpoints)))
