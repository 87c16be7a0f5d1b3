"""The exact maximizer over Jiang's H_tree(3), in two or more dimensions.

A tree with three leaves separates one region from the rest: an interval of one feature, or a
quadrant of two. Every pair of features is searched for the region with the best score.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.base import fit_weak_learner
from simcli.boosting.learners.exact import quadrants, sorted_points
from simcli.boosting.learners.exact.quadrants import BinGrid, Region
from simcli.boosting.learners.exact.sorted_points import MIN_RELATIVE_GAIN, SortedPoints
from simcli.boosting.trees.tree import Trees
from simcli.jit import inline_kernel, no_alloc_kernel


class ThreeLeafLearner(NamedTuple):
    points: SortedPoints
    grid: BinGrid
    interval_bounds: Floats  # (d,): the upper bound on the scores of each feature's intervals


def create_three_leaf_learner(columns: Floats, random_state: Ints) -> ThreeLeafLearner:
    points = sorted_points.sort_points(columns, random_state)
    grid = quadrants.create_grid(points, side_count=2)
    return ThreeLeafLearner(points, grid, np.empty(len(columns)))


@inline_kernel
def _find_best_interval(
    points: SortedPoints, weights: Floats, feature: int, half_sum: float, best: Region
) -> Region:
    """Improve on `best` with an interval of `feature`. The best starts at an extreme prefix sum."""
    order = points.order[feature]
    values = points.values[feature]
    prefix_sum = 0.0
    max_sum = 0.0
    min_sum = 0.0
    cut_at_max = -math.inf
    cut_at_min = -math.inf
    for rank in range(len(order)):
        prefix_sum += weights[order[rank]]
        if values[rank] < values[rank + 1]:
            rise = prefix_sum - min_sum - half_sum
            fall = max_sum - prefix_sum + half_sum
            if max(rise, fall) > best.score:
                lower_cut = cut_at_min if rise > fall else cut_at_max
                best = Region(max(rise, fall), feature, lower_cut, 1, feature, values[rank])
            if prefix_sum > max_sum:
                max_sum = prefix_sum
                cut_at_max = values[rank]
            if prefix_sum < min_sum:
                min_sum = prefix_sum
                cut_at_min = values[rank]
    return best


@no_alloc_kernel
def find_best_region(state: ThreeLeafLearner, weights: Floats) -> Region:
    """Return the interval or quadrant with the best score for the site `weights`, of shape (n,)."""
    points, grid, interval_bounds = state
    d = len(points.columns)
    half_sum, mass = sorted_points.compute_half_sum_and_mass(len(weights), weights)
    best = Region(abs(half_sum), 0, math.inf, 0, 0, math.inf)
    quadrants.quantize_weights(grid, weights, mass)
    for i in range(d):
        for j in range(i + 1, d):
            pair = points.feature_order[i], points.feature_order[j]
            best = quadrants.find_best_quadrant(grid, points, weights, pair, half_sum, mass, best)
            if j == i + 1:  # these pairs cover every feature
                for axis in range(2):
                    bound = quadrants.bound_intervals(grid, pair, axis, half_sum, mass)
                    interval_bounds[pair[axis]] = bound
    # An interval wins a tie, since a quadrant's other cut may only separate a corner with no site.
    min_score = best.score - MIN_RELATIVE_GAIN * mass
    for feature in points.feature_order:
        if interval_bounds[feature] > min_score:
            incumbent = Region(min_score, *best[1:])
            interval = _find_best_interval(points, weights, feature, half_sum, incumbent)
            if interval.score > min_score:
                best = interval
                min_score = interval.score + MIN_RELATIVE_GAIN * mass
    return best


@inline_kernel
def write_region(region: Region, tree: Trees, split: int, leaf: int) -> None:
    """Divide `leaf` into three, by writing the cuts of `region` to `split` and `split + 1`."""
    tree.parents[split] = leaf
    tree.parents[split + 1] = split + 1 if region.side else leaf
    tree.features[split] = region.first_feature
    tree.features[split + 1] = region.second_feature
    tree.cuts[split] = region.first_cut
    tree.cuts[split + 1] = region.second_cut


@fit_weak_learner.register
def fit_three_leaves(state: ThreeLeafLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    sorted_points.shuffle_features(state.points)
    sorted_points.gather_weights(state.points, weights)
    write_region(find_best_region(state, state.points.weights), tree, 0, 0)
    return sorted_points.finish_tree(state.points, weights, tree)
