"""A table of μ times the density on the unit square, for exact scoring in two dimensions.

Its grid is the tensor product of each axis's panels, so it is exact to rounding where jumps and
kinks are axis-aligned or isolated points. Along a curve they leave an error, which is reported.
"""

import functools
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.distribution.models.base import JointDistribution
from simcli.distribution.numerics.breakpoints import find_aligned_breakpoints
from simcli.distribution.numerics.chebyshev import Panels, integrate_adaptively
from simcli.distribution.numerics.unit_cube import make_square_points

AXES = (0, 1)
MAX_PANELS = 192  # per axis, so that the table stays under 100 MB
# These keep the total error under the 1e-8 that exact scoring requires.
MAX_PANEL_ERROR = 2e-11
MAX_TRUNCATION_ERROR = 1e-9  # of the low-rank approximation
SKETCH_RANKS = (16, 64, 256)  # beyond these, the full table is no slower


class TableGrid(NamedTuple):
    panels: tuple[Panels, ...]  # for each axis
    tolerance: float  # a bound on the error in any prediction error computed on this grid
    probability: float  # E p, computed on this grid


def _tabulate_lines(
    joint: JointDistribution, positions: Floats, offsets: Floats, axis: int
) -> Floats:
    """Return the density and μ times it, (2, offset, position), with `positions` on `axis`."""
    table = np.empty((2, len(offsets), len(positions)))
    block_size = max(2**15 // len(positions), 1)
    for start in range(0, len(offsets), block_size):
        block = slice(start, start + block_size)
        block_positions, block_offsets = np.meshgrid(positions, offsets[block])
        t = make_square_points(block_positions.ravel(), block_offsets.ravel(), axis)
        density, mean = joint.compute_t_density_and_mean(t, AXES)
        table[:, block] = np.reshape([density, density * mean], (2, -1, len(positions)))
    return table


def _refine_axis(
    joint: JointDistribution, panels: list[Panels], axis: int
) -> tuple[Panels, float, float]:
    """Bisect `panels[axis]` to suit every line of the table. Return them, their error and E μ."""
    other_panels = panels[1 - axis]

    def evaluate_integrand(points: Floats, _: Ints) -> Floats:
        table = _tabulate_lines(joint, points.ravel(), other_panels.points.ravel(), axis)
        table *= other_panels.weights.reshape(-1, 1)
        return table.reshape(-1, *points.shape)

    budget = max(MAX_PANELS - panels[axis].size, 0)
    quadrature = integrate_adaptively(evaluate_integrand, panels[axis], MAX_PANEL_ERROR, budget)
    mass, signed_mass = quadrature.integrals.reshape(2, -1).sum(axis=1).tolist()
    error = float(quadrature.errors.sum())
    return Panels.from_edges(quadrature.panels.edges), error / mass, signed_mass / mass


def build_table_grid(joint: JointDistribution) -> TableGrid:
    """Refine the two axes alternately, until one is unchanged."""
    events = functools.partial(joint.evaluate_t_events, axes=AXES)
    breakpoints = [find_aligned_breakpoints(events, axis, max_count=128) for axis in AXES]
    panels = [Panels.from_edges(np.append(np.linspace(0, 1, 33), edges)) for edges in breakpoints]
    errors = [0.0, 0.0]
    for iteration in range(6):
        axis = iteration % 2
        previous_size = panels[axis].size
        panels[axis], errors[axis], mean = _refine_axis(joint, panels, axis)
        if iteration and panels[axis].size == previous_size:
            break
    # PE = ½ - ½ E[μ sgn F] halves every error.
    return TableGrid(tuple(panels), (sum(errors) + MAX_TRUNCATION_ERROR) / 2, (1 + mean) / 2)


def factorize_table(joint: JointDistribution, panels: tuple[Panels, ...]) -> tuple[Floats, Floats]:
    """Return A and B, each (point, rank), with A Bᵀ within `MAX_TRUNCATION_ERROR` of the table.

    The method is a randomised SVD.
    """
    row_points, column_points = (axis_panels.points.ravel() for axis_panels in panels)
    row_weights, column_weights = (axis_panels.weights.ravel() for axis_panels in panels)
    density, table = _tabulate_lines(joint, column_points, row_points, axis=1)
    table /= row_weights @ density @ column_weights
    # With these scales the Frobenius norm is the L² norm on the square, which bounds the L¹ norm.
    row_scales = np.sqrt(row_weights)[:, None]
    column_scales = np.sqrt(column_weights)[:, None]
    scaled = row_scales * table * column_scales.T
    rng = np.random.default_rng(0)
    for sketch_rank in SKETCH_RANKS:
        basis = np.linalg.qr(scaled @ rng.standard_normal((len(column_points), sketch_rank))).Q
        projected = basis.T @ scaled
        if np.linalg.norm(scaled - basis @ projected) < MAX_TRUNCATION_ERROR / 2:
            left, singular_values, right = np.linalg.svd(projected, full_matrices=False)
            tail_norms = np.sqrt(np.cumsum(singular_values[::-1] ** 2))
            rank = max(int((tail_norms > 0.8 * MAX_TRUNCATION_ERROR).sum()), 1)
            left = basis @ left[:, :rank] * singular_values[:rank]
            return left / row_scales, right[:rank].T / column_scales
    return table, np.eye(len(column_points))
