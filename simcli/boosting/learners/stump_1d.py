"""The optimal stump in one dimension, in about √n operations per round.

With C_k the sum of the first k signed weights and S the sum of all, the best split maximizes
|C_k − S/2|. The sorted samples are divided into blocks. Each stores, as of its last scan, its class
weights P and N and the extremes of its own prefix sums. A round scales each class by a constant on
each side of the split, so a block only records its pending factors a and b. Its prefix sums are
then at most min(a, b)·`max_prefix` + (a − b)⁺·P, and likewise from below. A block is scanned only
if it contains the split or if that bound exceeds the best score so far, so the result is exact.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners import base
from simcli.boosting.trees.tree import Trees, compute_midpoint
from simcli.jit import allocate_records, inline_kernel
from simcli.jit.reductions import simd_reduction


class Stump1dLearner(NamedTuple):
    x: Floats  # (n + 1,): the sorted feature values, then infinity
    block_starts: Ints  # (n_blocks + 1,): the index of the block's first sample, then n
    positive_sums: Floats  # (n_blocks,): P
    negative_sums: Floats  # (n_blocks,): N
    max_prefix: Floats  # (n_blocks,): the maximum prefix sum of the signed weights in the block
    min_prefix: Floats  # (n_blocks,): the minimum
    positive_factors: Floats  # (n_blocks,): a, not yet applied to the positive weights
    negative_factors: Floats  # (n_blocks,): b, not yet applied to the negative weights
    offsets: Floats  # (n_blocks,): C_k at the block's start
    bounds: Floats  # (n_blocks,): an upper bound on |C_k − S/2|
    last_split: Any  # a record: its `block`, and `right_start`, the first sample to its right


def create_stump_1d_learner(x: Floats) -> Stump1dLearner:
    """Create the learner for the sorted feature values `x` (n,)."""
    block_size = max(4, int(0.7 * math.sqrt(len(x))))  # a round bounds all blocks, and scans a few
    # Equal values stay in one block, so that each block ends at a valid split.
    padded_x = np.concatenate((x, [np.inf]))
    starts = np.unique(padded_x.searchsorted(np.concatenate((x[::block_size], [np.inf]))))
    last_split = allocate_records(1, block=int, right_start=int)[0]
    names = Stump1dLearner._fields[2:-1]
    block_arrays = dict(zip(names, np.ones((len(names), len(starts) - 1)), strict=True))
    return Stump1dLearner(x=padded_x, block_starts=starts, last_split=last_split, **block_arrays)


@inline_kernel
def _scan_block(state: Stump1dLearner, weights: Floats, block: int) -> None:
    """Apply the pending factors of `block` to `weights`, and recompute its sums."""
    a = state.positive_factors[block]
    b = state.negative_factors[block]
    start = state.block_starts[block]
    x = state.x[start:]
    block_weights = weights[start : state.block_starts[block + 1]]
    P = 0.0
    N = 0.0
    max_prefix = -math.inf
    min_prefix = math.inf
    for i in range(len(block_weights)):
        positive_part = max(block_weights[i], 0.0) * a
        negative_part = min(block_weights[i], 0.0) * b
        block_weights[i] = positive_part + negative_part
        P += positive_part
        N -= negative_part
        if x[i] < x[i + 1]:
            max_prefix = max(max_prefix, P - N)
            min_prefix = min(min_prefix, P - N)
    state.positive_sums[block] = P
    state.negative_sums[block] = N
    state.max_prefix[block] = max_prefix
    state.min_prefix[block] = min_prefix
    state.positive_factors[block] = 1.0
    state.negative_factors[block] = 1.0


@inline_kernel
def _compute_bound(state: Stump1dLearner, block: int, half_sum: float) -> float:
    """Return an upper bound on |C_k − `half_sum`| in `block`, which is attained after a scan."""
    a = state.positive_factors[block]
    b = state.negative_factors[block]
    min_factor = min(a, b)
    offset = state.offsets[block] - half_sum
    upper = min_factor * state.max_prefix[block] + (a - min_factor) * state.positive_sums[block]
    lower = min_factor * state.min_prefix[block] - (b - min_factor) * state.negative_sums[block]
    return float(max(offset + upper, -offset - lower))


@simd_reduction
def _sum_class_weights(k: int, state: Stump1dLearner, first_block: int) -> tuple[float, float]:
    """Sum the current P and N over the blocks from `first_block` on."""
    block = np.uint64(first_block + np.int64(k))
    P = state.positive_sums[block] * state.positive_factors[block]
    return P, state.negative_sums[block] * state.negative_factors[block]


@inline_kernel
def _find_best_block(state: Stump1dLearner, weights: Floats) -> tuple[int, float]:
    """Return the block of the best split, with no pending factors, and S/2."""
    n_blocks = len(state.bounds)
    prefix_sum = 0.0
    for block in range(n_blocks):
        state.offsets[block] = prefix_sum
        P = state.positive_sums[block] * state.positive_factors[block]
        prefix_sum += P - state.negative_sums[block] * state.negative_factors[block]
    half_sum = prefix_sum / 2
    for block in range(n_blocks):
        state.bounds[block] = _compute_bound(state, block, half_sum)
    # The block with the highest bound is nearly always the best, and prunes nearly all the others.
    best_block = 0
    best_score = -1.0
    for block in range(n_blocks):
        if state.bounds[block] > best_score:
            best_block = block
            best_score = state.bounds[block]
    _scan_block(state, weights, best_block)
    best_score = _compute_bound(state, best_block, half_sum)
    state.bounds[best_block] = best_score
    for block in range(n_blocks):
        if state.bounds[block] > best_score:
            _scan_block(state, weights, block)
            if _compute_bound(state, block, half_sum) > best_score:
                best_block = block
                best_score = _compute_bound(state, block, half_sum)
    return best_block, half_sum


@base.fit_weak_learner.register
def _fit_stump(state: Stump1dLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    block, half_sum = _find_best_block(state, weights)
    start = state.block_starts[block]
    offset = state.offsets[block] - half_sum
    x = state.x[start:]
    block_weights = weights[start : state.block_starts[block + 1]]
    last_left = 0
    best_score = -1.0
    P = 0.0
    N = 0.0
    P_left = 0.0
    N_left = 0.0
    for i in range(len(block_weights)):
        P += max(block_weights[i], 0.0)
        N -= min(block_weights[i], 0.0)
        split_score = abs(offset + (P - N))
        if (split_score > best_score) & (x[i] < x[i + 1]):
            last_left = i
            best_score = split_score
            P_left = P
            N_left = N
    state.last_split.block = block
    state.last_split.right_start = start + last_left + 1
    tree.cuts[0] = compute_midpoint(x[last_left], x[last_left + 1])

    P_before, N_before = _sum_class_weights(block, state, 0)
    P_after, N_after = _sum_class_weights(len(state.bounds) - block - 1, state, block + 1)
    plus_error = N_before + N_left + (P - P_left) + P_after  # if the left leaf predicts +1
    minus_error = P_before + P_left + (N - N_left) + N_after
    tree.values[0] = 1 if plus_error <= minus_error else -1
    tree.values[1] = -tree.values[0]
    return min(plus_error, minus_error), plus_error + minus_error


@base.update_weights.register
def _update_weights(
    state: Stump1dLearner, weights: Floats, tree: Trees, correct_factor: float, error_factor: float
) -> bool:
    split_block = state.last_split.block
    right_start = state.last_split.right_start
    a = correct_factor if tree.values[0] > 0 else error_factor
    b = error_factor if tree.values[0] > 0 else correct_factor
    for block in range(len(state.bounds)):
        state.positive_factors[block] *= a if block <= split_block else b
        state.negative_factors[block] *= b if block <= split_block else a
    # All of `split_block` now has the left side's factors, so correct its right side.
    right_weights = weights[right_start : state.block_starts[split_block + 1]]
    positive_ratio = b / a
    negative_ratio = a / b
    for i in range(len(right_weights)):
        right_weights[i] *= positive_ratio if right_weights[i] > 0 else negative_ratio
    _scan_block(state, weights, split_block)
    return True


@base.flush_weights.register
@base.reset_learner.register
def _scan_all_blocks(state: Stump1dLearner, weights: Floats) -> None:
    for block in range(len(state.bounds)):
        _scan_block(state, weights, block)
