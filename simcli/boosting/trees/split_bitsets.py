"""For each distinct cut of some trees, the bitset of the points above it, one block at a time.

A feature's cuts, in increasing order, are consecutive rows of a table. A point's bit is set in the
row of the highest cut below it, and each row is then ORed with the next. So a point is visited once
per feature, however many cuts there are.
"""

from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.trees.fixed_point_simd import BITSET_WORDS, or_bitsets
from simcli.boosting.trees.tree import Trees
from simcli.jit import inline_kernel, no_alloc_kernel

BLOCK_SIZE = 64 * BITSET_WORDS  # points
BUCKET_COUNT = 4096  # of the lookup table that locates a coordinate among the cuts


class SplitBitsets(NamedTuple):
    split_rows: Ints  # (rounds, splits): each split's row of `table`, or 0 if it is unused
    row_starts: Ints  # (used features + 1,): each feature's first row, for points above no cut
    cuts_below: Any  # (used features, n padded to blocks): the number of cuts below each point
    table: Ints  # (rows, BITSET_WORDS): the bitsets for the current block


def create_split_bitsets(trees: Trees, columns: Floats) -> SplitBitsets:
    """Locate the points among the cuts. Each feature must have fewer than 2^16 distinct cuts."""
    is_used = trees.cuts < np.inf
    features = np.unique(trees.features[is_used])
    split_rows = np.zeros(trees.cuts.shape, int)
    row_starts = [0]
    padded_size = -(-columns.shape[1] // BLOCK_SIZE) * BLOCK_SIZE
    cuts_below = np.zeros((len(features), padded_size), np.uint16)
    bucket_starts = np.empty(BUCKET_COUNT + 2, np.uint16)
    for feature, counts in zip(features, cuts_below, strict=True):
        uses_feature = (trees.features == feature) & is_used
        cuts, cut_indices = np.unique(trees.cuts[uses_feature], return_inverse=True)
        _count_cuts_below(columns[feature], np.append(cuts, np.inf), bucket_starts, counts)
        split_rows[uses_feature] = row_starts[-1] + 1 + cut_indices
        row_starts.append(row_starts[-1] + 1 + len(cuts))
    table = allocate_aligned_zeros((row_starts[-1], BITSET_WORDS), np.uint64)
    return SplitBitsets(split_rows, np.array(row_starts), cuts_below, table)


@inline_kernel
def _get_bucket(x: float, lowest_cut: float, scale: float) -> np.uint16:
    """Map x to a bucket monotonically: cuts in earlier buckets are below x, in later ones not."""
    position = (x - lowest_cut) * scale  # NaN for every x if the lowest cut is −∞
    return np.uint16(np.int32(min(position if position > 0 else 0.0, BUCKET_COUNT + 0.0)))


@no_alloc_kernel
def _count_cuts_below(x: Floats, cuts: Floats, bucket_starts: Ints, counts: Ints) -> None:
    """Set counts[i] to the number of `cuts` below x[i]. `cuts` are sorted, and end in infinity."""
    lowest_cut = cuts[0]
    scale = min(BUCKET_COUNT / (cuts[-2] - cuts[0]), 1e300)
    bucket_starts[:] = 0
    for k in range(len(cuts) - 1):
        bucket_starts[_get_bucket(cuts[k], lowest_cut, scale) + 1] += 1
    for k in range(1, len(bucket_starts)):
        bucket_starts[k] += bucket_starts[k - 1]  # the number of cuts in earlier buckets
    for i in range(len(x)):  # separate from the lookups, so that it is vectorized
        counts[i] = _get_bucket(x[i], lowest_cut, scale)
    for i in range(len(x)):
        count = np.uint64(bucket_starts[np.uint16(counts[i])])
        count += np.uint64(cuts[count] < x[i])
        if cuts[count] < x[i]:  # rare: the bucket contains more than one cut
            count = np.uint64(np.searchsorted(cuts, x[i]))
        counts[i] = count


@inline_kernel
def fill_bitsets(bitsets: SplitBitsets, start: int) -> None:
    """Fill `bitsets.table` for the block that begins at point `start`."""
    for j in range(len(bitsets.cuts_below)):
        cuts_below = bitsets.cuts_below[j, start:]
        rows = bitsets.table[bitsets.row_starts[j] : bitsets.row_starts[j + 1]]
        words = rows.reshape(rows.size)
        words[:] = 0
        for bit in range(64):  # the outer loop, so that consecutive updates are independent
            for word in range(BITSET_WORDS):
                index = np.uint64(cuts_below[64 * word + bit] * BITSET_WORDS + word)
                words[index] |= np.uint64(1) << np.uint64(bit)
        for row in range(len(rows) - 2, 0, -1):
            or_bitsets(rows[row], rows[row + 1], rows[row])
