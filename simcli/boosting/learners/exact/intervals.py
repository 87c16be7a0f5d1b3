"""The optimal tree in one dimension: intervals of alternating sign, by dynamic programming."""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.boosting.learners.base import fit_weak_learner
from simcli.boosting.learners.exact import sorted_points
from simcli.boosting.trees.tree import Trees
from simcli.jit import inline_kernel


class IntervalLearner(NamedTuple):
    """An axis of length 2 is the sign σ of the last interval: +1, then −1."""

    points: sorted_points.SortedPoints
    prefix_sums: Floats  # (n,): C, the sum of the weights up to each rank
    gains: Floats  # (2, n): the best correlation up to each rank, minus σC
    is_cut: Bools  # (cuts, 2, n): whether that optimum has its last cut just after the rank


def create_interval_learner(columns: Floats, leaves: int, random_state: Ints) -> IntervalLearner:
    points = sorted_points.sort_points(columns, random_state)
    n = len(points.weights)
    is_cut = np.empty((leaves - 1, 2, n), np.bool_)
    return IntervalLearner(points, np.empty(n), np.empty((2, n)), is_cut)


@inline_kernel
def _fill_table(state: IntervalLearner) -> int:
    """Allow one more cut in each pass. Return the index of the optimal tree's last sign."""
    order = state.points.order[0]
    plus_gains = state.gains[0]
    minus_gains = state.gains[1]
    total = 0.0
    for rank in range(len(order)):
        total += state.points.weights[order[rank]]
        state.prefix_sums[rank] = total
        plus_gains[rank] = 0.0
        minus_gains[rank] = 0.0
    for cut_index in range(len(state.is_cut)):
        sorted_points.count_visits(state.points, len(order))
        is_cut_to_plus = state.is_cut[cut_index, 0]
        is_cut_to_minus = state.is_cut[cut_index, 1]
        best_plus = 0.0
        best_minus = 0.0
        for rank in range(len(order)):
            plus_candidate = minus_gains[rank] - 2 * state.prefix_sums[rank]
            minus_candidate = plus_gains[rank] + 2 * state.prefix_sums[rank]
            is_cut_to_plus[rank] = plus_candidate > best_plus
            is_cut_to_minus[rank] = minus_candidate > best_minus
            best_plus = max(best_plus, plus_candidate)
            best_minus = max(best_minus, minus_candidate)
            plus_gains[rank] = best_plus
            minus_gains[rank] = best_minus
    return int(minus_gains[-1] - total > plus_gains[-1] + total)


@fit_weak_learner.register
def fit_intervals(state: IntervalLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    sorted_points.gather_weights(state.points, weights)
    sign_index = _fill_table(state)
    rank = len(state.prefix_sums) - 1
    for split in range(len(tree.cuts)):  # backtrack from the highest cut
        while rank >= 0 and not state.is_cut[len(tree.cuts) - 1 - split, sign_index, rank]:
            rank -= 1
        tree.cuts[split] = state.points.values[0, rank] if rank >= 0 else math.inf
        sign_index = 1 - sign_index
    return sorted_points.finish_tree(state.points, weights, tree)
