"""The exact best split of a small node, by branch and bound on its own samples.

Most nodes of a large tree have few samples, so a histogram over the global bins would be sparse.
A small node instead bins its samples into *buckets*, equal ranges of ranks, and bounds their
scores. A bucket that is not pruned is subdivided, until it is small enough for exhaustive search.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.learners.greedy import exhaustive_splits
from simcli.boosting.learners.greedy.bitsets import ONE, find_lowest_bit
from simcli.boosting.learners.greedy.criteria import LeftSums, SplitCriterion
from simcli.boosting.learners.greedy.exhaustive_splits import MAX_EXHAUSTIVE_SAMPLES
from simcli.boosting.learners.greedy.histograms import NodeSamples
from simcli.boosting.learners.greedy.splitting import compute_bounds, get_left_sums
from simcli.boosting.learners.greedy.ties import Split, get_tie_floor, is_better_split
from simcli.jit import allocate_records, inline_kernel, noinline_kernel, simd
from simcli.jit.simd import CELLS_PER_VECTOR, MASK_WIDTH, get_cell_width, round_up_to_mask_width

BUCKET_FACTOR = 4.0  # m samples are divided into about BUCKET_FACTOR·√m buckets
FRACTION_BITS = 32  # of the fixed-point numbers in `rank_maps`
# A bucket has its score bound, an inclusive range of ranks, and the node's sums left of that range.
BUCKET_FIELDS = {"bound": float, "feature": int, "min_rank": int, "max_rank": int}
BUCKET_FIELDS |= dict.fromkeys("PNW", float)


class SmallNodeBuffers(NamedTuple):
    """All but `ranks` is scratch. A position is an index into the node's `NodeSamples`."""

    ranks: Ints  # (n, d): as in `BinnedData`
    terms: Floats  # (max_samples, cell_width): what the sample at each position adds to P, N and W
    positions: Ints  # (max_samples + 1,): of the samples in the current bucket
    rank_maps: Ints  # (d, 2): the slope and the intercept of the map from a rank to its cell
    rank_stops: Ints  # (d,): `max_rank` + 1 of the subdivided bucket; its last cell may exceed it
    cells: Floats  # (n_cells, cell_width): the sums of each new bucket; 0 between uses
    prefix_sums: Floats  # (n_channels, n_cells): the prefix sums of `cells`, as in `Histograms`
    bounds: Floats  # (n_cells,): an upper bound on each new bucket's split scores
    stack: Any  # (d·max_samples + n_cells,): the buckets to search, with `BUCKET_FIELDS`
    candidates: exhaustive_splits.CandidateSplits


def create_small_node_buffers(ranks: Ints, max_samples: int, n_channels: int) -> SmallNodeBuffers:
    """Allocate the buffers for nodes of up to `max_samples` samples."""
    d = ranks.shape[1] if max_samples else 0
    max_edges = int(BUCKET_FACTOR * math.sqrt(max_samples)) + CELLS_PER_VECTOR
    n_cells = round_up_to_mask_width(d * max_edges) + MASK_WIDTH
    return SmallNodeBuffers(
        ranks=ranks,
        terms=allocate_aligned_zeros((max_samples, get_cell_width(n_channels))),
        positions=np.empty(max_samples + 1, np.uint32),
        rank_maps=np.empty((d, 2), int),
        rank_stops=np.empty(d, int),
        cells=allocate_aligned_zeros((n_cells, get_cell_width(n_channels))),
        prefix_sums=allocate_aligned_zeros((n_channels, n_cells)),
        bounds=np.empty(n_cells),
        stack=allocate_records(d * max_samples + n_cells, **BUCKET_FIELDS),
        candidates=exhaustive_splits.create_candidate_splits(max_samples, n_channels),
    )


@inline_kernel
def find_small_node_split(
    buffers: SmallNodeBuffers,
    samples: NodeSamples,
    rank_ranges: Ints,
    criterion: SplitCriterion,
    min_gain: float,
    tie_key: np.uint64,
) -> Split:
    """As `find_histogram_split`, for the node with these `samples` and `rank_ranges` (d, 2)."""
    sample_indices = samples.sample_indices
    batch = buffers.candidates
    d = len(rank_ranges)
    for i in range(len(sample_indices)):
        simd.prefetch_range(buffers.ranks[sample_indices[i]], d)
        terms = criterion.select_channels(criterion.get_sample_terms(samples, i))
        buffers.positions[i] = i
        for channel in range(len(terms)):
            buffers.terms[i, channel] = terms[channel]
    for j in range(d):  # each feature's full range is a bucket, with feature 0 on top
        rank_range = (rank_ranges[j, 0], rank_ranges[j, 1])
        _set_bucket(buffers.stack[d - 1 - j], math.inf, j, rank_range, (0.0, 0.0, 0.0))
    best = (get_tie_floor(min_gain / criterion.total_weight), -1, 0)
    stack_size = d
    n_splits = 0
    n_samples = len(sample_indices)
    n_features = d  # the first subdivision is of all features at once
    while stack_size:
        if n_samples > MAX_EXHAUSTIVE_SAMPLES:
            best, stack_size = _subdivide_buckets(
                buffers, sample_indices, n_samples, stack_size, n_features, criterion, best, tie_key
            )
            n_samples = 0
            n_features = 1
        else:
            bucket = buffers.stack[stack_size - 1]
            n_samples = 0
            if is_better_split(bucket.bound, bucket.feature, best, tie_key):
                n_samples = _select_samples(buffers, sample_indices, bucket, n_splits)
            if n_samples <= MAX_EXHAUSTIVE_SAMPLES:
                positions = buffers.positions[:n_samples]
                sums = (bucket.P, bucket.N, bucket.W)
                n_splits = exhaustive_splits.add_candidates(
                    batch, n_splits, bucket.feature, positions, buffers.terms, sums, criterion
                )
                stack_size -= 1
        if n_splits >= exhaustive_splits.CANDIDATE_BATCH_SIZE or (n_splits and not stack_size):
            best = exhaustive_splits.find_best_candidate(batch, n_splits, criterion, best, tie_key)
            n_splits = 0
    return (best[0] * criterion.total_weight if best[1] >= 0 else -1.0), best[1], best[2]


@inline_kernel
def _set_bucket(
    bucket: Any, bound: float, feature: int, ranks: tuple[int, int], sums: LeftSums
) -> None:
    bucket.bound = bound
    bucket.feature = feature
    bucket.min_rank, bucket.max_rank = ranks
    bucket.P, bucket.N, bucket.W = sums


@inline_kernel
def _select_samples(
    buffers: SmallNodeBuffers, sample_indices: Ints, bucket: Any, n_splits: int
) -> int:
    """List the positions in `bucket`, and their ranks after `n_splits` candidates. Count them.

    A bucket that needs subdividing shrinks to its samples' range, and counts as 0 if they all tie.
    """
    ranks = buffers.candidates.ranks[n_splits:]
    n_samples = np.uint64(0)
    feature = np.uint64(bucket.feature)
    min_rank = bucket.min_rank
    rank_span = np.uint64(bucket.max_rank - bucket.min_rank)
    for i in range(len(sample_indices)):
        rank = buffers.ranks[sample_indices[i], feature]
        ranks[n_samples] = rank
        buffers.positions[n_samples] = i
        n_samples += np.uint64(np.uint64(rank - min_rank) <= rank_span)
    if n_samples > MAX_EXHAUSTIVE_SAMPLES:
        bucket.min_rank = ranks[0]
        bucket.max_rank = bucket.min_rank
        for i in range(n_samples):
            rank = ranks[i]
            bucket.min_rank = min(bucket.min_rank, rank)
            bucket.max_rank = max(bucket.max_rank, rank)
    is_constant = n_samples > MAX_EXHAUSTIVE_SAMPLES and bucket.min_rank == bucket.max_rank
    return 0 if is_constant else int(np.int64(n_samples))


@inline_kernel
def _subdivide_buckets(
    buffers: SmallNodeBuffers,
    sample_indices: Ints,
    n_samples: int,
    stack_size: int,
    n_features: int,
    criterion: SplitCriterion,
    best: Split,
    tie_key: np.uint64,
) -> tuple[Split, int]:
    """Pop and subdivide `n_features` buckets, each with the samples at `positions[:n_samples]`.

    Score the new edges, push the buckets that are not pruned, and return `best` and `stack_size`.
    """
    top = buffers.stack[stack_size - 1]
    n_edges = (int(BUCKET_FACTOR * math.sqrt(n_samples)) // CELLS_PER_VECTOR + 1) * CELLS_PER_VECTOR
    first_feature = top.feature
    rank_maps = buffers.rank_maps[:n_features]
    bounds = buffers.bounds[: round_up_to_mask_width(n_features * n_edges)]
    for j in range(n_features):
        bucket = buffers.stack[stack_size - 1 - j]
        buffers.rank_stops[j] = bucket.max_rank + 1
        n_ranks = bucket.max_rank - bucket.min_rank + 1
        slope = int(min((n_edges - 1) / n_ranks, 1.0) * 2**FRACTION_BITS)
        intercept = ((j * n_edges + 1) << FRACTION_BITS) - bucket.min_rank * slope
        rank_maps[j, 0] = slope
        rank_maps[j, 1] = intercept
    cells = buffers.cells
    positions = buffers.positions[:n_samples]
    terms = buffers.terms
    _add_samples(
        cells, buffers.ranks, sample_indices, positions, terms, rank_maps, first_feature, criterion
    )
    for start in range(0, len(bounds) + 1, n_edges):
        carry: Any = criterion.select_channels((top.P, top.N, top.W))
        stop = min(start + n_edges, len(bounds) + CELLS_PER_VECTOR)
        for k in range(start, stop, CELLS_PER_VECTOR):
            carry = simd.accumulate_prefix_sums(cells, k, carry, buffers.prefix_sums, k, 0.0)

    min_bound = get_tie_floor(compute_bounds(criterion, buffers.prefix_sums, bounds)[0])
    stack_size -= n_features
    for start in range(0, len(bounds), MASK_WIDTH):
        mask = simd.compute_greater_mask(bounds, start, max(min_bound, get_tie_floor(best[0])))
        while mask:
            k = start + find_lowest_bit(mask)
            mask &= mask - ONE
            j = k // n_edges
            feature = first_feature + j
            split_score = criterion.compute_split_score(get_left_sums(buffers.prefix_sums, k + 1))
            min_rank = _get_first_rank(rank_maps[j], k + 1)
            split_rank = min(_get_first_rank(rank_maps[j], k + 2), buffers.rank_stops[j])
            if is_better_split(split_score, feature, best, tie_key):
                best = (split_score, feature, split_rank)
            sums = get_left_sums(buffers.prefix_sums, k)
            rank_range = (min_rank, split_rank - 1)
            _set_bucket(buffers.stack[stack_size], bounds[k], feature, rank_range, sums)
            stack_size += 1
    return best, stack_size


@noinline_kernel
def _add_samples(
    cells: Floats,
    ranks: Ints,
    sample_indices: Ints,
    positions: Ints,
    terms: Floats,
    rank_maps: Ints,
    first_feature: int,
    criterion: SplitCriterion,
) -> None:
    """Add the samples at `positions` to `cells`, with `rank_maps[j]` for `first_feature` + j."""
    for i in positions:
        sample_ranks = ranks[sample_indices[i], first_feature:]
        all_terms = (terms[i, 0], terms[i, 1], terms[i, 2 * criterion.is_regression()])
        cell_terms = criterion.select_channels(all_terms)
        for j in range(len(rank_maps)):
            cell = (sample_ranks[j] * rank_maps[j, 0] + rank_maps[j, 1]) >> FRACTION_BITS
            simd.add_to_cell(cells, cell * get_cell_width(len(cell_terms)), cell_terms)


@inline_kernel
def _get_first_rank(rank_map: Ints, cell: int) -> int:
    """Return the lowest rank that `rank_map` sends to `cell` or a later cell."""
    return int(-((rank_map[1] - (cell << FRACTION_BITS)) // rank_map[0]))
