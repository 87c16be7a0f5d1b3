"""A user's function of x, as a formula or a callable, with every value validated."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.numerics.breakpoints import find_chord_breakpoints
from simcli.distribution.numerics.unit_cube import clip_to_interior
from simcli.errors import InputError
from simcli.formula import Formula
from simcli.formula.functions import logit
from simcli.formula.registry import call_on_rows

# The axis of each row of an array `columns`, in increasing order. None means all axes.
type Axes = Sequence[int] | None

VALID_RANGES = {"log_odds": (-math.inf, math.inf), "probability": (0, 1), "density": (0, 1e300)}
RANGE_TOLERANCE = 1e-12  # a value this close to its valid range is attributed to rounding
MAX_FORMATTED_AXES = 10


def format_point(point: Floats, axes: Axes = None) -> str:
    """Format the coordinates `axes` of a `point` for a message, as in "x1 = 0.5, x3 = 0.2"."""
    pairs = zip(axes or range(len(point)), point, strict=True)
    terms = [f"x{axis + 1} = {value:.6g}" for axis, value in pairs]
    if len(terms) > MAX_FORMATTED_AXES:
        terms[MAX_FORMATTED_AXES:] = ["…"]
    return ", ".join(terms)


class UserFunction:
    """Maps `columns` (axis, n) to values (n,), as a `Formula` does.

    `name` is a key of `VALID_RANGES`, and `config` has the keys of `distribution`. `definition` is
    a formula's text or a callable; a callable is assumed to depend on every coordinate.
    """

    def __init__(self, name: str, definition: Any, config: Mapping[str, Any]) -> None:
        self.name = name
        self._definition = definition
        self.formula = None
        if not callable(definition):
            self.formula = Formula(definition, config["dimension"], config["parameters"])
        self.axes = self.formula.axes if self.formula else tuple(range(config["dimension"]))
        self.is_opaque = not self.formula or self.formula.is_opaque

    def __call__(self, columns: Floats, axes: Axes = None) -> Floats:
        values = self.evaluate_unchecked(columns, axes)
        low, high = VALID_RANGES[self.name]
        if len(values) and not low <= values.min() <= values.max() <= high:
            self._repair_values(values, columns, axes)
        return values

    def evaluate_unchecked(self, columns: Floats, axes: Axes = None) -> Floats:
        if self.formula:
            return self.formula(columns, axes)
        return call_on_rows(self.name, self._definition, columns)

    def evaluate_unchecked_log_odds(self, columns: Floats, axes: Axes) -> Floats:
        """Return the log-odds, whether this function is the log-odds or the probability."""
        values = self.evaluate_unchecked(columns, axes)
        with np.errstate(divide="ignore"):
            return values if self.name == "log_odds" else logit(np.clip(values, 0, 1))

    def strip_link(self) -> UserFunction:
        """Return the log-odds of a probability written as expit(…) or ndtr(…), or else `self`."""
        formula = self.formula and self.formula.remove_link()
        if self.name != "probability" or formula is None:
            return self
        function = copy.copy(self)
        function.name = "log_odds"
        function.formula = formula
        return function

    def evaluate_events(self, columns: Floats, axes: Axes = None) -> list[Floats]:
        """Evaluate the functions that change sign at each jump, kink and decision boundary."""
        if self.formula:
            events = self.formula.evaluate_events(columns, axes)
        else:
            events = [self.evaluate_unchecked(columns)]
        if self.name == "probability":
            events[-1] = events[-1] - 0.5
        return events

    def find_breakpoints(self, axes: Sequence[int]) -> Floats:
        """Return points (axis, n) at which there may be a jump, a pole or a narrow peak."""
        return find_chord_breakpoints(
            lambda columns: np.array(self.evaluate_events(columns, axes)), len(axes)
        )

    def _repair_values(self, values: Floats, columns: Floats, axes: Axes) -> None:
        """Correct rounding, and 0/0 on a null set as in sin(x1-0.5)/(x1-0.5), in place.

        Any other value outside the valid range raises `InputError`.
        """
        for direction in (1, -1):
            is_nan = np.isnan(values)
            if is_nan.any():
                points = columns[:, is_nan]
                steps = direction * 1e-14 * np.sqrt(np.arange(1, len(points) + 1))[:, None]
                is_in_cube = abs(points - 0.5) <= 0.5
                perturbed = np.where(is_in_cube, clip_to_interior(points + steps), points + steps)
                values[is_nan] = self.evaluate_unchecked(perturbed, axes)
        low, high = VALID_RANGES[self.name]
        is_invalid = ~((values >= low - RANGE_TOLERANCE) & (values <= high + RANGE_TOLERANCE))
        if is_invalid.any():
            index = np.flatnonzero(is_invalid)[is_invalid.sum() // 2]
            point = columns[np.isin(axes or range(len(columns)), self.axes), index]
            location = f"at {format_point(point, self.axes)}" if self.axes else "everywhere"
            if np.isnan(values[index]):
                raise InputError(f"{self.name} is undefined (NaN) {location}")
            rule = "between 0 and 1" if high == 1 else "bounded and non-negative"
            raise InputError(f"{self.name} must be {rule}, got {values[index]:.12g} {location}")
        np.clip(values, low, high, out=values)
