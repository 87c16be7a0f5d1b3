"""A lower bound from one cut: C* is at least the demand across it, divided by its capacity.

This is the bound of edge lengths that are 1 on the cut and 0 elsewhere. The potential's smooth
lengths attain it only once the flow has converged everywhere, but an approximate flow already has
high utilisation on the cut's edges. So merge nodes along the edges in order of increasing
utilisation, as in Kruskal's algorithm, and evaluate every cluster that forms.

Cluster i < nodes is the single node i, and cluster nodes + k is the result of merge k.
"""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.routing.network import Demands, Network

# A cut's capacity is computed by subtraction, so below this fraction of the total it may be 0.
CANCELLATION_RTOL = 1e-12
# The direction in which a link crosses a cut. It is also the index of the endpoint in the cluster.
OUTGOING = 0
INCOMING = 1


class MergeForest(NamedTuple):
    """A union-find forest, with union by size, that keeps its history. Arrays are (nodes,)."""

    parents: Ints
    sizes: Ints
    merge_indices: Ints  # the merge that gave each node its parent; the node count for a root
    merged_roots: Ints  # by merge, the node that received a parent
    current_clusters: Ints  # by root, its latest cluster: the workspace of `_fill_cut_weights`


def compute_cut_bound(network: Network, demands: Demands, utilisation: Floats) -> float:
    """Select the best cluster from approximate sums, then compute its bound without subtraction."""
    node_count = network.node_count
    forest = MergeForest(
        parents=np.arange(node_count),
        sizes=np.ones(node_count, np.int64),
        merge_indices=np.full(node_count, node_count),
        merged_roots=np.empty(node_count, np.int64),
        current_clusters=np.empty(node_count, np.int64),
    )
    merge_count = _merge_nodes(forest, network.endpoints[np.argsort(utilisation, kind="stable")])

    def sum_all_cuts(endpoints: Ints, weights: Floats) -> Floats:
        sums = np.zeros((2, 2 * node_count))
        _fill_cut_weights(forest, merge_count, endpoints, weights, sums)
        return sums if network.directed else sums.sum(axis=0, keepdims=True)

    # In a mixed graph, an undirected edge offers its full capacity in either direction.
    links, edges = network.list_arcs() if network.directed else (network.endpoints, slice(None))
    cut_capacities = sum_all_cuts(links, network.capacities[edges])
    merged_capacities = cut_capacities[:, node_count:]
    merged_capacities[merged_capacities < CANCELLATION_RTOL * network.capacities.sum()] = 0
    cut_demands = sum_all_cuts(demands.endpoints, demands.amounts)
    ratios = cut_demands / np.where(cut_capacities, cut_capacities, np.inf)
    direction, cluster = divmod(int(ratios.argmax()), 2 * node_count)
    is_member = np.zeros(node_count, bool)
    _mark_members(forest, cluster, is_member)

    def sum_best_cut(endpoints: Ints, weights: Floats) -> float:
        sides = is_member[endpoints]
        is_crossing = (sides[:, 0] != sides[:, 1]) & (sides[:, direction] | (not network.directed))
        return float(weights[is_crossing].sum())

    demand = sum_best_cut(demands.endpoints, demands.amounts)
    return demand / sum_best_cut(links, network.capacities[edges]) if demand else 0.0


@inline_kernel
def _find_root(forest: MergeForest, node: int, merge_count: int) -> int:
    """Return the root of the cluster that holds `node` after `merge_count` merges."""
    while forest.merge_indices[node] < merge_count:
        node = forest.parents[node]
    return node


@no_alloc_kernel
def _merge_nodes(forest: MergeForest, endpoints: Ints) -> int:
    """Merge the clusters of each row of `endpoints` (edges, 2), and return the merge count."""
    merge_count = 0
    for edge in range(len(endpoints)):
        child = _find_root(forest, endpoints[edge, 0], merge_count)
        parent = _find_root(forest, endpoints[edge, 1], merge_count)
        if child != parent:
            if forest.sizes[child] > forest.sizes[parent]:
                child, parent = parent, child
            forest.sizes[parent] += forest.sizes[child]
            forest.parents[child] = parent
            forest.merge_indices[child] = merge_count
            forest.merged_roots[merge_count] = child
            merge_count += 1
    return merge_count


@no_alloc_kernel
def _fill_cut_weights(
    forest: MergeForest, merge_count: int, endpoints: Ints, weights: Floats, out: Floats
) -> None:
    """Sum the `weights` of the links that leave and enter each cluster into `out` (2, clusters)."""
    node_count = len(forest.parents)
    merge_indices = forest.merge_indices
    current = forest.current_clusters
    for link in range(len(weights)):
        u = endpoints[link, 0]
        v = endpoints[link, 1]
        merge = node_count
        if u != v:
            out[OUTGOING, u] += weights[link]
            out[INCOMING, v] += weights[link]
        while u != v and min(merge_indices[u], merge_indices[v]) < node_count:
            if merge_indices[u] > merge_indices[v]:
                u, v = v, u
            merge = merge_indices[u]
            u = forest.parents[u]
        if u == v and merge < node_count:  # this merge makes the link internal to a cluster
            out[OUTGOING, node_count + merge] -= weights[link]
            out[INCOMING, node_count + merge] -= weights[link]
    for node in range(node_count):
        current[node] = node
    for merge in range(merge_count):
        child = forest.merged_roots[merge]
        parent = forest.parents[child]
        for row in (OUTGOING, INCOMING):
            out[row, node_count + merge] += out[row, current[child]] + out[row, current[parent]]
        current[parent] = node_count + merge


@no_alloc_kernel
def _mark_members(forest: MergeForest, cluster: int, is_member: Bools) -> None:
    """Set `is_member` (nodes,) to whether each node is in `cluster`."""
    merge_count = max(0, cluster - len(is_member) + 1)
    root = forest.parents[forest.merged_roots[merge_count - 1]] if merge_count else cluster
    for node in range(len(is_member)):
        is_member[node] = _find_root(forest, node, merge_count) == root
