"""The integrals of one distribution, each computed on first use and then cached."""

import math
from functools import cached_property

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.integration.bayes_auc import BayesAuc, compute_bayes_auc
from simcli.distribution.integration.bayes_error import (
    Expectations,
    integrate_1d,
    integrate_2d,
    integrate_qmc,
)
from simcli.distribution.integration.moments import has_finite_second_moment, refine_log_odds_edges
from simcli.distribution.integration.table_2d import TableGrid, build_table_grid, factorize_table
from simcli.distribution.models.base import JointDistribution, LogOddsFunction
from simcli.distribution.numerics.chebyshev import Panels, Quadrature
from simcli.distribution.settings import DistributionSettings
from simcli.formula.functions import expit
lazy from simcli.distribution.integration.antiderivative import Antiderivative  # loads numba

# Tolerances that Sobol points reach in about a second.
MAX_LOW_DIMENSION = 5
LOW_DIMENSION_TOLERANCE = 2e-5
HIGH_DIMENSION_TOLERANCE = 1e-4
JUMP_TOLERANCE = 2e-4


class Integrator:
    def __init__(self, settings: DistributionSettings) -> None:
        self.settings = settings
        # (value, tolerance) for each g, filled by `Distribution.expectation`.
        self.expectation_cache: dict[LogOddsFunction, tuple[float, float]] = {}

    @cached_property
    def joint(self) -> JointDistribution:
        return self.settings.build_joint()

    @cached_property
    def integrals_1d(self) -> tuple[Quadrature, Expectations]:
        return integrate_1d(self.joint)

    @cached_property
    def table_grid(self) -> TableGrid:
        return build_table_grid(self.joint)

    @cached_property
    def log_odds_edges(self) -> Floats:
        return refine_log_odds_edges(self.joint, self.integrals_1d[0].panels)

    @cached_property
    def is_square_integrable(self) -> bool:
        joint = self.joint
        is_bounded = joint.features.is_on_cube or not joint.may_have_poles
        if is_bounded and joint.continuity.verdict == "holds":
            return True
        edges = self.log_odds_edges if len(joint.axes) == 1 else None
        return has_finite_second_moment(joint, edges)

    @cached_property
    def expectations(self) -> Expectations:
        """For a distribution that depends on one or two variables."""
        return self.integrals_1d[1] if len(self.joint.axes) == 1 else integrate_2d(self.joint)

    @cached_property
    def bayes_error(self) -> tuple[float, float]:
        return self.compute_expectation(None)

    @cached_property
    def bayes_auc(self) -> BayesAuc:
        return compute_bayes_auc(self.joint)

    def compute_expectation(self, g: LogOddsFunction | None) -> tuple[float, float]:
        """Return E g(log-odds), or the Bayes error if `g` is None, and its tolerance."""
        reduced = self.joint.reduce_dimension()
        # No classifier's error changes by more than p does.
        rounding_error = self.joint.bound_rounding_error(g or expit)
        if len(reduced.axes) > 2:
            target_tolerance = max(_get_qmc_tolerance(reduced), rounding_error / 4)
            value, tolerance = integrate_qmc(reduced, target_tolerance, g)
        elif g is None and reduced.features is self.joint.features:
            value, _, tolerance = self.expectations
        elif len(reduced.axes) == 1:
            value, _, tolerance = integrate_1d(reduced, g)[1]
        else:
            value, _, tolerance = integrate_2d(reduced, g)
        return value, tolerance + rounding_error

    @cached_property
    def antiderivative_tolerance(self) -> float:
        """A bound on the error in a prediction error computed from `antiderivatives`."""
        if self.settings.dimension != 2:
            return self.bayes_error[1] if self.settings.dimension == 1 else math.inf
        # A thin oblique ridge can pass between the table's points, but not between breakpoints.
        missed_mass = abs(self.table_grid.probability - self.expectations.probability)
        return self.table_grid.tolerance + missed_mass + self.joint.bound_rounding_error(expit)

    @cached_property
    def antiderivatives(self) -> list[Antiderivative]:
        """For each axis in d <= 2, the integrals of the factors of μ times the density."""
        if self.settings.dimension == 2:
            factors = factorize_table(self.joint, self.table_grid.panels)
            pairs = zip(self.table_grid.panels, factors, strict=True)
            return [Antiderivative.from_values(panels, factor) for panels, factor in pairs]
        quadrature = self.integrals_1d[0]
        panels = Panels.from_edges(quadrature.panels.edges)
        density, mean = self.joint.compute_t_density_and_mean(panels.points.reshape(1, -1), (0,))
        mass = np.sum(quadrature.integrals[0])
        return [Antiderivative.from_values(panels, density * mean / mass)]


def _get_qmc_tolerance(joint: JointDistribution) -> float:
    if joint.has_jumps:
        return JUMP_TOLERANCE
    is_low_dimensional = len(joint.axes) <= MAX_LOW_DIMENSION
    return LOW_DIMENSION_TOLERANCE if is_low_dimensional else HIGH_DIMENSION_TOLERANCE
