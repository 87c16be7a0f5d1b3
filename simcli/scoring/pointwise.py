"""Errors that are sums over fixed points: Sobol scoring, training error and held-out error."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.boosting.preprocessing import compute_sort_order
from simcli.boosting.trees.fixed_point import MAX_POINT_MASS, add_trees_fixed_point, is_worthwhile
from simcli.boosting.trees.tree import renumber_features
from simcli.boosting.validation import validate_sample
from simcli.classifiers import Segment
from simcli.distribution.integration.qmc_points import MAX_CACHED_COORDINATES, QmcPointSet
from simcli.scoring.exact import BoxScorer, compute_mass_unit

MAX_POINTWISE_SIZE = 1024  # a larger sample in one dimension is scored by intervals
MAX_WORK_PER_CALL = 2**30  # points × splits in one kernel call, which Ctrl-C cannot interrupt


class Scorer(Protocol):
    """Scores the consecutive segments of one path."""

    def score_segment(self, segment: Any) -> Floats:
        """Return the error after each round of `segment`."""


def accumulate_at_points(
    points: QmcPointSet | Floats, segment: Segment, F: Floats, masses: Ints, sign_only: bool = False
) -> Ints:
    """Call `segment.accumulate_scores` on columns (d, points), or on Sobol points in blocks.

    `sign_only` allows the fixed-point kernel, after which only the sign of F is accurate.
    """
    if isinstance(points, np.ndarray):
        return segment.accumulate_scores(F, points, masses)
    axes = None
    trees = segment.trees if isinstance(segment, Ensemble) and segment.directions is None else None
    if trees is not None and points.dimension * points.size > MAX_CACHED_COORDINATES:
        used_features, trees = renumber_features(trees)  # only their coordinates are generated
        axes = used_features.tolist()
        segment = Ensemble.from_trees(trees, dimension=len(axes))
    positive_mass = np.zeros(len(segment), np.int64)
    block = slice(0)
    for columns in points.iter_blocks(axes):
        block = slice(block.stop, block.stop + columns.shape[1])
        if sign_only and trees is not None and is_worthwhile(trees):
            positive_mass += add_trees_fixed_point(trees, columns, F[block], masses[block])
        else:
            positive_mass += segment.accumulate_scores(F[block], columns, masses[block])
    return positive_mass


class PointScorer:
    """The error `floor` + Σ |mass| / `scale`, over the points where sgn F ≠ sgn mass."""

    def __init__(
        self, points: QmcPointSet | Floats, masses: Floats, floor: float = 0.0, scale: float = 1.0
    ) -> None:
        self._points = points
        self._floor = floor
        self._scale = scale
        self._unit = compute_mass_unit(np.abs(masses).sum())
        if isinstance(points, QmcPointSet):  # whose integration error far exceeds this rounding
            self._unit = max(self._unit, np.abs(masses).max() / MAX_POINT_MASS)
        self.masses = np.rint(masses / self._unit).astype(np.int64)
        self._positive_class_mass = np.maximum(self.masses, 0).sum()
        self._F = np.zeros(len(masses))

    def score_segment(self, segment: Segment) -> Floats:
        batches = [segment]
        if isinstance(segment, Ensemble):
            length = max(1, MAX_WORK_PER_CALL // (len(self._F) * segment.trees.cuts.shape[1]))
            batches = [segment[start : start + length] for start in range(0, len(segment), length)]
        positive_masses = [
            accumulate_at_points(self._points, batch, self._F, self.masses, sign_only=True)
            for batch in batches
        ]
        return self.compute_error(np.concatenate(positive_masses))

    def compute_error(self, positive_mass: Ints) -> Floats:
        """Return the error, given the sum of `masses` over the points with F ≥ 0."""
        misclassified_mass = self._unit * (self._positive_class_mass - positive_mass)
        return np.asarray(self._floor + misclassified_mass / self._scale)


def create_sample_scorer(
    X: ArrayLike, z: ArrayLike, weights: ArrayLike | None = None, *, has_trees: bool = True
) -> Scorer:
    """Return a scorer of the misclassified fraction of a sample. It is exact without `weights`."""
    columns, masses, _ = validate_sample(X, z, weights)
    total_mass = np.abs(masses).sum()
    if len(columns) > 1 or len(masses) <= MAX_POINTWISE_SIZE or not has_trees:
        return PointScorer(columns, masses, scale=total_mass)
    # In one dimension, the points between two cuts are pooled, so a round need not visit them.
    order = compute_sort_order(columns[0])[0]
    sorted_x = columns[0, order]
    cumulative_mass = np.concatenate([[0.0], np.cumsum(masses[order])])

    def compute_factors(_: int, cuts: Floats) -> Floats:
        return cumulative_mass[np.searchsorted(sorted_x, cuts, side="right"), None]

    return BoxScorer(compute_factors, np.maximum(masses, 0).sum(), total_mass)
