"""Breakpoints: the positions along a line where one of a formula's event functions is zero.

They include every jump and kink, the roots of μ, and the centre of a peak such as
exp(-((x1-0.3)/1e-6)**2), which no grid would resolve. The search recursively subdivides each grid
cell in which an event function changes sign, or has enough curvature to reach zero and return.
"""

from collections.abc import Callable

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.distribution.numerics.unit_cube import make_square_points

SUBDIVISIONS = 8  # cells per interval: enough to detect curvature, and few to evaluate
BLOCK_VALUE_COUNT = 2**17  # so that a block stays in the CPU cache

# Maps positions (n,) and their line indices (n,) to values (event, n).
type LineEvents = Callable[[Floats, Ints], Floats]
# Maps points (d, n) to values (event, n).
type PointEvents = Callable[[Floats], Floats]


def _mark_candidate_cells(values: Floats) -> Bools:
    """From `values` (event, cell edge, interval), mark each (cell, interval) that may have a 0."""
    is_positive = values > 0
    magnitudes = np.abs(values)
    is_candidate = is_positive[:, 1:] != is_positive[:, :-1]
    with np.errstate(invalid="ignore", over="ignore"):
        curvature = np.abs(np.diff(values, 2, axis=1))
        is_near_zero = magnitudes[:, 1:-1] + 1e-13 < curvature
    is_candidate[:, 1:] |= is_near_zero
    is_candidate[:, :-1] |= is_near_zero
    is_candidate[:, 0] |= magnitudes[:, 0] + 1e-13 < curvature[:, 0]
    is_candidate[:, -1] |= magnitudes[:, -1] + 1e-13 < curvature[:, -1]
    return np.asarray(is_candidate.any(axis=0))


def find_breakpoints(events: LineEvents, line_count: int, cell_count: int) -> tuple[Floats, Ints]:
    """Return the breakpoints in [0, 1] and their line indices.

    `cell_count`, a power of two, is the size of the initial grid on each line.
    """
    width = SUBDIVISIONS / cell_count
    line_indices = np.repeat(np.arange(line_count), cell_count // SUBDIVISIONS)
    left = np.tile(np.arange(0, 1, width), line_count)
    event_count = len(events(np.full(1, 0.5), line_indices[:1]))
    block_size = max(BLOCK_VALUE_COUNT // (SUBDIVISIONS * max(event_count, 8)), 32)
    while len(left) and width > 2e-16:
        width /= SUBDIVISIONS
        grid = left + width * np.arange(SUBDIVISIONS + 1)[:, None]
        is_candidate = np.empty((SUBDIVISIONS, len(left)), dtype=bool)
        for start in range(0, len(left), block_size):
            block = slice(start, start + block_size)
            values = events(grid[:, block].ravel(), np.tile(line_indices[block], SUBDIVISIONS + 1))
            values = values.reshape(len(values), *grid[:, block].shape)
            is_candidate[:, block] = _mark_candidate_cells(values)
        is_saturated = np.bincount(line_indices, is_candidate.sum(0))[line_indices] > cell_count
        if is_saturated.any():
            # Rounding noise, or infinite oscillation: subdivide only one cell of each interval.
            is_candidate &= ~is_saturated | (is_candidate.cumsum(axis=0) == 1)
        cells, intervals = np.nonzero(is_candidate)
        left = grid[cells, intervals]
        line_indices = line_indices[intervals]
    return left, line_indices


def find_aligned_breakpoints(events: PointEvents, axis: int, max_count: int) -> Floats:
    """Return at most `max_count` breakpoints on `axis` of the square that several lines share.

    These are the jumps parallel to the other axis, and the centres of peaks.
    """
    # Evenly spaced lines would share the roots of an oblique wave by coincidence.
    offsets = (np.arange(32) + np.random.default_rng(0).random(32)) / 32

    def evaluate_events(positions: Floats, line_indices: Ints) -> Floats:
        return events(make_square_points(positions, offsets[line_indices], axis))

    positions, line_indices = find_breakpoints(evaluate_events, len(offsets), 1024)
    order = np.argsort(positions, kind="stable")
    positions = positions[order]
    shared = positions[1:][(np.diff(positions) < 1e-15) & (np.diff(line_indices[order]) != 0)]
    distinct = np.compress(np.diff(shared, prepend=0) > 1e-14, shared)
    return distinct[:: len(distinct) // max_count + 1]


def find_chord_breakpoints(events: PointEvents, dimension: int) -> Floats:
    """Return breakpoints (d, n) on the cube's diagonal and on random chords through its centre."""
    line_count = 1 if dimension == 1 else max(min(64, 512 // dimension), 1)
    starts = np.random.default_rng(0).random((dimension, line_count))
    starts[np.arange(line_count) % dimension, np.arange(line_count)] = 0
    starts[:, 0] = 0

    def make_points(positions: Floats, line_indices: Ints) -> Floats:
        return np.asarray(starts[:, line_indices] + positions * (1 - 2 * starts[:, line_indices]))

    positions, line_indices = find_breakpoints(
        lambda *location: events(make_points(*location)),
        line_count,
        cell_count=4096 if dimension == 1 else 256,
    )
    stride = len(positions) * dimension // 2**15 + 1
    return make_points(positions[::stride], line_indices[::stride])
