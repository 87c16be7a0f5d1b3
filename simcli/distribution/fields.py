"""The pydantic field types of a `distribution` block."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

MAX_DIMENSION = 10_000


def _parse_formula(value: Any) -> Any:
    # YAML reads `log_odds: 0` as a number.
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if value is None or isinstance(value, str) or callable(value):
        return value
    raise ValueError(f"expected a formula, such as 2*sin(4*pi*x1), got {value!r:.60}")


def _parse_array(value: Any, ndims: tuple[int, ...], expected: str) -> Any:
    """Return `value` as a finite float or nested lists of them, with a depth among `ndims`."""
    try:
        array = np.asarray(value, dtype=float)
    except TypeError, ValueError, OverflowError:
        array = np.array(np.nan)
    is_valid = array.ndim in ndims and array.size and np.isfinite(array).all()
    if isinstance(value, bool) or not is_valid:
        raise ValueError(f"expected {expected}, got {value!r:.60}")
    return array.tolist()


def _parse_numbers(value: Any) -> Any:
    return _parse_array(value, (0, 1), "a finite number or a list of them")


def _parse_numbers_or_formula(value: Any) -> Any:
    try:
        return _parse_array(value, (0, 1), "a finite number, a list, or a formula in j and d")
    except ValueError:
        if isinstance(value, str):
            return value
        raise


def _parse_correlation(value: Any) -> Any:
    return _parse_array(value, (0, 2), "one number for all pairs, or a matrix as a list of rows")


# From Python, a function of X, an array of shape (n, d), can replace a formula.
FormulaText = Annotated[str | Callable[..., Any], BeforeValidator(_parse_formula)]
Numbers = Annotated[float | list[float], BeforeValidator(_parse_numbers)]
NumbersOrFormula = Annotated[float | list[float] | str, BeforeValidator(_parse_numbers_or_formula)]
CorrelationValue = Annotated[float | list[list[float]], BeforeValidator(_parse_correlation)]


def broadcast_to_axes(name: str, value: Any, dimension: int) -> list[float]:
    """Return `value`, the number or list under the key `name`, as one number per axis."""
    if np.ndim(value) and len(value) != dimension:
        raise ValueError(
            f"{name} has {len(value)} entries in dimension {dimension}; "
            "give one number, or one per axis"
        )
    return list(np.broadcast_to(value, dimension).tolist())
