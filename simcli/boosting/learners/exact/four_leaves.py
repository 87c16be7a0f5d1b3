"""The exact maximizer over Jiang's H_tree(4), in two or more dimensions.

Given the root's cut and the tree's *topology*, each side of the cut is a smaller problem. Moving
the cut past sites of mass m changes a side's best correlation by at most m, so every root that is
solved bounds all others with its feature and topology. The root with the highest bound is solved
next, until no bound exceeds the best correlation found (Piyavskii, 1972).
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.base import fit_weak_learner
from simcli.boosting.learners.exact import sorted_points, three_leaves
from simcli.boosting.learners.exact.sorted_points import MIN_RELATIVE_GAIN, find_best_stump
from simcli.boosting.trees.tree import Trees
from simcli.jit import fastmath_kernel, inline_kernel

TOPOLOGY_COUNT = 3  # 0 has three leaves at or below the root's cut, and 1 has three above it
BALANCED = 2  # the topology with two leaves on each side


class FourLeafLearner(NamedTuple):
    subtree: three_leaves.ThreeLeafLearner
    side_weights: Floats  # (n,): the site weights on the side with three leaves, and 0 on the other
    prefix_sums: Floats  # (d, n): Σ weights up to each rank
    prefix_masses: Floats  # (d, n): Σ |weights| up to each rank
    bounds: Floats  # (d, topologies, n): on the correlation, with the root's cut after each rank
    max_bounds: Floats  # (d, topologies): the highest bound over the ranks
    next_ranks: Ints  # (d, topologies): the rank to solve next


def create_four_leaf_learner(columns: Floats, random_state: Ints) -> FourLeafLearner:
    subtree = three_leaves.create_three_leaf_learner(columns, random_state)
    d, n = subtree.points.order.shape
    return FourLeafLearner(
        subtree=subtree,
        side_weights=np.empty(n),
        prefix_sums=np.empty((d, n)),
        prefix_masses=np.empty((d, n)),
        bounds=np.empty((d, TOPOLOGY_COUNT, n)),
        max_bounds=np.empty((d, TOPOLOGY_COUNT)),
        next_ranks=np.empty((d, TOPOLOGY_COUNT), np.int64),
    )


@inline_kernel
def _initialize_bounds(state: FourLeafLearner, feature: int) -> None:
    """Bound each root by assuming zero error on the sides that are split. Start at the median."""
    points = state.subtree.points
    order = points.order[feature]
    values = points.values[feature]
    prefix_sum = 0.0
    mass = 0.0
    for rank in range(len(order)):
        prefix_sum += points.weights[order[rank]]
        mass += abs(points.weights[order[rank]])
        state.prefix_sums[feature, rank] = prefix_sum
        state.prefix_masses[feature, rank] = mass
    median_rank = np.searchsorted(values, values[len(order) // 2], side="right") - 1
    for topology in range(TOPOLOGY_COUNT):
        bounds = state.bounds[feature, topology]
        for rank in range(len(order)):
            lower_mass = state.prefix_masses[feature, rank]
            side_mass = mass - lower_mass if topology else lower_mass
            split_mass = mass if topology == BALANCED else side_mass
            bound = split_mass + _get_leaf_correlation(state.prefix_sums[feature], topology, rank)
            bounds[rank] = bound if values[rank] < values[rank + 1] else -math.inf
        state.max_bounds[feature, topology] = mass
        state.next_ranks[feature, topology] = median_rank


@inline_kernel
def _get_leaf_correlation(prefix_sums: Floats, topology: int, rank: int) -> float:
    """Return the correlation on the side of the root that is a single leaf, or 0 if neither is."""
    if topology == BALANCED:
        return 0.0
    return float(abs(prefix_sums[rank] - (prefix_sums[-1] if topology == 0 else 0.0)))


@inline_kernel
def _solve_root(
    state: FourLeafLearner, feature: int, topology: int, rank: int, tree: Trees, threshold: float
) -> float:
    """Return the best correlation with this root, and write `tree` if it exceeds `threshold`."""
    points = state.subtree.points
    prefix_sums = state.prefix_sums[feature]
    x = points.columns[feature]
    cut = points.values[feature, rank]
    if topology == BALANCED:
        for site in range(len(x)):
            points.site_leaves[site] = x[site] > cut
        min_gain = MIN_RELATIVE_GAIN * state.prefix_masses[feature, -1]
        lower = find_best_stump(points, 0, prefix_sums[rank] / 2, min_gain)
        upper = find_best_stump(points, 1, (prefix_sums[-1] - prefix_sums[rank]) / 2, min_gain)
        correlation = 2 * (lower[0] + upper[0])
        if correlation > threshold:
            tree.parents[1] = 0
            _, tree.features[1], tree.cuts[1] = lower
            tree.parents[2] = 1
            _, tree.features[2], tree.cuts[2] = upper
    else:
        for site in range(len(x)):
            state.side_weights[site] = points.weights[site] * ((x[site] > cut) == topology)
        region = three_leaves.find_best_region(state.subtree, state.side_weights)
        correlation = 2 * region.score + _get_leaf_correlation(prefix_sums, topology, rank)
        if correlation > threshold:
            three_leaves.write_region(region, tree, 1, topology)
    if correlation > threshold:
        tree.features[0] = feature
        tree.cuts[0] = cut
    return correlation


@fastmath_kernel
def _tighten_bounds(
    state: FourLeafLearner, feature: int, topology: int, solved_rank: int, correlation: float
) -> None:
    """Close `solved_rank`, and apply the Lipschitz bound from its `correlation` to other ranks."""
    prefix_sums = state.prefix_sums[feature]
    prefix_masses = state.prefix_masses[feature]
    bounds = state.bounds[feature, topology]
    split_correlation = correlation - _get_leaf_correlation(prefix_sums, topology, solved_rank)
    split_side_count = 2 if topology == BALANCED else 1
    bounds[solved_rank] = -math.inf
    for rank in range(len(bounds)):
        max_change = split_side_count * abs(prefix_masses[rank] - prefix_masses[solved_rank])
        bound = split_correlation + max_change + _get_leaf_correlation(prefix_sums, topology, rank)
        bounds[rank] = min(bounds[rank], bound)
    max_bound = -math.inf
    next_rank = 0
    for rank in range(len(bounds)):
        if bounds[rank] > max_bound:
            max_bound = bounds[rank]
            next_rank = rank
    state.max_bounds[feature, topology] = max_bound
    state.next_ranks[feature, topology] = next_rank


@inline_kernel
def _find_highest_bound(state: FourLeafLearner) -> tuple[int, int]:
    """Return the (feature, topology) with the highest bound. `feature_order` breaks ties."""
    feature_order = state.subtree.points.feature_order
    best = (feature_order[0], 0)
    for feature in feature_order:
        for topology in range(TOPOLOGY_COUNT):
            if state.max_bounds[feature, topology] > state.max_bounds[best]:
                best = (feature, topology)
    return best


@fit_weak_learner.register
def fit_four_leaves(state: FourLeafLearner, weights: Floats, tree: Trees) -> tuple[float, float]:
    points = state.subtree.points
    sorted_points.shuffle_features(points)
    sorted_points.gather_weights(points, weights)
    for feature in range(len(points.columns)):
        _initialize_bounds(state, feature)
    region = three_leaves.find_best_region(state.subtree, points.weights)
    three_leaves.write_region(region, tree, 0, 0)
    min_gain = MIN_RELATIVE_GAIN * state.prefix_masses[0, -1]
    threshold = 2 * region.score + 2 * min_gain  # a fourth leaf must improve on three
    while True:
        feature, topology = _find_highest_bound(state)
        if state.max_bounds[feature, topology] <= threshold:
            return sorted_points.finish_tree(points, weights, tree)
        rank = state.next_ranks[feature, topology]
        correlation = _solve_root(state, feature, topology, rank, tree, threshold)
        threshold = correlation + min_gain if correlation > threshold else threshold
        _tighten_bounds(state, feature, topology, rank, correlation)
        sorted_points.count_visits(points, points.order.size)
