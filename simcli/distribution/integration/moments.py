"""Moments of the log-odds, which can be infinite where μ is smooth."""

import numpy as np
from numpy.polynomial.legendre import leggauss

from simcli.arrays import Floats, Ints
from simcli.distribution.models.base import JointDistribution
from simcli.distribution.numerics.chebyshev import Panels, integrate_adaptively
from simcli.distribution.numerics.sobol import generate_sobol_columns
from simcli.distribution.numerics.unit_cube import clip_to_interior

GAUSS_POINTS, GAUSS_WEIGHTS = leggauss(8)
# p can round to 0 or 1 near an isolated point where it equals them; this mass counts as that point.
NULL_SET_MASS = 1e-6
# If |log-odds| grows like (tail mass)^-a, it is square-integrable exactly when a < ½.
MAX_TAIL_EXPONENT = 0.47


def clip_log_odds(log_odds: Floats) -> Floats:
    """Replace ±∞ by ±37, the log-odds at which p rounds to 1, and keep squares from overflowing."""
    return np.clip(np.where(np.isinf(log_odds), 37 * np.sign(log_odds), log_odds), -1e100, 1e100)


def refine_log_odds_edges(joint: JointDistribution, panels: Panels) -> Floats:
    """In one variable, bisect `panels` until the squared log-odds is smooth. Return the edges."""

    def evaluate_integrand(points: Floats, _: Ints) -> Floats:
        t = points.reshape(1, -1)
        log_odds = clip_log_odds(joint.compute_t_log_odds(t))
        density = joint.features.compute_t_density(t, joint.axes)
        return (density * log_odds**2).reshape(1, *points.shape)

    max_error = 1e-13 * (1 + np.median(evaluate_integrand(panels.points, panels.line_indices)))
    quadrature = integrate_adaptively(evaluate_integrand, panels, max_error, bisection_budget=2000)
    return quadrature.panels.edges


def compute_gauss_rule(
    joint: JointDistribution, edges: Floats, cuts: Floats
) -> tuple[Floats, Floats, Ints]:
    """Return the log-odds at Gauss points, their weights, and the number of `cuts` below each.

    The intervals end at `edges`, which are values of t, and at the sorted `cuts`, values of x.
    """
    t_cuts = np.clip(joint.features.map_x_to_t(cuts, joint.axes[0]), 0, 1)
    edges = np.union1d(edges, t_cuts)
    widths = np.diff(edges)[:, None]
    t = clip_to_interior(edges[:-1, None] + widths * (GAUSS_POINTS + 1) / 2).reshape(1, -1)
    weights = (widths * GAUSS_WEIGHTS).ravel() * joint.features.compute_t_density(t, joint.axes)
    cut_counts = np.repeat(np.searchsorted(t_cuts, edges[:-1], side="right"), len(GAUSS_POINTS))
    return joint.compute_t_log_odds(t), weights / weights.sum(), cut_counts


def has_finite_second_moment(joint: JointDistribution, edges: Floats | None) -> bool:
    """Test E[log-odds²] < ∞, by the growth of |log-odds| between two small tail masses.

    These are the smallest that the points resolve: Gauss points between the `edges` in one
    variable, or Sobol points if `edges` is None.
    """
    if edges is None:
        size = min(2**19, 2**24 // len(joint.axes))
        row_count = len(joint.axes) + joint.features.auxiliary_count
        uniforms = generate_sobol_columns(row_count, size, np.random.default_rng(0))
        columns, weights = joint.make_weighted_points(uniforms)
        log_odds = joint.compute_log_odds(columns, joint.axes)
        weights = weights / weights.sum()
        tail_masses = 2.0 ** np.array([-14, -8])
    else:
        log_odds, weights, _ = compute_gauss_rule(joint, edges, np.empty(0))
        tail_masses = np.array([1e-11, 1e-6])
    if weights[np.isinf(log_odds)].sum() > NULL_SET_MASS:
        return False
    if not joint.may_have_poles:
        return True
    magnitudes = np.abs(clip_log_odds(log_odds))
    order = np.argsort(-magnitudes)
    outer, inner = magnitudes[order[np.searchsorted(weights[order].cumsum(), tail_masses)]]
    max_growth = (tail_masses[1] / tail_masses[0]) ** MAX_TAIL_EXPONENT
    return bool(inner == 0 or outer < inner * max_growth)
