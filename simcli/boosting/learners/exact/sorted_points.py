"""Sites sorted along each feature, and the linear scans that the exact learners share.

Points are merged into sites because a population has each node twice, with weights that nearly
cancel: a bound that treated the two separately would prune nothing.

The learners visit the features in `feature_order`, shuffled in every round, and keep the first of
the hypotheses whose scores differ by less than `MIN_RELATIVE_GAIN`. That breaks ties at random.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.preprocessing import compute_sort_order
from simcli.boosting.randomness import shuffle_indices
from simcli.boosting.trees.tree import Trees, compute_midpoint, prune_tree
from simcli.jit import inline_kernel
from simcli.jit.reductions import simd_reduction
from simcli.jit.signals import check_signals

MIN_RELATIVE_GAIN = 1e-14  # of the mass; a smaller gain may be rounding error, and is ignored
VISITS_PER_SIGNAL_CHECK = 2**24  # about 0.1 s of work, since a check may have to wait for the GIL


class SortedPoints(NamedTuple):
    point_sites: Ints  # (points,): the site of each point
    columns: Floats  # (d, n): the coordinates of the sites
    order: Ints  # (d, n): the site at each rank
    values: Floats  # (d, n + 1): the coordinate at each rank, followed by infinity
    weights: Floats  # (n,): the weight of each site in this round
    site_leaves: Ints  # (n,): scratch for the leaf of each site
    visit_count: Ints  # (1,): sites visited since the last check for Ctrl-C
    feature_order: Ints  # (d,): this round's permutation of the features
    random_state: Ints  # the generator state of `shuffle_indices`


def sort_points(columns: Floats, random_state: Ints) -> SortedPoints:
    point_sites, first_points = _find_sites(columns)
    if len(first_points) < len(point_sites):
        columns = columns.take(first_points, axis=1)
    d, n = columns.shape
    order = np.empty((d, n), np.uint32)
    values = np.full((d, n + 1), np.inf)
    for feature, x in enumerate(columns):
        order[feature] = compute_sort_order(x)[0]
        values[feature, :n] = x[order[feature]]
    return SortedPoints(
        point_sites=point_sites,
        columns=columns,
        order=order,
        values=values,
        weights=np.empty(n),
        site_leaves=np.zeros(n, np.uint32),
        visit_count=np.zeros(1, np.int64),
        feature_order=np.arange(d),
        random_state=random_state,
    )


def _find_sites(columns: Floats) -> tuple[Ints, Ints]:
    """Return each point's site and each site's first point. Sites are in order of appearance."""
    point_count = columns.shape[1]
    groups = np.zeros(point_count, np.int64)
    for x in columns:
        levels, level_indices = np.unique(x, return_inverse=True)
        if len(levels) == point_count:
            return np.arange(point_count, dtype=np.uint32), np.arange(point_count)
        groups = np.unique(groups * point_count + level_indices, return_inverse=True)[1]
    representatives = np.unique(groups, return_index=True)[1][groups]
    first_points, point_sites = np.unique(representatives, return_inverse=True)
    return point_sites.astype(np.uint32), first_points


@inline_kernel
def count_visits(points: SortedPoints, visit_count: int) -> None:
    """Record the work of a long loop, and check for signals, so that a round can be interrupted."""
    points.visit_count[0] += visit_count
    if points.visit_count[0] > VISITS_PER_SIGNAL_CHECK:
        points.visit_count[0] = 0
        check_signals()


@inline_kernel
def shuffle_features(points: SortedPoints) -> None:
    shuffle_indices(points.feature_order, points.random_state)


@inline_kernel
def gather_weights(points: SortedPoints, point_weights: Floats) -> None:
    for site in range(len(points.weights)):
        points.weights[site] = 0.0
    for i in range(len(point_weights)):
        points.weights[points.point_sites[i]] += point_weights[i]


@simd_reduction
def compute_half_sum_and_mass(site: int, weights: Floats) -> tuple[float, float]:
    return weights[site] / 2, abs(weights[site])


@inline_kernel
def find_best_prefix(
    points: SortedPoints, feature: int, leaf: int, half_sum: float
) -> tuple[float, float]:
    """Maximize |Σ weights − half_sum| over the sites of `leaf` up to a cut; return (score, cut)."""
    order = points.order[feature]
    values = points.values[feature]
    prefix_sum = -half_sum
    best_score = -1.0
    best_cut = math.inf
    is_nonempty = False
    for rank in range(len(order)):
        is_in_leaf = points.site_leaves[order[rank]] == leaf
        prefix_sum += points.weights[order[rank]] * is_in_leaf
        is_nonempty |= is_in_leaf
        if abs(prefix_sum) > best_score and is_nonempty and values[rank] < values[rank + 1]:
            best_score = abs(prefix_sum)
            best_cut = values[rank]
    return best_score, best_cut


@inline_kernel
def find_best_stump(
    points: SortedPoints, leaf: int, half_sum: float, min_gain: float
) -> tuple[float, int, float]:
    """Return (score, feature, cut) for `leaf`. A later feature must be better by `min_gain`."""
    best = abs(half_sum), 0, math.inf
    for feature in points.feature_order:
        score, cut = find_best_prefix(points, feature, leaf, half_sum)
        if score > best[0] + min_gain:
            best = score, feature, cut
    return best


@inline_kernel
def center_cuts(points: SortedPoints, tree: Trees) -> None:
    """Move each cut midway between the adjacent values in its node, and set `site_leaves`.

    A split with all of its node on one side becomes unused.
    """
    site_leaves = points.site_leaves
    for site in range(len(site_leaves)):
        site_leaves[site] = 0
    for split in range(len(tree.cuts)):
        feature = tree.features[split]
        parent = tree.parents[split]
        cut = tree.cuts[split]
        if cut == math.inf:
            continue
        order = points.order[feature]
        values = points.values[feature]
        x = points.columns[feature]
        rank_above = np.searchsorted(values, cut, side="right")
        rank_below = rank_above - 1
        while rank_above < len(order) and site_leaves[order[rank_above]] != parent:
            rank_above += 1
        while rank_below >= 0 and site_leaves[order[rank_below]] != parent:
            rank_below -= 1
        if rank_below < 0:
            _remove_split(tree, split)
            continue
        tree.cuts[split] = compute_midpoint(values[rank_below], values[rank_above])
        for site in range(len(site_leaves)):
            leaf = site_leaves[site]
            site_leaves[site] = split + 1 if (leaf == parent) & (x[site] > cut) else leaf


@inline_kernel
def _remove_split(tree: Trees, split: int) -> None:
    """Remove a split that moves every site of its leaf: the two leaves swap their later splits."""
    old_leaf = tree.parents[split]
    new_leaf = split + 1
    tree.cuts[split] = math.inf
    for later_split in range(split + 1, len(tree.cuts)):
        if tree.parents[later_split] == old_leaf or tree.parents[later_split] == new_leaf:
            tree.parents[later_split] = old_leaf + new_leaf - tree.parents[later_split]


@simd_reduction
def _sum_leaf(site: int, points: SortedPoints, leaf: int) -> tuple[float]:
    weight = points.weights[site]
    return (weight if points.site_leaves[site] == leaf else 0.0,)


@simd_reduction
def sum_errors(i: int, points: SortedPoints, weights: Floats, tree: Trees) -> tuple[float, float]:
    """Sum the misclassified and the total |weights| of the points, given `site_leaves`."""
    error = max(-weights[i] * tree.values[points.site_leaves[points.point_sites[i]]], 0.0)
    return error, abs(weights[i])


@inline_kernel
def finish_tree(points: SortedPoints, point_weights: Floats, tree: Trees) -> tuple[float, float]:
    """Center the cuts, give each leaf its majority sign, and return as `fit_weak_learner` does."""
    center_cuts(points, tree)
    for leaf in range(len(tree.values)):
        tree.values[leaf] = 1 if _sum_leaf(len(points.weights), points, leaf)[0] >= 0 else -1
    prune_tree(tree)
    return sum_errors(len(point_weights), points, point_weights, tree)
