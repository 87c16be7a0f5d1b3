"""Cumulative histograms of the weights, for each large node of a growing tree.

A histogram has a *channel* for each class, and in a regression a third for the sample weight.
Histograms are linear in the weights. So the larger child's is its parent's minus its sibling's
(histogram subtraction), and the next round's root is the sum of the leaves', each class scaled by
its weight factor. Both steps propagate rounding errors in proportion to `error_scales`, so a
histogram whose sums have become small relative to those is rebuilt from the samples.
"""

from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.learners.greedy.bin_layout import SLOTS_PER_GROUP, BinLayout
from simcli.boosting.learners.greedy.binning import BinnedData
from simcli.boosting.learners.greedy.bitsets import BATCH_SIZE
from simcli.jit import inline_kernel, noinline_kernel, simd
from simcli.jit.reductions import simd_reduction
from simcli.jit.simd import CELLS_PER_VECTOR, round_up_to_mask_width

POSITIVE, NEGATIVE, SAMPLE_WEIGHT = range(3)  # the channels
CACHE_BYTES = 2**21  # an array larger than this is prefetched
PREFETCH_DISTANCE = 24  # in samples


class NodeSamples(NamedTuple):
    """A node's samples, gathered into contiguous arrays. If it has all n, they are in order."""

    sample_indices: Ints  # (n_samples,)
    weights: Floats  # (>= n_samples,): signed
    sample_weight: Floats  # (>= n_samples,) in a regression, else empty


class Histograms(NamedTuple):
    """The first two arrays are indexed by a node's `histogram_index`, the next three by node.

    A bin's flat index is feature·n_edges + bin. Axes of bins and of words are padded for SIMD.
    """

    member_bitsets: Ints  # (max_leaves, >= n/64): the node's samples
    prefix_sums: Floats  # (max_leaves, n_channels, > d·n_edges): the feature's sum before the bin
    node_sums: Floats  # (max_leaves, n_channels): P, N and W over all the node's samples
    error_scales: Floats  # (max_leaves, n_channels): the magnitude of all terms added or subtracted
    class_counts: Ints  # (max_leaves, 2): the numbers of positive and of negative samples
    node_indices: Ints  # (n,): the sample's node
    all_indices: Ints  # (n,): arange(n)
    sample_weight: Floats  # (n,) in a regression, else empty
    max_abs_response: Floats  # (1,): an upper bound on |signed weight| / sample weight
    sample_buffer: NodeSamples  # scratch for one node, of up to n samples
    cells: Floats  # (n_cells, cell_width): scratch for a group of `BinLayout`; 0 between uses
    bounds: Floats  # (>= d·n_edges,): scratch for an upper bound on each bin's split scores


def create_histograms(data: BinnedData, max_leaves: int, n_channels: int) -> Histograms:
    n = data.order.shape[1]
    n_weighted = n if n_channels > SAMPLE_WEIGHT else 0
    n_flat_bins = round_up_to_mask_width(data.bin_starts.size)
    n_slots = data.layout.cell_offsets.shape[2] + 1  # with one for `_marginalize_slot`
    sample_indices = np.empty(n + BATCH_SIZE, np.uint32)
    return Histograms(
        member_bitsets=np.zeros((max_leaves, round_up_to_mask_width((n + 63) // 64)), np.uint64),
        prefix_sums=allocate_aligned_zeros(
            (max_leaves, n_channels, n_flat_bins + CELLS_PER_VECTOR)
        ),
        node_sums=np.zeros((max_leaves, n_channels)),
        error_scales=np.zeros((max_leaves, n_channels)),
        class_counts=np.zeros((max_leaves, 2), int),
        node_indices=np.zeros(n, np.uint16),
        all_indices=np.arange(n, dtype=np.uint32),
        sample_weight=np.empty(n_weighted),
        max_abs_response=np.zeros(1),
        sample_buffer=NodeSamples(sample_indices, np.empty(n), np.empty(n_weighted)),
        cells=allocate_aligned_zeros(
            (n_slots * data.bin_starts.shape[1], simd.get_cell_width(n_channels))
        ),
        bounds=allocate_aligned_zeros((n_flat_bins,)),
    )


@simd_reduction
def _sum_by_class(k: int, weights: Floats) -> tuple[float, float, float]:
    return max(weights[k], 0.0), max(-weights[k], 0.0), 1.0 if weights[k] < 0 else 0.0


@simd_reduction
def sum_values(k: int, values: Floats) -> tuple[float]:
    return (values[k],)


@inline_kernel
def compute_node_sums(
    histograms: Histograms, samples: NodeSamples, node_index: int, criterion: Any
) -> None:
    """Set a node's `node_sums`, `error_scales` and `class_counts` from its `samples`."""
    n_samples = len(samples.sample_indices)
    sums = histograms.node_sums[node_index]
    sums[POSITIVE], sums[NEGATIVE], n_negative = _sum_by_class(n_samples, samples.weights)
    if criterion.is_regression():
        (sums[SAMPLE_WEIGHT],) = sum_values(n_samples, samples.sample_weight)
    for channel in range(len(sums)):
        histograms.error_scales[node_index, channel] = sums[channel]
    histograms.class_counts[node_index, POSITIVE] = n_samples - n_negative
    histograms.class_counts[node_index, NEGATIVE] = n_negative


@inline_kernel
def build_histogram(
    histograms: Histograms,
    data: BinnedData,
    target: int,
    samples: NodeSamples,
    criterion: Any,
    sign: float,
) -> None:
    """Build the histogram of `samples`, one group of slots at a time so as to stay in the cache.

    It overwrites the histogram at index `target` if `sign` is 0, and else is added with that sign.
    """
    d, n_edges = data.bin_starts.shape
    layout = data.layout
    cells = histograms.cells
    group_size = layout.cell_offsets.shape[2]
    prefetch = layout.cell_offsets.nbytes > CACHE_BYTES
    k = 0
    for group in range(len(layout.cell_offsets)):
        n_slots = min(group_size, layout.slots[d - 1] + 1 - group * group_size)
        _add_samples(cells, layout.cell_offsets[group], n_slots, samples, criterion, prefetch)
        while k < d and layout.slots[k] < (group + 1) * group_size:
            start = (layout.slots[k] - group * group_size) * n_edges
            carry = criterion.select_channels((0.0, 0.0, 0.0))
            if layout.n_joint_bins[k]:
                _marginalize_slot(layout, k, cells[start + 1 :], cells[group_size * n_edges + 1 :])
                start = group_size * n_edges
            for edge in range(0, n_edges, CELLS_PER_VECTOR):
                flat_bin = layout.features[k] * n_edges + edge
                carry = simd.accumulate_prefix_sums(
                    cells, start + edge, carry, histograms.prefix_sums[target], flat_bin, sign
                )
            k += 1


@noinline_kernel
def _add_samples(
    cells: Floats, offsets: Ints, n_slots: int, samples: NodeSamples, criterion: Any, prefetch: bool
) -> None:
    """Add each sample to its cell in each slot of a group, at `offsets` (n, group_size)."""
    sample_indices = samples.sample_indices
    if len(sample_indices) == len(offsets):  # 20% faster without the indirection
        for i in range(len(sample_indices)):
            terms = criterion.select_channels(criterion.get_sample_terms(samples, i))
            _add_sample(cells, offsets[i], n_slots, terms)
        return
    for i in range(len(sample_indices)):
        if prefetch:
            ahead = np.uint64(min(i + PREFETCH_DISTANCE, len(sample_indices) - 1))
            simd.prefetch_range(offsets[sample_indices[ahead]], n_slots)
        terms = criterion.select_channels(criterion.get_sample_terms(samples, i))
        _add_sample(cells, offsets[sample_indices[i]], n_slots, terms)


@inline_kernel
def _add_sample(cells: Floats, offsets: Ints, n_slots: int, terms: simd.CellSums) -> None:
    for slot in range(SLOTS_PER_GROUP):  # a constant trip count, so that the loop is unrolled
        if slot == n_slots:
            break
        simd.add_to_cell(cells, offsets[slot], terms)


@inline_kernel
def _marginalize_slot(layout: BinLayout, k: int, joint_cells: Floats, marginal: Floats) -> None:
    """Sum a shared slot by the bins of `layout.features[k]`. The slot's last feature clears it."""
    stride = layout.strides[k]
    n_bins = layout.n_bins[k]
    n_joint_bins = layout.n_joint_bins[k]
    for bin_index in range(n_bins):
        for channel in range(joint_cells.shape[1]):
            total = 0.0
            for start in range(bin_index * stride, n_joint_bins, n_bins * stride):
                for cell in range(start, start + stride):
                    total += joint_cells[np.uint64(cell), channel]
            marginal[bin_index, channel] = total
    if stride * n_bins == n_joint_bins:
        joint_cells[:n_joint_bins] = 0.0


@inline_kernel
def combine_histograms(
    histograms: Histograms, target: int, channel: int, scale: float, source: int, factor: float
) -> None:
    """Set one `channel` of the histogram at index `target` to scale·target + factor·source."""
    target_sums = histograms.prefix_sums[target, channel]
    source_sums = histograms.prefix_sums[source, channel]
    for k in range(len(target_sums)):
        target_sums[k] = scale * target_sums[k] + factor * source_sums[k]


@inline_kernel
def combine_node_sums(
    histograms: Histograms, target: int, channel: int, scale: float, source: int, factor: float
) -> None:
    """As `combine_histograms`, for the sums of the nodes at the indices `target` and `source`."""
    sums = histograms.node_sums
    error = histograms.error_scales
    sums[target, channel] = scale * sums[target, channel] + factor * sums[source, channel]
    error[target, channel] = scale * error[target, channel] + abs(factor) * error[source, channel]


@inline_kernel
def has_lost_precision(histograms: Histograms, node_index: int, max_ratio: float) -> bool:
    """Return whether a node's error scale exceeds `max_ratio` times its sum, in any channel."""
    is_imprecise = False
    for channel in range(histograms.node_sums.shape[1]):
        error_scale = histograms.error_scales[node_index, channel]
        is_imprecise |= error_scale > max_ratio * histograms.node_sums[node_index, channel]
    return is_imprecise
