"""The input of a routing problem: a network and its demands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy from scipy import sparse

from simcli.arrays import Floats, Ints

MAX_EDGES = 200_000
MAX_PAIRS = 500_000
# With capacities and demands in this range, no edge length or bound can overflow.
MIN_QUANTITY = 1e-18
MAX_QUANTITY = 1e18


@dataclass(frozen=True)
class Network:
    """A multigraph, possibly with loops. Both directions add to an undirected edge's load."""

    node_names: Sequence[str]
    endpoints: Ints  # (edges, 2): tail and head
    capacities: Floats  # (edges,)
    directed: bool = False
    node_aliases: Sequence[Sequence[str]] = ()  # alternatives to `node_names`: ids, or labels
    positions: Floats | None = None  # (nodes, 2), if the network has a natural layout
    zones: Sequence[int] = ()  # nodes of a directed network at which paths only start or end
    undirected_edges: Sequence[int] = ()  # of a directed network, which is then a mixed graph

    @property
    def node_count(self) -> int:
        return len(self.node_names)

    @property
    def edge_count(self) -> int:
        return len(self.endpoints)

    def list_arcs(self) -> tuple[Ints, Ints]:
        """Return the (tail, head) and the edge index of each direction that a path may use."""
        edges = np.arange(self.edge_count)
        reversible = edges[list(self.undirected_edges)] if self.directed else edges
        arcs = np.concatenate([self.endpoints, self.endpoints[reversible, ::-1]])
        return arcs, np.concatenate([edges, reversible])


@dataclass(frozen=True)
class Demands:
    """Pairs may repeat, and a pair whose source is its target loads no edge."""

    endpoints: Ints  # (pairs, 2): source and target
    amounts: Floats  # (pairs,), in the unit of the capacities

    @property
    def pair_count(self) -> int:
        return len(self.endpoints)


def split_zones(network: Network, pairs: Ints) -> tuple[Network, Ints]:
    """Return `network` and `pairs` (pairs, 2) with each zone split into an exit and an entry node.

    No search can then pass through a zone, and all bounds, roundings and repairs use only the
    paths that searches find. Edges and pairs keep their indices.
    """
    if not network.zones:
        return network, pairs
    entry = np.arange(network.node_count)
    entry[list(network.zones)] = network.node_count + np.arange(len(network.zones))
    names = [*network.node_names, *(network.node_names[zone] for zone in network.zones)]
    tails, heads = network.endpoints.T
    sources, targets = pairs.T
    endpoints = np.column_stack([tails, entry[heads]])
    pairs = np.column_stack([sources, np.where(sources == targets, targets, entry[targets])])
    return replace(network, node_names=names, endpoints=endpoints, zones=()), pairs


def find_unreachable_pair(network: Network, pairs: Ints) -> int | None:
    """Return the index of the first row of `pairs` (pairs, 2) that has no path, if any."""
    network, pairs = split_zones(network, pairs)
    arcs, _ = network.list_arcs()
    graph = sparse.csr_matrix((np.ones(len(arcs)), tuple(arcs.T)), (network.node_count,) * 2)
    _, components = sparse.csgraph.connected_components(graph, connection="strong")
    candidates = np.flatnonzero(components[pairs[:, 0]] != components[pairs[:, 1]])
    if network.directed:
        sources, targets = pairs[candidates].T
        is_reachable = np.zeros(len(candidates), bool)
        _, representatives = np.unique(components[sources], return_index=True)
        for source in sources[representatives]:
            in_component = components[sources] == components[source]
            reached = sparse.csgraph.breadth_first_order(graph, source, return_predecessors=False)
            is_reachable[in_component] = np.isin(targets[in_component], reached)
        candidates = candidates[~is_reachable]
    return int(candidates[0]) if len(candidates) else None
