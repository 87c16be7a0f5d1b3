"""Shortest paths for all pairs of a problem, by Dijkstra's algorithm.

They are the routing player's best response. A source with many targets grows one shortest-path
tree, and a source with few runs a bidirectional search for each.

Any edge lengths l >= 0 certify a lower bound. A flow of congestion C has total length at most
C * sum(capacity * l), and at least sum(demand * distance), so C* is at least the ratio of the sums.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.routing.flow import MAX_BATCH_WORK, Flow, compute_offsets
from simcli.routing.network import Demands, Network, split_zones

# Lengths are summed in different orders, so a smaller relative difference is rounding error.
LENGTH_RTOL = 1e-12
STEP_AVERAGE_WINDOW = 16  # of the moving average that predicts a bidirectional search's cost


class SearchTree(NamedTuple):
    """An adjacency list in CSR layout, and the state of Dijkstra's algorithm from one root."""

    arc_offsets: Ints  # (nodes + 1,): the arcs out of each node
    arc_heads: Ints  # (arcs,)
    arc_edges: Ints  # (arcs,)
    endpoint_sums: Ints  # (edges,): subtracting one endpoint gives the other
    distances: Floats  # (nodes,)
    parent_edges: Ints  # (nodes,): the edge by which the tree reaches each node
    heap_keys: Floats  # a binary min-heap from index 1, which may hold stale entries of a node
    heap_nodes: Ints


class PathSearch(NamedTuple):
    """The pairs, in one group for each source, and the workspace of their searches."""

    sources: Ints  # (groups,)
    group_offsets: Ints  # (groups + 1,): group g is pairs[group_offsets[g]:group_offsets[g + 1]]
    pairs: Ints  # (pairs,): pair indices, sorted by source
    targets: Ints  # (pairs,), by pair index
    is_pending: Ints  # (nodes,): 1 for a target that the tree has not yet reached
    forward: SearchTree
    backward: SearchTree
    mean_steps: Floats  # (1,): the moving average of the steps of a bidirectional search


def build_search(network: Network, demands: Demands) -> PathSearch:
    network, endpoints = split_zones(network, demands.endpoints)
    sources, pair_counts = np.unique(endpoints[:, 0], return_counts=True)
    arcs, arc_edges = network.list_arcs()
    return PathSearch(
        sources=sources,
        group_offsets=compute_offsets(pair_counts),
        pairs=np.argsort(endpoints[:, 0], kind="stable"),
        targets=endpoints[:, 1].copy(),
        is_pending=np.zeros(network.node_count, np.uint8),
        forward=_build_tree(network, arcs, arc_edges),
        backward=_build_tree(network, arcs[:, ::-1], arc_edges),
        mean_steps=np.array([float(network.node_count)]),
    )


def _build_tree(network: Network, arcs: Ints, arc_edges: Ints) -> SearchTree:
    """Indices are unsigned, so that numba omits its check for negative indices."""
    order = np.argsort(arcs[:, 0], kind="stable")
    out_degrees = np.bincount(arcs[:, 0], minlength=network.node_count)
    return SearchTree(
        arc_offsets=compute_offsets(out_degrees).astype(np.uint32),
        arc_heads=arcs[order, 1].astype(np.uint32),
        arc_edges=arc_edges[order].astype(np.uint32),
        endpoint_sums=network.endpoints.sum(axis=1),
        distances=np.empty(network.node_count),
        parent_edges=np.empty(network.node_count, np.uint32),
        heap_keys=np.empty(len(arcs) + 2),
        heap_nodes=np.empty(len(arcs) + 2, np.uint32),
    )


@inline_kernel
def _push_heap(tree: SearchTree, index: int, key: float, node: int) -> None:
    """Insert `node` at the vacant `index`, and sift it up according to `key`."""
    while index > 1 and tree.heap_keys[index >> 1] > key:
        tree.heap_keys[index] = tree.heap_keys[index >> 1]
        tree.heap_nodes[index] = tree.heap_nodes[index >> 1]
        index >>= 1
    tree.heap_keys[index] = key
    tree.heap_nodes[index] = node


@inline_kernel
def _pop_heap(tree: SearchTree, heap_size: int) -> tuple[float, int, int]:
    """Remove the minimum, and return its key, its node and the new heap size.

    The vacancy sifts down to a leaf, with no unpredictable branch, and takes the last entry.
    """
    keys = tree.heap_keys
    nodes = tree.heap_nodes
    result = (keys[1], nodes[1], heap_size - 1)
    index = 1
    child = 2
    while child < heap_size:
        child += keys[child + 1] < keys[child]
        keys[index] = keys[child]
        nodes[index] = nodes[child]
        index = child
        child *= 2
    _push_heap(tree, index, keys[heap_size], nodes[heap_size])
    return result


@inline_kernel
def _reset_tree(tree: SearchTree, root: int) -> int:
    """Start a search from `root`, and return the heap size."""
    for node in range(len(tree.distances)):
        tree.distances[node] = np.inf
    tree.distances[root] = 0.0
    tree.heap_keys[1] = 0.0
    tree.heap_nodes[1] = root
    return 1


@inline_kernel
def _relax_arc(tree: SearchTree, head: int, edge: int, distance: float, heap_size: int) -> int:
    """Record that `edge` reaches `head` at a shorter `distance`, and return the new heap size."""
    tree.distances[head] = distance
    tree.parent_edges[head] = edge
    _push_heap(tree, heap_size + 1, distance, head)
    return heap_size + 1


@inline_kernel
def grow_tree(search: PathSearch, edge_lengths: Floats, group: int) -> None:
    """Grow `search.forward` from the source of `group` until it reaches all the group's targets."""
    tree = search.forward
    pending_count = 0
    for index in range(search.group_offsets[group], search.group_offsets[group + 1]):
        target = search.targets[search.pairs[index]]
        pending_count += not search.is_pending[target]
        search.is_pending[target] = 1
    heap_size = _reset_tree(tree, search.sources[group])
    while pending_count and heap_size:
        distance, node, heap_size = _pop_heap(tree, heap_size)
        if distance > tree.distances[node]:
            continue
        if search.is_pending[node]:
            search.is_pending[node] = 0
            pending_count -= 1
        for arc in range(tree.arc_offsets[node], tree.arc_offsets[node + 1]):
            head = tree.arc_heads[arc]
            edge = tree.arc_edges[arc]
            new_distance = distance + edge_lengths[edge]
            if new_distance < tree.distances[head]:
                heap_size = _relax_arc(tree, head, edge, new_distance, heap_size)


@inline_kernel
def _expand_node(
    tree: SearchTree, opposite: SearchTree, lengths: Floats, heap_size: int, best: float, via: int
) -> tuple[int, float, int]:
    """Take one step of a bidirectional search in `tree`, and return the last three arguments anew.

    `best` is the length of the shortest complete path so far, which passes through the node `via`.
    """
    distance, node, heap_size = _pop_heap(tree, heap_size)
    if distance <= tree.distances[node]:
        for arc in range(tree.arc_offsets[node], tree.arc_offsets[node + 1]):
            head = tree.arc_heads[arc]
            edge = tree.arc_edges[arc]
            new_distance = distance + lengths[edge]
            if new_distance < tree.distances[head] and new_distance < best:
                heap_size = _relax_arc(tree, head, edge, new_distance, heap_size)
                if new_distance + opposite.distances[head] < best:
                    best = new_distance + opposite.distances[head]
                    via = int(head)
    return heap_size, best, via


@inline_kernel
def _find_meeting_node(search: PathSearch, lengths: Floats, source: int, target: int) -> int:
    """Run a bidirectional search, and return a node of a shortest path that is in both trees."""
    forward = search.forward
    backward = search.backward
    forward_size = _reset_tree(forward, source)
    backward_size = _reset_tree(backward, target)
    best = np.inf if source != target else 0.0
    via = source
    step_count = 0
    while forward_size and backward_size and forward.heap_keys[1] + backward.heap_keys[1] < best:
        if forward_size <= backward_size:
            forward_size, best, via = _expand_node(
                forward, backward, lengths, forward_size, best, via
            )
        else:
            backward_size, best, via = _expand_node(
                backward, forward, lengths, backward_size, best, via
            )
        step_count += 1
    search.mean_steps[0] += (step_count - search.mean_steps[0]) / STEP_AVERAGE_WINDOW
    return via


@inline_kernel
def _append_tree_path(tree: SearchTree, node: int, root: int, edges: Ints, offset: int) -> int:
    """Write the path from `node` to `root` into `edges` at `offset`, and return the end offset."""
    while node != root:
        edges[offset] = tree.parent_edges[node]
        node = tree.endpoint_sums[edges[offset]] - node
        offset += 1
    return offset


@no_alloc_kernel
def trace_paths(
    search: PathSearch, edge_lengths: Floats, groups: Ints, hop_counts: Ints, edges: Ints
) -> int:
    """Concatenate the shortest paths of `groups` in `edges`, and return their total edge count.

    `hop_counts` (pairs,) receives each path's edge count, in the order of `search.pairs`.
    """
    end = 0
    node_count = len(search.is_pending)
    for group in groups:
        first = search.group_offsets[group]
        stop = search.group_offsets[group + 1]
        # A tree to k targets visits about k/(k + 1) of the nodes.
        use_tree = stop - first > 1 and search.mean_steps[0] * (stop - first + 1) > node_count
        if use_tree:
            grow_tree(search, edge_lengths, group)
        for index in range(first, stop):
            target = search.targets[search.pairs[index]]
            via = target
            start = end
            if not use_tree:
                via = _find_meeting_node(search, edge_lengths, search.sources[group], target)
                end = _append_tree_path(search.backward, via, target, edges, end)
                for k in range((end - start) // 2):  # a path is stored from its target
                    edges[start + k], edges[end - 1 - k] = edges[end - 1 - k], edges[start + k]
            end = _append_tree_path(search.forward, via, search.sources[group], edges, end)
            hop_counts[index] = end - start
    return end


def collect_paths(
    search: PathSearch, trace: Callable[[Ints, Ints, Ints], int], amounts: Floats
) -> Flow:
    """Return the flow of `amounts` (pairs,) on one path for each pair.

    `trace(groups, hop_counts, edges)` acts like `trace_paths`, and is called on batches of groups.
    """
    hop_counts = np.empty(len(search.pairs), np.int64)
    batches = []
    batch_size = max(1, MAX_BATCH_WORK // len(search.forward.arc_heads))
    for start in range(0, len(search.sources), batch_size):
        groups = np.arange(start, min(start + batch_size, len(search.sources)))
        pair_count = search.group_offsets[groups[-1] + 1] - search.group_offsets[start]
        # Only the pages that are written take memory.
        buffer = np.empty(pair_count * len(search.is_pending), np.uint32)
        batches.append(buffer[: trace(groups, hop_counts, buffer)].copy())
    edges = np.concatenate(batches)
    offsets = compute_offsets(hop_counts)
    paths = np.arange(len(hop_counts))
    return Flow.from_paths(search.pairs, offsets, edges, paths, amounts[search.pairs])


def route_on_shortest_paths(search: PathSearch, demands: Demands, edge_lengths: Floats) -> Flow:
    """Put each pair's entire demand on a shortest path. Every pair must have a path."""
    trace = functools.partial(trace_paths, search, edge_lengths)
    return collect_paths(search, trace, demands.amounts)


def add_shorter_paths(
    search: PathSearch, network: Network, flow: Flow, demands: Demands, edge_lengths: Floats
) -> tuple[float, Flow]:
    """Return the lower bound of `edge_lengths`, and `flow` plus any shorter paths, with amount 0.

    This is the pricing step of column generation.
    """
    shortest = route_on_shortest_paths(search, demands, edge_lengths)
    distances = shortest.compute_path_lengths(edge_lengths)
    bound = (demands.amounts * distances).sum() / (network.capacities * edge_lengths).sum()
    shorter = np.flatnonzero(distances < flow.compute_min_lengths(edge_lengths) * (1 - LENGTH_RTOL))
    return float(bound), flow.add_paths(shortest._replace(amounts=0 * distances), shorter)
