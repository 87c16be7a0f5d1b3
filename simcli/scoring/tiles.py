"""The signed mass of {F ≥ 0} at every round, for an F that is a sum of boxes on a grid.

The grid has far more cells than any round needs to visit, so it is bisected recursively into
tiles. A box that covers a tile only shifts F there by a constant, and a disjoint box has no
effect; the few that cross the tile divide it into a small local grid. Between two crossing boxes,
a round visits that grid only if the shift can change the sign of F in some cell.

The mass below a corner of the grid is U·V, the inner product of two rows of factors. In one
dimension, V is the pair 0, 1. That mass is truncated to an integer, so sums over cells are exact in
any order. docs/kernels.md follows a segment through this module.
"""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import fastmath_kernel, inline_kernel, no_alloc_kernel
from simcli.jit.reductions import simd_reduction

MAX_DEPTH = 48  # bisections, which is enough for 2^29 edges on each axis
MIN_TILE_CELLS = 128  # a smaller tile is never bisected
MAX_TILE_CELLS = 4096  # a larger tile is always bisected
# A tile costs a pass over the rounds. It is bisected if crossings × cells exceed this many passes.
MAX_PASSES = 24


class Boxes(NamedTuple):
    """From the round `rounds[k]` on, `heights[k]` is added to F on box k. Sorted by round."""

    rounds: Ints
    heights: Floats
    bounds: Ints  # (boxes, axis, lower or upper): the index of an edge of the grid


class TileStack(NamedTuple):
    """The nested tiles from the full grid down to the current tile, and that tile's local grid."""

    bounds: Ints  # (depth, axis, lower or upper)
    shifts: Floats  # (depth, rounds): the increment of F from the boxes that cover the tile
    crossing: Ints  # (depth, boxes): the indices of the boxes that cross the tile
    crossing_counts: Ints  # (depth,)
    pending_axis: Ints  # (depth,): the axis of the bisection if its upper half is unvisited, or -1
    edges: Ints  # (axis, local edge index): the global edge index
    local_index: Ints  # (axis, global edge index): the inverse of `edges`
    F: Floats  # by local cell in row-major order, without the shifts
    masses: Ints  # by local cell


def compute_positive_mass(shifts: Floats, boxes: Boxes, U: Floats, V: Floats) -> Ints:
    """Return the mass of {F ≥ 0} by round, where round t also adds `shifts[t]` to F everywhere."""
    max_edge_count = max(len(U), len(V))
    tiles = TileStack(
        bounds=np.empty((MAX_DEPTH, 2, 2), int),
        shifts=np.empty((MAX_DEPTH, len(shifts))),
        crossing=np.empty((MAX_DEPTH, len(boxes.rounds)), np.uint32),
        crossing_counts=np.empty(MAX_DEPTH, int),
        pending_axis=np.empty(MAX_DEPTH, int),
        edges=np.empty((2, max_edge_count), int),
        local_index=np.empty((2, max_edge_count), int),
        F=np.empty(MAX_TILE_CELLS),
        masses=np.empty(2 * MAX_TILE_CELLS, np.int64),
    )
    tiles.bounds[:2] = [(0, len(U) - 1), (0, len(V) - 1)]
    tiles.shifts[0] = shifts
    tiles.crossing_counts[0] = len(boxes.rounds)
    tiles.crossing[0] = np.arange(len(boxes.rounds))
    positive_mass = np.zeros(len(shifts), np.int64)
    _visit_tiles(tiles, boxes, U, V, positive_mass)
    return positive_mass


@inline_kernel
def _classify_boxes(tiles: TileStack, boxes: Boxes, depth: int) -> None:
    """Classify the boxes that cross the tile's parent as covering, crossing or disjoint."""
    shifts = tiles.shifts[depth]
    parent_shifts = tiles.shifts[depth - 1]
    for t in range(len(shifts)):
        shifts[t] = parent_shifts[t]
    left = tiles.bounds[depth, 0, 0]
    right = tiles.bounds[depth, 0, 1]
    bottom = tiles.bounds[depth, 1, 0]
    top = tiles.bounds[depth, 1, 1]
    count = 0
    for k in range(tiles.crossing_counts[depth - 1]):
        box = tiles.crossing[depth - 1, k]
        x = boxes.bounds[box, 0]
        y = boxes.bounds[box, 1]
        overlaps = (x[0] < right) & (x[1] > left) & (y[0] < top) & (y[1] > bottom)
        covers = (x[0] <= left) & (x[1] >= right) & (y[0] <= bottom) & (y[1] >= top)
        shifts[np.uint64(boxes.rounds[box])] += boxes.heights[box] * covers
        tiles.crossing[depth, np.uint64(count)] = box
        count += overlaps & (not covers)
    tiles.crossing_counts[depth] = count


@inline_kernel
def _build_local_grid(tiles: TileStack, boxes: Boxes, depth: int, axis: int) -> int:
    """Set `edges` and `local_index` along `axis`, and return the number of intervals."""
    low = tiles.bounds[depth, axis, 0]
    high = tiles.bounds[depth, axis, 1]
    index = tiles.local_index[axis]  # first flags the edges in use
    index[low : high + 1] = 0
    index[low] = index[high] = 1
    for k in range(tiles.crossing_counts[depth]):
        bounds = boxes.bounds[tiles.crossing[depth, k], axis]
        index[np.uint64(max(bounds[0], low))] = index[np.uint64(min(bounds[1], high))] = 1
    count = 0
    for edge in range(np.uint64(low), np.uint64(high + 1)):
        tiles.edges[axis, np.uint64(count)] = edge
        is_used = index[edge]
        index[edge] = count
        count += is_used
    return count - 1


@simd_reduction
def _sum_products(k: int, u: Floats, v: Floats) -> tuple[float]:
    return (u[k] * v[k],)


@inline_kernel
def _compute_masses(tiles: TileStack, U: Floats, V: Floats, rows: int, columns: int) -> int:
    """Set the masses of the local cells, as differences between corners, and return their sum."""
    masses = tiles.masses
    for row in range(rows + 1):
        u = U[tiles.edges[0, row]]
        strips = masses[row * columns :]
        previous_corner = 0
        for column in range(columns + 1):
            corner = int(_sum_products(len(u), u, V[tiles.edges[1, column]])[0])
            if column > 0:
                strips[column - 1] = corner - previous_corner
            previous_corner = corner
    tile_mass = 0
    for cell in range(rows * columns):
        masses[cell] = masses[np.uint64(cell + columns)] - masses[cell]
        tile_mass += masses[cell]
    return tile_mass


@inline_kernel
def _sum_mass_above(F: Floats, masses: Ints, threshold: float) -> int:
    mass = 0
    for i in range(len(F)):
        mass += masses[i] * (F[i] >= threshold)
    return mass


@inline_kernel
def _add_box(tiles: TileStack, boxes: Boxes, depth: int, box: int, columns: int) -> None:
    """Add the height of `box` to F in the local cells that it covers."""
    height = boxes.heights[box]
    tile = tiles.bounds[depth]
    bounds = boxes.bounds[box]
    start_row = tiles.local_index[0, max(bounds[0, 0], tile[0, 0])]
    start = tiles.local_index[1, max(bounds[1, 0], tile[1, 0])]
    stop_row = tiles.local_index[0, min(bounds[0, 1], tile[0, 1])]
    stop = tiles.local_index[1, min(bounds[1, 1], tile[1, 1])]
    if stop - start == columns:  # full rows are contiguous, and are treated as one
        start = start_row * columns
        stop = stop_row * columns
        start_row = 0
        stop_row = 1
    for row in range(start_row, stop_row):
        for cell in range(np.uint64(row * columns + start), np.uint64(row * columns + stop)):
            tiles.F[cell] += height


@fastmath_kernel
def _find_min_max(F: Floats) -> tuple[float, float]:
    low = math.inf
    high = -math.inf
    for i in range(len(F)):
        low = min(low, F[i])
        high = max(high, F[i])
    return low, high


@inline_kernel
def _score_tile(
    tiles: TileStack, boxes: Boxes, depth: int, shape: tuple[int, int], tile_mass: int, out: Ints
) -> None:
    """Add the tile's mass with F ≥ 0 to `out`, by round. `shape` is that of the local grid."""
    F = tiles.F[: shape[0] * shape[1]]
    F[:] = 0.0
    shifts = tiles.shifts[depth]
    shift = 0.0  # the term of F that is constant on the tile
    start = 0
    for k in range(tiles.crossing_counts[depth] + 1):
        box = tiles.crossing[depth, k] if k < tiles.crossing_counts[depth] else -1
        stop = boxes.rounds[box] if box >= 0 else len(shifts)
        if stop > start:
            low, high = _find_min_max(F)
            for t in range(np.uint64(start), np.uint64(stop)):
                shift += shifts[t]
                if low >= -shift:
                    out[t] += tile_mass
                elif high >= -shift:
                    out[t] += _sum_mass_above(F, tiles.masses, -shift)
            start = stop
        if box >= 0:
            _add_box(tiles, boxes, depth, box, shape[1])


@no_alloc_kernel
def _visit_tiles(tiles: TileStack, boxes: Boxes, U: Floats, V: Floats, out: Ints) -> None:
    """Visit the tiles depth first: bisect one that is too costly, and otherwise score it."""
    depth = 1
    while depth > 0:
        _classify_boxes(tiles, boxes, depth)
        rows = _build_local_grid(tiles, boxes, depth, 0)
        columns = _build_local_grid(tiles, boxes, depth, 1)
        cell_count = rows * columns
        is_costly = tiles.crossing_counts[depth] * cell_count > MAX_PASSES * len(out)
        if cell_count > MAX_TILE_CELLS or (cell_count > MIN_TILE_CELLS and is_costly):
            axis = tiles.pending_axis[depth] = int(columns > rows)
            for k in range(4):
                tiles.bounds[depth + 1, k // 2, k % 2] = tiles.bounds[depth, k // 2, k % 2]
            tiles.bounds[depth + 1, axis, 1] = tiles.edges[axis, max(rows, columns) // 2]
            depth += 1
            continue
        tile_mass = _compute_masses(tiles, U, V, rows, columns)
        _score_tile(tiles, boxes, depth, (rows, columns), tile_mass, out)
        while depth > 1 and tiles.pending_axis[depth - 1] < 0:
            depth -= 1
        if depth == 1:
            return
        axis = tiles.pending_axis[depth - 1]
        tiles.pending_axis[depth - 1] = -1
        tiles.bounds[depth, axis, 0] = tiles.bounds[depth, axis, 1]
        tiles.bounds[depth, axis, 1] = tiles.bounds[depth - 1, axis, 1]
