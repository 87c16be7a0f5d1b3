"""The fixed table of operations that a formula can use.

A scalar has shape (n,), or () if it is constant. A vector has shape (length, n) or (length, 1).
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import special

# SciPy and numba are slow to import, so the tables hold wrappers that load them at the first call.
lazy from simcli.formula import normal


class Operation(NamedTuple):
    """A function of `arity` arrays. `event` and `pole` take the same arguments as `apply`.

    `event` is an event function, as in ODE solvers: it changes sign where the result has a jump, a
    kink or possibly a narrow peak, and its zeros are the breakpoints for quadrature.
    """

    apply: Callable[..., Any]
    arity: int = 1
    event: Callable[..., Any] | None = None
    pole: Callable[..., Any] | None = None  # 0 where the result is infinite
    jumps: bool = False  # whether it is discontinuous
    bends: bool = False  # whether it has kinks, and so can make a formula constant on a region
    reduces: bool = False  # whether it maps a vector to a scalar
    is_opaque: bool = False  # whether it is a user's function, whose events are unknown


def expit(value: Any) -> Any:
    return 1 / (1 + np.exp(-value))


def logit(value: Any) -> Any:
    return np.log(value) - np.log1p(-value)


def ndtr(value: Any) -> Any:
    return special.ndtr(value)


def ndtri(value: Any) -> Any:
    return normal.ndtri(value)


def _compute_normal_log_odds(value: Any) -> Any:
    return special.log_ndtr(value) - special.log_ndtr(-value)


def _identity(value: Any, *_: Any) -> Any:
    return value


def _sinpi(value: Any) -> Any:
    return np.sin(np.pi * value)  # changes sign at each integer


def _propagate_nan(test: Any, result: Any) -> Any:
    """Return `result`, with NaN where `test` is NaN. NumPy alone would give a truth value."""
    is_nan = np.isnan(test)
    return np.where(is_nan, np.nan, result) if is_nan.any() else result


def _create_comparison(compare: np.ufunc) -> Operation:
    def apply(left: Any, right: Any) -> Any:
        return _propagate_nan(np.maximum(left, right), compare(left, right).astype(float))

    return Operation(apply, 2, np.subtract, jumps=True)


def _where(test: Any, if_true: Any, if_false: Any) -> Any:
    return _propagate_nan(test, np.where(test, if_true, if_false))


def _compute_clip_event(value: Any, low: Any, high: Any) -> Any:
    return np.minimum(value - low, high - value)


def _create_reduction(
    reduce: Callable[..., Any], event: Callable[..., Any] | None = None
) -> Operation:
    return Operation(functools.partial(reduce, axis=0), event=event, reduces=True)


FUNCTIONS = {
    "exp": Operation(np.exp),
    "expm1": Operation(np.expm1),
    "log": Operation(np.log, event=np.log, pole=_identity),
    "log2": Operation(np.log2, event=np.log, pole=_identity),
    "log10": Operation(np.log10, event=np.log, pole=_identity),
    "log1p": Operation(np.log1p, pole=lambda value: 1 + value),
    "sqrt": Operation(np.sqrt),
    "cbrt": Operation(np.cbrt),
    "sin": Operation(np.sin, event=np.sin),
    "cos": Operation(np.cos, event=np.cos),
    "tan": Operation(np.tan, event=np.cos, pole=np.cos),
    "asin": Operation(np.arcsin),
    "acos": Operation(np.arccos),
    "atan": Operation(np.arctan),
    "atan2": Operation(np.arctan2, 2, _identity, jumps=True),
    "sinh": Operation(np.sinh),
    "cosh": Operation(np.cosh),
    "tanh": Operation(np.tanh),
    "asinh": Operation(np.arcsinh),
    "acosh": Operation(np.arccosh),
    "atanh": Operation(np.arctanh, pole=lambda value: 1 - value**2),
    "hypot": Operation(np.hypot, 2),
    "abs": Operation(np.abs, event=_identity, bends=True),
    "sign": Operation(np.sign, event=_identity, jumps=True),
    "floor": Operation(np.floor, event=_sinpi, jumps=True),
    "ceil": Operation(np.ceil, event=_sinpi, jumps=True),
    "round": Operation(np.round, event=lambda value: _sinpi(value + 0.5), jumps=True),
    "mod": Operation(np.mod, 2, lambda value, period: _sinpi(value / period), jumps=True),
    "clip": Operation(np.clip, 3, _compute_clip_event, bends=True),
    "where": Operation(_where, 3, jumps=True),
    "min": _create_reduction(np.min, functools.partial(np.diff, axis=0))._replace(bends=True),
    "max": _create_reduction(np.max, functools.partial(np.diff, axis=0))._replace(bends=True),
    "expit": Operation(expit),
    "logit": Operation(logit, event=logit, pole=_sinpi),
    "erf": Operation(lambda value: special.erf(value)),
    "ndtr": Operation(ndtr),
    "ndtri": Operation(ndtri, event=logit, pole=_sinpi),
    "chi2inv": Operation(
        lambda p, df: 2 * special.gammaincinv(df / 2, p), 2, pole=lambda p, _: 1 - p
    ),
    "sum": _create_reduction(np.sum, functools.partial(np.sum, axis=0)),
    "mean": _create_reduction(np.mean),
    "prod": _create_reduction(np.prod),
    "norm": _create_reduction(np.linalg.norm),
}
# logit ∘ link, which stays accurate where the link itself rounds to 0 or 1.
LOGIT_OF = {
    FUNCTIONS["expit"]: Operation(_identity),
    FUNCTIONS["ndtr"]: Operation(_compute_normal_log_odds),
}
ALIASES = {"ln": "log", "sgn": "sign", "sigmoid": "expit", "minimum": "min", "maximum": "max"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
# With several arguments, `min` and `max` are elementwise.
PAIRWISE = {
    "min": Operation(np.minimum, 2, np.subtract, bends=True),
    "max": Operation(np.maximum, 2, np.subtract, bends=True),
}
# Keyed by the class names of the `ast` operator nodes.
OPERATORS = {
    "UAdd": Operation(np.positive),
    "USub": Operation(np.negative),
    "Add": Operation(np.add, 2, np.add),
    "Sub": Operation(np.subtract, 2, np.subtract),
    "Mult": Operation(np.multiply, 2),
    "Div": Operation(np.divide, 2, pole=lambda _, divisor: divisor),
    "Pow": Operation(np.power, 2, pole=lambda base, power: np.where(power > 0, 1, base)),
    "Mod": FUNCTIONS["mod"],
    "Lt": _create_comparison(np.less),
    "LtE": _create_comparison(np.less_equal),
    "Gt": _create_comparison(np.greater),
    "GtE": _create_comparison(np.greater_equal),
    "Eq": _create_comparison(np.equal),
    "NotEq": _create_comparison(np.not_equal),
}
