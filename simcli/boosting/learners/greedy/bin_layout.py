"""The binned X, in the memory layout from which histograms are built.

A *cell* accumulates the sums of one bin, and a *slot* is the cells of one feature. Features with
few values share a slot, with a cell for each combination of their bins, so that one addition
updates them all. One pass over the samples fills a *group* of slots.
"""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Ints
from simcli.jit import no_alloc_kernel

SLOTS_PER_GROUP = 16  # at most
MAX_JOINT_BINS = 128  # in a shared slot; each of its features must sum over all of them
MAX_GROUP_SUMS = 2**16  # in the cells of a group, so that they fit in the L2 cache
TRANSPOSE_BLOCK_SIZE = 256  # in samples, so that a block fits in the cache


class BinLayout(NamedTuple):
    """The arrays of shape (d,) are in slot order. The first cell of each slot stays empty."""

    cell_offsets: Ints  # (n_groups, n, group_size): the sample's cell, as a flat index of its sums
    features: Ints  # (d,): by increasing number of bins
    slots: Ints  # (d,): the feature's slot
    n_bins: Ints  # (d,): at least 2
    strides: Ints  # (d,): the product of `n_bins` over the preceding features in the slot
    n_joint_bins: Ints  # (d,): the product over all features in the slot; 0 if it is not shared


def create_bin_layout(order: Ints, bin_starts: Ints, n_bins: Ints, cell_width: int) -> BinLayout:
    """`order` and `bin_starts` are as in `BinnedData`; `n_bins` (d,) counts the non-empty bins."""
    d, n = order.shape
    n_edges = bin_starts.shape[1]
    features = np.argsort(n_bins, kind="stable")
    slots, strides, n_joint_bins = np.zeros((3, d), int)
    n_bins = np.maximum(n_bins[features], 2)
    n_slots = _assign_slots(n_bins, min(MAX_JOINT_BINS, n_edges - 1), slots, strides, n_joint_bins)
    n_groups = -(-n_slots // min(SLOTS_PER_GROUP, MAX_GROUP_SUMS // (n_edges * cell_width)))
    group_size = -(-n_slots // n_groups)
    cell_offsets = np.empty((n_groups, n, group_size), np.uint16)
    layout = BinLayout(cell_offsets, features, slots, n_bins, strides, n_joint_bins)
    _write_cell_offsets(layout, order, bin_starts, cell_width, np.empty((group_size, n), np.uint16))
    return layout


@no_alloc_kernel
def _assign_slots(n_bins: Ints, limit: int, slots: Ints, strides: Ints, n_joint_bins: Ints) -> int:
    """Pack features into slots of up to `limit` joint bins, and return the number of slots."""
    start = 0
    n_slots = 0
    while start < len(n_bins):
        stop = start
        product = 1
        while stop == start or (stop < len(n_bins) and product * n_bins[stop] <= limit):
            slots[stop] = n_slots
            strides[stop] = product
            product *= n_bins[stop]
            stop += 1
        for k in range(start, stop):
            n_joint_bins[k] = product if stop > start + 1 else 0
        start = stop
        n_slots += 1
    return n_slots


@no_alloc_kernel
def _write_cell_offsets(
    layout: BinLayout, order: Ints, bin_starts: Ints, cell_width: int, buffer: Ints
) -> None:
    """Fill `layout.cell_offsets`, transposing each group from `buffer` (group_size, n)."""
    group_size = len(buffer)
    n_edges = bin_starts.shape[1]
    for k in range(len(layout.features)):
        feature = layout.features[k]
        stride = layout.strides[k]
        group, slot = divmod(layout.slots[k], group_size)
        offsets = buffer[slot]
        sample_indices = order[feature]
        if stride == 1:
            offsets[:] = (slot * n_edges + 1) * cell_width
        for bin_index in range(1, layout.n_bins[k]):
            for rank in range(bin_starts[feature, bin_index], bin_starts[feature, bin_index + 1]):
                offsets[sample_indices[np.uint64(rank)]] += bin_index * stride * cell_width
        if k + 1 == len(layout.features) or layout.slots[k + 1] // group_size > group:
            transpose_into(buffer[: slot + 1], layout.cell_offsets[group], 0)


@no_alloc_kernel
def transpose_into(source: Ints, target: Ints, first_column: int) -> None:
    """Copy the rows of `source` to the columns of `target` from `first_column` on."""
    for start in range(0, source.shape[1], TRANSPOSE_BLOCK_SIZE):
        for row in range(len(source)):
            source_block = source[row, start : start + TRANSPOSE_BLOCK_SIZE]
            target_block = target[start:]
            for i in range(len(source_block)):
                target_block[i, np.uint64(first_column + row)] = source_block[i]
