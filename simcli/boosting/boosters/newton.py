"""Gradient boosting (Friedman, 2001) and LogitBoost: a regression tree, then a Newton step by leaf.

In both, a leaf adds Σ residual / Σ Hessian over its points. Gradient boosting fits the tree to the
residuals, with the masses as sample weights. LogitBoost fits it to the response residual/Hessian,
clipped, with residual/response as sample weights, as Weka does. That is the Hessian unless the
response is clipped, and it leaves the gradient unbiased, so that F tends to the loss's minimizer.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.boosters.line_search import (
    BLOCK_SIZE,
    MAX_EXPONENT,
    MAX_LOG_DRIFT,
    MIN_EXPONENT,
    MarginState,
    recompute_exponentials,
    sum_costs,
)
from simcli.boosting.boosters.state import MIN_EDGE, SegmentBuffers, predict_tree
from simcli.boosting.learners.base import reset_learner
from simcli.boosting.learners.greedy.grower import TreeGrower, grow_from_root
from simcli.boosting.learners.greedy.histograms import (
    NEGATIVE,
    POSITIVE,
    SAMPLE_WEIGHT,
    Histograms,
    sum_values,
)
from simcli.boosting.learners.greedy.learner import (
    load_stump_table,
    select_stump_entry,
    sum_vote_errors,
)
from simcli.boosting.trees.tree import Trees, get_tree, scale_leaves
from simcli.jit import inline_kernel, no_alloc_kernel, noinline_kernel
from simcli.jit.math import exp, log

MAX_RESPONSE = 2.0  # LogitBoost clips its response to ±4, which is this on the scale of F
# A leaf of confident errors has a Hessian near 0. With a larger step than this, F would lose the
# digits that decide its sign elsewhere.
MAX_STEP = 1e6
MAX_ROUNDS_SINCE_RESET = 200  # bounds the rounding errors that the exponentials accumulate
MIN_EXPONENTIAL = 1e-52  # about exp(MIN_EXPONENT)
MIN_COST = 1e-20  # down to this cost, MIN_EXPONENTIAL is negligible
ACCUMULATORS = 16  # for each leaf, so that an addition does not depend on the previous one
# Knuth's linear congruential generator for MMIX, of which only the high bits are used.
LCG_MULTIPLIER = np.uint64(6364136223846793005)
LCG_INCREMENT = np.uint64(1442695040888963407)


class NewtonState(NamedTuple):
    margin_state: MarginState
    hessians: Floats  # (n,) times |mass|; LogitBoost writes the grower's `sample_weight` instead
    hessian_sums: Floats  # (nodes, ACCUMULATORS)
    steps: Floats  # (nodes, 2) by class: what the round adds to zF
    factors: Floats  # (nodes, 2) by class: what it multiplies exp(−zF) by
    shrinkage: float
    is_logitboost: bool
    subsample_size: int
    lcg_state: Ints  # (1,) uint64


def create_newton_state(margin_state: MarginState, **options: Any) -> NewtonState:
    """`options` are the fields of `NewtonState` from `shrinkage` on."""
    node_count = len(margin_state.common.last_split) + 1  # one is for the out-of-bag points
    hessians = np.empty(len(margin_state.margins))
    hessian_sums = np.zeros((node_count, ACCUMULATORS))
    steps, factors = np.empty((2, node_count, 2))
    return NewtonState(margin_state, hessians, hessian_sums, steps, factors, **options)


@no_alloc_kernel
def run_rounds(state: NewtonState, grower: TreeGrower, out: SegmentBuffers) -> int:
    common, _, masses, margins, _, residuals = state.margin_state
    n = len(state.hessians)
    if common.scalars.rounds_since_reset == math.inf:
        for i in range(n):
            grower.histograms.sample_weight[i] = abs(masses[i])
        _apply_steps(state, grower.histograms, 0)
    for t in range(len(out.log_costs)):
        tree = get_tree(out.trees, t)
        _draw_subsample(state, grower.histograms.member_bitsets[0, : (n + 63) // 64])
        # The index len(grower.nodes) is no node's, and marks the out-of-bag points.
        grower.histograms.node_indices[:] = 0 if state.subsample_size == n else len(grower.nodes)
        reset_learner(grower, residuals)
        node_count = grow_from_root(grower, residuals, state.subsample_size, tree)
        error_weight, total = sum_vote_errors(grower, node_count)
        out.weighted_errors[t] = error_weight / total if total else 0.5

        max_abs_step = _set_leaf_values(state, grower, node_count, tree)
        has_no_edge = max_abs_step < MIN_EDGE and state.subsample_size == n
        scale_leaves(tree, 0.0 if has_no_edge else state.shrinkage)
        for node in range(node_count):
            for label in range(2):
                step = tree.values[grower.nodes[node].leaf] * (1 if label == POSITIVE else -1)
                state.steps[node, label] = step
                state.factors[node, label] = exp(-step)
        if state.subsample_size < n:  # the out-of-bag points are in no node
            predict_tree(common, tree)
            for i in range(n):
                margins[i] += common.f[i] * math.copysign(1.0, masses[i])
            node_count = 0
        out.log_costs[t] = _apply_steps(state, grower.histograms, node_count)
        if has_no_edge:
            return t
    return len(out.log_costs)


@inline_kernel
def _apply_steps(state: NewtonState, histograms: Histograms, node_count: int) -> float:
    """Add the steps of `node_count` nodes to the margins, update derivatives, return the log cost.

    The exponentials are updated by multiplication. They are recomputed if `node_count` is 0, if
    one is out of range, or after `MAX_ROUNDS_SINCE_RESET` rounds.
    """
    common, _, masses, margins, exponentials, _ = state.margin_state
    scalars = common.scalars
    n = len(state.hessians)
    scalars.rounds_since_reset += 1
    while True:
        min_margin = 0.0
        if node_count == 0:
            min_margin = recompute_exponentials(state.margin_state)
            scalars.rounds_since_reset = 0.0
        is_stale = scalars.rounds_since_reset > MAX_ROUNDS_SINCE_RESET
        cost = 0.0
        max_descent = 0.0
        for start in range(0, n, BLOCK_SIZE):
            node_indices = histograms.node_indices[start : start + BLOCK_SIZE]
            _update_margins(state, node_indices, start, node_count)
            block_max_descent, is_out_of_range = _update_derivatives(state, histograms, start)
            max_descent = max(max_descent, block_max_descent)
            is_stale = is_stale or is_out_of_range
            cost += sum_costs(min(BLOCK_SIZE, n - start), masses[start:], exponentials[start:])[0]
        if node_count == 0 or not (is_stale or cost < MIN_COST):
            break
        node_count = 0
    histograms.max_abs_response[0] = MAX_RESPONSE if state.is_logitboost else max_descent
    if min_margin >= -MAX_EXPONENT:
        return float(log(cost) + scalars.log_unit)
    # Some exponentials are clamped to their maximum, so no multiplicative update is valid.
    scalars.rounds_since_reset = MAX_ROUNDS_SINCE_RESET
    cost = 0.0
    for i in range(n):
        cost += abs(masses[i]) * exp(min_margin - margins[i])
    return log(cost) - min_margin


@noinline_kernel
def _update_margins(state: NewtonState, node_indices: Ints, start: int, node_count: int) -> None:
    """Apply `steps` and `factors` to the block of points from `start`, with its `node_indices`."""
    masses = state.margin_state.masses[start:]
    margins = state.margin_state.margins[start:]
    exponentials = state.margin_state.exponentials[start:]
    if node_count == 2:
        steps = load_stump_table(state.steps)
        factors = load_stump_table(state.factors)
        for i in range(len(node_indices)):
            margins[i] += select_stump_entry(steps, node_indices[i], masses[i])
            exponentials[i] *= select_stump_entry(factors, node_indices[i], masses[i])
    elif node_count:
        for i in range(len(node_indices)):
            table_index = node_indices[i], np.uint64(masses[i] < 0)
            margins[i] += state.steps[table_index]
            exponentials[i] *= state.factors[table_index]


@noinline_kernel
def _update_derivatives(
    state: NewtonState, histograms: Histograms, start: int
) -> tuple[float, bool]:
    """Set a block's residuals and Hessians. Return its maximum |L′|, and whether an exponential is
    out of range: above its maximum, or well above its minimum after it was flushed to 0.
    """
    common, loss, masses, margins, exponentials, residuals = state.margin_state
    hessians = histograms.sample_weight if state.is_logitboost else state.hessians
    unit = common.scalars.unit
    shift = -common.scalars.log_unit
    max_descent_bits = np.int64(0)  # an integer maximum can be vectorized
    out_of_range_count = 0
    for i in range(np.uint64(start), np.uint64(min(start + BLOCK_SIZE, len(margins)))):
        margin = margins[i]
        mass = masses[i]
        exponential = exponentials[i]
        exponential = 0.0 if shift - margin < MIN_EXPONENT else exponential
        exponentials[i] = exponential
        exponent_limit = MAX_EXPONENT if exponential else MIN_EXPONENT + MAX_LOG_DRIFT
        out_of_range_count += shift - margin > exponent_limit
        descent, hessian = loss.compute_derivatives(margin, max(exponential, MIN_EXPONENTIAL), unit)
        if state.is_logitboost:
            hessian = max(hessian, abs(descent) / MAX_RESPONSE)
        residuals[i] = mass * descent
        hessians[i] = abs(mass) * hessian
        max_descent_bits = max(max_descent_bits, np.float64(abs(descent)).view(np.int64))
    return np.int64(max_descent_bits).view(np.float64), out_of_range_count > 0


@inline_kernel
def _draw_subsample(state: NewtonState, bitset: Ints) -> None:
    """Set the bits of a uniformly random subset of `subsample_size` points.

    Each point in turn is selected with probability needed/remaining (Knuth's selection sampling).
    """
    needed = state.subsample_size
    remaining = len(state.hessians)
    lcg_state = state.lcg_state[0]
    for word in range(len(bitset)):
        bit_count = min(remaining, 64)
        bits = np.uint64(0)
        if needed == remaining:
            bits = ~bits >> np.uint64(64 - bit_count)
            needed -= bit_count
        else:
            for bit in range(bit_count):
                lcg_state = lcg_state * LCG_MULTIPLIER + LCG_INCREMENT
                uniform = np.int64(lcg_state >> np.uint64(11)) * 2.0**-53
                is_selected = int(uniform * (remaining - bit)) < needed
                bits |= np.uint64(is_selected) << np.uint64(bit)
                needed -= is_selected
        bitset[word] = bits
        remaining -= bit_count
    state.lcg_state[0] = lcg_state


@noinline_kernel
def _sum_by_node(values: Floats, node_indices: Ints, sums: Floats) -> None:
    flat_sums = sums.reshape(sums.size)
    for i in range(len(node_indices)):
        flat_sums[np.uint64(node_indices[i] * ACCUMULATORS + (i & (ACCUMULATORS - 1)))] += values[i]


@inline_kernel
def _set_leaf_values(state: NewtonState, grower: TreeGrower, node_count: int, tree: Trees) -> float:
    """Set each leaf of `tree` to its Newton step, and return the maximum absolute step."""
    tree.values[:] = 0.0
    max_abs_step = 0.0
    if not state.is_logitboost:
        state.hessian_sums[:node_count] = 0.0
        _sum_by_node(state.hessians, grower.histograms.node_indices, state.hessian_sums)
    for node in range(node_count):
        sums = grower.histograms.node_sums[node]
        residual = sums[POSITIVE] - sums[NEGATIVE]
        hessian = sum_values(ACCUMULATORS, state.hessian_sums[node])[0]
        hessian = sums[SAMPLE_WEIGHT] if state.is_logitboost else hessian
        step = min(max(residual / hessian, -MAX_STEP), MAX_STEP) if residual else 0.0
        tree.values[grower.nodes[node].leaf] = step
        max_abs_step = max(max_abs_step, abs(step))
    return max_abs_step
