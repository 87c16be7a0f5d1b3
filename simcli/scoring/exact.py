"""Exact scoring in one and two dimensions, where F is constant on the boxes between its cuts."""

import math
from collections.abc import Callable

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.boosting.trees.tree import Trees
from simcli.jit import no_alloc_kernel
from simcli.scoring.tiles import Boxes, compute_positive_mass

_INFINITE_EDGES = np.array([-np.inf, np.inf])
_DUMMY_FACTORS = np.array([[0.0], [1.0]])  # V in one dimension


def compute_mass_unit(total_mass: float) -> float:
    """Return the power of two in which masses are counted, so that their int64 sums are exact."""
    return math.ldexp(1.0, max(math.frexp(total_mass)[1] - 61, -1022))


class BoxScorer:
    """The error by round: (`positive_class_mass` − the signed mass of {F ≥ 0}) / `total_mass`.

    `compute_factors(axis, edges)` returns U for axis 0 and V for axis 1, of shape (edges, rank),
    such that the signed mass below the corner (a, b) is U[a]·V[b].

    A tree is its first leaf's value everywhere, plus a height on each leaf with another value.
    Earlier segments are stored as such boxes, with duplicates merged, so memory stays bounded.
    """

    def __init__(
        self,
        compute_factors: Callable[[int, Floats], Floats],
        positive_class_mass: float,
        total_mass: float = 1.0,
    ) -> None:
        self._compute_factors = compute_factors
        self._positive_class_mass = positive_class_mass
        self._total_mass = total_mass
        self._intercept = 0.0
        self._edges = [_INFINITE_EDGES, _INFINITE_EDGES]  # by axis: the sorted cuts, and ±∞
        self._heights: Floats = np.empty(0)
        self._bounds: Ints = np.empty((0, 2, 2), np.uint32)

    def score_segment(self, segment: Ensemble) -> Floats:
        """Return the error after each round of the path's next `segment`."""
        self._merge_duplicate_boxes()
        for axis in range(segment.dimension):
            edges = np.union1d(self._edges[axis], segment.get_cuts(axis))
            self._bounds[:, axis] = np.searchsorted(edges, self._edges[axis])[self._bounds[:, axis]]
            self._edges[axis] = edges

        # The earlier segments' boxes come first, and count as added in this segment's first round.
        box_count = len(self._heights)
        size = box_count + segment.trees.cuts.size
        boxes = Boxes(np.zeros(size, int), np.empty(size), np.empty((size, 2, 2), np.uint32))
        boxes.heights[:box_count] = self._heights
        boxes.bounds[:box_count] = self._bounds
        leaf_bounds = np.empty((segment.trees.values.shape[1], 2, 2), np.uint32)
        box_count = _append_boxes(segment.trees, tuple(self._edges), leaf_bounds, boxes, box_count)
        boxes = Boxes._make(array[:box_count] for array in boxes)
        shifts = segment.trees.values[:, 0].copy()
        shifts[0] += self._intercept
        self._intercept = shifts.sum()
        self._heights = boxes.heights
        self._bounds = boxes.bounds

        U = self._compute_factors(0, self._edges[0])
        V = self._compute_factors(1, self._edges[1]) if segment.dimension == 2 else _DUMMY_FACTORS
        unit = compute_mass_unit(self._total_mass)
        positive_mass = unit * compute_positive_mass(shifts, boxes, U / unit, V)
        errors = (self._positive_class_mass - positive_mass) / self._total_mass
        return np.clip(errors, 0.0, 1.0, out=errors)

    def _merge_duplicate_boxes(self) -> None:
        """Sum the heights of equal boxes. The two bounds on an axis are read as one 64-bit key."""
        if len(self._heights) == 0:
            return
        axis_keys = self._bounds.view(np.uint64)[:, :, 0]
        box_keys: Ints = axis_keys[:, 0]
        if len(self._edges[1]) > 2:
            x_rank, y_rank = (np.unique(keys, return_inverse=True)[1] for keys in axis_keys.T)
            box_keys = x_rank * len(axis_keys) + y_rank
        unique_keys, inverse = np.unique(box_keys, return_inverse=True)
        self._bounds = np.empty((len(unique_keys), 2, 2), np.uint32)
        self._bounds.view(np.uint64)[inverse, :, 0] = axis_keys
        self._heights = np.asarray(np.bincount(inverse, self._heights), float)


@no_alloc_kernel
def _append_boxes(
    trees: Trees, edges: tuple[Floats, ...], leaf_bounds: Ints, boxes: Boxes, box_count: int
) -> int:
    """Append each leaf whose value differs from its tree's first, and return the new `box_count`.

    `leaf_bounds`, of shape (leaves, 2, 2), is scratch space for one tree.
    """
    parents, features, cuts, values = trees
    for t in range(len(cuts)):
        for axis in range(2):
            leaf_bounds[0, axis, 0] = 0
            leaf_bounds[0, axis, 1] = len(edges[axis]) - 1
        for split in range(cuts.shape[1]):
            parent = leaf_bounds[parents[t, split]]
            child = leaf_bounds[split + 1]
            axis = features[t, split]
            for k in range(4):
                child[k // 2, k % 2] = parent[k // 2, k % 2]
            edge = np.searchsorted(edges[axis], cuts[t, split])
            parent[axis, 1] = child[axis, 0] = min(max(edge, parent[axis, 0]), parent[axis, 1])
        for leaf in range(1, values.shape[1]):
            box = leaf_bounds[leaf]
            is_empty = box[0, 0] == box[0, 1] or box[1, 0] == box[1, 1]
            if values[t, leaf] != values[t, 0] and not is_empty:
                boxes.rounds[box_count] = t
                boxes.heights[box_count] = values[t, leaf] - values[t, 0]
                for k in range(4):
                    boxes.bounds[box_count, k // 2, k % 2] = box[k // 2, k % 2]
                box_count += 1
    return box_count
