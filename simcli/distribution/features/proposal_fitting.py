"""Fitting a proposal distribution to a user's density.

Metropolis chains locate the mass, EM fits normal clusters to them, and each cluster becomes a
component. A poor fit costs time and never accuracy, since the importance weights correct it.
`points` has shape (axis, n) throughout.
"""

import functools
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.features.proposal import (
    MAX_CENTRE_DISTANCE,
    Proposal,
    ProposalComponent,
    compute_logistic_pdf,
    compute_uniform_pdf,
)
from simcli.distribution.numerics.optimize import PointFunction
from simcli.distribution.numerics.sobol import generate_sobol_columns
from simcli.distribution.numerics.unit_cube import reflect_into_cube

# Beyond this the chains are too few to estimate a covariance matrix, and the proposal is uniform.
MAX_FITTED_AXES = 64
CHAIN_COUNT = 2048
EM_ITERATIONS = 10
PILOT_SIZE = 2**15
MAX_FIT_ITERATIONS = 3
TUNING_STEPS = 100  # enough for a step size to reach 1e-10; tuning then stops, as it biases a chain
STEPS_PER_AXIS = 20
CLUSTER_COUNTS = (1, 2, 4, 8, 16, 32)
MAX_MEAN_PARAMETERS = 160  # clusters × axes, beyond which the chains are too few
# Minimum proportions of the uniform distribution, and of the peaks found, whatever their mass.
MIN_UNIFORM_PROPORTION = 0.04
MIN_PEAK_PROPORTION = 0.06
MIN_EFFICIENCY = 0.7  # effective sample size / point count, after thinning
OVERSAMPLING_FACTORS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 256, 1024)
SCORING_POINTS_PER_DRAW = 8  # a replicate scores on at least this many points per sample point
# The shifts and scales tried for a component's coordinate, in its cluster's standard deviations.
SHIFT_GRID = np.array([0, -0.5, 0.5, -1, 1, -2, 2, -5, 5])[:, None, None]
SCALE_GRID = np.array([0.4, 0.5, 0.58, 0.7, 0.85, 1, 1.4, 2, 4, 30])[:, None]
MIN_SLOPE = 0.15  # in standard deviations; smaller slopes are set to 0
UNIFORM_WIDTH_FACTOR = 1.08  # a uniform coordinate's width over the range of its cluster's points


class PilotRun(NamedTuple):
    """A `proposal`, with `points` from it and their importance `weights` (n,)."""

    proposal: Proposal
    points: Floats
    weights: Floats

    @property
    def cost(self) -> float:
        """The time per scoring point of a replicate, including its sample by rejection."""
        rejection_draws = self.proposal.max_weight / SCORING_POINTS_PER_DRAW
        return self.proposal.relative_cost * (self.proposal.oversampling + rejection_draws)


class NormalCluster(NamedTuple):
    """A normal distribution under which `whitening @ (x - mean)` is standard normal."""

    mean: Floats  # (axis,)
    whitening: Floats  # (axis, axis), lower triangular

    @classmethod
    def from_points(cls, points: Floats, weights: Floats) -> NormalCluster:
        weights = weights / weights.sum()
        mean = np.einsum("jn,n->j", points, weights)
        centred = points - mean[:, None]
        covariance = np.einsum("in,jn->ij", centred * weights, centred)
        # Chains that have not moved apart would make it singular.
        covariance += np.diag(1e-12 * covariance.diagonal() + 1e-24)
        return cls(mean, np.linalg.inv(np.linalg.cholesky(covariance)))

    def compute_log_density(self, points: Floats) -> Floats:
        z = np.einsum("ij,jn->in", self.whitening, points - self.mean[:, None])
        log_constant = np.log(self.whitening.diagonal() / np.sqrt(2 * np.pi)).sum()
        return np.asarray(log_constant - np.einsum("jn,jn->n", z, z) / 2)


def round_mantissa(values: Floats | float) -> Floats:
    """Round to 16 bits, so that the processor-dependent bits of `exp` and LAPACK decide nothing."""
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(mantissa * 2**16), exponent - 16))


def fit_proposal(density: PointFunction, peak_candidates: Floats) -> PilotRun:
    """Return the cheapest proposal found. `peak_candidates` (axis, n) includes the peaks."""
    rng = np.random.default_rng(0)
    best = _run_pilot(density, Proposal(), peak_candidates, rng)
    if best.cost <= 5 or len(peak_candidates) > MAX_FITTED_AXES:  # no mixture is much cheaper
        return best
    values = round_mantissa(density(peak_candidates))
    peaks = peak_candidates[:, (values > 2 * best.proposal.mean_weight) | (values == values.max())]
    starts = peaks[:, rng.integers(peaks.shape[1], size=CHAIN_COUNT)]
    peak_chains = _run_metropolis(density, starts, rng)
    masses = np.repeat([1 - MIN_PEAK_PROPORTION, MIN_PEAK_PROPORTION], CHAIN_COUNT) / CHAIN_COUNT
    latest = best
    for _ in range(MAX_FIT_ITERATIONS):
        starts = peak_chains
        if latest.weights.any():
            starts = _resample_points(latest.points, latest.weights, CHAIN_COUNT)
        points = np.hstack([_run_metropolis(density, starts, rng), peak_chains])
        visited = np.hstack([points, peak_candidates])
        pilots = []
        for proposal in _iter_mixture_fits(points, masses, density(points)):
            pilots.append(_run_pilot(density, proposal, visited, rng))
            if min(pilot.cost for pilot in [best, *pilots]) < 1.3 * proposal.relative_cost:
                break  # a larger mixture would cost more
        fitted = min(pilots, key=attrgetter("cost")).proposal
        # Chains that target the weights find the mass that the fit omits, for the next fit.
        weight_function = functools.partial(compute_importance_weights, density, fitted)
        weight_chains = _run_metropolis(weight_function, points[:, ::2], rng)
        latest = _run_pilot(density, fitted, np.hstack([visited, weight_chains]), rng)
        # A pilot run that missed much of the mass understates its proposal's cost.
        is_best_reliable = best.proposal.mean_weight > latest.proposal.mean_weight / 2
        best = min(latest, best, key=attrgetter("cost")) if is_best_reliable else latest
        if best.cost < 2 * fitted.relative_cost * min(fitted.oversampling, 2):
            break
        omitted = _resample_points(weight_chains, weight_function(weight_chains), CHAIN_COUNT // 2)
        peak_chains = _run_metropolis(density, np.hstack([peak_chains[:, ::2], omitted]), rng)
    return best


def compute_importance_weights(
    density: PointFunction, proposal: Proposal, points: Floats
) -> Floats:
    return density(points) / proposal.compute_density(points)


def _run_pilot(
    density: PointFunction, proposal: Proposal, visited: Floats, rng: np.random.Generator
) -> PilotRun:
    """Estimate the weight statistics of `proposal`. The maximum also covers `visited` (axis, n)."""
    size = PILOT_SIZE if proposal.components else 2**22 // max(len(visited), 16)
    uniforms = generate_sobol_columns(len(visited) + 1, size, rng)
    points = proposal.transform_uniforms(uniforms[0], uniforms[1:])
    weights = compute_importance_weights(density, proposal, points)
    visited_weights = compute_importance_weights(density, proposal, visited)
    mean_weight = float(round_mantissa(weights.mean()))
    if mean_weight == 0:
        return PilotRun(proposal._replace(mean_weight=0, max_weight=np.inf), points, weights)
    weights /= mean_weight
    for oversampling in OVERSAMPLING_FACTORS:
        # Thinning to one in k leaves weights of at most max(w, k), with this mean square.
        if np.mean(weights * np.maximum(weights, oversampling)) <= oversampling / MIN_EFFICIENCY:
            break
    max_weight = float(round_mantissa(max(weights.max(), visited_weights.max() / mean_weight)))
    proposal = proposal._replace(
        mean_weight=mean_weight, max_weight=max_weight, oversampling=oversampling
    )
    return PilotRun(proposal, points, weights)


def _resample_points(points: Floats, weights: Floats, count: int) -> Floats:
    """Select `count` of the `points` by systematic resampling."""
    cumulative = weights.cumsum()
    return points[:, cumulative.searchsorted((np.arange(count) + 0.5) / count * cumulative[-1])]


def _run_metropolis(density: PointFunction, points: Floats, rng: np.random.Generator) -> Floats:
    """Return the final states of chains from `points`. Each tunes its step size to its peak."""
    values = density(points)
    step_sizes = np.full(CHAIN_COUNT, 0.05)
    for iteration in range(TUNING_STEPS + STEPS_PER_AXIS * len(points)):
        moves = rng.uniform(-1, 1, points.shape)
        if iteration % 3 == 0:
            moves *= step_sizes * 4 * rng.random(CHAIN_COUNT) ** 2
        elif iteration % 3 == 1:  # one axis, at any scale, since the sides of a box can differ
            moves *= np.arange(len(points))[:, None] == rng.integers(len(points), size=CHAIN_COUNT)
            moves *= np.minimum(np.ldexp(step_sizes, rng.integers(8, size=CHAIN_COUNT)), 1)
        else:  # the difference between two chains, which points along a ridge
            first, second = (points[:, rng.permutation(CHAIN_COUNT)] for _ in range(2))
            moves = (first - second) * rng.random(CHAIN_COUNT) ** 2
        trials = reflect_into_cube(points + moves)
        trial_values = density(trials)
        is_accepted = trial_values > values * rng.random(CHAIN_COUNT)
        points = np.where(is_accepted, trials, points)
        values = np.where(is_accepted, trial_values, values)
        if iteration < TUNING_STEPS and iteration % 3 == 0:
            step_sizes = np.minimum(step_sizes * np.where(is_accepted, 2.5, 0.5), 0.25)
    return points


def _iter_mixture_fits(points: Floats, masses: Floats, densities: Floats) -> Iterator[Proposal]:
    """Yield EM fits of increasing size to `points` with `masses` and target `densities` (n,)."""
    clusters: list[NormalCluster] = []
    for cluster_count in CLUSTER_COUNTS:
        if cluster_count * len(points) > MAX_MEAN_PARAMETERS:
            return
        log_fit = np.logaddexp.reduce(_compute_log_densities(clusters, points))
        while len(clusters) < cluster_count:
            # A new cluster starts where the fit is furthest below the target density.
            centre = points[:, round_mantissa(np.log(densities) - log_fit).argmax(), None]
            order = np.argsort(round_mantissa(((points - centre) ** 2).sum(axis=0)), kind="stable")
            neighbours = points[:, order[: 32 + 8 * len(points)]]
            clusters.append(NormalCluster.from_points(neighbours, np.ones(neighbours.shape[1])))
            log_fit = np.logaddexp(log_fit, clusters[-1].compute_log_density(points))
        proportions = np.ones(cluster_count + 1)
        for _ in range(EM_ITERATIONS):
            log_terms = _compute_log_densities(clusters, points) + np.log(proportions)[:, None]
            responsibilities = np.exp(np.maximum(log_terms - log_terms.max(axis=0), -100))
            responsibilities *= masses / responsibilities.sum(axis=0)
            proportions = responsibilities.sum(axis=1) + 0.01 / cluster_count
            for index, weights in enumerate(responsibilities[1:]):
                # Refit only where the effective sample size suffices for a covariance matrix.
                if weights.sum() ** 2 > 2 * (len(points) + 2) * (weights**2).sum():
                    clusters[index] = NormalCluster.from_points(points, weights)
        proportions[0] = max(proportions[0], MIN_UNIFORM_PROPORTION)
        components = tuple(
            _fit_component(cluster, _resample_points(points, weights, 2048 // cluster_count + 64))
            for cluster, weights in zip(clusters, responsibilities[1:], strict=True)
        )
        yield Proposal(round_mantissa(proportions / proportions.sum()), components)


def _compute_log_densities(clusters: list[NormalCluster], points: Floats) -> Floats:
    """Return an array (1 + cluster, n), whose first row is for the uniform distribution."""
    rows = [cluster.compute_log_density(points) for cluster in clusters]
    return np.array([np.zeros(points.shape[1]), *rows])


def _fit_component(cluster: NormalCluster, points: Floats) -> ProposalComponent:
    """Take the regressions from `cluster`, and the likeliest shifts and scales for its `points`."""
    sds = round_mantissa(1 / cluster.whitening.diagonal())
    # Coefficients are rounded to a small fraction of each sd, for the reason in `round_mantissa`.
    quanta = np.ldexp(1.0, np.frexp(sds)[1] - 10)
    slopes = np.tril(-cluster.whitening / cluster.whitening.diagonal()[:, None], -1)
    # Slopes that are only noise would blur the sides of a box.
    slopes *= np.abs(slopes) * points.std(axis=1) > MIN_SLOPE * sds[:, None]
    slopes = np.round(slopes / quanta[:, None]) * quanta[:, None]
    intercepts = cluster.mean - np.einsum("ij,j->i", slopes, cluster.mean)
    intercepts = np.round(intercepts / quanta) * quanta
    component = ProposalComponent(intercepts, slopes, sds.copy(), np.zeros(len(sds), dtype=bool))
    for row, (x, sd) in enumerate(zip(points, sds, strict=True)):
        trend = component.compute_centres(points, row)
        scales = SCALE_GRID * sd
        margins = MAX_CENTRE_DISTANCE * scales
        centres = np.clip(trend + SHIFT_GRID * sd, -margins, 1 + margins)
        logistic_fits = round_mantissa(np.log(compute_logistic_pdf(x, centres, scales)).mean(2))
        low, high = np.quantile(x - trend, [0, 1])
        midpoint = round_mantissa((high + low) / 2)
        half_width = round_mantissa((UNIFORM_WIDTH_FACTOR * (high - low) + quanta[row]) / 2)
        uniform_pdf = compute_uniform_pdf(x, np.clip(trend + midpoint, 0, 1), half_width)
        with np.errstate(divide="ignore"):
            uniform_fit = np.log(uniform_pdf).mean()
        if uniform_fit > logistic_fits.max() + 0.02:  # in a near tie, logistic tails are safer
            component.is_uniform[row] = True
            component.intercepts[row] += midpoint
            component.scales[row] = half_width
        else:
            shift_index, scale_index = np.unravel_index(logistic_fits.argmax(), logistic_fits.shape)
            component.intercepts[row] += SHIFT_GRID.flat[shift_index] * sd
            component.scales[row] = scales.flat[scale_index]
    return component
