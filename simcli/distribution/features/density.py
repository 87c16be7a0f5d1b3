"""Features with any bounded joint density, sampled through a fitted proposal distribution."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, override

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.features.proposal import Proposal
from simcli.distribution.features.proposal_fitting import (
    MAX_FITTED_AXES,
    compute_importance_weights,
    fit_proposal,
    round_mantissa,
)
from simcli.distribution.fields import FormulaText
from simcli.distribution.numerics import optimize
from simcli.distribution.numerics.unit_cube import clip_to_interior, reflect_into_cube
from simcli.distribution.user_function import Axes, UserFunction, format_point
from simcli.errors import InputError
from simcli.formula import BLOCK_SIZE
from simcli.schema import SettingsModel

MAX_DRAWS_PER_POINT = 10_000  # in rejection sampling
SAFETY_FACTOR = 1.1  # a search for a maximum can stop slightly below it


class DensitySettings(SettingsModel):
    kind: Literal["density"] = "density"
    formula: FormulaText

    def build_features(self, config: Mapping[str, Any]) -> FeatureDistribution:
        return DensityFeatures(UserFunction("density", self.formula, config))


class DensityFeatures(FeatureDistribution):
    """`density` is unnormalised, and depends on `axes`. The other coordinates are uniform."""

    density: UserFunction

    def __init__(self, density: UserFunction) -> None:
        self.density = density
        self.axes = density.axes or (0,)
        candidates = self._find_peak_candidates()
        peak, peak_value = _find_rounded_maximum(self._evaluate_density, candidates)
        if peak_value == 0:
            raise InputError("density is 0 at every point that was evaluated")
        candidates = np.column_stack([clip_to_interior(peak), candidates])
        self.proposal, pilot_points, _ = fit_proposal(self._evaluate_density, candidates)
        # The search converges slowly along a thin ridge, but the pilot run covers it.
        pilot_maximum = float(round_mantissa(self._evaluate_density(pilot_points).max()))
        self.max_density = SAFETY_FACTOR * max(peak_value, pilot_maximum)
        self.max_weight = np.inf
        self._max_uniform_weight = np.inf  # the same bound under the uniform proposal
        if self.proposal.mean_weight and not self._has_pole(peak, peak_value):
            peak, max_weight = _find_rounded_maximum(
                functools.partial(
                    compute_importance_weights, self._evaluate_density, self.proposal
                ),
                candidates,
            )
            max_weight /= self.proposal.mean_weight
            self.max_weight = SAFETY_FACTOR * max(max_weight, self.proposal.max_weight)
            if max_weight < np.inf:
                self._max_uniform_weight = self.max_density / self.proposal.mean_weight
        if min(self.max_weight, self._max_uniform_weight) > SAFETY_FACTOR * MAX_DRAWS_PER_POINT:
            raise InputError(
                f"density is unbounded near {format_point(peak, self.axes)}, or so concentrated "
                f"there that rejection sampling exceeds the limit of {MAX_DRAWS_PER_POINT:,} draws "
                "per point; beta features support poles and sharp peaks"
            )
        self.oversampling = self.proposal.oversampling
        self.relative_cost = self.proposal.relative_cost
        if self.proposal.components or self.oversampling > 1:
            self.auxiliary_count = 2
            self.coupled_axes = self.axes

    def _evaluate_density(self, columns: Floats) -> Floats:
        return self.density(clip_to_interior(columns), self.axes)

    def _find_peak_candidates(self) -> Floats:
        """Return probe points, and those at which the formula's structure could put a peak."""
        points = [
            optimize.make_probe_points(len(self.axes)),
            self.density.find_breakpoints(self.axes),
        ]
        if self.density.formula and len(self.axes) <= MAX_FITTED_AXES:
            events = functools.partial(self.density.evaluate_events, axes=self.axes)
            points.append(optimize.find_successive_roots(events, len(self.axes)))
        return clip_to_interior(np.hstack(points))

    def _has_pole(self, peak: Floats, peak_value: float) -> bool:
        """Return whether a very large `peak_value` halves within 1e-9 of `peak`, on every side."""
        if self.density.formula and not self.density.formula.may_have_poles:
            return False
        if peak_value < MAX_DRAWS_PER_POINT * self.proposal.mean_weight:
            return False
        steps = np.random.default_rng(0).choice([-1e-9, 1e-9], (len(peak), 256))
        neighbours = reflect_into_cube(peak[:, None] + steps)
        return bool(self._evaluate_density(neighbours).max() < peak_value / 2)

    def _get_row(self, axis: int | None) -> int | None:
        """Return the proposal's row for `axis`, or None if the density does not depend on it."""
        return self.axes.index(axis) if axis in self.axes else None

    @override
    def draw_columns(self, n: int, streams: Sequence[np.random.Generator]) -> Floats:
        """Sample by rejection from the fitted or the uniform proposal, whichever is faster."""
        columns = super().draw_columns(n, streams)
        density_streams = [streams[0], *(streams[axis + 1] for axis in self.axes)]
        proposal = self.proposal
        bound = self.max_weight
        if self._max_uniform_weight < self.relative_cost * bound:
            proposal = Proposal()
            bound = self._max_uniform_weight
        count = 0
        while count < n:
            size = min(
                int(1.2 * (n - count) * bound) + 16, BLOCK_SIZE, 2**22 // len(density_streams)
            )
            selectors, thresholds = streams[0].random((2, size))
            uniforms = super().draw_columns(size, density_streams)
            candidates = proposal.transform_uniforms(selectors, uniforms)
            target_density = self.compute_t_density(candidates, self.axes)
            weights = target_density / proposal.compute_density(candidates)
            if weights.max() > bound:  # restart, since the sample under-represents this region
                count = 0
                bound = 2 * float(round_mantissa(weights.max()))
                continue
            accepted = candidates[:, thresholds * bound < weights][:, : n - count]
            columns[self.axes, count : count + accepted.shape[1]] = accepted
            count += accepted.shape[1]
        return columns

    @override
    def map_to_proposal(
        self, uniforms: Floats, axes: Sequence[int], fixed_axis: int | None = None
    ) -> Floats:
        columns = uniforms[self.auxiliary_count :]
        if self.proposal.components and self.axes[0] in axes:
            rows = np.searchsorted(axes, self.axes)
            fixed_row = self._get_row(fixed_axis)
            columns[rows] = self.proposal.transform_uniforms(uniforms[0], columns[rows], fixed_row)
        return columns

    @override
    def compute_proposal_ratio(self, columns: Floats, fixed_axis: int) -> Floats | float:
        conditional_density = self.proposal.compute_density(columns, self._get_row(fixed_axis))
        return self.proposal.compute_density(columns) / conditional_density

    @override
    def compute_weights(self, columns: Floats, axes: Axes = None) -> Floats:
        axes = axes or range(len(columns))
        rows = np.searchsorted(axes, self.axes) if self.proposal.components else slice(None)
        return self.compute_t_density(columns, axes) / self.proposal.compute_density(columns[rows])

    @override
    def compute_t_density(self, t: Floats, axes: Sequence[int]) -> Floats:
        values = self.density(t, axes)
        if values.max(initial=0) > self.max_density:
            point = t[np.searchsorted(axes, self.axes), values.argmax()]
            envelope = self.max_weight * self.proposal.compute_density(point[:, None])
            if values.max() / self.proposal.mean_weight > 2 * envelope:
                raise InputError(
                    f"density is {values.max():.6g} at {format_point(point, self.axes)}, above the "
                    f"bound {self.max_density:.6g} found by the search for its maximum, so results "
                    "would be wrong; widen that peak"
                )
        return values / self.proposal.mean_weight

    @override
    def compute_nodes_1d(
        self, levels: Floats, generate_points: Callable[[], Floats]
    ) -> tuple[Floats, Floats]:
        """Use the quantiles of a histogram whose bin edges are the Sobol points and a grid."""
        edges = np.union1d(generate_points(), np.linspace(0, 1, 2**14))
        values = self._evaluate_density(edges[None])
        heights = (values[1:] + values[:-1]) / 2
        cdf = np.append(0, np.cumsum(heights * np.diff(edges)))
        levels = levels * cdf[-1]
        bins = cdf.searchsorted(levels) - 1
        columns = (edges[bins] + (levels - cdf[bins]) / heights[bins])[None]
        return columns, self._evaluate_density(columns) / heights[bins]


def _find_rounded_maximum(function: optimize.PointFunction, points: Floats) -> tuple[Floats, float]:
    return optimize.find_maximum(lambda columns: round_mantissa(function(columns)), points)
