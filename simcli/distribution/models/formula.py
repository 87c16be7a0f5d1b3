"""A joint distribution given by features and a formula or Python function for the label."""

from collections.abc import Sequence
from functools import cached_property
from typing import override

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.models import continuity
from simcli.distribution.models.base import JointDistribution, JumpPlane, LogOddsFunction, Verdict
from simcli.distribution.numerics.breakpoints import find_chord_breakpoints
from simcli.distribution.numerics.optimize import make_probe_points
from simcli.distribution.numerics.unit_cube import clip_to_interior
from simcli.distribution.user_function import Axes, UserFunction
from simcli.formula.functions import expit, logit


class FormulaDistribution(JointDistribution):
    """`label_function` is the user's `log_odds` or `probability`."""

    def __init__(self, label_function: UserFunction, features: FeatureDistribution) -> None:
        self.label_function = label_function
        self.features = features
        self._without_link = label_function.strip_link()
        functions = [function for function in (label_function, features.density) if function]
        axes = {axis for function in functions for axis in function.axes}
        self.axes = tuple(sorted(axes)) or (0,)
        self.is_opaque = any(function.is_opaque for function in functions)
        formula = label_function.formula
        self.may_have_poles = not formula or formula.may_have_poles or not features.is_on_cube
        self.is_continuous = bool(formula and not (formula.may_jump or formula.may_have_poles))
        # Raise `InputError` for invalid values now, before any work is done.
        probe_points = clip_to_interior(make_probe_points(len(self.axes)))
        label_function(self._map_from_cube(probe_points), self.axes)

    def _map_from_cube(self, columns: Floats) -> Floats:
        """Map the unit cube, which searches cover, onto the support of the features."""
        return columns if self.features.is_on_cube else self.features.map_t_to_x(columns, self.axes)

    @override
    def compute_log_odds(self, columns: Floats, axes: Axes = None) -> Floats:
        values = self._without_link(columns, axes)
        with np.errstate(divide="ignore"):
            return values if self._without_link.name == "log_odds" else logit(values)

    @override
    def compute_probability(self, columns: Floats, axes: Axes = None) -> Floats:
        values = self.label_function(columns, axes)
        with np.errstate(over="ignore"):
            return values if self.label_function.name == "probability" else expit(values)

    @override
    def compute_mean(self, columns: Floats, axes: Axes = None) -> Floats:
        values = self.label_function(columns, axes)
        return 2 * values - 1 if self.label_function.name == "probability" else np.tanh(values / 2)

    @override
    def evaluate_events(self, columns: Floats, axes: Sequence[int]) -> list[Floats]:
        label_events = self.label_function.evaluate_events(columns, axes)
        return label_events + self.features.evaluate_events(columns, axes)

    @override
    def bound_rounding_error(self, g: LogOddsFunction) -> float:
        return self.features.bound_rounding_error(
            lambda columns: g(self._without_link.evaluate_unchecked_log_odds(columns, self.axes)),
            self.axes,
        )

    @cached_property
    @override
    def continuity(self) -> Verdict:  # type: ignore[override]
        is_log_odds = self._without_link.name == "log_odds"
        if self.features.is_on_cube or (self.is_continuous and is_log_odds):
            return continuity.check_continuity(self.label_function, self.axes)
        if self.has_jumps:
            return Verdict("fails", "the log-odds has a jump")
        return Verdict("unknown", "no jump was found, but the log-odds may have a jump or a pole")

    @cached_property
    @override
    def has_jumps(self) -> bool:  # type: ignore[override]
        def evaluate_events(points: Floats) -> Floats:
            columns = self._map_from_cube(points)
            return np.array(self.label_function.evaluate_events(columns, self.axes))

        def compute_mean(points: Floats) -> Floats:
            return self.compute_mean(self._map_from_cube(points), self.axes)

        breakpoints = find_chord_breakpoints(evaluate_events, len(self.axes))
        return bool(continuity.detect_discontinuities(compute_mean, breakpoints).any())

    @cached_property
    @override
    def jump_planes(self) -> Sequence[JumpPlane]:  # type: ignore[override]
        formula = self.label_function.formula
        if formula and not formula.may_jump:
            return []
        # Planes are positioned in the cube, and correlated normal points are never mapped from it.
        if self.features.coupled_axes and not self.features.is_on_cube:
            return []
        return continuity.find_jump_planes(self, self.label_function)
