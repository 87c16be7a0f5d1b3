"""Evaluation of F along a path, on cells where it is constant: points, or intervals in d = 1.

An evaluator takes consecutive segments, and yields blocks of F, of shape (rounds, cells), after the
increasing `round_indices` of each. The caller must exhaust them before the next segment.
"""

from collections.abc import Iterator, Sequence
from typing import override

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.classifiers import Segment
from simcli.distribution.integration.qmc_points import QmcPointSet
from simcli.scoring.pointwise import accumulate_at_points

MAX_BLOCK_VALUES = 2**15


class PointEvaluator:
    """Each point is a cell. `points` has shape (d, points), or is generated block by block."""

    def __init__(self, points: QmcPointSet | Floats) -> None:
        self._points = points if isinstance(points, QmcPointSet) else np.ascontiguousarray(points)
        self._F = np.zeros(points.size if isinstance(points, QmcPointSet) else points.shape[1])

    def _refine_cells(self, segment: Segment) -> None:
        """Split the cells on which `segment` is not constant. A point needs no splitting."""

    def evaluate_segment(self, segment: Segment, round_indices: Ints) -> Iterator[Floats]:
        """Evaluate one path, many rounds per block. This requires `points` to be an array."""
        self._refine_cells(segment)
        assert isinstance(self._points, np.ndarray)
        return segment.iter_staged_scores(self._points, self._F, round_indices)

    def evaluate_sum(self, segments: Sequence[Ensemble], round_indices: Ints) -> Iterator[Floats]:
        """Evaluate the sum of several paths, given a segment of each with the same rounds."""
        for segment in segments:
            self._refine_cells(segment)
        zero_masses = np.zeros(len(self._F), np.int64)
        stops = (round_indices + 1).tolist()
        for start, stop in zip([0, *stops], [*stops, None], strict=True):
            for segment in segments:
                accumulate_at_points(self._points, segment[start:stop], self._F, zero_masses)
            if stop is not None:
                yield self._F[None]


class IntervalEvaluator(PointEvaluator):
    """The cells are the intervals (a, b] between the cuts so far. `columns[0]` holds each b.

    Each round visits every cell, so cells in the same leaves of all trees have exactly the same F.
    """

    def __init__(self) -> None:
        self.columns = np.array([[np.inf]])
        super().__init__(self.columns)

    @override
    def _refine_cells(self, segment: Segment) -> None:
        assert isinstance(segment, Ensemble)
        upper_edges = np.union1d(self.columns, segment.trees.cuts)
        self._F = self._F[self.columns[0].searchsorted(upper_edges)]
        self._points = self.columns = upper_edges[None]


class JumpEvaluator:
    """Stores F in d = 1 as its jumps at `lower_edges`, which are −∞ and the cuts so far.

    Unlike in `IntervalEvaluator`, only the requested rounds visit every cell, so long paths are
    cheap. In return, rounding can break ties between cells, which ranks and signs depend on.
    """

    def __init__(self) -> None:
        self.lower_edges = np.array([-np.inf])
        self._jumps = np.zeros(1)

    def evaluate_sum(self, segments: Sequence[Ensemble], round_indices: Ints) -> Iterator[Floats]:
        """Evaluate the sum of several paths, given a segment of each with the same rounds."""
        cuts, jumps = map(np.hstack, zip(*map(_convert_to_jumps, segments), strict=True))
        edges = np.union1d(self.lower_edges, cuts)
        cells = np.searchsorted(edges, cuts)
        initial_jumps = np.zeros(len(edges))
        initial_jumps[np.searchsorted(edges, self.lower_edges)] = self._jumps
        self.lower_edges = edges
        self._jumps = initial_jumps + np.bincount(cells.ravel(), jumps.ravel(), len(edges))
        return _iter_jump_sums(initial_jumps, cells, jumps, round_indices)


def _iter_jump_sums(
    total_jumps: Floats, cells: Ints, jumps: Floats, round_indices: Ints
) -> Iterator[Floats]:
    """Add `jumps[t]` to `total_jumps` at `cells[t]` in each round t, and yield blocks of F."""
    cell_count = len(total_jumps)
    block_length = max(MAX_BLOCK_VALUES // cell_count, 1)
    start = 0
    for offset in range(0, len(round_indices), block_length):
        block = round_indices[offset : offset + block_length]
        rounds = np.arange(start, block[-1] + 1)
        bins = np.searchsorted(block, rounds)[:, None] * cell_count + cells[rounds]
        increments = np.bincount(bins.ravel(), jumps[rounds].ravel(), len(block) * cell_count)
        block_jumps = total_jumps + increments.reshape(-1, cell_count).cumsum(axis=0)
        total_jumps = block_jumps[-1]
        start = block[-1] + 1
        yield block_jumps.cumsum(axis=1)


def _convert_to_jumps(segment: Ensemble) -> tuple[Floats, Floats]:
    """Return each tree's sorted cuts, from −∞, and its jumps there, of shape (rounds, leaves)."""
    parents, _, cuts, values = segment.trees
    upper_edges = np.column_stack([np.sort(cuts, axis=1), np.full(len(cuts), np.inf)])
    leaves = np.zeros(upper_edges.shape, dtype=np.intp)
    for split in range(cuts.shape[1]):
        is_right = upper_edges > cuts[:, split, None]
        leaves[(leaves == parents[:, split, None]) & is_right] = split + 1
    # An unused split has no jump, so it can be at −∞ too.
    lower_edges = np.roll(np.where(upper_edges < np.inf, upper_edges, -np.inf), 1, axis=1)
    return lower_edges, np.diff(np.take_along_axis(values, leaves, axis=1), axis=1, prepend=0)
