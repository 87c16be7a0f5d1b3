"""Validation of the arguments of `Distribution`'s methods."""

from numbers import Real
from typing import Any

import numpy as np

from simcli.array_validation import check_elements, convert_to_finite_array
from simcli.arrays import Floats
from simcli.distribution.models.base import LogOddsFunction
from simcli.errors import InputError


def validate_integer(value: Any, name: str, minimum: int = 1) -> int:
    """Return the argument `name` as an int. A float with an integer value, such as 1e5, passes."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and value >= minimum and float(value).is_integer()):
        raise InputError(f"{name} must be an integer >= {minimum}, got {value!r}")
    return int(value)


def validate_points(X: Any, dimension: int, is_on_cube: bool) -> Floats:
    """Convert `X` (n, d) to columns (d, n). Data frame columns x1 to xd are matched by name."""
    names = list(getattr(X, "columns", ()))
    formula_names = [f"x{axis + 1}" for axis in range(len(names))]
    if names and set(names) == set(formula_names):
        X = X[formula_names]
    points = convert_to_finite_array(X, "X").astype(float, copy=False)
    if points.ndim == dimension == 1:
        points = points[:, None]
    if points.shape[1:] != (dimension,):
        raise InputError(f"X must have shape (n, {dimension}), got {points.shape}")
    if is_on_cube:
        check_elements(points, (points >= 0) & (points <= 1), "X", "between 0 and 1")
    return points.T


def evaluate_checked(g: LogOddsFunction, log_odds: Floats) -> Floats:
    """Return g(`log_odds`), validated. ±∞ is passed as ±1e300, so that 0·∞ does not arise."""
    with np.errstate(all="ignore"):
        values = np.asarray(g(np.clip(log_odds, -1e300, 1e300)), dtype=float)
    if values.shape != log_odds.shape:
        raise InputError(f"g must return its input's shape {log_odds.shape}, got {values.shape}")
    is_invalid = ~np.isfinite(values) & ~np.isnan(log_odds)
    if is_invalid.any():
        raise InputError(
            f"g must be finite, got g({log_odds[is_invalid][0]:g}) = {values[is_invalid][0]}"
        )
    return values
