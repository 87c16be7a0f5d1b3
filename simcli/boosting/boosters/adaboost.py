"""AdaBoost (Jiang's section 2) and majority vote, whose weights exp(−zF) change by multiplication.

`run_rounds` is the algorithm, and the rest keeps it exact in floating point. Over a long path some
weights would underflow, although a later round may need them. So a weight is clamped to a floor,
and its true value is the stored one times exp(`log_corrections`).
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.boosting.boosters.losses.exponential import Exponential
from simcli.boosting.boosters.state import (
    MIN_ACCURATE_ERROR,
    MIN_EDGE,
    BoosterState,
    SegmentBuffers,
    compute_dominant_step,
    predict_fitted_tree,
    predict_tree,
)
from simcli.boosting.learners.base import (
    Learner,
    fit_weak_learner,
    flush_weights,
    reset_learner,
    update_weights,
)
from simcli.boosting.trees.tree import Trees, get_tree, scale_leaves
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.jit.math import exp, log

LOSS = Exponential()
MIN_WEIGHT = 1e-100  # the floor, as a fraction of the total weight
MAX_LOG_DRIFT = 92.0  # a factor of 1e40, within which a clamped weight stays negligible and normal


class WeightState(NamedTuple):
    common: BoosterState  # its unit makes the total weight 1, so `log_unit` is the log cost
    weights: Floats  # (n,) signed by the label
    log_corrections: Floats  # (n,) negative for a clamped weight, and otherwise 0


def create_weight_state(common: BoosterState, weights: Floats) -> WeightState:
    return WeightState(common, weights.copy(), np.zeros(len(weights)))


@no_alloc_kernel
def run_rounds(
    state: WeightState, shrinkage: float, fixed_alpha: float, learner: Learner, out: SegmentBuffers
) -> int:
    """`fixed_alpha` is majority vote's α, and 0 for AdaBoost."""
    if state.common.scalars.log_drift == math.inf:
        renormalize_weights(state)
        reset_learner(learner, state.weights)
    for t in range(len(out.log_costs)):
        # Step 2(a): the hypothesis f with the minimum weighted error ε.
        tree = get_tree(out.trees, t)
        error_weight, total = fit_weak_learner(learner, state.weights, tree)
        if error_weight < MIN_ACCURATE_ERROR * total and not fixed_alpha:
            error_weight = _sum_error_weight(state, learner, tree)
        error = error_weight / total
        out.weighted_errors[t] = error
        if not fixed_alpha and (0.5 - error < MIN_EDGE or error == 0):
            alpha = compute_dominant_step(state.common) if error == 0 else 0.0
            scale_leaves(tree, alpha)
            out.log_costs[t] = state.common.scalars.log_unit - alpha
            return t

        # Step 2(b): F += α·f, with α = ½ ln((1 − ε)/ε). F is implicit in the weights.
        alpha = fixed_alpha or shrinkage * LOSS.compute_step(1 - error, error)
        # The square root equals exp(α), and is faster.
        growth = exp(alpha) if fixed_alpha or shrinkage < 1 else math.sqrt((1 - error) / error)
        cost_ratio = (1 - error) / growth + error * growth
        correct_factor = 1 / (growth * cost_ratio * total)
        _scale_weights(state, learner, tree, correct_factor, growth / (cost_ratio * total))
        scale_leaves(tree, alpha)
        out.log_costs[t] = record_step(state, learner, alpha, cost_ratio)
    return len(out.log_costs)


@inline_kernel
def _sum_error_weight(state: WeightState, learner: Learner, tree: Trees) -> float:
    flush_weights(learner, state.weights)
    predict_fitted_tree(state.common, learner, tree)
    weights = state.weights
    error_weight = 0.0
    for i in range(len(weights)):
        error_weight += abs(weights[i]) * (weights[i] * state.common.f[i] < 0)
    return error_weight


@inline_kernel
def _scale_weights(
    state: WeightState, learner: Learner, tree: Trees, correct_factor: float, error_factor: float
) -> None:
    weights = state.weights
    if not update_weights(learner, weights, tree, correct_factor, error_factor):
        predict_tree(state.common, tree)
        for i in range(len(weights)):
            weights[i] *= error_factor if weights[i] * state.common.f[i] < 0 else correct_factor


@inline_kernel
def record_step(state: WeightState, learner: Learner, alpha: float, cost_ratio: float) -> float:
    """Record a step `alpha` that multiplied the cost by `cost_ratio`, and return the log cost."""
    scalars = state.common.scalars
    scalars.log_unit += log(cost_ratio)
    scalars.alpha_sum += alpha
    scalars.log_drift += 2 * alpha
    if scalars.log_drift > MAX_LOG_DRIFT:
        flush_weights(learner, state.weights)
        scalars.log_unit += renormalize_weights(state)
        reset_learner(learner, state.weights)
    return float(scalars.log_unit)


@inline_kernel
def renormalize_weights(state: WeightState) -> float:
    """Scale the weights to total 1, clamp them to `MIN_WEIGHT`, and return the old log total."""
    common, weights, corrections = state
    common.scalars.log_drift = 0.0
    total = 0.0
    for i in range(len(weights)):
        total += abs(weights[i]) * (exp(corrections[i]) if corrections[i] < 0 else 1.0)
    for i in range(len(weights)):
        if corrections[i] < 0 or abs(weights[i]) < MIN_WEIGHT * total:
            log_ratio = log(abs(weights[i])) - log(MIN_WEIGHT * total) + corrections[i]
            weights[i] = math.copysign(MIN_WEIGHT * exp(max(log_ratio, 0.0)), weights[i])
            corrections[i] = min(log_ratio, 0.0)
        else:
            weights[i] /= total
    return log(total)
