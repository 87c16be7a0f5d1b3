"""The signs of F on many points, with sets of points as bitsets, and F in 32-bit fixed point.

A tree is the value of its leaf 0, plus a *term* for each split: the increment in value, on the
points that the split moves. Points are processed in *blocks*, and rounds in *batches*. Within a
batch, F is an integer multiple of one *quantum*, 2^-23 of the batch's largest leaf. That leaf is
itself an exact multiple, so equal votes still cancel exactly. Where the quantum is coarse relative
to F, as in the first rounds or next to an outlier leaf, the block falls back to doubles.
"""

from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.trees import fixed_point_simd, split_bitsets
from simcli.boosting.trees.fixed_point_simd import BITSET_WORDS, LANE_COUNT, NO_THRESHOLD, TILE_SIZE
from simcli.boosting.trees.split_bitsets import BLOCK_SIZE
from simcli.boosting.trees.tree import Trees, add_values, evaluate_tree, get_tree
from simcli.jit import inline_kernel, no_alloc_kernel

MAX_POINT_MASS = (2**31 - 1) // BLOCK_SIZE  # so that a block's sum of masses fits in 32 bits
FIRST_BATCH_ROUNDS = 16
BATCH_ROUNDS = 60
MAX_LEAF_QUANTA = 2**23  # the largest leaf of a batch, in quanta
MAX_F_QUANTA = 2**30  # F is clamped to this, and a batch moves it by less, so 32 bits suffice
# Rounding moves F by a few quanta. A block computes a batch in doubles if any point starts within
# this many quanta of 0, which leaves about 0.01 points with a wrong sign.
FALLBACK_QUANTA = 2**8
# All blocks do if a leaf exceeds this value, or this multiple of the median tree's largest leaf,
# since points far from 0 may then return to it.
OUTLIER_LEAF_VALUE = 64.0
OUTLIER_LEAF_RATIO = 1024
TERMS_PER_FLUSH = 60  # terms are buffered until there are this many
MAX_SPLITS = 512  # per tree: a larger one is faster to traverse
MAX_CUTS = 2**15  # in all trees
MIN_SPLITS_PER_FEATURE = 24  # a feature's bitsets cost about what this many splits save


class TermBuffer(NamedTuple):
    """Terms waiting for `add_terms`, in round order."""

    bitsets: Ints  # (terms, BITSET_WORDS): the points to which each term applies
    increments: Ints  # (terms,): what it adds to their F, in quanta
    thresholds: Ints  # (terms,): for a round's last term, the `fixed_F` that stands for F = 0
    mass_sums: Ints  # (terms, LANE_COUNT): partial sums of the mass at or above that threshold


class FixedPointState(NamedTuple):
    """The quantized trees, and scratch for one block of points."""

    splits: split_bitsets.SplitBitsets
    parents: Ints  # (rounds, splits): as in `Trees`
    values: Ints  # (rounds, leaves): the leaf values, in quanta
    is_discrete: bool  # whether the leaves of each tree differ only in sign
    batch_starts: Ints  # (batches + 1,): each batch's first round, then the number of rounds
    quanta: Floats  # (batches,): the value of one integer unit
    fallback_limits: Ints  # (batches,): a smaller |F| in quanta needs doubles; 0 if no rounding
    masses: Ints  # (n + BLOCK_SIZE,): int32, padded with zeros
    fixed_F: Ints  # (BLOCK_SIZE,): F in quanta, without the batch's values of leaf 0
    initial_F: Floats  # (BLOCK_SIZE,): `fixed_F` at the batch's start; the fallback's buffer for f
    leaf_bitsets: Ints  # (leaves, BITSET_WORDS): the points in each leaf of the current tree
    is_occupied: Ints  # (leaves,): 0 if that bitset is known to be empty; the fallback's scratch
    term_buffer: TermBuffer


def is_worthwhile(trees: Trees) -> bool:
    """Return whether there are enough splits to amortize the bitsets, and few enough to store."""
    if trees.cuts.shape[1] >= MAX_SPLITS:
        return False
    split_features = trees.features[trees.cuts < np.inf]
    min_splits = MIN_SPLITS_PER_FEATURE * len(np.unique(split_features))
    return len(trees.cuts) > 2 * FIRST_BATCH_ROUNDS and min_splits < len(split_features) < MAX_CUTS


def add_trees_fixed_point(trees: Trees, columns: Floats, F: Floats, masses: Ints) -> Ints:
    """Add the trees to F (n,), and return for each round the mass of the points with F ≥ 0.

    Only the sign of F is accurate. No element of `masses` may exceed MAX_POINT_MASS in magnitude.
    """
    round_count, split_count = trees.cuts.shape
    max_leaves = np.abs(trees.values).max(axis=1)
    starts = np.r_[0, FIRST_BATCH_ROUNDS:round_count:BATCH_ROUNDS, round_count]
    quanta = np.maximum.reduceat(max_leaves, starts[:-1]) / MAX_LEAF_QUANTA
    quanta[quanta < np.finfo(float).tiny] = 1.0  # the batch adds nothing
    round_quanta = np.repeat(quanta, np.diff(starts))[:, None]
    values: Any = np.rint(trees.values / round_quanta).astype(np.int32)
    is_inexact = (values * round_quanta != trees.values).any(axis=1)
    outlier_limit = min(OUTLIER_LEAF_VALUE, OUTLIER_LEAF_RATIO * np.median(max_leaves))
    limits = np.where(quanta * MAX_LEAF_QUANTA > outlier_limit, 2 * MAX_F_QUANTA, FALLBACK_QUANTA)
    capacity = TERMS_PER_FLUSH + split_count
    increments, thresholds = np.empty((2, capacity), np.int32)
    bitsets = allocate_aligned_zeros((capacity, BITSET_WORDS), np.uint64)
    mass_sums = allocate_aligned_zeros((capacity, LANE_COUNT), np.int32)
    state = FixedPointState(
        splits=split_bitsets.create_split_bitsets(trees, columns),
        parents=trees.parents,
        values=values,
        is_discrete=bool((np.abs(trees.values) == max_leaves[:, None]).all()),
        batch_starts=starts,
        quanta=quanta,
        fallback_limits=limits * np.logical_or.reduceat(is_inexact, starts[:-1]),
        masses=allocate_aligned_zeros((len(F) + BLOCK_SIZE,), np.int32),
        fixed_F=allocate_aligned_zeros((BLOCK_SIZE,), np.int32),
        initial_F=allocate_aligned_zeros((BLOCK_SIZE,), float),
        leaf_bitsets=allocate_aligned_zeros((split_count + 1, BITSET_WORDS), np.uint64),
        is_occupied=np.empty(split_count + 1, int),
        term_buffer=TermBuffer(bitsets, increments, thresholds, mass_sums),
    )
    state.masses[: len(F)] = masses
    totals = np.zeros(round_count, np.int64)
    _add_batches(state, trees, columns, F, masses, totals)
    return totals


@inline_kernel
def _quantize_score(F: float, quantum: float) -> np.int32:
    """Clamp F / quantum, and round it down, so that its sign stays exact as quanta are added."""
    return np.int32(np.floor(min(max(F / quantum, -MAX_F_QUANTA - 0.0), MAX_F_QUANTA - 1.0)))


@inline_kernel
def _append_terms(state: FixedPointState, t: int, term_count: int) -> int:
    """Append at least one term for round t to the first `term_count`, and return the new count.

    A discrete tree needs only one: −2 × leaf 0's value, on the points whose sign flips an odd
    number of times.
    """
    bitsets, increments, thresholds, _ = state.term_buffer
    leaf_bitsets = state.leaf_bitsets
    values = state.values[t]
    first_term = term_count
    for word in range(BITSET_WORDS):
        leaf_bitsets[0, word] = ~np.uint64(0)
    state.is_occupied[0] = 1
    increments[first_term] = -2 * values[0]
    flipped = bitsets[first_term]
    fixed_point_simd.xor_bitsets(flipped, flipped, flipped)  # clears it
    for split in range(state.parents.shape[1]):
        parent = np.uint64(state.parents[t, split])
        row = np.uint64(state.splits.split_rows[t, split])
        remaining = leaf_bitsets[parent]
        moved = leaf_bitsets[split + 1]
        increment = values[split + 1] - values[parent]
        state.is_occupied[split + 1] = (
            row > 0
            and state.is_occupied[parent] > 0
            and fixed_point_simd.and_bitsets(remaining, state.splits.table[row], moved)
        )
        if not state.is_occupied[split + 1]:
            continue
        fixed_point_simd.xor_bitsets(remaining, moved, remaining)
        if not state.is_discrete:
            fixed_point_simd.and_bitsets(moved, moved, bitsets[term_count])  # copies it
            increments[term_count] = increment
            thresholds[term_count] = NO_THRESHOLD
            term_count += 1
        elif increment:
            fixed_point_simd.xor_bitsets(flipped, moved, flipped)
    return max(term_count, first_term + 1)


@inline_kernel
def _add_batch(
    state: FixedPointState, start: int, first_round: int, stop_round: int, totals: Ints
) -> int:
    """Add rounds to `fixed_F` for the block at point `start`, and the mass at F ≥ 0 to `totals`.

    The values of leaf 0 apply to all points, so they shift the threshold instead. Return their sum.
    """
    bitsets, increments, thresholds, mass_sums = state.term_buffer
    term_count = 0
    offset = 0
    next_round = first_round  # the first whose mass is not yet in `totals`
    for t in range(first_round, stop_round):
        term_count = _append_terms(state, t, term_count)
        offset += state.values[t, 0]
        thresholds[term_count - 1] = -offset
        if term_count < TERMS_PER_FLUSH and t + 1 < stop_round:
            continue
        masses = state.masses[start:]
        for tile in range(0, BLOCK_SIZE, TILE_SIZE):
            fixed_point_simd.add_terms(
                tile, state.fixed_F, masses, bitsets, increments[:term_count], thresholds, mass_sums
            )
        for k in range(term_count):
            if thresholds[k] != NO_THRESHOLD:
                mass = 0
                for lane in range(LANE_COUNT):
                    mass += mass_sums[k, lane]
                    mass_sums[k, lane] = 0
                totals[next_round] += mass
                next_round += 1
        term_count = 0
    return offset


@no_alloc_kernel
def _add_batches(
    state: FixedPointState, trees: Trees, columns: Floats, F: Floats, masses: Ints, totals: Ints
) -> None:
    """Do the work of `add_trees`: for each block and batch, in fixed point or else in doubles."""
    for start in range(0, len(F), BLOCK_SIZE):
        block_F = F[start : start + BLOCK_SIZE]
        initial_F = state.initial_F[: len(block_F)]
        split_bitsets.fill_bitsets(state.splits, start)
        for batch in range(len(state.quanta)):
            first_round, stop_round = state.batch_starts[batch : batch + 2]
            quantum = state.quanta[batch]
            fallback_limit = state.fallback_limits[batch]
            near_zero_count = 0
            for i in range(len(block_F)):
                quantized = _quantize_score(block_F[i], quantum)
                initial_F[i] = quantized
                state.fixed_F[i] = quantized
                near_zero_count += abs(initial_F[i]) < fallback_limit
            if near_zero_count:
                f = initial_F  # reused as a buffer
                for t in range(first_round, stop_round):
                    evaluate_tree(get_tree(trees, t), columns, start, f, state.is_occupied)
                    totals[t] += add_values(f, block_F, masses[start:])
                continue
            offset = _add_batch(state, start, first_round, stop_round, totals)
            for i in range(len(block_F)):
                block_F[i] += (state.fixed_F[i] + offset - initial_F[i]) * quantum
