"""The Bayes error E min(p, 1 - p) and its tolerance, in one, two or more variables.

The risk is min(p, 1 - p) by default, and g(log-odds) if a function `g` is passed.
"""

import functools
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.distribution.models.base import JointDistribution, LogOddsFunction
from simcli.distribution.numerics.breakpoints import find_aligned_breakpoints, find_breakpoints
from simcli.distribution.numerics.chebyshev import ORDER, Panels, Quadrature, integrate_adaptively
from simcli.distribution.numerics.sobol import SobolSequence
from simcli.distribution.numerics.unit_cube import make_square_points

LINES_PER_BATCH = 128  # so that their points stay in the CPU cache
SCRAMBLE_COUNT = 32  # enough to estimate their standard deviation
T_QUANTILE = 3.634  # two-sided 99.9%, for SCRAMBLE_COUNT - 1 degrees of freedom
# Each limit takes about ten seconds: the first in many variables, the second in few.
MAX_COORDINATE_COUNT = 2**32
MAX_LOG2_POINTS = 22
# Rounding in the formula, and so in the positions of its jumps, which no error estimate detects.
ROUNDING_ERROR = 2e-13


class Expectations(NamedTuple):
    """The means of the risk and of p, each to within `tolerance`."""

    risk: float
    probability: float
    tolerance: float


def _evaluate_integrands(joint: JointDistribution, t: Floats, g: LogOddsFunction | None) -> Floats:
    """Return the density of `t` (axis, n) times 1, the risk and p, with shape (3, n)."""
    density, mean = joint.compute_t_density_and_mean(t, joint.axes)
    risk = g(joint.compute_t_log_odds(t)) if g else (1 - np.abs(mean)) / 2
    return np.array([density, density * risk, density * (1 + mean) / 2])


def _normalize_integrals(integrals: list[float], error: float, min_error: float) -> Expectations:
    """Divide by the total mass. `min_error` is relative to the larger of the risk and 1."""
    mass, risk, probability = integrals
    tolerance = error / mass + min_error * max(abs(risk) / mass, 1)
    return Expectations(risk / mass, probability / mass, tolerance)


def integrate_1d(
    joint: JointDistribution, g: LogOddsFunction | None = None
) -> tuple[Quadrature, Expectations]:
    """Return panels on which the density, μ and |μ| are smooth, and the expectations from them."""

    def evaluate_integrand(points: Floats, _: Ints) -> Floats:
        return _evaluate_integrands(joint, points.reshape(1, -1), g).reshape(3, *points.shape)

    breakpoints, _ = find_breakpoints(
        lambda t, _: joint.evaluate_t_events(t[None], joint.axes), line_count=1, cell_count=2**14
    )
    panels = Panels.from_edges(np.append(np.linspace(0, 1, 513), breakpoints))
    quadrature = integrate_adaptively(evaluate_integrand, panels, 2e-16, bisection_budget=100_000)
    integrals = quadrature.integrals.sum(axis=1).tolist()
    error = float(quadrature.errors.sum())
    return quadrature, _normalize_integrals(integrals, error, ROUNDING_ERROR)


def _integrate_lines(
    joint: JointDistribution, offsets: Floats, g: LogOddsFunction | None
) -> Floats:
    """Integrate over t2 at each t1 in `offsets`. Return 3 integrals and their error, (4, line)."""

    def evaluate_integrand(points: Floats, line_indices: Ints) -> Floats:
        t = make_square_points(points.ravel(), np.repeat(offsets[line_indices], ORDER), 1)
        return _evaluate_integrands(joint, t, g).reshape(3, *points.shape)

    def evaluate_events(positions: Floats, line_indices: Ints) -> Floats:
        t = make_square_points(positions, offsets[line_indices], 1)
        return joint.evaluate_t_events(t, joint.axes)

    line_count = len(offsets)
    breakpoints, line_indices = find_breakpoints(evaluate_events, line_count, cell_count=256)
    # A callable has no event functions to locate its narrow peaks, so its grid is finer.
    grid = np.linspace(0, 1, 257 if joint.is_opaque else 33)
    panels = Panels.from_edges(
        np.append(np.tile(grid, line_count), breakpoints),
        np.append(np.repeat(np.arange(line_count), len(grid)), line_indices),
    )
    panels, integrals, errors = integrate_adaptively(
        evaluate_integrand, panels, 1e-13, bisection_budget=400 * line_count
    )
    rows = [*integrals, errors]
    return np.array([np.bincount(panels.line_indices, row, line_count) for row in rows])


def integrate_2d(joint: JointDistribution, g: LogOddsFunction | None = None) -> Expectations:
    """Use iterated quadrature, with separate breakpoints in t2 for each value of t1."""

    def evaluate_integrand(points: Floats, _: Ints) -> Floats:
        batches = np.array_split(points.ravel(), -(-points.size // LINES_PER_BATCH))
        integrals = np.hstack([_integrate_lines(joint, offsets, g) for offsets in batches])
        return integrals.reshape(4, *points.shape)

    events = functools.partial(joint.evaluate_t_events, axes=joint.axes)
    breakpoints = find_aligned_breakpoints(events, axis=0, max_count=1000)
    panels = Panels.from_edges(np.append(np.linspace(0, 1, 33), breakpoints))
    outer = integrate_adaptively(evaluate_integrand, panels, 2e-12, bisection_budget=600)
    *integrals, inner_error = outer.integrals.sum(axis=1).tolist()
    # A line nearly tangent to a curve can miss it. Without a formula's event functions it can miss
    # a segment of a curved jump, which appears as a jump between lines.
    is_narrow = (outer.panels.widths > 1e-13) & (outer.panels.widths < 1e-7)
    has_jump = (is_narrow & (np.abs(outer.panels.left - 0.5) < 0.499)).any()
    tangent_error = 1e-6 if has_jump and joint.is_opaque else 5e-10
    return _normalize_integrals(integrals, float(outer.errors.sum()) + inner_error, tangent_error)


def integrate_qmc(
    joint: JointDistribution, target_tolerance: float, g: LogOddsFunction | None = None
) -> tuple[float, float]:
    """Return the mean risk and the half-width of its 99.9% confidence interval.

    Independent Sobol scrambles are doubled in length until that is within `target_tolerance`.
    """
    features = joint.features
    axis_count = len(joint.axes)
    size_limit = MAX_COORDINATE_COUNT / (SCRAMBLE_COUNT * axis_count * features.relative_cost**2)
    max_size = 2 ** min(MAX_LOG2_POINTS, int(size_limit).bit_length() - 1)
    block_size = 1 << min(14, (2**18 // axis_count).bit_length() - 1)
    rng = np.random.default_rng(0)
    row_count = axis_count + features.auxiliary_count
    sequences = [SobolSequence(row_count, max_size, rng) for _ in range(SCRAMBLE_COUNT)]
    masses, risk_sums = np.zeros((2, SCRAMBLE_COUNT))
    # The range of the risk: for g, that of its values so far and at a log-odds of 0.
    min_risk, max_risk = np.repeat(g(np.zeros(1)), 2) if g else (0, 0.5)
    previous_size = 0
    size = min(2**14, max_size)
    while True:
        for index, sequence in enumerate(sequences):
            for start in range(previous_size, size, block_size):
                uniforms = sequence.generate_columns(block_size, start)
                columns, weights = joint.make_weighted_points(uniforms)
                if g:
                    risks = g(joint.compute_log_odds(columns, joint.axes))
                    min_risk = min(min_risk, risks.min())
                    max_risk = max(max_risk, risks.max())
                else:
                    risks = (1 - np.abs(joint.compute_mean(columns, joint.axes))) / 2
                masses[index] += weights.sum()
                risk_sums[index] += (weights * risks).sum()
        mean_risk = risk_sums.sum() / masses.sum()
        sd = np.std(risk_sums - mean_risk * masses, ddof=1) / masses.mean()
        # A region that contains no point can contribute this much, at the same confidence level.
        unsampled_error = (max_risk - min_risk) * np.log(1000) * features.max_weight
        unsampled_error /= SCRAMBLE_COUNT * size
        tolerance = T_QUANTILE * sd / np.sqrt(SCRAMBLE_COUNT) + unsampled_error
        if tolerance <= target_tolerance or size == max_size:
            return float(mean_risk), float(tolerance)
        previous_size = size
        size *= 2
