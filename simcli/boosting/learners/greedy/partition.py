"""The nodes of a growing tree, and the partition of their samples by a split.

A *large* node has a histogram and a bitset of its samples, both at its `histogram_index`. A *small*
node has neither: its sample indices are a slice of `sample_pool`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.greedy.binning import BinnedData, write_left_bitset
from simcli.boosting.learners.greedy.bitsets import BATCH_SIZE, count_bits, get_bit, list_set_bits
from simcli.boosting.learners.greedy.histograms import Histograms, NodeSamples
from simcli.boosting.trees.tree import compute_midpoint
from simcli.jit import allocate_records, inline_kernel

NO_HISTOGRAM = -1
MIN_LEAVES_FOR_SMALL_NODES = 6  # in a smaller tree, they save less time than their setup costs
NODE_FIELDS = {
    "depth": int,
    "leaf": int,  # the node's index in the tree's `values`
    "n_samples": int,
    "histogram_index": int,  # `NO_HISTOGRAM` for a small node
    "pool_start": int,  # of a small node's slice of `sample_pool`
    "gain": float,  # of the node's best split, as are `feature` and `rank`
    "feature": int,
    "rank": int,
}


class NodeStorage(NamedTuple):
    """If `small_node_limit` is 0, the axes d and n below have length 0."""

    rank_ranges: Ints  # (max_leaves, d, 2): inclusive bounds on the ranks of the node's samples
    sample_pool: Ints  # (n + BATCH_SIZE,): the sample indices of the small nodes
    usage: Any  # a record: the tree's `n_histograms`, and its `n_pooled` entries of `sample_pool`
    small_node_limit: int  # the maximum number of samples in a small node


def get_small_node_limit(n: int, n_bins: int, max_leaves: int) -> int:
    """Return `small_node_limit`, as fitted to timings. A histogram with few bins is cheap."""
    return min(math.isqrt(n), n_bins**2 // 80) if max_leaves >= MIN_LEAVES_FOR_SMALL_NODES else 0


def create_node_storage(max_leaves: int, d: int, n: int, small_node_limit: int) -> NodeStorage:
    return NodeStorage(
        rank_ranges=np.empty((max_leaves, d if small_node_limit else 0, 2), int),
        sample_pool=np.empty((n if small_node_limit else 0) + BATCH_SIZE, np.uint32),
        usage=allocate_records(1, n_histograms=int, n_pooled=int)[0],
        small_node_limit=small_node_limit,
    )


@inline_kernel
def initialize_root(nodes: Any, storage: NodeStorage, n_samples: int, n: int) -> None:
    """Make node 0 a root with `n_samples` of the n samples, and node 1 the previous tree's pool."""
    root = nodes[0]
    root.depth = 0
    root.leaf = 0
    root.n_samples = n_samples
    root.histogram_index = 0
    nodes[1].n_samples = storage.usage.n_pooled
    nodes[1].histogram_index = NO_HISTOGRAM
    nodes[1].pool_start = 0
    storage.usage.n_histograms = 1
    storage.usage.n_pooled = 0
    for j in range(storage.rank_ranges.shape[1]):
        storage.rank_ranges[0, j, 0] = 0
        storage.rank_ranges[0, j, 1] = n - 1


@inline_kernel
def split_rank_ranges(
    rank_ranges: Ints, parent: int, left: int, right: int, feature: int, rank: int
) -> None:
    """Set the `rank_ranges` of the nodes `left` and `right`, one of which is `parent`."""
    for j in range(rank_ranges.shape[1]):
        min_rank = rank_ranges[parent, j, 0]
        max_rank = rank_ranges[parent, j, 1]
        rank_ranges[left, j, 0] = min_rank
        rank_ranges[left, j, 1] = rank - 1 if j == feature else max_rank
        rank_ranges[right, j, 0] = rank if j == feature else min_rank
        rank_ranges[right, j, 1] = max_rank


@inline_kernel
def gather_samples(
    node: Any, index: int, pool: Ints, histograms: Histograms, weights: Floats, criterion: Any
) -> NodeSamples:
    """Gather the samples of `node` with their weights, and set their `node_indices` to `index`."""
    if node.histogram_index == 0 and node.n_samples == len(weights):
        return NodeSamples(histograms.all_indices, weights, histograms.sample_weight)
    sample_indices, node_weights, sample_weight = histograms.sample_buffer
    if node.histogram_index == NO_HISTOGRAM:
        sample_indices = pool[node.pool_start :]
    else:
        list_set_bits(histograms.member_bitsets[node.histogram_index], sample_indices)
    for k in range(node.n_samples):
        sample_index = sample_indices[k]
        node_weights[k] = weights[sample_index]
        histograms.node_indices[sample_index] = index
        if criterion.is_regression():
            sample_weight[k] = histograms.sample_weight[sample_index]
    return NodeSamples(sample_indices[: node.n_samples], node_weights, sample_weight)


@inline_kernel
def partition_samples(
    parent: Any, child: Any, storage: NodeStorage, histograms: Histograms, data: BinnedData
) -> tuple[float, bool]:
    """Move the smaller side of the best split of `parent` to `child`.

    Return the threshold, midway between the node's adjacent values, and whether `child` is left.
    """
    pool = storage.sample_pool
    if parent.histogram_index == NO_HISTOGRAM:
        buffer = histograms.sample_buffer.sample_indices
        left_rank, right_rank, is_left = _partition_pool(parent, child, pool, buffer, data)
    else:
        bitsets = histograms.member_bitsets
        left_rank = _find_member(parent, bitsets[parent.histogram_index], data, parent.rank - 1, -1)
        right_rank = _find_member(parent, bitsets[parent.histogram_index], data, parent.rank, 1)
        child.histogram_index = storage.usage.n_histograms
        is_left = _partition_bitset(parent, child, bitsets, data)
        for is_parent in range(2):
            node = parent if is_parent else child
            if node.n_samples <= storage.small_node_limit:
                list_set_bits(bitsets[node.histogram_index], pool[storage.usage.n_pooled :])
                node.histogram_index = NO_HISTOGRAM
                node.pool_start = storage.usage.n_pooled
                storage.usage.n_pooled += node.n_samples
        storage.usage.n_histograms += child.histogram_index != NO_HISTOGRAM
    x = data.columns[data.column_indices[parent.feature]]
    order = data.order[parent.feature]
    left_value = x[order[left_rank]] if left_rank >= 0 else -math.inf
    right_value = x[order[right_rank]] if right_rank < len(order) else math.inf
    return compute_midpoint(left_value, right_value), is_left


@inline_kernel
def _find_member(node: Any, bitset: Ints, data: BinnedData, rank: int, step: int) -> int:
    """Advance `rank` in `node.feature` by `step` until its sample is in `bitset`, or to −1 or n."""
    order = data.order[node.feature]
    while 0 <= rank < len(order) and not get_bit(bitset, order[rank]):
        rank += step
    return rank


@inline_kernel
def _partition_bitset(parent: Any, child: Any, bitsets: Ints, data: BinnedData) -> bool:
    """Partition a large node, and return whether `child` is the left side."""
    n_words = data.checkpoints.shape[2]
    parent_bits = bitsets[parent.histogram_index, :n_words]
    child_bits = bitsets[child.histogram_index, :n_words]
    write_left_bitset(data, parent.feature, parent.rank, child_bits)
    n_left = 0
    for k in range(len(child_bits)):
        n_left += count_bits(child_bits[k] & parent_bits[k])
    is_left = 2 * n_left < parent.n_samples
    for k in range(len(child_bits)):
        child_bits[k] = parent_bits[k] & (child_bits[k] if is_left else ~child_bits[k])
        parent_bits[k] ^= child_bits[k]
    child.n_samples = min(n_left, parent.n_samples - n_left)
    parent.n_samples -= child.n_samples
    return bool(is_left)


@inline_kernel
def _partition_pool(
    parent: Any, child: Any, pool: Ints, right_buffer: Ints, data: BinnedData
) -> tuple[int, int, bool]:
    """Partition a small node. Return its ranks next to the split, and whether `child` is left."""
    sample_indices = pool[parent.pool_start :]
    split_rank = parent.rank
    n_left = 0
    left_gap = np.uint32(len(data.ranks))  # a negative gap wraps around to more than this
    right_gap = left_gap
    for i in range(parent.n_samples):
        sample_index = sample_indices[i]
        rank = np.int64(data.ranks[sample_index, np.uint64(parent.feature)])
        sample_indices[np.uint64(n_left)] = sample_index
        right_buffer[np.uint64(i - n_left)] = sample_index
        left_gap = min(left_gap, np.uint32(split_rank - 1 - rank))
        right_gap = min(right_gap, np.uint32(rank - split_rank))
        n_left += rank < split_rank
    for i in range(parent.n_samples - n_left):
        sample_indices[np.uint64(n_left + i)] = right_buffer[i]
    is_left = 2 * n_left < parent.n_samples
    child.histogram_index = NO_HISTOGRAM
    child.n_samples = min(n_left, parent.n_samples - n_left)
    child.pool_start = parent.pool_start + (0 if is_left else n_left)
    parent.pool_start += n_left if is_left else 0
    parent.n_samples -= child.n_samples
    return split_rank - 1 - left_gap, split_rank + right_gap, is_left
