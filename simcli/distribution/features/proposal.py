"""Proposal distributions for importance sampling on the cube, cheap to sample and to evaluate.

A proposal is a mixture of the uniform distribution, which keeps every weight finite, and of
autoregressive components. In a component each coordinate is logistic about a linear function of the
earlier ones, truncated to [0, 1]. So a component can be a peak, a straight ridge or an exponential
decay from a face, and its tails are heavy enough for most densities. A coordinate may instead be
uniform about that function, which suits boxes.

Sums use `einsum`, and points use SciPy's `expit`, since the rounding of BLAS and of NumPy's `exp`
varies by processor. `columns` has shape (axis, n), with a row for each axis of the density.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import expit, logit

from simcli.arrays import Bools, Floats
from simcli.distribution.numerics.unit_cube import choose_components, clip_to_interior

# A centre this many scales outside the cube already gives an exponential decay.
MAX_CENTRE_DISTANCE = 4


class ProposalComponent(NamedTuple):
    intercepts: Floats  # (axis,)
    slopes: Floats  # (axis, axis), strictly lower triangular
    scales: Floats  # (axis,): the logistic scale, or the half-width of a uniform coordinate
    is_uniform: Bools  # (axis,)

    def compute_centres(self, columns: Floats, row: int) -> Floats:
        """Return the centres (n,) of coordinate `row`, given the earlier rows of `columns`."""
        trend = np.einsum("j,jn->n", self.slopes[row, :row], columns[:row]) if row else 0
        margin = 0 if self.is_uniform[row] else MAX_CENTRE_DISTANCE * self.scales[row]
        return np.asarray(np.clip(self.intercepts[row] + trend, -margin, 1 + margin))

    def transform_uniforms(self, columns: Floats, fixed_row: int | None) -> Floats:
        """Map uniform `columns` to points, in place, leaving `fixed_row` unchanged."""
        for row, scale in enumerate(self.scales):
            if row == fixed_row:
                continue
            centres = self.compute_centres(columns, row)
            if self.is_uniform[row]:
                low, high = _compute_support(centres, scale)
                x = low + (high - low) * columns[row]
            else:
                low = expit(-centres / scale)
                high = expit((1 - centres) / scale)
                x = centres + scale * logit(low + (high - low) * columns[row])
            columns[row] = clip_to_interior(x)
        return columns

    def compute_density(self, columns: Floats, fixed_row: int | None) -> Floats:
        density = np.ones(columns.shape[1])
        for row, scale in enumerate(self.scales):
            if row != fixed_row:
                pdf = compute_uniform_pdf if self.is_uniform[row] else compute_logistic_pdf
                density *= pdf(columns[row], self.compute_centres(columns, row), scale)
        return density


def _compute_support(centre: Floats, half_width: Floats | float) -> tuple[Floats, Floats]:
    return np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)


def compute_uniform_pdf(x: Floats, centre: Floats, scale: Floats | float) -> Floats:
    """Return the density at `x` of the uniform on `centre` ± `scale`, truncated to [0, 1]."""
    low, high = _compute_support(centre, scale)
    return np.asarray(((low <= x) & (x <= high)) / (high - low))


def compute_logistic_pdf(x: Floats, centre: Floats, scale: Floats | float) -> Floats:
    """Return the density at `x` of a logistic distribution truncated to [0, 1]."""
    rate = 0.5 / scale
    mass = np.tanh((1 - centre) * rate) + np.tanh(centre * rate)
    # The cap avoids subnormal numbers, which are slow.
    return np.asarray(rate / (mass * np.cosh(np.minimum(np.abs(x - centre) * rate, 30)) ** 2))


class Proposal(NamedTuple):
    """The mixture, with statistics of its importance weights, target density / proposal density."""

    proportions: Floats = np.ones(1)  # of the uniform distribution, then of each component
    components: tuple[ProposalComponent, ...] = ()
    mean_weight: float = 1.0  # estimates the normalising constant of the target density
    max_weight: float = 1.0  # relative to `mean_weight`
    oversampling: int = 1  # candidates needed for each point of nearly equal weight

    def transform_uniforms(
        self, selectors: Floats, columns: Floats, fixed_row: int | None = None
    ) -> Floats:
        """Map uniform `columns` to points, in place. Uniform `selectors` (n,) choose components."""
        if self.components:
            assignments = choose_components(self.proportions, selectors)
            for index, component in enumerate(self.components, start=1):
                members = np.flatnonzero(assignments == index)
                uniforms = columns.take(members, axis=1)
                columns[:, members] = component.transform_uniforms(uniforms, fixed_row)
        return columns

    def compute_density(self, columns: Floats, fixed_row: int | None = None) -> Floats | float:
        """Return the density of the rows that `transform_uniforms` generates, given `fixed_row`."""
        return float(self.proportions[0]) + sum(
            proportion * component.compute_density(columns, fixed_row)
            for proportion, component in zip(self.proportions[1:], self.components, strict=True)
        )

    @property
    def relative_cost(self) -> float:
        """The measured time to compute a candidate's weight, relative to the uniform proposal's."""
        return 2.5 + len(self.components) / 4 if self.components else 1
