"""The best quadrant of two features: bound all boxes of a grid at once, and search only a few.

Each feature is binned, and a pair of bins is a box of corners, as in `orthants`. One scan along a
feature keeps a prefix sum for every bin of the other, in which a site that lies in both bins counts
half. Their extremes give each box's best score to within ¼ of the mass in both bins.

The scans truncate the weights to integers, and the bounds allow for that. A quadrant takes *side* 0
of a feature, at or below the cut, or side 1, above it. An `axis` is an index into the feature pair.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.learners.exact.orthants import BoxStack, create_box_stack, find_best_corner
from simcli.boosting.learners.exact.prefix_range import LANE_COUNT, compute_prefix_range
from simcli.boosting.learners.exact.sorted_points import (
    MIN_RELATIVE_GAIN,
    SortedPoints,
    count_visits,
)
from simcli.jit import fastmath_kernel, inline_kernel, no_alloc_kernel

type Pair = tuple[int, int]

UNITS_PER_MASS = 2.0**29  # so that twice a sum of integer weights fits in 32 bits
# Late in a path the best score is the mass of about √n/2 sites, and n/bins² sites lie in two bins.
# With BIN_FACTOR·n^¼ bins a bound is loose by a tenth of the score, which leaves only a few boxes.
BIN_FACTOR = 2.35
MAX_BINS = 256  # so that a bin index fits in a byte


class BinGrid(NamedTuple):
    """B bins for each feature. A scan has sides·B prefix sums, padded to batches of lanes."""

    site_bins: Ints  # (d, n): the bin of each site
    bin_starts: Ints  # (d, B + 1): the first rank in each bin
    penalties: Floats  # (d, B): infinite if other bins contain all of the bin's cuts, otherwise 0
    max_bin_sizes: Ints  # (d,): the number of sites in the largest bin
    integer_weights: Ints  # (n,): in units of mass / UNITS_PER_MASS
    multipliers: Ints  # (batches, B, LANE_COUNT): by a site's bin, the halves that each sum counts
    excursions: Ints  # (axis, rise or fall, B, sums): each sum's extremes in a bin, in half units
    cell_sums: Floats  # (B, B, 2): Σ weights and Σ |weights| in both bins
    prefix_sums: Floats  # (B + 1, B + 1): Σ weights in lower bins of both features
    bounds: Floats  # (sides, sides, B, B): the upper bound on each box's score
    stack: BoxStack


class Region(NamedTuple):
    """What the second cut separates from one side of the first: a quadrant, or an interval."""

    score: float
    first_feature: int
    first_cut: float
    side: int
    second_feature: int
    second_cut: float


def create_grid(points: SortedPoints, side_count: int) -> BinGrid:
    """Bin the sites. `side_count` is 1 to search the lower quadrant only, or 2 for all four."""
    d, n = points.order.shape
    target_bin_count = min(BIN_FACTOR * math.sqrt(math.sqrt(n)), MAX_BINS)
    batch_count = math.ceil(target_bin_count * side_count / LANE_COUNT)
    sum_count = batch_count * LANE_COUNT
    bin_count = min(sum_count // side_count, math.isqrt(n) // side_count + 1)  # about ≤ n boxes
    bins = np.arange(bin_count)
    site_bins = np.empty((d, n), np.uint8)
    bin_starts = np.empty((d, bin_count + 1), np.int64)
    penalties = np.empty((d, bin_count))
    for feature, values in enumerate(points.values):
        bin_starts[feature], penalties[feature] = _find_bins(values, bin_count)
        site_bins[feature, points.order[feature]] = np.repeat(bins, np.diff(bin_starts[feature]))
    lower_side = 1 + np.sign(bins - bins[:, None])
    rows = np.zeros((bin_count, sum_count), np.int32)
    rows[:, : side_count * bin_count] = np.hstack([lower_side, 2 - lower_side][:side_count])
    multipliers = allocate_aligned_zeros(
        (batch_count, bin_count, LANE_COUNT), np.int32
    )  # one load per row
    multipliers[:] = rows.reshape(bin_count, batch_count, LANE_COUNT).swapaxes(0, 1)
    return BinGrid(
        site_bins=site_bins,
        bin_starts=bin_starts,
        penalties=penalties,
        max_bin_sizes=np.diff(bin_starts).max(axis=1),
        integer_weights=np.empty(n, np.int32),
        multipliers=multipliers,
        excursions=np.empty((2, 2, bin_count, sum_count), np.int32),
        cell_sums=np.empty((bin_count, bin_count, 2)),
        prefix_sums=np.zeros((bin_count + 1, bin_count + 1)),
        bounds=np.empty((side_count, side_count, bin_count, bin_count)),
        stack=create_box_stack(2, n),
    )


def _find_bins(values: Floats, bin_count: int) -> tuple[Ints, Floats]:
    """Return the starts and penalties of quantile bins that never separate equal sorted `values`.

    A frequent value ends up between empty bins, whose bounds are tight where its own is loose.
    """
    ranks = np.arange(bin_count + 1) * (len(values) - 1) // bin_count
    tie_starts = values.searchsorted(values[ranks])
    tie_stops = values.searchsorted(values[ranks], "right")
    starts = np.where(ranks - tie_starts <= tie_stops - ranks, tie_starts, tie_stops)
    is_empty = np.pad(np.diff(starts) == 0, 1)
    is_constant = values[starts[:-1]] == values[starts[1:] - 1]
    is_redundant = is_empty[:-2] & (is_empty[1:-1] | is_constant & is_empty[2:])
    return starts, np.where(is_redundant, np.inf, 0.0)


@inline_kernel
def quantize_weights(grid: BinGrid, weights: Floats, mass: float) -> None:
    if mass > 0:
        for site in range(len(weights)):
            grid.integer_weights[site] = np.int32(weights[site] / mass * UNITS_PER_MASS)


@inline_kernel
def _sum_cells(grid: BinGrid, weights: Floats, pair: Pair) -> None:
    """Fill `cell_sums` and `prefix_sums` for a `pair` of features."""
    row_bins = grid.site_bins[pair[0]]
    column_bins = grid.site_bins[pair[1]]
    grid.cell_sums.reshape(-1)[:] = 0.0
    for site in range(len(weights)):
        i = row_bins[site]
        j = column_bins[site]
        weight = weights[site]
        grid.cell_sums[i, j, 0] += weight
        grid.cell_sums[i, j, 1] += abs(weight)
    for i in range(len(grid.cell_sums)):
        row_sum = 0.0
        for j in range(len(grid.cell_sums)):
            row_sum += grid.cell_sums[i, j, 0]
            grid.prefix_sums[i + 1, j + 1] = grid.prefix_sums[i, j + 1] + row_sum


@inline_kernel
def _scan_axis(grid: BinGrid, points: SortedPoints, pair: Pair, axis: int) -> None:
    """Fill `excursions[axis]`. The prefix sums restart from 0 in each bin."""
    order = points.order[pair[axis]]
    starts = grid.bin_starts[pair[axis]]
    other_bins = grid.site_bins[pair[1 - axis]]
    for i in range(len(grid.cell_sums)):
        sites = order[starts[i] : starts[i + 1]]
        for batch in range(len(grid.multipliers)):
            rises = grid.excursions[axis, 0, i, batch * LANE_COUNT :]
            falls = grid.excursions[axis, 1, i, batch * LANE_COUNT :]
            multipliers = grid.multipliers[batch]
            compute_prefix_range(sites, grid.integer_weights, other_bins, multipliers, rises, falls)


@inline_kernel
def _sum_quadrant(prefix_sums: Floats, sides: Pair, i: int, j: int) -> float:
    """Return Σ weights in the quadrant on `sides` of cuts at the starts of bins `i` and `j`."""
    lower_sum = prefix_sums[i, j]
    strip_sum = prefix_sums[-1, j]
    if sides[1]:
        lower_sum = prefix_sums[i, -1] - lower_sum
        strip_sum = prefix_sums[-1, -1] - strip_sum
    return float(strip_sum - lower_sum if sides[0] else lower_sum)


@fastmath_kernel
def _bound_boxes(grid: BinGrid, pair: Pair, sides: Pair, half_sum: float, unit: float) -> float:
    """Fill `bounds[sides]`, and return its maximum. `unit` is the value of an integer weight of 1.

    The prefix sums start at the low end of both bins. On side 1 sites leave as the cut moves up, so
    there a rise of the prefix sum is a fall of the quadrant's sum. For a site in both bins, the
    product b₁b₂ is within ¼ of (b₁ + b₂)/2 − ¼, which at the start exceeds it by `bias`.
    """
    row_side, column_side = sides
    bin_count = len(grid.cell_sums)
    row_rises = grid.excursions[0, row_side, :, column_side * bin_count :]
    row_falls = grid.excursions[0, 1 - row_side, :, column_side * bin_count :]
    column_rises = grid.excursions[1, column_side, :, row_side * bin_count :]
    column_falls = grid.excursions[1, 1 - column_side, :, row_side * bin_count :]
    bounds = grid.bounds[row_side, column_side]
    bias = 0.25 if row_side != column_side else -0.25
    max_bound = 0.0
    rounding_error = unit * (grid.max_bin_sizes[pair[0]] + grid.max_bin_sizes[pair[1]])
    for i in range(bin_count):
        for j in range(bin_count):
            start_sum = _sum_quadrant(grid.prefix_sums, sides, i, j) - half_sum
            start_sum += bias * grid.cell_sums[i, j, 0]
            rise = (float(row_rises[i, j]) + float(column_rises[j, i])) * (unit / 2)
            fall = (float(row_falls[i, j]) + float(column_falls[j, i])) * (unit / 2)
            penalty = grid.penalties[pair[0], i] + grid.penalties[pair[1], j]
            slack = grid.cell_sums[i, j, 1] / 4 + rounding_error
            bounds[i, j] = max(start_sum + rise, fall - start_sum) + slack - penalty
            max_bound = max(max_bound, bounds[i, j])
    return max_bound


@inline_kernel
def _initialize_stack(
    grid: BinGrid,
    points: SortedPoints,
    weights: Floats,
    pair: Pair,
    sides: Pair,
    bins: Pair,
    half_sum: float,
) -> None:
    """Make box 0 of the stack the corners in `bins`, for the quadrant on `sides` of `pair`."""
    stack = grid.stack
    entry = np.uint64(0)
    for axis in range(2):
        feature = pair[axis]
        side = sides[axis]
        start = grid.bin_starts[feature, bins[axis]]
        stop = grid.bin_starts[feature, bins[axis] + 1]
        order = points.order[feature]
        stack.features[axis] = feature
        stack.directions[axis] = 1 - 2 * side
        if side:
            stack.lower_corners[0, axis] = -points.values[feature, stop]
        else:
            stack.lower_corners[0, axis] = points.values[feature, start - 1] if start else -math.inf
        stack.list_starts[0, axis] = entry
        other_bins = grid.site_bins[pair[1 - axis]]
        boundary_bin = bins[1 - axis]
        other_direction = 1 - 2 * sides[1 - axis]
        count_visits(points, stop - start)
        for offset in range(stop - start):
            site = order[np.uint64(stop - 1 - offset if side else start + offset)]
            overshoot = (int(other_bins[site]) - boundary_bin) * other_direction  # > 0: excluded
            stack.sites[entry] = site
            stack.undecided_counts[entry] = 1 + (overshoot == 0)
            entry += np.uint64((overshoot <= 0) & (weights[site] != 0))
    stack.list_starts[0, 2] = entry
    base_sum = _sum_quadrant(grid.prefix_sums, sides, bins[0] + sides[0], bins[1] + sides[1])
    stack.base_sums[0] = base_sum - half_sum


@inline_kernel
def _get_cut(stack: BoxStack, axis: int) -> float:
    """Convert the best corner to a cut. On a negated axis, −x ≤ ξ is x > the double below −ξ."""
    corner = float(stack.best_corner[axis])
    return corner if stack.directions[axis] > 0 else float(np.nextafter(-corner, -math.inf))


@no_alloc_kernel
def find_best_quadrant(
    grid: BinGrid,
    points: SortedPoints,
    weights: Floats,
    pair: Pair,
    half_sum: float,
    mass: float,
    best: Region,
) -> Region:
    """Return the best of `best` and the quadrants of `pair`. Call `quantize_weights` first."""
    count_visits(points, len(weights) * len(grid.multipliers))
    _sum_cells(grid, weights, pair)
    for axis in range(2):
        _scan_axis(grid, points, pair, axis)
    side_count = len(grid.bounds)
    bin_count = len(grid.cell_sums)
    max_bound = 0.0
    for quadrant in range(side_count**2):
        sides = divmod(quadrant, side_count)
        max_bound = max(max_bound, _bound_boxes(grid, pair, sides, half_sum, mass / UNITS_PER_MASS))
    bounds = grid.bounds.reshape(-1)
    stack = grid.stack
    # The box with the highest bound goes first. It is often optimal, and prunes most of the others.
    for min_bound in (max_bound, 0.0):
        if min(max_bound, (0.5 - MIN_RELATIVE_GAIN) * mass) <= best.score:  # mass/2 is zero error
            break
        for box in range(len(bounds)):
            if bounds[box] > best.score and bounds[box] >= min_bound:
                bounds[box] = -math.inf
                sides = divmod(box // bin_count**2, side_count)
                bins = divmod(box % bin_count**2, bin_count)
                _initialize_stack(grid, points, weights, pair, sides, bins, half_sum)
                min_gain = MIN_RELATIVE_GAIN * mass
                score = find_best_corner(stack, points, weights, best.score, min_gain)
                if score > best.score:
                    first_cut = _get_cut(stack, 0)
                    best = Region(score, pair[0], first_cut, sides[0], pair[1], _get_cut(stack, 1))
    return best


@fastmath_kernel
def bound_intervals(grid: BinGrid, pair: Pair, axis: int, half_sum: float, mass: float) -> float:
    """Bound the scores of the intervals of `pair[axis]`, just after `find_best_quadrant`.

    The prefix sums for the two sides of the other feature's last bin add up to that of all sites.
    """
    bin_count = len(grid.cell_sums)
    unit = mass / UNITS_PER_MASS
    rises = grid.excursions[axis, 0]
    falls = grid.excursions[axis, 1]
    max_sum = 0.0
    min_sum = 0.0
    max_rise = 0.0
    max_fall = 0.0
    for i in range(bin_count):
        start_sum = grid.prefix_sums[-1, i] if axis else grid.prefix_sums[i, -1]
        rise = (float(rises[i, bin_count - 1]) + float(rises[i, 2 * bin_count - 1])) * (unit / 2)
        fall = (float(falls[i, bin_count - 1]) + float(falls[i, 2 * bin_count - 1])) * (unit / 2)
        max_sum = max(max_sum, start_sum + rise)
        min_sum = min(min_sum, start_sum - fall)
        max_rise = max(max_rise, start_sum + rise - min_sum)
        max_fall = max(max_fall, max_sum - (start_sum - fall))
    max_score = max(max_rise - half_sum, max_fall + half_sum)
    return float(max_score + 2 * unit * grid.max_bin_sizes[pair[axis]])
