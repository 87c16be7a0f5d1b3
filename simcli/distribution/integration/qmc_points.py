"""The weighted Sobol points of one scramble, generated in blocks so that memory is flat in d.

Where importance sampling leaves unequal weights w, more candidates are generated than points, and
each is retained with probability min(1, w/τ) and weight max(w, τ): the priority sampling of
Duffield, Lund and Thorup (2007). Its uniform number is one more Sobol coordinate, so the points
keep their low discrepancy.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simcli.arrays import Bools, Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.models.base import JointDistribution, JumpPlane
from simcli.distribution.numerics.sobol import SobolSequence
from simcli.distribution.user_function import Axes
from simcli.errors import InputError

# 32 MB. Up to this many coordinates are generated once and cached; beyond it, no block is larger.
MAX_CACHED_COORDINATES = 2**22
MAX_BLOCK_SIZE = 2**14  # points, so that work on a block stays in the CPU cache
MAX_CANDIDATE_COORDINATES = 2**25  # limits oversampling to a few seconds
# Distances from a jump range from the scale of rounding to the scale that the main points resolve.
MIN_JUMP_DISTANCE = 1e-9
MAX_JUMP_DISTANCE = 1e-2
LOG_DISTANCE_RANGE = np.log(MAX_JUMP_DISTANCE / MIN_JUMP_DISTANCE)


def count_candidates(features: FeatureDistribution, size: int) -> int:
    """Return the number of candidates that are thinned to `size` points."""
    max_oversampling = MAX_CANDIDATE_COORDINATES // (size * (len(features.coupled_axes) + 2))
    return size * max(min(features.oversampling, max_oversampling), 1)


class SobolRange(NamedTuple):
    """The first `size` points of `sequence`, or those selected by `mask` (size,).

    With a `plane`, the distance from it is log-uniform, so that a strip of any width has points.
    """

    features: FeatureDistribution
    sequence: SobolSequence
    size: int
    plane: JumpPlane | None = None
    mask: Bools | None = None

    @property
    def retained_count(self) -> int:
        return self.size if self.mask is None else int(self.mask.sum())

    def iter_blocks(self, axes: Sequence[int], block_size: int | None = None) -> Iterator[Floats]:
        """Yield consecutive blocks (axis, point), before `transform_marginals`."""
        auxiliary_count = self.features.auxiliary_count
        coupled_axes = set(self.features.coupled_axes)
        required_axes = axes if coupled_axes.isdisjoint(axes) else sorted(coupled_axes.union(axes))
        rows = [*range(auxiliary_count), *(axis + auxiliary_count for axis in required_axes)]
        if block_size is None:
            max_points = MAX_CACHED_COORDINATES // max(len(rows), 1)
            block_size = min(1 << (max_points.bit_length() - 1), MAX_BLOCK_SIZE)
        fixed_axis = self.plane.axis if self.plane else None
        for start in range(0, self.size, block_size):
            count = min(block_size, self.size - start)
            uniforms = self.sequence.generate_columns(count, start, rows)
            if self.mask is not None:
                uniforms = uniforms.compress(self.mask[start : start + count], axis=1)
            if self.plane and self.plane.axis in required_axes:
                row = auxiliary_count + required_axes.index(self.plane.axis)
                signed = 2 * uniforms[row] - 1
                distances = MIN_JUMP_DISTANCE * np.exp(LOG_DISTANCE_RANGE * np.abs(signed))
                uniforms[row] = self.plane.position + np.sign(signed) * distances
            columns = self.features.map_to_proposal(uniforms, required_axes, fixed_axis)
            if len(required_axes) > len(axes):
                columns = columns[np.searchsorted(required_axes, axes)]
            yield columns


class QmcPointSet:
    """`size` Sobol points that follow `joint`, plus a quarter as many near the `planes`, if any.

    Every method gives the same points, in the same order.
    """

    def __init__(
        self,
        joint: JointDistribution,
        dimension: int,
        size: int,
        rng: np.random.Generator,
        planes: Sequence[JumpPlane],
    ) -> None:
        self.dimension = dimension
        self._joint = joint
        self._planes = planes
        self._threshold = 0.0  # τ of priority sampling, or 0 without thinning

        def make_range(size: int, plane: JumpPlane | None = None) -> SobolRange:
            sequence = SobolSequence(dimension + joint.features.auxiliary_count, size, rng)
            return SobolRange(joint.features, sequence, size, plane)

        # The main range comes first, then one for each plane.
        candidates = make_range(count_candidates(joint.features, size))
        self._ranges = [self._thin_range(candidates, size)]
        for plane in planes:
            plane_range = make_range(size // (4 * len(planes)) + 1, plane)
            positions = np.hstack(list(plane_range.iter_blocks([plane.axis])))[0]
            self._ranges.append(plane_range._replace(mask=(positions > 0) & (positions < 1)))
        self.size = sum(sobol_range.retained_count for sobol_range in self._ranges)
        self._cached_columns: Floats | None = None
        if dimension * size <= MAX_CACHED_COORDINATES:
            self._cached_columns = self.get_columns()

    def _thin_range(self, candidates: SobolRange, size: int) -> SobolRange:
        """Retain the `size` candidates of highest priority, and set `_threshold`."""
        if candidates.size == size:
            return candidates
        features = candidates.features
        axes = features.coupled_axes
        weights = [features.compute_weights(block, axes) for block in candidates.iter_blocks(axes)]
        priorities = np.concatenate(weights)
        priorities /= candidates.sequence.generate_columns(candidates.size, rows=[1])[0]
        self._threshold = float(np.partition(priorities, -size - 1)[-size - 1])
        return candidates._replace(mask=priorities > self._threshold)

    def _iter_proposal_blocks(
        self, axes: Sequence[int], block_size: int | None = None
    ) -> Iterator[Floats]:
        for sobol_range in self._ranges:
            yield from sobol_range.iter_blocks(axes, block_size)

    def iter_blocks(self, axes: Axes = None, block_size: int | None = None) -> Iterator[Floats]:
        """Yield consecutive blocks (axis, point) of the increasing `axes`, by default all."""
        axes = range(self.dimension) if axes is None else tuple(map(int, axes))
        if self._cached_columns is not None:
            yield self._cached_columns[slice(None) if len(axes) == self.dimension else list(axes)]
            return
        for block in self._iter_proposal_blocks(axes, block_size):
            if block.shape[1]:
                yield self._joint.features.transform_marginals(block, axes)

    def get_columns(self, axes: Axes = None) -> Floats:
        """Return the coordinates `axes` of all the points, with shape (axis, size)."""
        # Without auxiliary rows, a single block needs no extra memory and no copy.
        block_size = None if self._joint.features.auxiliary_count else self._ranges[0].size
        blocks = list(self.iter_blocks(axes, block_size))
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    @cached_property
    def weights(self) -> Floats:
        """(size,), with sum 1."""
        features = self._joint.features
        ratios = np.ones(self.size)
        if features.density:
            ratios = self._evaluate_at_points(features.compute_weights)
        if not ratios.any():
            raise InputError(f"density is 0 at all {self.size:,} Sobol points; use more points")
        weights = np.maximum(ratios, self._threshold)
        if self._planes:
            weights = ratios / self._compute_intensity(ratios / np.where(weights > 0, weights, 1))
        return np.asarray(weights / weights.sum())

    def _compute_intensity(self, retention: Floats) -> Floats:
        """Return the density of all the ranges' points over the proposal's, at each point.

        `retention` (size,) is the probability that thinning retains a candidate there.
        """
        features = self._joint.features
        intensity = self._ranges[0].size * (retention if self._threshold else np.ones(self.size))
        plane_size = self._ranges[1].size
        # The uniform proposal, whose relative cost is 1, needs no coordinates.
        proposal_axes = features.coupled_axes if features.relative_cost > 1 else ()
        proposal_columns = np.hstack(list(self._iter_proposal_blocks(proposal_axes)))
        for axis in sorted({plane.axis for plane in self._planes}):
            positions = np.hstack(list(self._iter_proposal_blocks([axis])))[0]
            proposal_ratio = features.compute_proposal_ratio(proposal_columns, axis)
            for plane in (plane for plane in self._planes if plane.axis == axis):
                distances = np.maximum(np.abs(positions - plane.position), MIN_JUMP_DISTANCE)
                counts = np.where(distances < MAX_JUMP_DISTANCE, plane_size, 0)
                intensity += counts / (2 * LOG_DISTANCE_RANGE * distances) / proposal_ratio
        return intensity

    @cached_property
    def mean(self) -> Floats:
        """μ = 2p − 1 at each point."""
        return self._evaluate_at_points(self._joint.compute_mean)

    @cached_property
    def log_odds(self) -> Floats:
        return self._evaluate_at_points(self._joint.compute_log_odds)

    def _evaluate_at_points(self, function: Callable[[Floats, Sequence[int]], Floats]) -> Floats:
        axes = self._joint.axes if self._cached_columns is None else range(self.dimension)
        return np.concatenate([function(block, axes) for block in self.iter_blocks(axes)])
