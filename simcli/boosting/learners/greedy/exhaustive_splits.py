"""Exhaustive search of the splits among a few samples, without sorting them.

The left sums of the split after a sample are over all samples of equal or lower rank. The cost is
quadratic, but one SIMD vector sums eight splits at once, and no branch is mispredicted.
"""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.learners.greedy.bitsets import find_lowest_bit
from simcli.boosting.learners.greedy.criteria import LeftSums, SplitCriterion
from simcli.boosting.learners.greedy.splitting import get_left_sums
from simcli.boosting.learners.greedy.ties import Split, get_tie_floor, is_better_split
from simcli.jit import inline_kernel, simd
from simcli.jit.simd import CELLS_PER_VECTOR, MASK_WIDTH

MAX_EXHAUSTIVE_SAMPLES = 24  # up to this, exhaustive search is faster than branch and bound
CANDIDATE_BATCH_SIZE = 256  # the splits that are scored together
VECTOR_MASK = np.uint64(2**CELLS_PER_VECTOR - 1)


class CandidateSplits(NamedTuple):
    """A batch of splits to score. The splits in one SIMD vector have the same feature."""

    ranks: Ints  # (capacity + max_samples,): the last rank that goes left; padded to fit a node
    features: Ints  # (capacity / CELLS_PER_VECTOR,)
    left_sums: Floats  # (n_channels, capacity)
    split_scores: Floats  # (capacity,): the split scores


def create_candidate_splits(max_samples: int, n_channels: int) -> CandidateSplits:
    capacity = CANDIDATE_BATCH_SIZE + 2 * MASK_WIDTH
    return CandidateSplits(
        ranks=np.zeros(capacity + max_samples, np.uint32),
        features=np.zeros(capacity // CELLS_PER_VECTOR, int),
        left_sums=allocate_aligned_zeros((n_channels, capacity)),
        split_scores=np.zeros(capacity),
    )


@inline_kernel
def add_candidates(
    batch: CandidateSplits,
    n_splits: int,
    feature: int,
    positions: Ints,
    terms: Floats,
    initial_sums: LeftSums,
    criterion: SplitCriterion,
) -> int:
    """Append a split of `feature` after each sample of a bucket, and return the new `n_splits`.

    Their ranks are already in `batch.ranks[n_splits:]`, and their terms are `terms[positions]`.
    `initial_sums` are over the node's samples left of the bucket.
    """
    ranks = batch.ranks[n_splits:]
    for i in range(CELLS_PER_VECTOR - 1):  # pad the last vector with the first split
        ranks[np.uint64(len(positions) + i)] = ranks[0]
    for k in range(0, len(positions), CELLS_PER_VECTOR):
        batch.features[np.uint64(n_splits // CELLS_PER_VECTOR)] = feature
        carry = criterion.select_channels(initial_sums)
        simd.sum_by_key_threshold(ranks, k, positions, terms, carry, batch.left_sums, n_splits)
        n_splits += CELLS_PER_VECTOR
    return n_splits


@inline_kernel
def find_best_candidate(
    batch: CandidateSplits,
    n_splits: int,
    criterion: SplitCriterion,
    best: Split,
    tie_key: np.uint64,
) -> Split:
    """Return the best among `best` and the first `n_splits` splits of `batch`."""
    max_bits = np.float64(-1.0).view(np.int64)  # the maximum of bit patterns can be vectorized
    for k in range(simd.round_up_to_mask_width(n_splits)):
        split_score = criterion.compute_split_score(get_left_sums(batch.left_sums, k))
        batch.split_scores[k] = split_score
        max_bits = max(max_bits, np.float64(split_score if k < n_splits else -1.0).view(np.int64))
    max_score = np.int64(max_bits).view(np.float64)
    if not max_score > get_tie_floor(best[0]):
        return best
    for start in range(0, n_splits, MASK_WIDTH):
        tied_mask = simd.compute_greater_mask(batch.split_scores, start, get_tie_floor(max_score))
        while tied_mask:
            offset = find_lowest_bit(tied_mask)
            index = np.uint64(start + offset)
            if index >= np.uint64(n_splits):
                break
            split_score = batch.split_scores[index]
            feature = batch.features[index // np.uint64(CELLS_PER_VECTOR)]
            if is_better_split(split_score, feature, best, tie_key):
                best = (split_score, feature, int(np.int64(batch.ranks[index])) + 1)
            # Skip the rest of the vector, which has the same feature.
            tied_mask &= ~(VECTOR_MASK << np.uint64(offset & -CELLS_PER_VECTOR))
    return best
