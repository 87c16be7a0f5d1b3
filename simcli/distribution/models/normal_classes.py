"""Normal classes: Z is drawn first, and then X from that class's mixture of normals."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, override

import numpy as np
from pydantic import BeforeValidator, Field
lazy from scipy import interpolate, stats

from simcli.arrays import Floats
from simcli.distribution.features.base import FeatureDistribution
from simcli.distribution.features.normal import (
    MAX_Z_SCORE,
    MultivariateNormal,
    NormalMixture,
    NormalParameters,
    logsumexp,
)
from simcli.distribution.models.base import JointDistribution, JointSettings, Verdict
from simcli.distribution.numerics.unit_cube import choose_components, clip_to_interior
from simcli.distribution.user_function import Axes
from simcli.errors import SettingError
from simcli.formula.functions import ndtri

MAX_COMPONENTS = 200  # every component's density is evaluated at every point
MAX_DIAGONALIZED_DIMENSION = 2000  # beyond it, diagonalisation takes longer than it saves
# Variances that agree to this many digits differ only by rounding; likewise a covariance from 0.
SIGNIFICANT_DIGITS = 10
TOLERANCE = 10.0**-SIGNIFICANT_DIGITS


class ComponentSettings(NormalParameters):
    weight: Annotated[float, Field(gt=1e-100, lt=1e100)] = 1.0


ComponentList = Annotated[
    list[ComponentSettings],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1, max_length=MAX_COMPONENTS),
]


class ClassesSettings(JointSettings):
    config_key = "classes"

    positive: ComponentList
    negative: ComponentList

    @override
    def build_joint(self, config: Mapping[str, Any]) -> JointDistribution:
        priors = {"positive": config["prior"], "negative": 1 - config["prior"]}
        proportions = []
        normals = []
        for class_name, components in self:
            total_weight = sum(component.weight for component in components)
            for number, component in enumerate(components, start=1):
                proportions.append(priors[class_name] * component.weight / total_weight)
                try:
                    normals.append(component.build_normal(config))
                except ValueError as error:
                    location = f"in component {number}, " if len(components) > 1 else ""
                    raise SettingError(class_name, f"{location}{error}") from None
        return NormalClasses(NormalMixture(np.array(proportions), normals), len(self.positive))


class NormalClasses(JointDistribution):
    """The first `positive_count` components of the mixture `features` have Z = +1."""

    features: NormalMixture
    continuity = Verdict("holds", "the log-odds of normal classes is continuous")

    def __init__(self, features: NormalMixture, positive_count: int) -> None:
        self.features = features
        self.positive_count = positive_count
        self.axes = tuple(range(len(features.components[0].mean)))

    @override
    def compute_log_odds(self, columns: Floats, axes: Axes = None) -> Floats:
        log_terms = self.features.compute_log_terms(columns, self.axes)
        return _compute_log_ratio(log_terms, self.positive_count)

    @override
    def reduce_dimension(self) -> JointDistribution:
        diagonal = _diagonalize_jointly(self.features.components) if len(self.axes) > 2 else None
        if diagonal is None:
            return self
        return ReducedClasses(self.features.proportions, self.positive_count, *diagonal)


def _compute_log_ratio(log_terms: Floats, positive_count: int) -> Floats:
    """Return the log-odds from log(proportion × density), of shape (component, n)."""
    return logsumexp(log_terms[:positive_count]) - logsumexp(log_terms[positive_count:])


def _diagonalize_jointly(normals: list[MultivariateNormal]) -> tuple[Floats, Floats] | None:
    """Return means and sds (component, axis) in a basis that makes every covariance diagonal.

    The first component is standard in it. Any two matrices have such a basis; more may not.
    """
    first = normals[0]
    whiten = first.correlation.whiten_scores
    means = whiten(first.standardize_columns(np.array([normal.mean for normal in normals]).T)).T
    if all(normal.correlation.is_identity for normal in normals):
        return means, np.array([normal.sd / first.sd for normal in normals])
    dimension = len(first.mean)
    if dimension > MAX_DIAGONALIZED_DIMENSION:
        return None
    roots = (
        whiten((normal.sd / first.sd)[:, None] * normal.correlation.apply_root(np.eye(dimension)))
        for normal in normals
    )
    covariances = [root @ root.T for root in roots]
    # Common eigenvectors, if there are any, are those of almost any linear combination.
    combination = sum(np.sqrt(k + 2) * cov / cov.trace() for k, cov in enumerate(covariances))
    basis = np.linalg.eigh(combination).eigenvectors
    sds = []
    for covariance in covariances:
        rotated = basis.T @ covariance @ basis
        sd = np.sqrt(np.abs(rotated.diagonal()))
        if np.abs(rotated / np.outer(sd, sd) - np.eye(dimension)).max() > TOLERANCE:
            return None
        sds.append(sd)
    return means @ basis, np.array(sds)


class ReducedVariable(NamedTuple):
    """A normal variable, or a χ variable if `degrees_of_freedom` > 1."""

    means: Floats  # (component,)
    sds: Floats  # (component,)
    degrees_of_freedom: int

    @property
    def importance(self) -> float:
        """How much its distribution differs between the components."""
        scale_term = 2 * self.degrees_of_freedom * np.var(np.log(self.sds))
        return float(np.var(self.means / self.sds.mean()) + scale_term)


def _find_reduced_variables(means: Floats, sds: Floats) -> list[ReducedVariable]:
    """Return the variables that determine the log-odds, from `means` and `sds` (component, axis).

    On a group of axes along which each component has a single sd, the log-odds depends only on the
    projection on the span of the means, and on the distance from that span, which is the sd times
    a χ variable.
    """
    rounded_log_sds = np.log(sds).round(SIGNIFICANT_DIGITS)
    groups = np.unique(rounded_log_sds, axis=1, return_inverse=True)[1].ravel()
    variables = []
    for group in range(groups.max() + 1):
        group_means = means[:, groups == group]
        sd = np.exp(np.log(sds[:, groups == group]).mean(axis=1))
        left_vectors, singular_values, _ = np.linalg.svd(group_means, full_matrices=False)
        projections = (left_vectors * singular_values).T[singular_values > TOLERANCE * sd.min()]
        variables += [ReducedVariable(projection, sd, 1) for projection in projections]
        residual_dimension = group_means.shape[1] - len(projections)
        if residual_dimension and np.ptp(np.log(sd)) > TOLERANCE:
            variables.append(ReducedVariable(np.zeros(len(sd)), sd, residual_dimension))
    # Sobol points are most uniform in their first coordinates.
    return sorted(variables, key=lambda variable: -variable.importance)


class ReducedClasses(JointDistribution):
    """The log-odds of normal classes with `means` and `sds` (component, axis), in few variables.

    Its features are uniform: the first selects a component, and the others are `ReducedVariable`s.
    """

    def __init__(self, proportions: Floats, positive_count: int, means: Floats, sds: Floats):
        self.proportions = proportions
        self.positive_count = positive_count
        self.features = FeatureDistribution()
        self.log_constants = np.log(proportions) - np.log(sds).sum(axis=1)
        variables = _find_reduced_variables(means, sds)
        self.axes = tuple(range(len(variables) + 1))
        shape = (len(variables), len(proportions))
        self.means = np.reshape([variable.means for variable in variables], shape)
        self.sds = np.reshape([variable.sds for variable in variables], shape)
        self.chi_quantiles = {
            row: _build_chi_quantile(variable.degrees_of_freedom)
            for row, variable in enumerate(variables)
            if variable.degrees_of_freedom > 1
        }

    @override
    def compute_log_odds(self, columns: Floats, axes: Axes = None) -> Floats:
        assignments = choose_components(self.proportions, columns[0])
        z = ndtri(clip_to_interior(columns[1:].copy()))
        for row, chi_quantile in self.chi_quantiles.items():
            z[row] = chi_quantile(np.clip(z[row], -MAX_Z_SCORE, MAX_Z_SCORE))
        log_terms = np.empty((len(self.proportions), len(assignments)))
        for k in np.unique(assignments):
            # Under each component, a point of component k has the scores shifts + ratios * z.
            shifts = (self.means[:, [k]] - self.means) / self.sds
            ratios = self.sds[:, [k]] / self.sds
            z_k = z.compress(assignments == k, axis=1)
            constants = self.log_constants - (shifts**2).sum(axis=0) / 2
            quadratic_form = (ratios**2).T @ z_k**2 + 2 * (shifts * ratios).T @ z_k
            log_terms[:, assignments == k] = constants[:, None] - quadratic_form / 2
        return _compute_log_ratio(log_terms, self.positive_count)

    @override
    def evaluate_events(self, columns: Floats, axes: Axes = None) -> list[Floats]:
        boundaries = self.proportions.cumsum()[:-1]
        return [self.compute_log_odds(columns), *(columns[0] - boundary for boundary in boundaries)]


def _build_chi_quantile(degrees_of_freedom: int) -> Any:
    """Return the χ quantile as a spline in the normal quantile, 100 times as fast as SciPy's."""
    z = np.linspace(-MAX_Z_SCORE, MAX_Z_SCORE, 4097)
    tail_masses = stats.norm.sf(np.abs(z))
    lower = stats.chi.ppf(tail_masses, degrees_of_freedom)
    upper = stats.chi.isf(tail_masses, degrees_of_freedom)
    return interpolate.CubicSpline(z, np.where(z < 0, lower, upper))
