"""Sort each feature, and divide its ranks into bins. Equal values are always in the same bin."""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.boosting.learners.greedy import bin_layout
from simcli.boosting.learners.greedy.bitsets import flip_bits
from simcli.boosting.preprocessing import compute_sort_order
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.jit.simd import CELLS_PER_VECTOR, get_cell_width

TOTAL_CHECKPOINTS = 320  # over all features: with more features, a split costs more in any case
MIN_CHECKPOINTS = 4  # per feature
MAX_CHECKPOINTS = 64
MAX_BINS = 2**13 - 1  # so that the cells being filled fit in the cache
MAX_HISTOGRAM_ENTRIES = 2**24  # per channel, in all the histograms of a tree
# The outermost bins are narrower than the mean by this fraction. There a few samples change the
# split score most, so the bound of a wide bin would be loose.
BIN_TAPER = 0.7


class BinnedData(NamedTuple):
    """Each feature has n_edges − 1 bins. Those that it does not need are empty, at rank n."""

    columns: Floats  # (d, n): X transposed
    column_indices: Ints  # (d,): the feature's row of `columns`
    order: Ints  # (d, n): the sample index at each rank
    ranks: Ints  # (n, d): the number of samples with a smaller value; (0, d) without small nodes
    bin_starts: Ints  # (d, n_edges): the bin's first rank
    last_value_starts: Ints  # (d, n_edges): the first rank of the bin's largest value
    has_ties: Bools  # (d,): whether the feature has equal values
    layout: bin_layout.BinLayout
    checkpoints: Ints  # (d, m + 1, ⌈n/64⌉): bitset k has the samples of rank < k·n // m


def choose_bin_count(n: int, d: int, max_leaves: int) -> int:
    """More bins cost more to bound at every node, and fewer leave more samples to scan."""
    capped_d = min(d, 50)  # the formula is fitted to timings
    leaf_exponent = 0.13 + 0.05 * math.log(capped_d)
    optimum = 7.5 * n**0.55 / (capped_d**0.4 * (max_leaves / 2) ** leaf_exponent)
    n_bins = min(int(optimum), n // 4, MAX_BINS, MAX_HISTOGRAM_ENTRIES // (d * max_leaves))
    return n_bins // CELLS_PER_VECTOR * CELLS_PER_VECTOR + CELLS_PER_VECTOR - 1


def bin_features(
    columns: Floats, column_indices: Ints, max_bins: int, n_channels: int, needs_ranks: bool
) -> BinnedData:
    """Divide each feature j, which is `columns[column_indices[j]]`, into up to `max_bins` bins."""
    d, n = columns.shape
    order = np.empty((d, n), np.uint32)
    n_bins = np.empty(d, int)
    has_ties = np.empty(d, bool)
    starts, last_starts = np.full((2, d, max_bins + 1), n, np.uint32)
    n_checkpoints = min(max(TOTAL_CHECKPOINTS // d, MIN_CHECKPOINTS), MAX_CHECKPOINTS)
    checkpoints = np.zeros((d, n_checkpoints + 1, (n + 63) // 64), np.uint64)
    ranks = np.empty((n if needs_ranks else 0, d), np.uint32)
    rank_buffer = np.empty((min(d, bin_layout.SLOTS_PER_GROUP), len(ranks)), np.uint32)
    for j, column_index in enumerate(column_indices):
        row = j % len(rank_buffer)
        order[j], min_ranks = compute_sort_order(columns[column_index])
        n_bins[j], has_ties[j] = _bin_feature(
            min_ranks, order[j], starts[j], last_starts[j], checkpoints[j], rank_buffer[row]
        )
        if needs_ranks and (row == len(rank_buffer) - 1 or j == d - 1):
            bin_layout.transpose_into(rank_buffer[: row + 1], ranks, j - row)
    n_needed = max(int(n_bins.max()), bin_layout.MAX_JOINT_BINS)  # ties leave bins unused
    n_edges = min(max_bins, n_needed | (CELLS_PER_VECTOR - 1)) + 1
    starts = starts[:, :n_edges].copy()
    last_starts = last_starts[:, :n_edges].copy()
    layout = bin_layout.create_bin_layout(order, starts, n_bins, get_cell_width(n_channels))
    return BinnedData(
        columns, column_indices, order, ranks, starts, last_starts, has_ties, layout, checkpoints
    )


@no_alloc_kernel
def _bin_feature(
    min_ranks: Ints, order: Ints, starts: Ints, last_starts: Ints, checkpoints: Ints, ranks: Ints
) -> tuple[int, bool]:
    """Fill one feature's part of `BinnedData`. Return its number of bins, and whether it has ties.

    `min_ranks` (n,) maps each rank to the first rank with the same value.
    """
    n = len(order)
    n_checkpoints = len(checkpoints) - 1
    n_bins = 0
    rank = 0
    while rank < n:
        starts[n_bins] = rank
        n_bins += 1
        fraction = n_bins / (len(starts) - 1)
        target_rank = n * (fraction - BIN_TAPER * fraction * (1 - fraction) * (1 - 2 * fraction))
        rank = min(max(math.ceil(target_rank), rank + 1), n)
        while rank < n and min_ranks[rank] < rank:
            rank += 1
        last_starts[n_bins - 1] = min_ranks[rank - 1]
    for k in range(n_checkpoints):
        for word_index in range(checkpoints.shape[1]):
            checkpoints[k + 1, word_index] = checkpoints[k, word_index]
        flip_bits(checkpoints[k + 1], order[k * n // n_checkpoints : (k + 1) * n // n_checkpoints])
    has_ties = False
    for k in range(n):
        has_ties |= min_ranks[k] < k
    for k in range(len(ranks)):
        ranks[order[k]] = min_ranks[k]
    return n_bins, has_ties


@inline_kernel
def write_left_bitset(data: BinnedData, feature: int, rank: int, bitset: Ints) -> None:
    """Set `bitset` to the samples below `rank` in `feature`, from the nearest checkpoint."""
    n = data.order.shape[1]
    n_checkpoints = data.checkpoints.shape[1] - 1
    k = (rank * n_checkpoints + n // 2) // n
    checkpoint_rank = k * n // n_checkpoints
    checkpoint = data.checkpoints[feature, k]
    for word_index in range(len(checkpoint)):
        bitset[word_index] = checkpoint[word_index]
    flip_bits(bitset, data.order[feature, min(rank, checkpoint_rank) : max(rank, checkpoint_rank)])
