"""`TreeGrower` as a weak learner: leaf values, weight updates, and reuse of the histograms."""

import math

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners import base
from simcli.boosting.learners.greedy.binning import (
    bin_features,
    choose_bin_count,
    write_left_bitset,
)
from simcli.boosting.learners.greedy.bitsets import ONE, flip_bits
from simcli.boosting.learners.greedy.criteria import SplitCriterion
from simcli.boosting.learners.greedy.grower import TreeGrower, grow_from_root
from simcli.boosting.learners.greedy.histograms import (
    NEGATIVE,
    POSITIVE,
    combine_histograms,
    combine_node_sums,
    create_histograms,
)
from simcli.boosting.learners.greedy.partition import (
    NO_HISTOGRAM,
    NODE_FIELDS,
    create_node_storage,
    get_small_node_limit,
)
from simcli.boosting.learners.greedy.small_nodes import create_small_node_buffers
from simcli.boosting.randomness import draw_permutation
from simcli.boosting.trees.tree import Trees, prune_tree
from simcli.jit import allocate_records, inline_kernel

MAX_UNCACHED_LEAVES = 3  # up to this, a pass per split is faster than a lookup of `node_indices`
StumpTable = tuple[tuple[float, float], tuple[float, float]]  # by node and class


def create_tree_grower(
    columns: Floats,
    max_leaves: int,
    max_depth: int,
    criterion: SplitCriterion,
    reuses_histograms: bool,
    random_state: Ints,
) -> TreeGrower:
    """Bin `columns` (d, n), and allocate all that the rounds need."""
    d, n = columns.shape
    n_channels = 3 if criterion.is_regression() else 2
    max_bins = choose_bin_count(n, d, max_leaves)
    small_node_limit = get_small_node_limit(n, max_bins, max_leaves)
    # Rounding errors can depend on a feature's index, and exceed the tolerance for ties. With
    # random indices they favor no column.
    column_indices = draw_permutation(d, random_state)
    data = bin_features(columns, column_indices, max_bins, n_channels, small_node_limit > 0)
    return TreeGrower(
        data=data,
        histograms=create_histograms(data, max_leaves, n_channels),
        small_node_buffers=create_small_node_buffers(data.ranks, small_node_limit, n_channels),
        nodes=allocate_records(max_leaves, **NODE_FIELDS),
        storage=create_node_storage(max_leaves, d, n, small_node_limit),
        n_nodes=np.zeros(1, int),
        queue=np.zeros(max_leaves, int),
        weight_factors=np.empty((max_leaves, 2)),
        random_state=random_state,
        criterion=criterion,
        max_depth=max_depth,
        reuses_histograms=reuses_histograms,
    )


@base.fit_weak_learner.register
def _fit_tree(state: TreeGrower, weights: Floats, tree: Trees) -> tuple[float, float]:
    """Grow a tree in which each leaf predicts its weighted majority class."""
    n_nodes = grow_tree(state, weights, tree)
    for node_index in range(n_nodes):
        sums = state.histograms.node_sums[node_index]
        tree.values[state.nodes[node_index].leaf] = 1 if sums[POSITIVE] >= sums[NEGATIVE] else -1
    prune_tree(tree)
    return sum_vote_errors(state, n_nodes)


@inline_kernel
def sum_vote_errors(state: TreeGrower, n_nodes: int) -> tuple[float, float]:
    """Return the weight that a majority vote in each node misclassifies, and the total weight."""
    error_weight = 0.0
    total_weight = 0.0
    for node_index in range(n_nodes):
        P = state.histograms.node_sums[node_index, POSITIVE]
        N = state.histograms.node_sums[node_index, NEGATIVE]
        error_weight += min(P, N)
        total_weight += P + N
    return error_weight, total_weight


@inline_kernel
def grow_tree(state: TreeGrower, weights: Floats, tree: Trees) -> int:
    """Write the splits of `tree`, grown on all samples, and return its number of nodes."""
    write_left_bitset(state.data, 0, len(weights), state.histograms.member_bitsets[0])
    state.histograms.node_indices[:] = 0
    return grow_from_root(state, weights, len(weights), tree)


@inline_kernel
def _invalidate_root(state: TreeGrower) -> None:
    """Force the next root histogram to be rebuilt from the samples."""
    state.histograms.error_scales[0, POSITIVE] = math.inf
    state.storage.usage.n_pooled = 0


@inline_kernel
def _sum_leaves_into_root(state: TreeGrower, n_nodes: int) -> None:
    """Set the next root histogram to the sum of the large nodes' times their `weight_factors`."""
    histograms = state.histograms
    factors = state.weight_factors
    nodes = state.nodes
    if 2 * state.storage.usage.n_pooled > len(histograms.all_indices):  # rebuilding is faster
        _invalidate_root(state)
        return
    for channel in range(2):
        scale = factors[0, channel] * (nodes[0].histogram_index == 0)  # applied in the first pass
        histograms.class_counts[0, channel] *= nodes[0].histogram_index == 0
        for k in range(1, n_nodes):
            source = nodes[k].histogram_index
            if source != NO_HISTOGRAM:
                combine_histograms(histograms, 0, channel, scale, source, factors[k, channel])
                combine_node_sums(histograms, 0, channel, scale, k, factors[k, channel])
                histograms.class_counts[0, channel] += histograms.class_counts[k, channel]
                scale = 1.0
        if scale != 1:
            combine_histograms(histograms, 0, channel, scale, 0, 0.0)
            combine_node_sums(histograms, 0, channel, scale, 0, 0.0)


@inline_kernel
def load_stump_table(table: Floats) -> StumpTable:
    """Load `table[:2]` as scalars: a selection among them is vectorized, unlike an array lookup."""
    return (table[0, POSITIVE], table[0, NEGATIVE]), (table[1, POSITIVE], table[1, NEGATIVE])


@inline_kernel
def select_stump_entry(table: StumpTable, node_index: int, signed_weight: float) -> float:
    row = table[1] if node_index else table[0]
    return row[NEGATIVE] if signed_weight < 0 else row[POSITIVE]


@inline_kernel
def update_node_weights(state: TreeGrower, weights: Floats, n_nodes: int, scale: float) -> None:
    """Multiply each weight by `scale` times the `weight_factors` entry of its node and class."""
    factors = state.weight_factors
    node_indices = state.histograms.node_indices
    for node_index in range(n_nodes):
        for channel in range(2):
            factors[node_index, channel] *= scale
    _sum_leaves_into_root(state, n_nodes)
    if n_nodes == 2:
        table = load_stump_table(factors)
        for i in range(len(weights)):
            weights[i] *= select_stump_entry(table, node_indices[i], weights[i])
    else:
        for i in range(len(weights)):
            weights[i] *= factors[node_indices[i], np.uint64(weights[i] < 0)]


@base.load_cached_predictions.register
def _load_cached_predictions(state: TreeGrower, tree: Trees, f: Floats) -> bool:
    if len(state.nodes) <= MAX_UNCACHED_LEAVES:
        return False
    for node_index in range(state.n_nodes[0]):
        state.weight_factors[node_index, 0] = tree.values[state.nodes[node_index].leaf]
    for i in range(len(f)):
        f[i] = state.weight_factors[state.histograms.node_indices[i], 0]
    return True


@base.update_weights.register
def _update_weights(
    state: TreeGrower, weights: Floats, tree: Trees, correct_factor: float, error_factor: float
) -> bool:
    """With two factors, one pass suffices, over a bitset of the samples with node 0's vote."""
    same_vote = state.histograms.member_bitsets[0]
    first_vote = tree.values[state.nodes[0].leaf]
    for k in range(state.n_nodes[0]):
        node = state.nodes[k]
        vote = tree.values[node.leaf]
        state.weight_factors[k, POSITIVE] = correct_factor if vote > 0 else error_factor
        state.weight_factors[k, NEGATIVE] = error_factor if vote > 0 else correct_factor
        if k == 0 and node.histogram_index == NO_HISTOGRAM:
            same_vote[:] = 0
        if vote == first_vote and node.histogram_index == NO_HISTOGRAM:
            pool = state.storage.sample_pool
            flip_bits(same_vote, pool[node.pool_start : node.pool_start + node.n_samples])
        elif vote == first_vote and k > 0:
            for i in range(len(same_vote)):
                same_vote[i] |= state.histograms.member_bitsets[node.histogram_index, i]
    _sum_leaves_into_root(state, state.n_nodes[0])
    factors = (state.weight_factors[0, POSITIVE], state.weight_factors[0, NEGATIVE])
    for word_index in range((len(weights) + 63) // 64):
        word = same_vote[word_index]
        block = weights[64 * word_index : 64 * word_index + 64]
        for i in range(len(block)):
            has_same_vote = (word >> np.uint64(i)) & ONE != 0
            block[i] *= factors[POSITIVE] if has_same_vote == (block[i] > 0) else factors[NEGATIVE]
    return True


@base.reset_learner.register
def _reset_learner(state: TreeGrower, weights: Floats) -> None:
    _invalidate_root(state)
