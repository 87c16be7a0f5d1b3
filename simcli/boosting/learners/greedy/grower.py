"""Best-first growth of one CART tree. docs/kernels.md follows it step by step.

The nodes are the tree's current leaves. In a split, the side with fewer samples becomes a new node,
the *child*. The other side keeps the node of the *parent*, and gets its histogram by subtraction.
So the split of a large node reads only the samples of the smaller side.
"""

from typing import Any, NamedTuple

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.greedy import partition
from simcli.boosting.learners.greedy.binning import BinnedData
from simcli.boosting.learners.greedy.criteria import SplitCriterion
from simcli.boosting.learners.greedy.histograms import (
    NEGATIVE,
    POSITIVE,
    SAMPLE_WEIGHT,
    Histograms,
    NodeSamples,
    build_histogram,
    combine_histograms,
    combine_node_sums,
    compute_node_sums,
    has_lost_precision,
)
from simcli.boosting.learners.greedy.partition import NO_HISTOGRAM, NodeStorage, gather_samples
from simcli.boosting.learners.greedy.small_nodes import SmallNodeBuffers, find_small_node_split
from simcli.boosting.learners.greedy.splitting import find_histogram_split
from simcli.boosting.randomness import draw_key
from simcli.boosting.trees.tree import Trees
from simcli.jit import inline_kernel

# A histogram is rebuilt when `error_scales` / `node_sums` exceeds these.
MAX_ROOT_ERROR_RATIO = 1e3  # keeps a stump within 1e-12 of the optimum
MAX_NODE_ERROR_RATIO = 1e5


class TreeGrower(NamedTuple):
    data: BinnedData
    histograms: Histograms
    small_node_buffers: SmallNodeBuffers
    nodes: Any  # (max_leaves,): records with `NODE_FIELDS`
    storage: NodeStorage
    n_nodes: Ints  # (1,): in the last grown tree
    queue: Ints  # (max_leaves,): the indices of the splittable nodes, by increasing gain
    weight_factors: Floats  # (max_leaves, 2): scratch for the round's factor by node and class
    random_state: Ints  # (1,): draws a `tie_key` for each node
    criterion: SplitCriterion
    max_depth: int
    reuses_histograms: bool  # if the next root is summed from the leaves, all need histograms


@inline_kernel
def grow_from_root(state: TreeGrower, weights: Floats, n_samples: int, tree: Trees) -> int:
    """Grow `tree` on the `n_samples` samples in `member_bitsets[0]`. Return its number of nodes.

    A root histogram that was summed from the previous tree's leaves lacks its small nodes. Their
    samples are first added as node 1, by the code that subtracts a child from its parent.
    """
    nodes = state.nodes
    parent_index = 0
    n_nodes = 1
    n_queued = 0
    partition.initialize_root(nodes, state.storage, n_samples, len(weights))
    while True:
        child_index = max(n_nodes - 1, 1)
        can_split = n_nodes < len(nodes) and nodes[parent_index].depth < state.max_depth
        # The child, if any, and then the parent: in a loop, so that the body is compiled once.
        for is_parent in range(0 if n_nodes > 1 or nodes[1].n_samples else 1, 2):
            index = parent_index if is_parent else child_index
            needs_histogram = can_split or state.reuses_histograms
            samples = _update_sums(state, weights, index, parent_index, n_nodes, needs_histogram)
            if can_split and index < n_nodes:
                n_queued = _enqueue_best_split(state, weights, samples, index, n_queued, n_nodes)
        if n_queued == 0 or n_nodes == len(nodes):
            state.n_nodes[0] = n_nodes
            return n_nodes
        n_queued -= 1
        parent_index = state.queue[n_queued]
        n_nodes += 1
        _split_node(state, parent_index, n_nodes - 1, tree)


@inline_kernel
def _update_sums(
    state: TreeGrower,
    weights: Floats,
    node_index: int,
    parent_index: int,
    n_nodes: int,
    needs_histogram: bool,
) -> NodeSamples:
    """Update the sums and the histogram of a node. The samples returned are valid if it is small.

    A child's are computed from its samples, and subtracted from its parent's (at the root, added).
    A parent's are recomputed only if it is small, or if the subtraction has lost precision.
    """
    histograms = state.histograms
    criterion = state.criterion
    node = state.nodes[node_index]
    parent_histogram = state.nodes[parent_index].histogram_index
    samples = histograms.sample_buffer
    sign = 1.0 if n_nodes == 1 else -1.0
    max_ratio = MAX_ROOT_ERROR_RATIO if n_nodes == 1 else MAX_NODE_ERROR_RATIO
    is_child = node_index != parent_index
    is_small = node.histogram_index == NO_HISTOGRAM
    updates_histogram = needs_histogram and parent_histogram != NO_HISTOGRAM
    if is_child or is_small or has_lost_precision(histograms, node_index, max_ratio):
        owner = min(node_index, n_nodes - 1)  # the previous tree's pool belongs to the root
        pool = state.storage.sample_pool
        samples = gather_samples(node, owner, pool, histograms, weights, criterion)
        compute_node_sums(histograms, samples, node_index, criterion)
        if updates_histogram:  # a small child is applied directly to its parent's histogram
            target = parent_histogram if is_small else node.histogram_index
            build_histogram(histograms, state.data, target, samples, criterion, sign * is_small)
    if is_child and parent_histogram != NO_HISTOGRAM:
        counts = histograms.class_counts
        for channel in range(histograms.node_sums.shape[1]):
            scale = 1.0
            if channel != SAMPLE_WEIGHT:
                counts[parent_index, channel] += int(sign) * counts[node_index, channel]
                # A class with no samples left must sum to exactly 0, with no rounding residue.
                scale = 1.0 if counts[parent_index, channel] else 0.0
            factor = sign * scale
            combine_node_sums(histograms, parent_index, channel, scale, node_index, factor)
            if updates_histogram and not (is_small and scale):
                source = max(node.histogram_index, 0)
                combine_histograms(histograms, parent_histogram, channel, scale, source, factor)
    return samples


@inline_kernel
def _enqueue_best_split(
    state: TreeGrower,
    weights: Floats,
    samples: NodeSamples,
    index: int,
    n_queued: int,
    n_nodes: int,
) -> int:
    """Find the best split of node `index`, insert the node in the queue, and return `n_queued`.

    With j splits remaining, a node whose gain is below the jth best will never be split.
    """
    histograms = state.histograms
    nodes = state.nodes
    queue = state.queue
    node = nodes[index]
    counts = histograms.class_counts
    if not state.criterion.can_split(counts[index, POSITIVE], counts[index, NEGATIVE]):
        return n_queued
    n_remaining = len(nodes) - n_nodes
    criterion = state.criterion.bind_to_node(histograms, index)
    min_gain = nodes[queue[n_queued - n_remaining]].gain if n_queued >= n_remaining else 0.0
    tie_key = draw_key(state.random_state)
    if node.histogram_index == NO_HISTOGRAM:
        rank_ranges = state.storage.rank_ranges[index]
        gain, node.feature, node.rank = find_small_node_split(
            state.small_node_buffers, samples, rank_ranges, criterion, min_gain, tie_key
        )
    else:
        gain, node.feature, node.rank = find_histogram_split(
            histograms, state.data, weights, node.histogram_index, criterion, min_gain, tie_key
        )
    if gain < 0:
        return n_queued
    node.gain = gain
    position = n_queued
    while position > 0:  # among equal gains, the lowest node index is split first
        other_index = queue[position - 1]
        other_gain = nodes[other_index].gain
        if other_gain < gain or (other_gain == gain and other_index > index):
            break
        queue[position] = other_index
        position -= 1
    queue[position] = index
    return n_queued + 1


@inline_kernel
def _split_node(state: TreeGrower, parent_index: int, child_index: int, tree: Trees) -> None:
    """Write the parent's best split to `tree`, and move its smaller side to the child."""
    parent = state.nodes[parent_index]
    child = state.nodes[child_index]
    tree.parents[child_index - 1] = parent.leaf
    tree.features[child_index - 1] = state.data.column_indices[parent.feature]
    tree.cuts[child_index - 1], is_left = partition.partition_samples(
        parent, child, state.storage, state.histograms, state.data
    )
    child.leaf = parent.leaf if is_left else child_index  # in `tree`, the right side is new
    parent.leaf = child_index if is_left else parent.leaf
    parent.depth += 1
    child.depth = parent.depth
    left = child_index if is_left else parent_index
    right = parent_index if is_left else child_index
    rank_ranges = state.storage.rank_ranges
    partition.split_rank_ranges(rank_ranges, parent_index, left, right, parent.feature, parent.rank)
