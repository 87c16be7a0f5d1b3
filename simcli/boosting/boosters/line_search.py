"""The sequential fits of Jiang's section 3, for any `Loss`.

The learner receives the negative gradient as signed weights, and α comes from an exact line search.
Both the logistic gradient and the exponential cost need exp(−zF), which is too slow to evaluate in
every round. It is updated by multiplication, and periodically recomputed from the margins zF.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.boosting.boosters.losses.base import Loss
from simcli.boosting.boosters.state import (
    MIN_ACCURATE_ERROR,
    MIN_EDGE,
    BoosterState,
    SegmentBuffers,
    compute_dominant_step,
    predict_fitted_tree,
)
from simcli.boosting.learners.base import Learner, fit_weak_learner, reset_learner
from simcli.boosting.trees.tree import get_tree, scale_leaves
from simcli.jit import fastmath_kernel, inline_kernel, no_alloc_kernel, noinline_kernel
from simcli.jit.math import exp, log
from simcli.jit.reductions import simd_reduction

MAX_LOG_DRIFT = 20.0
# The exponentials are clamped by these three, so that their squares stay in range.
MIN_EXPONENT = -120.0
MAX_EXPONENT = 330.0
MAX_TRIAL_EXPONENTIAL = 1e150
MAX_ITERATIONS = 200  # bisection alone would need 60
STEP_TOLERANCE = 1e-7  # after a Newton step this small, the error is its square
MAX_LINEAR_EDGE = 0.01  # below it 2·edge approximates log(correct/incorrect), and is faster
BLOCK_SIZE = 1024  # points that stay in the cache through all the passes of a step
# Σ|residual| where f has the residual's sign ("correct") and where not, then Σ Hessian likewise.
DerivativeSums = tuple[float, float, float, float]


class MarginState(NamedTuple):
    common: BoosterState
    loss: Loss
    masses: Floats  # (n,) signed by the label; their absolute values sum to 1
    margins: Floats  # (n,) zF
    exponentials: Floats  # (n,) exp(−zF) / unit
    residuals: Floats  # (n,) the pseudo-residual −∂L/∂F, times |mass|


def create_margin_state(common: BoosterState, loss: Loss, weights: Floats) -> MarginState:
    return MarginState(common, loss, weights / np.abs(weights).sum(), *np.zeros((3, len(weights))))


@no_alloc_kernel
def run_rounds(state: MarginState, shrinkage: float, learner: Learner, out: SegmentBuffers) -> int:
    if state.common.scalars.log_drift == math.inf:
        _apply_step(state, 0.0)
    for t in range(len(out.log_costs)):
        # Step 2(a): the hypothesis f that is most correlated with the residuals.
        tree = get_tree(out.trees, t)
        reset_learner(learner, state.residuals)
        incorrect, total = fit_weak_learner(learner, state.residuals, tree)
        predict_fitted_tree(state.common, learner, tree)
        correct = total - incorrect
        sums = (0.0, 0.0, 0.0, 0.0)
        is_inaccurate = incorrect < MIN_ACCURATE_ERROR * total
        if is_inaccurate or math.isnan(state.loss.compute_step(correct, incorrect)):
            sums = _sum_derivatives(len(state.margins), state, 0.0, 1.0, state.common.scalars.unit)
            correct, incorrect = sums[:2]
        error = incorrect / (correct + incorrect) if correct + incorrect else 0.5
        out.weighted_errors[t] = error

        # Step 2(b): F += α·f, with the α that minimizes the mean loss.
        has_no_edge = 0.5 - error < MIN_EDGE
        step = 0.0 if has_no_edge else state.loss.compute_step(correct, incorrect)
        step = _search_step(state, sums) if math.isnan(step) else step
        alpha = compute_dominant_step(state.common) if step == math.inf else shrinkage * step
        scale_leaves(tree, alpha)
        out.log_costs[t] = _apply_step(state, alpha)
        if has_no_edge or step == math.inf:
            return t
    return len(out.log_costs)


@simd_reduction
def _sum_derivatives(
    i: int, state: MarginState, alpha: float, growth: float, unit: float
) -> DerivativeSums:
    """Return point i's terms after a trial step `alpha`, where `growth` is exp(`alpha`)."""
    agrees = (state.common.f[i] > 0) == (state.masses[i] > 0)
    mass = abs(state.masses[i])
    margin = state.margins[i] + (alpha if agrees else -alpha)
    factor = 1 / growth if agrees else growth
    exponential = min(state.exponentials[i] * factor, MAX_TRIAL_EXPONENTIAL)
    descent, hessian = state.loss.compute_derivatives(margin, exponential, unit)
    weight = mass * abs(descent)
    slope = mass * hessian
    return (weight, 0.0, slope, 0.0) if agrees == (descent > 0) else (0.0, weight, 0.0, slope)


@noinline_kernel
def _search_step(state: MarginState, sums: DerivativeSums) -> float:
    """Find the α at which f has no edge, by Newton's method in a bracket, from `sums` at α = 0.

    It solves log(correct/incorrect) = 0, which is linear in α for the exponential loss.
    """
    alpha = 0.0
    low = 0.0
    high = -MIN_EXPONENT
    for _ in range(MAX_ITERATIONS):
        correct, incorrect, correct_slope, incorrect_slope = sums
        low = alpha if correct > incorrect else low
        high = high if correct > incorrect else alpha
        edge = (correct - incorrect) / (correct + incorrect)
        log_ratio = 2 * edge if abs(edge) < MAX_LINEAR_EDGE else log(correct / incorrect)
        step = log_ratio / (correct_slope / correct + incorrect_slope / incorrect)
        if abs(step) < STEP_TOLERANCE:
            return alpha + step
        alpha = alpha + step if low < alpha + step < high else (low + high) / 2
        n = len(state.margins)
        sums = _sum_derivatives(n, state, alpha, exp(alpha), state.common.scalars.unit)
    return alpha


@noinline_kernel
def _apply_step(state: MarginState, alpha: float) -> float:
    """Add `alpha`·f to F, update the residuals, and return the log cost."""
    common, loss, masses, margins, exponentials, residuals = state
    scalars = common.scalars
    scalars.alpha_sum += alpha
    scalars.log_drift += alpha
    while True:
        growth = exp(alpha)
        unit = scalars.unit
        cost = 0.0
        for start in range(0, len(margins), BLOCK_SIZE):
            stop = min(start + BLOCK_SIZE, len(margins))
            for i in range(np.uint64(start), np.uint64(stop)):
                agrees = (common.f[i] > 0) == (masses[i] > 0)
                margin = margins[i] + (alpha if agrees else -alpha)
                margins[i] = margin
                exponential = exponentials[i] * (1 / growth if agrees else growth)
                exponentials[i] = exponential
                residuals[i] = masses[i] * loss.compute_derivatives(margin, exponential, unit)[0]
            cost += sum_costs(stop - start, masses[start:], exponentials[start:])[0]
        if scalars.log_drift <= MAX_LOG_DRIFT:
            return float(log(cost) + scalars.log_unit)
        recompute_exponentials(state)
        alpha = 0.0


@fastmath_kernel
def _find_minimum(values: Floats) -> float:
    minimum = math.inf
    for i in range(len(values)):
        minimum = min(minimum, values[i])
    return minimum


@inline_kernel
def recompute_exponentials(state: MarginState) -> float:
    """Return the minimum margin m. The exponentials' new unit is exp(−m) if m > 0, and else 1."""
    common, _, _, margins, exponentials, _ = state
    min_margin = _find_minimum(margins)
    shift = max(min_margin, 0.0)
    for i in range(len(margins)):
        exponentials[i] = exp(min(max(shift - margins[i], MIN_EXPONENT), MAX_EXPONENT))
    common.scalars.unit = exp(-shift)
    common.scalars.log_unit = -shift
    common.scalars.log_drift = 0.0
    return min_margin


@simd_reduction
def sum_costs(i: int, masses: Floats, exponentials: Floats) -> tuple[float]:
    return (abs(masses[i]) * exponentials[i],)
