"""Searches for the jumps and poles of a user's function, as for Jiang's condition Ib."""

import functools
from collections.abc import Sequence

import numpy as np

from simcli.arrays import Bools, Floats
from simcli.distribution.models.base import JointDistribution, JumpPlane, Verdict
from simcli.distribution.numerics.breakpoints import find_chord_breakpoints
from simcli.distribution.numerics.optimize import PointFunction, find_maximum, make_probe_points
from simcli.distribution.numerics.unit_cube import clip_to_interior, reflect_into_cube
from simcli.distribution.user_function import UserFunction, format_point

# Radii of neighbourhoods: well above rounding error, and well below the scale of any smooth peak.
INNER_RADIUS = 1e-12
OUTER_RADIUS = 1e-8


def detect_discontinuities(function: PointFunction, points: Floats) -> Bools:
    """Mark the `points` (d, n) where the range of `function` does not shrink with the radius."""
    directions = np.random.default_rng(0).uniform(-1, 1, (len(points), 16, 1))

    def compute_range(radius: float) -> Floats:
        neighbours = reflect_into_cube(points[:, None] + radius * directions)
        values = function(neighbours.reshape(len(points), -1)).reshape(neighbours.shape[1:])
        with np.errstate(invalid="ignore"):
            return np.asarray(np.ptp(values, axis=0))

    inner_range = compute_range(INNER_RADIUS)
    outer_range = compute_range(OUTER_RADIUS)
    return (outer_range > 1e-6) & (inner_range > 0.9 * outer_range)


def find_jump_planes(joint: JointDistribution, label_function: UserFunction) -> list[JumpPlane]:
    """Return the axis-aligned planes on which p, as defined by `label_function`, jumps."""
    axes = joint.axes

    def make_columns(uniforms: Floats) -> Floats:
        return joint.features.transform_marginals(clip_to_interior(uniforms.copy()), axes)

    points = find_chord_breakpoints(
        lambda uniforms: np.array(label_function.evaluate_events(make_columns(uniforms), axes)),
        len(axes),
    )
    # A shift along the other axes stays on such a plane, but leaves an oblique jump or a corner.
    shifts = np.random.default_rng(0).uniform(-1e-3, 1e-3, points.shape)
    planes = []
    for row, axis in enumerate(axes):
        is_row = (np.arange(len(axes)) == row)[:, None]
        below, above = (
            joint.compute_mean(make_columns(points + np.where(is_row, step, shifts)), axes)
            for step in (-OUTER_RADIUS, OUTER_RADIUS)
        )
        positions = np.unique(points[row, np.abs(above - below) > 1e-5].round(11))
        planes += [JumpPlane(axis, position) for position in positions.tolist()]
    return planes


def check_continuity(label_function: UserFunction, axes: Sequence[int]) -> Verdict:
    """Decide condition Ib from the formula's operations if possible, or else by a search."""
    function = label_function.strip_link()
    formula = function.formula
    is_log_odds = function.name == "log_odds"
    if formula and is_log_odds and not (formula.may_jump or formula.may_have_poles):
        return Verdict("holds", "the log-odds is built from continuous functions")
    log_odds = functools.partial(function.evaluate_unchecked_log_odds, axes=axes)
    breakpoints = label_function.find_breakpoints(axes)
    starts = np.hstack([make_probe_points(len(axes)), breakpoints])
    peak, peak_value = find_maximum(lambda columns: np.fmax(np.abs(log_odds(columns)), 0), starts)
    if peak_value == np.inf:
        # An analytic p cannot be 0 or 1 on only a part of the cube.
        is_analytic = formula and not (is_log_odds or formula.may_jump or formula.may_bend)
        random_points = np.random.default_rng(0).random((len(axes), 4096))
        if is_analytic and 1e-3 < np.isinf(log_odds(random_points)).mean() < 1:
            return Verdict("unknown", "p rounds to 0 or 1 on a region; give `log_odds` instead")
        return Verdict("fails", f"the log-odds is infinite at {format_point(peak, axes)}")
    pole = peak
    is_near_pole = False
    if formula and formula.may_have_poles:
        pole, negative_distance = find_maximum(
            lambda columns: -formula.compute_pole_distance(columns, axes), starts
        )
        is_near_pole = -negative_distance < OUTER_RADIUS
    candidates = np.column_stack([peak, pole, breakpoints])
    is_discontinuous = detect_discontinuities(log_odds, candidates)
    if is_discontinuous.any():
        location = format_point(candidates[:, is_discontinuous.argmax()], axes)
        return Verdict("fails", f"the log-odds has a jump or a pole at {location}")
    if not formula or formula.is_opaque:
        return Verdict("unknown", "no jump or pole was found, but a Python function may have one")
    if len(formula.axes) > 1 and (formula.may_jump or is_near_pole):
        return Verdict("unknown", "no jump or pole was found, but the formula may still have one")
    return Verdict("holds", "a search of the cube found the log-odds finite, with no jump")
