"""Convergence of F itself, and not only of its sign: the population cost and two L² distances.

Each is a sum over cells on which F is constant. In d = 1 the cells are the intervals between the
cuts, and the sums are exact. Otherwise they are Sobol points, scrambled for each replicate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Booster, Ensemble
from simcli.distribution import Distribution
from simcli.distribution.features.normal import logsumexp
from simcli.distribution.integration.moments import clip_log_odds
from simcli.formula.functions import expit
from simcli.scoring.values import JumpEvaluator, PointEvaluator

POINT_COUNT = 2**14

type Evaluator = JumpEvaluator | PointEvaluator


class CellRule(NamedTuple):
    """Weighted points, with the true log-odds at each and the index of its cell."""

    log_odds: Floats
    weights: Floats
    cell_indices: Ints
    cell_count: int

    def integrate_cells(self, values: Floats | float) -> Floats:
        """Return the integral of `values`, given by point, over each cell."""
        integrals = np.bincount(self.cell_indices, self.weights * values, self.cell_count)
        return np.asarray(integrals, dtype=float)


class Diagnostics:
    """Evaluates one path, segment by segment, and compares it with any `population` path."""

    def __init__(
        self,
        distribution: Distribution,
        booster: Booster,
        rng: np.random.Generator,
        population: Ensemble | None = None,
    ) -> None:
        self._distribution = distribution
        self._booster = booster
        self._population = population
        self._round_offset = 0
        supremum = booster.compute_bayes_function(np.array([np.inf]))
        is_unbounded = supremum is not None and supremum[0] == np.inf
        self._is_distance_infinite = is_unbounded and not distribution.is_square_integrable()
        self._path: Evaluator = JumpEvaluator()
        self._difference: Evaluator = JumpEvaluator()  # the path minus the population path
        if distribution.dimension > 1:
            points = distribution.make_point_set(POINT_COUNT, rng, refine_jumps=True)
            cell_indices = np.arange(points.size)
            self._point_rule = CellRule(points.log_odds, points.weights, cell_indices, points.size)
            self._path = PointEvaluator(points)
            self._difference = PointEvaluator(points)

    def evaluate_segment(self, segment: Ensemble, round_indices: Ints) -> dict[str, Floats]:
        """Return the applicable columns after the increasing `round_indices` of `segment`."""
        columns = self._compare_to_bayes(segment, round_indices)
        if self._population is not None:
            limit = self._population[self._round_offset : self._round_offset + len(segment)]
            distances = self._compute_distance(segment, limit, round_indices)
            columns["distance_to_population"] = distances
        self._round_offset += len(segment)
        return columns

    def _evaluate_sum(
        self, evaluator: Evaluator, segments: Sequence[Ensemble], round_indices: Ints
    ) -> tuple[CellRule, Iterator[Floats]]:
        """Return a quadrature rule for the cells of `evaluator`, and its blocks of F."""
        blocks = evaluator.evaluate_sum(segments, round_indices)
        if isinstance(evaluator, PointEvaluator):
            return self._point_rule, blocks
        cuts = evaluator.lower_edges[1:]
        return CellRule(*self._distribution.build_gauss_rule(cuts), len(cuts) + 1), blocks

    def _compare_to_bayes(self, segment: Ensemble, round_indices: Ints) -> dict[str, Floats]:
        rule, blocks = self._evaluate_sum(self._path, [segment], round_indices)
        with np.errstate(over="ignore", divide="ignore"):
            log_masses = np.log([rule.integrate_cells(expit(z * rule.log_odds)) for z in (1, -1)])
        F_bayes = self._booster.compute_bayes_function(clip_log_odds(rule.log_odds))
        masses = rule.integrate_cells(1.0)
        # ‖F − F_B‖² is the squared distance to F_B's cell means, plus its variance within cells.
        means = rule.integrate_cells(0.0 if F_bayes is None else F_bayes) / masses.clip(min=1e-300)
        log_costs = [np.empty(0)]
        squared_distances = [np.empty(0)]
        for F in blocks:
            # log E exp(−ZF) has a term for each label and cell.
            log_costs.append(logsumexp(np.hstack([log_masses[0] - F, log_masses[1] + F]).T))
            squared_distances.append(np.square(F - means) @ masses)
        columns = {"log_population_cost": np.concatenate(log_costs)}
        if F_bayes is not None:
            variance = np.inf
            if not self._is_distance_infinite:
                variance = rule.weights @ (F_bayes - means[rule.cell_indices]) ** 2
            columns["distance_to_bayes"] = np.sqrt(np.concatenate(squared_distances) + variance)
        return columns

    def _compute_distance(self, segment: Ensemble, limit: Ensemble, round_indices: Ints) -> Floats:
        """Return the L² distance between the two paths, or NaN beyond the last round of `limit`."""
        distances = np.full(len(round_indices), np.nan)
        if len(limit):
            in_range = round_indices < len(limit)
            negated = replace(limit, trees=limit.trees._replace(values=-limit.trees.values))
            terms = [segment[: len(limit)], negated]
            rule, blocks = self._evaluate_sum(self._difference, terms, round_indices[in_range])
            masses = rule.integrate_cells(1.0)
            distances[in_range] = np.sqrt(np.hstack([[], *(np.square(F) @ masses for F in blocks)]))
        return distances
