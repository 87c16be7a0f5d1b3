"""Merging points in one dimension into fewer points, at the integer positions 0, 1, 2…

Equal values share a position, with one point for each class. So does a run of values that all have
the same single class: they always have the same F, and no optimal cut separates them.
"""

import numpy as np

from simcli.arrays import Floats
from simcli.boosting.preprocessing import compute_sort_order
from simcli.boosting.trees.tree import compute_midpoint
from simcli.jit import inline_kernel, no_alloc_kernel

ONE = np.uint64(1)
BOTH_CLASSES = np.uint64(2)  # beside 0 for the positive class and 1 for the negative class


def pool_points(values: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Pool `values` (n,) with signed `weights` (n,). Return the positions (1, m), their signed
    weights (m,), and the cuts on the scale of `values`: −∞, then one after each position.
    """
    n = len(weights)
    # The layout is: the positive class, a sentinel at infinity, the negative class, a sentinel.
    x, signed = np.empty((2, n + 2))
    positive_count = _partition_by_class(values, weights, x, signed)
    for side in (slice(0, positive_count), slice(positive_count + 1, n + 1)):
        if (signed[side] == signed[side.start]).all():
            x[side].sort()  # several times as fast as argsort
        else:
            order = compute_sort_order(x[side])[0]
            x[side] = x[side][order]
            signed[side] = signed[side][order]
    positions, masses, cuts = np.empty((3, n + 1))
    cuts[0] = -np.inf
    count = _merge_classes(x, signed, positive_count + 1, positions, masses, cuts[1:])
    return positions[None, :count], masses[:count], cuts[: int(positions[count - 1]) + 2]


@no_alloc_kernel
def _partition_by_class(values: Floats, weights: Floats, x: Floats, signed: Floats) -> int:
    """Copy `values` and `weights` to `x` and `signed`, and return the positive class's size."""
    front = 0
    back = len(values)
    for i in range(len(values)):
        is_positive = weights[i] > 0
        index = np.uint64(front if is_positive else back)
        x[index] = values[i]
        signed[index] = weights[i]
        front += is_positive
        back = back - 1 + is_positive
    for sentinel in (front, len(x) - 1):
        x[sentinel] = np.inf
        signed[sentinel] = 0.0
    return front


@no_alloc_kernel
def _merge_classes(
    x: Floats, signed: Floats, negative_start: int, positions: Floats, masses: Floats, cuts: Floats
) -> int:
    """Merge the two sorted classes into the last three arrays, and return the number of points.

    The next point's class is unpredictable, so it enters by arithmetic and not by a branch.
    """
    i = np.uint64(0)
    j = np.uint64(negative_start)
    count = 0
    position = -1
    mass = 0.0
    last_class = BOTH_CLASSES
    while min(x[i], x[j]) < np.inf:
        value = min(x[i], x[j])
        if x[i] == x[j]:
            position += 1
            last_class = BOTH_CLASSES
            positions[count] = position
            positions[count + 1] = position
            i, masses[count] = _sum_equal_run(x, signed, i)
            j, masses[count + 1] = _sum_equal_run(x, signed, j)
            count += 2
        else:
            is_negative = np.uint64(x[j] < x[i])
            is_new = int(is_negative != last_class)
            last_class = is_negative
            count += is_new
            position += is_new
            mass = mass * (1 - is_new) + signed[j if is_negative else i]
            positions[np.uint64(count - 1)] = position
            masses[np.uint64(count - 1)] = mass
            i += ONE - is_negative
            j += is_negative
        cuts[np.uint64(position)] = compute_midpoint(value, min(x[i], x[j]))
    return count


@inline_kernel
def _sum_equal_run(x: Floats, signed: Floats, start: np.uint64) -> tuple[np.uint64, float]:
    """Return the end of the run of values equal to `x[start]`, and its total signed weight."""
    stop = start
    mass = 0.0
    while x[stop] == x[start]:
        mass += signed[stop]
        stop += ONE
    return stop, mass
