"""Branch and bound for the corner ξ whose orthant {x_j ≤ ξ_j on every axis} has the best score.

An axis is a feature or its negative. A node of the search is a *box* of candidate corners.

Bound: for a box, a site is inside the orthant, outside it, or undecided along m axes. In the last
case it contributes w·∏ b_j, where b_j = 1[x_j ≤ ξ_j] on those axes. If m > 1, the product is
relaxed to 0 or to the mean of the b_j, whichever favors the score. The axes then separate, and the
best ξ_j along each is the extreme of a prefix sum. The bound is attained once every m is 1.

Branch: until then, a box whose bound exceeds the best score so far is bisected.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simcli.arrays import Bools, Floats, Ints
from simcli.boosting.learners.exact.sorted_points import SortedPoints, count_visits
from simcli.jit import fastmath_kernel, inline_kernel


class BoxStack(NamedTuple):
    """The open boxes. For each axis, a box has a sorted list of the sites undecided along it."""

    features: Ints  # (axes,): the feature of each axis
    directions: Floats  # (axes,): +1 for the feature itself, −1 for its negative
    sites: Ints  # (entries,): the storage of all lists
    undecided_counts: Ints  # (entries,): m for that site and box
    coefficients: Floats  # (axes + 1, 2): by m, center and radius of one axis's fraction of w
    list_starts: Ints  # (boxes, axes + 1): each list's first entry, then the end of the last list
    lower_corners: Floats  # (boxes, axes): the lowest corner in the box
    base_sums: Floats  # (boxes,): Σ weights in the orthant of that corner − S/2
    bounds: Floats  # (boxes,): ± the bound on the score, with the sign of Σ weights − S/2 there
    is_exact: Bools  # (boxes,): whether a corner attains the bound
    free_starts: Ints  # (boxes,): the first entry that neither the box nor those below it use
    best_corner: Floats  # (axes,): the best corner found so far


def count_stack_entries(axis_count: int, n: int) -> int:
    """Bound the entries in use. Bisection halves the longest list, so sizes fall geometrically."""
    return (2 * axis_count + 1) * axis_count * n + 1


def create_box_stack(axis_count: int, n: int) -> BoxStack:
    max_depth = axis_count * n.bit_length() + 2
    coefficients = [(0.5 / m, 0.5 / m) if m > 1 else (1, 0) for m in range(axis_count + 1)]
    return BoxStack(
        features=np.arange(axis_count),
        directions=np.ones(axis_count),
        sites=np.empty(count_stack_entries(axis_count, n), np.uint32),
        undecided_counts=np.empty(count_stack_entries(axis_count, n), np.uint16),
        coefficients=np.array(coefficients),
        list_starts=np.zeros((max_depth, axis_count + 1), np.uint64),
        lower_corners=np.empty((max_depth, axis_count)),
        base_sums=np.empty(max_depth),
        bounds=np.empty(max_depth),
        is_exact=np.empty(max_depth, np.bool_),
        free_starts=np.empty(max_depth, np.uint64),
        best_corner=np.empty(axis_count),
    )


@fastmath_kernel
def _bound_box(stack: BoxStack, points: SortedPoints, weights: Floats, box: int) -> None:
    """Bound Σ weights − S/2 over `box` from both sides, and store the bound of larger magnitude."""
    upper_bound = stack.base_sums[box]
    lower_bound = upper_bound
    max_undecided = 1
    for axis in range(len(stack.features)):
        x = points.columns[stack.features[axis]]
        previous_x = math.inf
        upper_sum = 0.0
        lower_sum = 0.0
        max_sum = 0.0
        min_sum = 0.0
        for entry in range(stack.list_starts[box, axis], stack.list_starts[box, axis + 1]):
            site = stack.sites[entry]
            m = stack.undecided_counts[entry]
            is_cut = x[site] != previous_x  # used as a factor, since a branch doubles the time
            max_sum = max(max_sum, upper_sum * is_cut)
            min_sum = min(min_sum, lower_sum * is_cut)
            previous_x = x[site]
            max_undecided = max(max_undecided, m)
            center = weights[site] * stack.coefficients[m, 0]
            radius = abs(weights[site]) * stack.coefficients[m, 1]
            upper_sum += center + radius
            lower_sum += center - radius
        upper_bound += max(max_sum, upper_sum)
        lower_bound += min(min_sum, lower_sum)
    stack.bounds[box] = upper_bound if upper_bound >= -lower_bound else lower_bound
    stack.is_exact[box] = max_undecided == 1


@inline_kernel
def _record_corner(stack: BoxStack, points: SortedPoints, weights: Floats, box: int) -> None:
    """Set `best_corner` to the corner at which `box` attains its bound."""
    for axis in range(len(stack.features)):
        x = points.columns[stack.features[axis]]
        stop = stack.list_starts[box, axis + 1]
        prefix_sum = 0.0
        max_sum = 0.0
        stack.best_corner[axis] = stack.lower_corners[box, axis]
        for entry in range(stack.list_starts[box, axis], stop):
            site = stack.sites[entry]
            successor = entry + np.uint64(1)
            prefix_sum += weights[site] if stack.bounds[box] > 0 else -weights[site]
            if prefix_sum > max_sum and (successor == stop or x[stack.sites[successor]] != x[site]):
                max_sum = prefix_sum
                stack.best_corner[axis] = x[site] * stack.directions[axis]


@inline_kernel
def _bisect_box(stack: BoxStack, points: SortedPoints, weights: Floats, box: int) -> None:
    """Split `box` at its longest list's median: the upper half replaces it, the lower is pushed.

    Each entry is written to both halves, and kept by advancing their ends, which needs no branch.
    """
    starts = stack.list_starts[box]
    axis_count = len(stack.features)
    split_axis = 0
    for axis in range(axis_count):
        if starts[axis + 1] - starts[axis] > starts[split_axis + 1] - starts[split_axis]:
            split_axis = axis
        stack.lower_corners[box + 1, axis] = stack.lower_corners[box, axis]
    x = points.columns[stack.features[split_axis]]
    direction = stack.directions[split_axis]
    median_entry = (starts[split_axis] + starts[split_axis + 1]) >> np.uint64(1)
    median = x[stack.sites[median_entry]] * direction
    lower_limit = stack.lower_corners[box, split_axis]
    stack.lower_corners[box, split_axis] = median

    lower_end = stack.free_starts[box]
    upper_end = starts[0]
    decided_weight = 0.0  # of the sites that are inside every orthant of the upper half
    for axis in range(axis_count):
        entries = range(starts[axis], starts[axis + 1])  # read before `starts` is overwritten
        stack.list_starts[box + 1, axis] = lower_end
        starts[axis] = upper_end
        for entry in entries:
            site = stack.sites[entry]
            m = stack.undecided_counts[entry]
            value = x[site] * direction
            stack.sites[lower_end] = site
            stack.undecided_counts[lower_end] = m
            lower_end += np.uint64(value < median)
            is_decided = (lower_limit < value) & (value <= median)
            stack.sites[upper_end] = site
            stack.undecided_counts[upper_end] = m - is_decided
            upper_end += np.uint64(not (is_decided & (axis == split_axis)))
            if axis == split_axis:
                decided_weight += weights[site] * (is_decided & (m == 1))
    stack.list_starts[box + 1, axis_count] = lower_end
    starts[axis_count] = upper_end
    stack.base_sums[box + 1] = stack.base_sums[box]
    stack.base_sums[box] += decided_weight
    stack.free_starts[box] = lower_end
    stack.free_starts[box + 1] = lower_end


@inline_kernel
def _swap_with_next(array: NDArray[Any], box: int) -> None:
    array[box], array[box + 1] = array[box + 1], array[box]


@inline_kernel
def _sort_halves(stack: BoxStack, box: int) -> None:
    """Put whichever of `box` and `box + 1` has the larger bound on top, to be searched first."""
    if abs(stack.bounds[box]) > abs(stack.bounds[box + 1]):
        for axis in range(len(stack.features)):
            _swap_with_next(stack.list_starts[:, axis], box)
            _swap_with_next(stack.lower_corners[:, axis], box)
        _swap_with_next(stack.list_starts[:, -1], box)
        _swap_with_next(stack.base_sums, box)
        _swap_with_next(stack.bounds, box)
        _swap_with_next(stack.is_exact, box)


@inline_kernel
def find_best_corner(
    stack: BoxStack, points: SortedPoints, weights: Floats, best_score: float, min_gain: float
) -> float:
    """Search box 0 depth first, for the site `weights`. Return its best score, at `best_corner`.

    If no corner exceeds `best_score` by `min_gain`, return `best_score`.
    """
    box = 0
    stack.free_starts[0] = stack.list_starts[0, -1]
    _bound_box(stack, points, weights, 0)
    while box >= 0:
        if abs(stack.bounds[box]) <= best_score + min_gain:
            box -= 1
        elif stack.is_exact[box]:
            _record_corner(stack, points, weights, box)
            best_score = abs(stack.bounds[box])
            box -= 1
        else:
            entry_count = stack.list_starts[box, -1] - stack.list_starts[box, 0]
            count_visits(points, int(np.int64(entry_count)))
            _bisect_box(stack, points, weights, box)
            for child in range(box, box + 2):
                _bound_box(stack, points, weights, child)
            _sort_halves(stack, box)
            box += 1
    return best_score
