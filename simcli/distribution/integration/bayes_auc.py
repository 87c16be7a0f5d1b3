"""The AUC of the true probability p, which no score exceeds, and its tolerance."""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.integration.bayes_error import SCRAMBLE_COUNT, T_QUANTILE, integrate_1d
from simcli.distribution.integration.moments import compute_gauss_rule
from simcli.distribution.models.base import JointDistribution
from simcli.distribution.numerics.sobol import generate_sobol_columns
from simcli.formula.functions import expit

PANEL_SUBDIVISIONS = 32
MAX_PANEL_COUNT = 2**17  # after subdivision
MIN_TOLERANCE = 1e-10  # for the error of the class masses
# For each scramble. The limits take about a second.
MAX_POINT_COUNT = 2**16
MIN_POINT_COUNT = 2**10
MAX_COORDINATE_COUNT = 2**21


class BayesAuc(NamedTuple):
    value: float  # NaN if a class has probability 0
    tolerance: float
    minority_mass: float  # the probability of the rarer class


class _DiscreteAuc(NamedTuple):
    value: float
    self_pair_mass: float  # of the pairs of a point with itself, which count as ties
    minority_mass: float


@np.errstate(over="ignore", invalid="ignore")
def _compute_discrete_auc(log_odds: Floats, weights: Floats) -> _DiscreteAuc:
    """Return the AUC of `log_odds` on weighted points.

    Points with equal p contribute the same in either order, so ties between points need no care.
    """
    order = log_odds.argsort()
    positive = (weights * expit(log_odds))[order]
    negative = (weights * expit(-log_odds))[order]
    pair_mass = positive.sum() * negative.sum()
    return _DiscreteAuc(
        np.sum(positive * (negative.cumsum() - negative / 2)) / pair_mass,
        np.sum(positive * negative) / pair_mass,
        min(positive.sum(), negative.sum()) / weights.sum(),
    )


def _integrate_by_quadrature(joint: JointDistribution) -> BayesAuc:
    """In one variable. The error is quadratic in the panels' width, so a coarser rule bounds it."""
    edges = integrate_1d(joint)[0].panels.edges
    finest = max(min(PANEL_SUBDIVISIONS, MAX_PANEL_COUNT // len(edges)), 4)
    estimates = []
    for subdivisions in (finest // 4, finest // 2, finest):
        positions = np.arange((len(edges) - 1) * subdivisions + 1) / subdivisions
        fine_edges = np.interp(positions, np.arange(len(edges)), edges)
        log_odds, weights, _ = compute_gauss_rule(joint, fine_edges, np.empty(0))
        estimates.append(_compute_discrete_auc(log_odds, weights))
    value, _, minority_mass = estimates[-1]
    tolerance = max(abs(value - estimate.value) for estimate in estimates) + MIN_TOLERANCE
    return BayesAuc(value, tolerance, minority_mass)


def _integrate_by_qmc(joint: JointDistribution) -> BayesAuc:
    """In several variables. The tolerance is a 99.9% confidence interval, plus the bias."""
    features = joint.features
    row_count = len(joint.axes) + features.auxiliary_count
    size_limit = max(int(MAX_COORDINATE_COUNT / (row_count * features.relative_cost)), 1)
    size = max(min(1 << (size_limit.bit_length() - 1), MAX_POINT_COUNT), MIN_POINT_COUNT)
    rng = np.random.default_rng(0)
    estimates = []
    for _ in range(SCRAMBLE_COUNT):
        columns, weights = joint.make_weighted_points(generate_sobol_columns(row_count, size, rng))
        log_odds = joint.compute_log_odds(columns, joint.axes)
        estimates.append(_compute_discrete_auc(log_odds, weights))
    values, self_pair_masses, minority_masses = np.transpose(estimates)
    minority_mass = np.nan_to_num(minority_masses).mean()
    is_defined = np.isfinite(values)  # a scramble can miss a rare class
    if not is_defined.all():
        return BayesAuc(
            values[is_defined].mean() if is_defined.any() else np.nan, 0.5, minority_mass
        )
    half_width = T_QUANTILE * values.std(ddof=1) / np.sqrt(SCRAMBLE_COUNT)
    unsampled_mass = np.log(1000) * features.max_weight / (SCRAMBLE_COUNT * size)
    tolerance = half_width + self_pair_masses.mean() / 2 + unsampled_mass / minority_mass
    return BayesAuc(values.mean(), tolerance, minority_mass)


def compute_bayes_auc(joint: JointDistribution) -> BayesAuc:
    reduced = joint.reduce_dimension()
    integrate = _integrate_by_quadrature if len(reduced.axes) == 1 else _integrate_by_qmc
    value, tolerance, minority_mass = map(float, integrate(reduced))
    if not minority_mass:
        return BayesAuc(np.nan, np.nan, 0.0)
    tolerance += joint.bound_rounding_error(expit) / minority_mass
    return BayesAuc(min(max(value, 0.5), 1.0), min(tolerance, 0.5), minority_mass)
