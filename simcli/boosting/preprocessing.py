"""Sorting, reordering and rounding of weighted points, which represent a sample or a population.

Points are `columns` (d, n) and non-zero `weights` (n,). A point's label is the sign of its weight,
so a weak learner needs no array of labels, and maximizes the correlation Σ weights·f(x).
"""

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import no_alloc_kernel

PORTABLE_BITS = 24
MAX_TILES = 256
MIN_TILED_SIZE = 2**18  # in points × splits; a smaller sample stays in the cache
MAX_TILED_FEATURES = 5  # with more, a tile is narrow along no feature


def compute_sort_order(x: Floats) -> tuple[Ints, Ints]:
    """Return the stable `argsort` of `x`, and for each rank the first rank with the same value.

    NumPy's fast `argsort` orders ties differently on each processor, and its stable one is far
    slower. Faster than both is a plain sort of the values, with each one's index in its low bits.
    """
    keys = np.empty(len(x), np.int64)
    order, first_ranks = np.empty((2, len(x)), np.uint32)
    index_mask = (1 << len(x).bit_length()) - 1
    _pack_keys(x, index_mask, keys)
    keys.sort()
    if not _unpack_keys(x, index_mask, keys, order, first_ranks):
        order = order[np.argsort(x[order], kind="stable")]
        first_ranks[:] = np.searchsorted(x[order], x[order])
    return order, first_ranks


@no_alloc_kernel
def _pack_keys(x: Floats, index_mask: int, keys: Ints) -> None:
    """The absolute values of doubles have the order of their bit patterns."""
    for i in range(len(x)):
        magnitude = np.float64(abs(x[i])).view(np.int64)
        keys[i] = ((-magnitude if x[i] < 0 else magnitude) & ~index_mask) | i


@no_alloc_kernel
def _unpack_keys(x: Floats, index_mask: int, keys: Ints, order: Ints, first_ranks: Ints) -> bool:
    """Only values whose keys differ in the index alone can be equal, or out of order. Those are
    sorted by insertion. Return False if that takes more moves than there are values.
    """
    for rank in range(len(x)):
        order[rank] = keys[rank] & index_mask
        first_ranks[rank] = rank
    move_count = 0
    for k in range(1, len(x)):
        current = np.uint64(k)
        previous = np.uint64(k - 1)
        if np.uint64(keys[current] ^ keys[previous]) > np.uint64(index_mask):
            continue
        if x[order[current]] == x[order[previous]]:
            first_ranks[current] = first_ranks[previous]
            continue
        point = order[k]
        target = k
        while target > 0 and x[order[target - 1]] > x[point]:
            order[target] = order[target - 1]
            target -= 1
        order[target] = point
        move_count += k - target
        for rank in range(max(target, 1), k + 1):
            is_tied = x[order[rank]] == x[order[rank - 1]]
            first_ranks[rank] = first_ranks[rank - 1] if is_tied else rank
        if move_count > len(x):
            return False
    return True


def should_order_by_tiles(n: int, d: int, split_count: int) -> bool:
    """A stump reads few points out of order, so it gains only on a larger sample than a tree."""
    return n * min(split_count, 4) >= MIN_TILED_SIZE and 1 < d <= MAX_TILED_FEATURES


def order_by_tiles(columns: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Reorder the points, so that neighbors in space are close in memory."""
    d, n = columns.shape
    tile_indices = np.zeros(n, np.uint8)
    tiles_per_axis = int(MAX_TILES ** (1 / d) + 1e-9)
    for x in columns:
        quantiles = np.unique(x[:: n // 1024])
        if len(quantiles) > MAX_TILES:  # adjacent equal values would serialize histogram additions
            tile_indices *= tiles_per_axis
            for k in range(1, tiles_per_axis):
                tile_indices += x > quantiles[k * len(quantiles) // tiles_per_axis]
    if not tile_indices.any():
        return columns, weights
    order = np.argsort(tile_indices, kind="stable")
    return columns.take(order, axis=1), weights[order]


def round_portably(values: Floats) -> Floats:
    """Round to a relative precision of 1e-7. NumPy's exp, sin and similar functions differ between
    processors in the last bit, which would otherwise decide ties in a fit.
    """
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(mantissas * 2**PORTABLE_BITS), exponents - PORTABLE_BITS))
