"""The exact best split of a large node, by branch and bound on its histogram.

The histogram gives the score of each split at a bin edge, and an upper bound for those within a
bin. A bin is scanned sample by sample only while the bound on its remainder exceeds the best score.
"""

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.greedy.binning import BinnedData
from simcli.boosting.learners.greedy.bitsets import ONE, find_lowest_bit, get_bit
from simcli.boosting.learners.greedy.criteria import LeftSums, SplitCriterion
from simcli.boosting.learners.greedy.histograms import CACHE_BYTES, NEGATIVE, POSITIVE, Histograms
from simcli.boosting.learners.greedy.ties import Split, get_required_score, get_tie_floor
from simcli.jit import inline_kernel, noinline_kernel
from simcli.jit.simd import MASK_WIDTH, compute_greater_mask, prefetch_range

SCAN_BLOCK_SIZE = 32  # the ranks scanned between tests of the bound on the bin's remainder
FIRST_PASS_FRACTION = 0.6  # of the highest bound: the bins above it go first, and prune the others


@inline_kernel
def get_left_sums(prefix_sums: Floats, k: int) -> LeftSums:
    """Return column `k` of `prefix_sums`. With two channels, W repeats N and is never read."""
    return prefix_sums[POSITIVE, k], prefix_sums[NEGATIVE, k], prefix_sums[-1, k]


@noinline_kernel
def compute_bounds(
    criterion: SplitCriterion, prefix_sums: Floats, bounds: Floats
) -> tuple[float, float]:
    """Fill `bounds` by bin, −1 if empty. Return the best score at an edge, and the top bound."""
    # Non-negative doubles are ordered like their bit patterns, whose maximum can be vectorized.
    score_bits = np.float64(0.0).view(np.int64)
    bound_bits = score_bits
    for k in range(len(bounds)):
        start = get_left_sums(prefix_sums, k)
        end = get_left_sums(prefix_sums, k + 1)
        end_score = criterion.compute_split_score(end)
        is_used = criterion.has_weight_between(start, end)
        bound = max(end_score, criterion.compute_score_bound(start, end), 0.0) if is_used else -1.0
        bounds[k] = bound
        score_bits = max(score_bits, np.float64(end_score if is_used else 0.0).view(np.int64))
        bound_bits = max(bound_bits, np.float64(bound).view(np.int64))
    return np.int64(score_bits).view(np.float64), np.int64(bound_bits).view(np.float64)


@inline_kernel
def _skip_equal_values(x: Floats, order: Ints, bitset: Ints, rank: int) -> int:
    """Return the first rank with a larger value, or −1 if a sample in `bitset` precedes it."""
    value = x[order[rank]]
    rank += 1
    while x[order[rank]] == value:
        if get_bit(bitset, order[rank]):
            return -1
        rank += 1
    return rank


@inline_kernel
def _scan_bin(
    histograms: Histograms,
    data: BinnedData,
    weights: Floats,
    histogram_index: int,
    criterion: SplitCriterion,
    flat_bin: int,
    best_score: float,
) -> tuple[float, int]:
    """Return the score and rank of a bin's best split. The rank is −1 unless above `best_score`."""
    feature, bin_index = divmod(np.uint32(flat_bin), np.uint32(data.bin_starts.shape[1]))
    x = data.columns[data.column_indices[feature]]
    order = data.order[feature]
    stop = data.last_value_starts[feature, bin_index]
    P, N, W = get_left_sums(histograms.prefix_sums[histogram_index], flat_bin)
    end = get_left_sums(histograms.prefix_sums[histogram_index], flat_bin + 1)
    bitset = histograms.member_bitsets[histogram_index]
    ranks = histograms.sample_buffer.sample_indices
    best_rank = -1
    for start in range(data.bin_starts[feature, bin_index], stop, SCAN_BLOCK_SIZE):
        n_members = 0
        for rank in range(start, min(start + SCAN_BLOCK_SIZE, stop)):  # a branchless filter
            ranks[np.uint64(n_members)] = rank
            n_members += get_bit(bitset, order[np.uint64(rank)])
        for i in range(n_members * (weights.nbytes > CACHE_BYTES)):
            prefetch_range(weights[order[ranks[i]] :], 1)
        for i in range(n_members):
            sample_index = order[ranks[i]]
            P += max(weights[sample_index], 0.0)
            N -= min(weights[sample_index], 0.0)
            W += histograms.sample_weight[sample_index] if criterion.is_regression() else 0.0
            split_score = criterion.compute_split_score((P, N, W))
            if split_score > best_score:
                split_rank = int(np.int64(ranks[i])) + 1
                if data.has_ties[feature]:
                    split_rank = _skip_equal_values(x, order, bitset, split_rank - 1)
                if split_rank >= 0:
                    best_score = split_score
                    best_rank = split_rank
        if start + SCAN_BLOCK_SIZE >= stop:
            break
        split_score = criterion.compute_split_score((P, N, W))
        if max(split_score, criterion.compute_score_bound((P, N, W), end)) <= best_score:
            break
    end_score = criterion.compute_split_score(end)
    if end_score > best_score:
        return end_score, data.bin_starts[feature, bin_index + 1]
    return best_score, best_rank


@inline_kernel
def find_histogram_split(
    histograms: Histograms,
    data: BinnedData,
    weights: Floats,
    histogram_index: int,
    criterion: SplitCriterion,
    min_gain: float,
    tie_key: np.uint64,
) -> Split:
    """Return the best split of a large node, with the gain −1 if none reaches `min_gain`."""
    bounds = histograms.bounds
    prefix_sums = histograms.prefix_sums[histogram_index]
    edge_score, max_bound = compute_bounds(criterion, prefix_sums, bounds)
    min_bound = get_tie_floor(max(edge_score, min_gain / criterion.total_weight))
    best = (min_bound, -1, 0)
    for pass_bound in (FIRST_PASS_FRACTION * max_bound, -1.0):
        for start in range(0, len(bounds), MASK_WIDTH):
            candidate_mask = compute_greater_mask(bounds, start, max(min_bound, pass_bound))
            while candidate_mask:
                flat_bin = start + find_lowest_bit(candidate_mask)
                candidate_mask &= candidate_mask - ONE
                if bounds[flat_bin] <= min_bound:
                    continue
                feature = int(np.int64(np.uint32(flat_bin) // np.uint32(data.bin_starts.shape[1])))
                min_score = get_required_score(feature, best, tie_key)
                if bounds[flat_bin] > min_score:
                    split_score, rank = _scan_bin(
                        histograms, data, weights, histogram_index, criterion, flat_bin, min_score
                    )
                    if rank >= 0:
                        best = (split_score, feature, rank)
                        min_bound = get_tie_floor(split_score)
                bounds[flat_bin] = -1.0
        if pass_bound <= min_bound:
            break
    if best[1] < 0:
        return -1.0, 0, 0
    return best[0] * criterion.total_weight, best[1], best[2]
