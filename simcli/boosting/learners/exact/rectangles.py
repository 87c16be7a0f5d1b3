"""Rectangles ±(2·∏ 1[x_j ≤ ξ_j] − 1), stored as a chain of splits whose leaf 0 is the rectangle.

In two dimensions the best rectangle is a quadrant. In more, coordinate ascent moves the corner ξ
from the best stump, and the exact learner then searches all corners for a better one. Split s cuts
`feature_order[s]`: the order of the splits decides where the cuts are centered, so it is random.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.base import fit_weak_learner
from simcli.boosting.learners.exact import quadrants, sorted_points
from simcli.boosting.learners.exact.orthants import BoxStack, create_box_stack, find_best_corner
from simcli.boosting.learners.exact.sorted_points import MIN_RELATIVE_GAIN, SortedPoints
from simcli.boosting.trees.tree import Trees
from simcli.jit import inline_kernel


class QuadrantLearner(NamedTuple):
    points: SortedPoints
    grid: quadrants.BinGrid


class AscentLearner(NamedTuple):
    points: SortedPoints


class OrthantLearner(NamedTuple):
    points: SortedPoints
    stack: BoxStack


def create_rectangle_learner(
    columns: Floats, exact: bool, random_state: Ints
) -> QuadrantLearner | AscentLearner | OrthantLearner:
    points = sorted_points.sort_points(columns, random_state)
    d, n = points.order.shape
    if d == 2:
        return QuadrantLearner(points, quadrants.create_grid(points, side_count=1))
    return OrthantLearner(points, create_box_stack(d, n)) if exact else AscentLearner(points)


@inline_kernel
def _start_round(points: SortedPoints, weights: Floats, tree: Trees) -> tuple[float, float]:
    """Assign features to the splits, and sum the point `weights` by site. Return (S/2, mass)."""
    sorted_points.shuffle_features(points)
    for split in range(len(tree.cuts)):
        tree.features[split] = points.feature_order[split]
    sorted_points.gather_weights(points, weights)
    return sorted_points.compute_half_sum_and_mass(len(points.weights), points.weights)


@inline_kernel
def _finish_rectangle(points: SortedPoints, weights: Floats, tree: Trees) -> tuple[float, float]:
    """Center the cuts, choose the better sign, and return as `fit_weak_learner` does."""
    sorted_points.center_cuts(points, tree)
    tree.values[1:] = -1
    error, total = sorted_points.sum_errors(len(weights), points, weights, tree)
    if 2 * error > total:
        tree.values[0] = -1
        tree.values[1:] = 1
    return min(error, total - error), total


@inline_kernel
def _move_cut(points: SortedPoints, tree: Trees, split: int, cut: float) -> None:
    """Set one cut. During the ascent, `site_leaves` counts the cuts that exclude each site."""
    x = points.columns[tree.features[split]]
    old_cut = tree.cuts[split]
    site_leaves = points.site_leaves
    if cut != old_cut:
        for site in range(len(x)):
            site_leaves[site] = site_leaves[site] + (x[site] > cut) - (x[site] > old_cut)
    tree.cuts[split] = cut


@inline_kernel
def _run_ascent(points: SortedPoints, tree: Trees, half_sum: float, min_gain: float) -> float:
    """Move one cut at a time until none improves the score by `min_gain`. Return that score."""
    d = len(tree.cuts)
    points.site_leaves[:] = 0
    best_score, feature, cut = sorted_points.find_best_stump(points, 0, half_sum, min_gain)
    split = 0
    while tree.features[split] != feature:
        split += 1
    _move_cut(points, tree, split, cut)
    optimal_cut_count = 1
    while optimal_cut_count < d:
        split = (split + 1) % d
        optimal_cut_count += 1
        old_cut = tree.cuts[split]
        _move_cut(points, tree, split, math.inf)
        feature = points.feature_order[split]
        score, cut = sorted_points.find_best_prefix(points, feature, 0, half_sum)
        is_better = score > best_score + min_gain
        if is_better:
            best_score = score
            optimal_cut_count = 1
        _move_cut(points, tree, split, cut if is_better else old_cut)
    return best_score


@fit_weak_learner.register
def fit_by_ascent(state: AscentLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    half_sum, mass = _start_round(state.points, weights, tree)
    _run_ascent(state.points, tree, half_sum, MIN_RELATIVE_GAIN * mass)
    return _finish_rectangle(state.points, weights, tree)


@fit_weak_learner.register
def fit_quadrant(state: QuadrantLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    points, grid = state
    half_sum, mass = _start_round(points, weights, tree)
    quadrants.quantize_weights(grid, points.weights, mass)
    pair = points.feature_order[0], points.feature_order[1]
    best = quadrants.Region(abs(half_sum), pair[0], math.inf, 0, pair[1], math.inf)  # a constant
    best = quadrants.find_best_quadrant(grid, points, points.weights, pair, half_sum, mass, best)
    tree.cuts[1] = best.second_cut
    # The first cut is used only if it excludes a site that the second includes.
    rank_above = np.searchsorted(points.values[pair[0], :-1], best.first_cut, "right")
    for site in points.order[pair[0], rank_above:]:
        if points.columns[pair[1], site] <= best.second_cut:
            tree.cuts[0] = best.first_cut
            break
    return _finish_rectangle(points, weights, tree)


@fit_weak_learner.register
def fit_orthant(state: OrthantLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    points, stack = state
    half_sum, mass = _start_round(points, weights, tree)
    score = _run_ascent(points, tree, half_sum, MIN_RELATIVE_GAIN * mass)
    d, n = points.order.shape
    for axis in range(d):  # box 0 contains all corners, so every site is undecided on every axis
        feature = points.feature_order[axis]
        stack.features[axis] = feature
        for rank in range(n):
            stack.sites[axis * n + rank] = points.order[feature, rank]
        stack.list_starts[0, axis + 1] = (axis + 1) * n
        stack.lower_corners[0, axis] = -math.inf
    stack.list_starts[0, 0] = 0
    stack.base_sums[0] = -half_sum
    stack.undecided_counts[: d * n] = d
    if find_best_corner(stack, points, points.weights, score, MIN_RELATIVE_GAIN * mass) > score:
        for axis in range(d):
            tree.cuts[axis] = stack.best_corner[axis]
    return _finish_rectangle(points, weights, tree)
