"""Real and Gentle AdaBoost (Friedman, Hastie and Tibshirani, 2000): a value for each leaf.

Least squares on the labels is the Gini criterion, and a round again multiplies each class of each
leaf by one factor. So these run on AdaBoost's weights, and reuse the leaves' histograms as it does.
"""

import math

from simcli.boosting.boosters.adaboost import WeightState, record_step, renormalize_weights
from simcli.boosting.boosters.state import MIN_EDGE, SegmentBuffers
from simcli.boosting.learners.base import reset_learner
from simcli.boosting.learners.greedy.grower import TreeGrower
from simcli.boosting.learners.greedy.histograms import NEGATIVE, POSITIVE
from simcli.boosting.learners.greedy.learner import grow_tree, sum_vote_errors, update_node_weights
from simcli.boosting.trees.tree import get_tree, scale_leaves
from simcli.jit import no_alloc_kernel
from simcli.jit.math import exp, log


@no_alloc_kernel
def run_rounds(
    state: WeightState, shrinkage: float, smoothing: float, grower: TreeGrower, out: SegmentBuffers
) -> int:
    """`smoothing` is Real AdaBoost's δ, and 0 for Gentle AdaBoost."""
    if state.common.scalars.log_drift == math.inf:
        renormalize_weights(state)
        reset_learner(grower, state.weights)
    for t in range(len(out.log_costs)):
        tree = get_tree(out.trees, t)
        node_count = grow_tree(grower, state.weights, tree)
        error_weight, total = sum_vote_errors(grower, node_count)
        out.weighted_errors[t] = error_weight / total

        tree.values[:] = 0.0
        max_abs_value = 0.0
        cost_ratio = 0.0
        for node in range(node_count):
            positive = grower.histograms.node_sums[node, POSITIVE] / total
            negative = grower.histograms.node_sums[node, NEGATIVE] / total
            if smoothing:
                value = 0.5 * log((positive + smoothing) / (negative + smoothing))
            elif positive + negative > 0:
                value = (positive - negative) / (positive + negative)
            else:
                value = 0.0
            tree.values[grower.nodes[node].leaf] = value
            max_abs_value = max(max_abs_value, abs(value))
            growth = exp(shrinkage * value)
            grower.weight_factors[node, POSITIVE] = 1 / growth
            grower.weight_factors[node, NEGATIVE] = growth
            cost_ratio += positive / growth + negative * growth
        if max_abs_value < MIN_EDGE:
            scale_leaves(tree, 0.0)
            out.log_costs[t] = state.common.scalars.log_unit
            return t

        scale_leaves(tree, shrinkage)
        update_node_weights(grower, state.weights, node_count, 1 / (cost_ratio * total))
        out.log_costs[t] = record_step(state, grower, shrinkage * max_abs_value, cost_ratio)
    return len(out.log_costs)
