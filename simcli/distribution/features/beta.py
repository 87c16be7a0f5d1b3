"""Independent beta features."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, override

import numpy as np
from pydantic import AfterValidator
lazy from scipy.special import betainccinv, betaincinv

from simcli.arrays import Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.fields import MAX_DIMENSION, Numbers, broadcast_to_axes
from simcli.distribution.numerics.optimize import PointFunction
from simcli.distribution.numerics.sobol import generate_sobol_columns
from simcli.distribution.numerics.unit_cube import MIN_COORDINATE, clip_to_interior
from simcli.distribution.user_function import Axes
from simcli.formula import BLOCK_SIZE
from simcli.formula.functions import expit, logit
from simcli.schema import SettingsModel

# The range over which the quantile function and the quadrature are tested to full accuracy.
MIN_SHAPE = 0.01
MAX_SHAPE = 10_000
MAX_LOGIT = 37  # bounds |logit u| for any uniform double u
ULP_BELOW_ONE = 2.0**-53
# The grid of distances from 1 on which the rounding error is summed.
TAIL_GRID = np.append(0, 2.0 ** np.arange(-53, -7, 3))
# The mean over the other coordinates is an estimate, and p need not be monotone on a grid cell.
SAFETY_FACTOR = 1.25


def _validate_shapes(value: float | list[float]) -> float | list[float]:
    if np.min(value) < MIN_SHAPE or np.max(value) > MAX_SHAPE:
        raise ValueError(f"must be between {MIN_SHAPE} and {MAX_SHAPE:,}, got {value!r:.60}")
    return value


class BetaSettings(SettingsModel):
    kind: Literal["beta"] = "beta"
    a: Annotated[Numbers, AfterValidator(_validate_shapes)]
    b: Annotated[Numbers, AfterValidator(_validate_shapes)]

    def build_features(self, config: Mapping[str, Any]) -> FeatureDistribution:
        a = broadcast_to_axes("a", self.a, config["dimension"])
        b = broadcast_to_axes("b", self.b, config["dimension"])
        return BetaFeatures(list(zip(a, b, strict=True)))


class BetaFeatures(FeatureDistribution):
    """`shapes` has a pair (a, b) for each axis.

    t is the CDF of the Kumaraswamy distribution with shapes min(a, 1) and min(b, 1), which has the
    beta density's poles and a closed form.
    """

    def __init__(self, shapes: list[tuple[float, float]]) -> None:
        self.shapes = shapes
        self._pole_shapes = [(min(a, 1), min(b, 1)) for a, b in shapes]

    @override
    def transform_marginals(self, columns: Floats, axes: Axes = None) -> Floats:
        for row, axis in zip(columns, axes or range(len(columns)), strict=True):
            quantile = _build_quantile_function(*self.shapes[axis])
            for start in range(0, len(row), BLOCK_SIZE // 4):
                row[start : start + BLOCK_SIZE // 4] = quantile(
                    row[start : start + BLOCK_SIZE // 4]
                )
        return clip_to_interior(columns)

    @override
    def map_t_to_x(self, t: Floats, axes: Sequence[int]) -> Floats:
        x = t.copy()
        for row, axis in enumerate(axes):
            if min(self.shapes[axis]) < 1:
                x[row] = np.exp(self._compute_logs(t[row], axis)[0])
        return clip_to_interior(x)

    @override
    def map_x_to_t(self, x: Floats, axis: int) -> Floats:
        pole_a, pole_b = self._pole_shapes[axis]
        with np.errstate(divide="ignore"):
            complement = -np.expm1(pole_a * np.log(np.clip(x, 0, 1)))
        return np.asarray(1 - np.abs(complement) ** pole_b)

    @override
    def compute_t_density(self, t: Floats, axes: Sequence[int]) -> Floats:
        log_density = np.zeros(t.shape[1])
        for row, axis in zip(t, axes, strict=True):
            a, b = self.shapes[axis]
            pole_a, pole_b = self._pole_shapes[axis]
            log_x, log_y = self._compute_logs(row, axis)
            log_density += (a - pole_a) * log_x + (b - 1) * log_y
            log_tail = (1 - 1 / pole_b) * np.log1p(-row)
            log_density -= log_tail + math.log(pole_a * pole_b) + _compute_log_beta(a, b)
        return np.exp(log_density)

    @override
    def bound_rounding_error(self, function: PointFunction, axes: tuple[int, ...]) -> float:
        """Sum the changes in `function` over cells near each pole, weighted by the mass moved.

        Beta(0.1, 0.1) has 1.3% of its mass within 1e-16 of 1, where there is no double, and
        `ndtri(x1)` is far from constant there.
        """
        cells = []  # (row, outer end, inner end, the mass that rounding can move across the cell)
        for row, axis in enumerate(axes):
            a, b = self.shapes[axis]
            if a < 1:
                cells.append((row, 0.0, MIN_COORDINATE, _compute_tail_mass(MIN_COORDINATE, a, b)))
            if b < 1:
                masses = _compute_tail_mass(TAIL_GRID + ULP_BELOW_ONE, b, a)
                masses -= _compute_tail_mass(TAIL_GRID, b, a)
                tail_cells = zip(1 - TAIL_GRID, 1 - TAIL_GRID[1:], masses, strict=False)
                cells += [(row, *cell) for cell in tail_cells]
        if not cells:
            return 0.0
        rng = np.random.default_rng(0)
        size = min(len(cells) * (1 if len(axes) == 1 else 1024), 2**22 // len(axes))
        cell_indices = rng.permutation(len(cells))[np.arange(size) * len(cells) // size]
        rows, outer_ends, inner_ends, masses = np.array(cells)[cell_indices].T
        uniforms = clip_to_interior(generate_sobol_columns(len(axes), size, rng))
        columns = self.transform_marginals(uniforms, axes)
        values = []
        for ends in (outer_ends, inner_ends):
            columns[rows.astype(int), np.arange(size)] = ends
            with np.errstate(all="ignore"):
                values.append(function(columns))
        changes = np.nan_to_num(np.abs(values[0] - values[1]), nan=1)
        return SAFETY_FACTOR * len(cells) * float((masses * changes).mean())

    def _compute_logs(self, t: Floats, axis: int) -> tuple[Floats, Floats]:
        """Return log x and log(1 - x) at `t` (n,), accurate even where x rounds to 0 or 1."""
        pole_a, pole_b = self._pole_shapes[axis]
        if pole_a == pole_b == 1:
            return np.log(t), np.log1p(-t)
        log_tail = np.log1p(-t) / pole_b
        log_x = _compute_log1mexp(log_tail) / pole_a
        log_y = np.where(log_tail < -40, log_tail - math.log(pole_a), _compute_log1mexp(log_x))
        return log_x, log_y


def _compute_tail_mass(distance: Floats | float, a: float, b: float) -> Floats:
    """Return the mass of Beta(a, b) within a very small `distance` of 0."""
    return np.asarray(np.power(distance, a) / (a * math.exp(_compute_log_beta(a, b))))


def _compute_log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _compute_log1mexp(x: Floats) -> Floats:
    """Return log(1 - exp(x)), for x <= 0."""
    with np.errstate(divide="ignore"):
        return np.where(x < -1, np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


def _compute_log_quantile(a: float, b: float, log_u: Floats, log_v: Floats) -> Floats:
    """Return the logarithm of the quantile of Beta(a, b) at u, where v = 1 - u."""
    leading_term = (log_u + math.log(a) + _compute_log_beta(a, b)) / a
    is_lower = log_u < log_v
    x = np.empty(len(log_u))
    x[is_lower] = betaincinv(a, b, np.exp(log_u[is_lower]))
    x[~is_lower] = betainccinv(a, b, np.exp(log_v[~is_lower]))
    if a == b:  # at the median of a symmetric beta, SciPy's inverse can be wrong by 1e-8
        x[log_u == log_v] = 0.5
    return np.where(leading_term < -50, leading_term, np.log(np.maximum(x, MIN_COORDINATE)))


@functools.lru_cache(maxsize=MAX_DIMENSION)
def _build_quantile_function(a: float, b: float) -> Callable[[Floats], Floats]:
    """Interpolate logit x against logit u, which is smooth and asymptotically linear, by cubics.

    With SciPy's quantile function, a study in d = 10 took 27 times as long.
    """
    step = min(1 / 64, min(a, b) / 16)  # keeps the error in u below 1e-10
    knots = np.arange(-MAX_LOGIT, MAX_LOGIT + 2 * step, step)
    log_u = -np.logaddexp(0, -knots)
    log_v = -np.logaddexp(0, knots)
    log_x = _compute_log_quantile(a, b, log_u, log_v)
    log_y = _compute_log_quantile(b, a, log_v, log_u)
    # Of x and y = 1 - x, only the smaller has full precision.
    is_x_smaller = log_x < log_y
    log_larger = _compute_log1mexp(np.minimum(log_x, log_y))
    log_x = np.where(is_x_smaller, log_x, log_larger)
    log_y = np.where(is_x_smaller, log_larger, log_y)
    # Each Hermite cubic is c0 + c1·s + c2·s² + c3·s³, for s in [0, 1].
    c0 = log_x - log_y
    c1 = step * np.exp(log_u + log_v + _compute_log_beta(a, b) - a * log_x - b * log_y)
    c2 = 3 * np.diff(c0) - 2 * c1[:-1] - c1[1:]
    c3 = c1[:-1] + c1[1:] - 2 * np.diff(c0)

    def compute_quantile(u: Floats) -> Floats:
        position = (np.maximum(logit(u), -MAX_LOGIT) + MAX_LOGIT) / step
        k = position.astype(np.intp)
        s = position - k
        return np.asarray(expit(np.maximum(c0[k] + s * (c1[k] + s * (c2[k] + s * c3[k])), -700)))

    return compute_quantile
