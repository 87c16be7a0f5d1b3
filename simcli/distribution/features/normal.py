"""Normal features, and the normal mixtures that are the marginals of normal classes.

Points are generated without BLAS, whose rounding varies by processor.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, override

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.features.correlation import Correlation, build_correlation
from simcli.distribution.fields import CorrelationValue, NumbersOrFormula, broadcast_to_axes
from simcli.distribution.numerics.unit_cube import choose_components
from simcli.distribution.user_function import Axes
from simcli.formula import BLOCK_SIZE, evaluate_vector
from simcli.formula.functions import ndtr, ndtri
from simcli.schema import SettingsModel

MAX_Z_SCORE = 8.5  # quadrature is truncated here, which omits a mass of 2e-17
MAX_SD = 1e100  # beyond this or its reciprocal, squares overflow
MAX_MEAN_TO_SD = 1e9  # beyond this, doubles near the mean are too coarse for the sd
EXTENT_TAIL_MASS = 5e-4  # the mass on each side that a figure omits


class MultivariateNormal(NamedTuple):
    """`mean` and `sd` have shape (d,). Methods take columns (d, n)."""

    mean: Floats
    sd: Floats
    correlation: Correlation

    def select_axes(self, axes: Sequence[int]) -> MultivariateNormal:
        """Return the marginal distribution of `axes`."""
        if len(axes) == len(self.mean):
            return self
        correlation = self.correlation.select_axes(axes)
        return MultivariateNormal(self.mean[list(axes)], self.sd[list(axes)], correlation)

    def transform_scores(self, z: Floats) -> Floats:
        """Map independent standard normal `z`, which may be overwritten, to this distribution."""
        columns = self.correlation.apply_root(z)
        columns *= self.sd[:, None]
        columns += self.mean[:, None]
        return columns

    def standardize_columns(self, columns: Floats) -> Floats:
        scores = columns - self.mean[:, None]
        scores /= self.sd[:, None]
        return scores

    def compute_log_density(self, columns: Floats) -> Floats:
        z = self.correlation.whiten_scores(self.standardize_columns(columns))
        log_determinant = np.log(2 * np.pi * self.sd**2).sum() + self.correlation.log_determinant
        return np.asarray(-(np.einsum("jn,jn->n", z, z) + log_determinant) / 2)


class NormalParameters(SettingsModel):
    mean: NumbersOrFormula = 0.0
    sd: NumbersOrFormula = 1.0
    correlation: CorrelationValue = 0.0

    def build_normal(self, config: Mapping[str, Any]) -> MultivariateNormal:
        mean = _evaluate_per_axis("mean", self.mean, config)
        sd = _evaluate_per_axis("sd", self.sd, config)
        if not 1 / MAX_SD <= sd.min() <= sd.max() <= MAX_SD:
            invalid_sd = sd.min() if sd.min() < 1 / MAX_SD else sd.max()
            raise ValueError(f"sd must be positive, from 1e-100 to 1e100, got {invalid_sd:g}")
        if (np.abs(mean) > MAX_MEAN_TO_SD * sd).any():
            axis = (np.abs(mean) - MAX_MEAN_TO_SD * sd).argmax()
            raise ValueError(
                f"|mean| must be at most 1e9 times sd, got mean {mean[axis]:g} and sd "
                f"{sd[axis]:g}; move the origin"
            )
        correlation = build_correlation(self.correlation, config["dimension"])
        return MultivariateNormal(mean, sd, correlation)


def _evaluate_per_axis(name: str, value: Any, config: Mapping[str, Any]) -> Floats:
    if isinstance(value, str):
        value = evaluate_vector(value, config["dimension"], config["parameters"])
    return np.array(broadcast_to_axes(name, value, config["dimension"]))


class NormalSettings(NormalParameters):
    kind: Literal["normal"] = "normal"

    def build_features(self, config: Mapping[str, Any]) -> FeatureDistribution:
        return NormalMixture(np.ones(1), [self.build_normal(config)])


def logsumexp(terms: Floats) -> Floats:
    """Return log Σ exp(`terms`) over the first axis.

    Labels and Bayes errors depend on the last bit, in which SciPy's version differs.
    """
    if len(terms) == 1:
        return np.asarray(terms[0])
    maximum = terms.max(axis=0)
    return np.asarray(maximum + np.log(np.exp(terms - maximum).sum(axis=0)))


class NormalMixture(FeatureDistribution):
    """A mixture of `components`, whose `proportions` sum to 1.

    x is piecewise linear in t, with knots at the components' means and truncation points. So every
    component has a comparable part of [0, 1], however much their scales differ.
    """

    is_on_cube = False

    def __init__(self, proportions: Floats, components: list[MultivariateNormal]) -> None:
        self.proportions = proportions
        self.components = components
        self._knots: dict[int, tuple[Floats, Floats]] = {}
        if not all(component.correlation.is_identity for component in components):
            self.coupled_axes = tuple(range(len(components[0].mean)))
        # One component with independent coordinates needs only `transform_marginals`.
        self.auxiliary_count = 2 if self.coupled_axes or len(components) > 1 else 0

    @override
    def draw_columns(self, n: int, streams: Sequence[np.random.Generator]) -> Floats:
        columns = super().draw_columns(n, streams)
        if not self.auxiliary_count:
            return columns
        return self._transform_uniforms(streams[0].random(n), columns, range(len(columns)))

    @override
    def map_to_proposal(
        self, uniforms: Floats, axes: Sequence[int], fixed_axis: int | None = None
    ) -> Floats:
        if not self.auxiliary_count:
            return uniforms
        return self._transform_uniforms(uniforms[0], uniforms[self.auxiliary_count :], axes)

    @override
    def transform_marginals(self, columns: Floats, axes: Axes = None) -> Floats:
        if self.auxiliary_count:
            return columns
        axes = range(len(columns)) if axes is None else axes
        return self._transform_uniforms(np.empty(0), columns, axes)

    def _transform_uniforms(
        self, selectors: Floats, columns: Floats, axes: Sequence[int]
    ) -> Floats:
        """Map uniform `columns` in place. Uniform `selectors` (n,) choose among components."""
        normals = [component.select_axes(axes) for component in self.components]
        for block in _split_into_blocks(columns):
            z = ndtri(columns[:, block])
            if len(normals) == 1:
                z = normals[0].transform_scores(z)
            else:
                assignments = choose_components(self.proportions, selectors[block])
                for index in np.unique(assignments):
                    members = np.flatnonzero(assignments == index)
                    z[:, members] = normals[index].transform_scores(z.take(members, axis=1))
            columns[:, block] = z
        return columns

    def compute_log_terms(self, columns: Floats, axes: Sequence[int]) -> Floats:
        """Return log(proportion × density), with shape (component, n)."""
        normals = [component.select_axes(axes) for component in self.components]
        terms = np.empty((len(normals), columns.shape[1]))
        for block in _split_into_blocks(columns):
            terms[:, block] = [normal.compute_log_density(columns[:, block]) for normal in normals]
        return terms + np.log(self.proportions)[:, None]

    @override
    def compute_nodes_1d(
        self, levels: Floats, generate_points: Callable[[], Floats]
    ) -> tuple[Floats, Floats]:
        if not self.auxiliary_count:
            return super().compute_nodes_1d(levels, generate_points)
        x = self.map_t_to_x(np.linspace(0, 1, 2**17 + 1)[None], (0,))
        cdf = sum(
            proportion * ndtr(normal.standardize_columns(x)[0])
            for proportion, normal in zip(self.proportions, self.components, strict=True)
        )
        return np.interp(levels, cdf, x[0])[None], np.ones(len(levels))

    @override
    def compute_extent(self, dimension: int) -> Floats:
        tail_masses = EXTENT_TAIL_MASS / (len(self.proportions) * self.proportions)
        bounds = [
            normal.mean + sign * ndtri(tail_mass) * normal.sd
            for tail_mass, normal in zip(tail_masses, self.components, strict=True)
            for sign in (-1, 1)
            if tail_mass < 0.5
        ]
        return np.column_stack([np.min(bounds, axis=0), np.max(bounds, axis=0)])

    @override
    def evaluate_events(self, columns: Floats, axes: Sequence[int]) -> list[Floats]:
        """A strong correlation concentrates the mass on a thin ridge, along which these are 0."""
        if len(axes) != 2 or not self.coupled_axes:
            return []
        normals = [component.select_axes(axes) for component in self.components]
        scores = [normal.standardize_columns(columns) for normal in normals]
        return [z2 + sign * z1 for z1, z2 in scores for sign in (-1, 1)]

    def _get_knots(self, axis: int) -> tuple[Floats, Floats]:
        """Return the knots' t and x. Each t is a dyadic fraction, so bisection finds it exactly."""
        if axis not in self._knots:
            z = np.array([-MAX_Z_SCORE, 0, MAX_Z_SCORE])
            x = np.unique([normal.mean[axis] + z * normal.sd[axis] for normal in self.components])
            cell_count = 1 << max(5, (len(x) - 2).bit_length())
            t = np.round(np.linspace(0, cell_count, len(x))) / cell_count
            self._knots[axis] = (t, x)
        return self._knots[axis]

    @override
    def map_t_to_x(self, t: Floats, axes: Sequence[int]) -> Floats:
        pairs = zip(t, axes, strict=True)
        return np.array([np.interp(row, *self._get_knots(axis)) for row, axis in pairs])

    @override
    def map_x_to_t(self, x: Floats, axis: int) -> Floats:
        t_knots, x_knots = self._get_knots(axis)
        return np.asarray(np.interp(x, x_knots, t_knots))

    @override
    def compute_t_density(self, t: Floats, axes: Sequence[int]) -> Floats:
        log_density = logsumexp(self.compute_log_terms(self.map_t_to_x(t, axes), axes))
        for row, axis in zip(t, axes, strict=True):
            t_knots, x_knots = self._get_knots(axis)
            log_slopes = np.log(np.diff(x_knots) / np.diff(t_knots))
            log_density = log_density + log_slopes[t_knots[1:-1].searchsorted(row)]
        return np.exp(log_density)


def _split_into_blocks(columns: Floats) -> list[slice]:
    """Return slices of the points in `columns` that each fit in the CPU cache."""
    block_size = max(BLOCK_SIZE // max(len(columns), 1), 64)
    return [slice(start, start + block_size) for start in range(0, columns.shape[1], block_size)]
