"""Measures that are integrals over the true distribution, evaluated in one pass over F.

In one dimension they are exact: F is constant between its cuts, and a Gauss rule gives the masses
there. Otherwise they are sums over a prefix of the replicate's Sobol points.
"""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, override

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.classifiers import Segment
from simcli.formula.functions import expit
from simcli.round_grid import is_in_grid, merge_grids
from simcli.runner import Row, Rows, TableColumns
from simcli.scoring.auc import PairSample, compute_auc
from simcli.scoring.proper import ProperScores, compute_proper_scores
from simcli.scoring.values import IntervalEvaluator, PointEvaluator
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import (
    Measure,
    MeasureValues,
    ScalarMeasure,
    ScoredSegment,
    merge_tables,
)

# By maximum number of recorded rounds, the fraction of the scoring points that costs about as much
# as the PE. On a short path, generating the points is most of either cost.
POINT_FRACTIONS = {100: 1 / 4, 300: 1 / 8, math.inf: 1 / 16}
SAMPLE_FRACTION = 1 / 4  # of n: a large sample's fit is slow enough to justify more points
# These replace the number of scoring points under exact scoring, which is fast and justifies fewer.
EXACT_BASE_POINTS = 2**14
MAX_EXACT_POINTS = 2**16
MAX_COORDINATES = 2**24  # 128 MB


def get_integration_point_count(experiment: Experiment) -> int:
    """Return the number of Sobol points for the integrals, or 0 if they are exact."""
    scoring_count = experiment.sobol_point_count
    if not scoring_count and experiment.dimension == 1:
        return 0
    round_count = len(experiment.recorded_rounds)
    fraction = next(value for limit, value in POINT_FRACTIONS.items() if round_count <= limit)
    sample_count = min(SAMPLE_FRACTION * experiment.n, scoring_count or MAX_EXACT_POINTS)
    base_count = fraction * (scoring_count or EXACT_BASE_POINTS)
    point_count = max(base_count, 2 ** math.ceil(math.log2(sample_count)))
    return int(min(point_count, MAX_COORDINATES // experiment.dimension))


def bound_point_mass(experiment: Experiment) -> float:
    """Return the maximum mass of one integration point, or 0 if the integrals are exact."""
    point_count = get_integration_point_count(experiment)
    return experiment.distribution.bound_point_mass(point_count) if point_count else 0.0


@dataclass(frozen=True)
class QuadraturePoints:
    """Weighted points that represent X, grouped into regions on which F is constant."""

    log_odds: Floats  # (point,), the true ones
    weights: Floats  # (point,)
    region_indices: Ints  # (point,)
    region_count: int
    #: The generator that scrambled them, if they are Sobol points. Each is then its own region.
    rng: np.random.Generator | None = None

    @property
    def is_sobol(self) -> bool:
        return self.rng is not None

    @cached_property
    @np.errstate(over="ignore")
    def probabilities(self) -> tuple[Floats, Floats]:
        """P(Z = +1) and P(Z = −1) by point. Computing 1 − p would round the smallest to 0."""
        return expit(self.log_odds), expit(-self.log_odds)

    @cached_property
    def class_masses(self) -> list[Any]:
        """The masses of Z = +1 and of Z = −1, by region."""
        return [
            np.bincount(self.region_indices, self.weights * p, self.region_count)
            for p in self.probabilities
        ]

    @cached_property
    def bayes_scores(self) -> ProperScores:
        """The scores of the true probabilities on these points."""
        point_masses = (self.weights * p for p in self.probabilities)
        return compute_proper_scores(self.log_odds[None], *point_masses)

    @cached_property
    def bayes_auc(self) -> float:
        """The AUC of the true probabilities on Sobol points."""
        return float(compute_auc(self.probabilities[0][None], *self.class_masses)[0])

    @cached_property
    def pair_sample(self) -> PairSample:
        """Random pairs of Sobol points, the same at every round."""
        assert self.rng
        positive_masses, negative_masses = self.class_masses
        return PairSample.draw(positive_masses, negative_masses, self.rng)


@dataclass(frozen=True)
class StagedFit:
    """The values of F at some rounds of a segment, on the regions of `points`."""

    experiment: Experiment
    points: QuadraturePoints
    segment: Segment
    rounds: Ints
    F: Floats  # (round, region)

    @cached_property
    def log_odds(self) -> Floats:
        """The method's estimates, (round, region)."""
        method = self.experiment.method
        return np.ascontiguousarray(method.to_log_odds(self.segment, self.F, self.rounds))

    @cached_property
    def scores(self) -> ProperScores:
        return compute_proper_scores(self.log_odds, *self.points.class_masses)

    def select_rounds(self, mask: Bools) -> StagedFit:
        return self if mask.all() else replace(self, rounds=self.rounds[mask], F=self.F[mask])


class IntegralMeasure(Measure):
    """A measure that defines `compute_values`. An `IntegralGroup` evaluates F for it."""

    def is_defined(self, experiment: Experiment) -> bool:
        """Return whether the method provides its inputs. If not, it stores nothing."""
        return experiment.method.has_probabilities

    @abstractmethod
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        """Return its values at `fit.rounds`, by array name."""

    def compute_constants(self, experiment: Experiment) -> Mapping[str, float]:
        """Return the values that are equal for all replicates, and are stored with each."""
        return {}

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        return IntegralGroup(parts=[self]).evaluate_segments(replicate, segments)


class IntegralGroup(Measure):
    """Several integrals that share the quadrature points and the values of F."""

    parts: Sequence[IntegralMeasure]
    rounds: Sequence[int] = ()  # sorted; if there are any, they replace each part's own rounds

    def _list_grids(self, experiment: Experiment) -> list[Ints]:
        """Return the evaluation rounds of each defined part."""
        return [
            np.array(self.rounds) if self.rounds else part.get_evaluation_rounds(experiment)
            for part in self._select_defined_parts(experiment)
        ]

    def _select_defined_parts(self, experiment: Experiment) -> list[IntegralMeasure]:
        return [part for part in self.parts if part.is_defined(experiment)]

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {
            key: value for part in self.parts for key, value in part.get_cache_key_fields().items()
        }

    @override
    def get_evaluation_rounds(self, experiment: Experiment) -> Ints:
        grids = self._list_grids(experiment)
        return reduce(merge_grids, grids) if grids else np.empty(0, int)

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        experiment = replicate.experiment
        parts = self._select_defined_parts(experiment)
        if not parts:
            yield from ({} for _ in segments)
            return
        evaluator, points = _create_evaluator(replicate)
        grids = self._list_grids(experiment)
        for scored in segments:
            rounds = scored.rounds
            blocks = evaluator.evaluate_segment(scored.segment, scored.round_indices)
            if isinstance(evaluator, IntervalEvaluator) and len(rounds):
                upper_ends = evaluator.columns[0]
                gauss_rule = experiment.distribution.build_gauss_rule(upper_ends[:-1])
                points = QuadraturePoints(*gauss_rule, len(upper_ends))
            masks = [is_in_grid(rounds, grid) for grid in grids]
            values = defaultdict(list)
            block = slice(0, 0)
            for F in blocks:
                assert points is not None
                block = slice(block.stop, block.stop + len(F))
                fit = StagedFit(experiment, points, scored.segment, rounds[block], F)
                for part, mask in zip(parts, masks, strict=True):
                    if mask[block].any():
                        for name, value in part.compute_values(
                            fit.select_rounds(mask[block])
                        ).items():
                            values[name].append(value)
            yield {name: np.concatenate(arrays) for name, arrays in values.items()}
        constants = [part.compute_constants(experiment) for part in parts]
        yield {name: value for row in constants for name, value in row.items()}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        return merge_tables(part.build_tables(experiment, rows) for part in self.parts)

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        parts = self._select_defined_parts(experiment)
        return merge_tables(part.build_replay_tables(experiment, row) for part in parts)

    @override
    def list_refined_curves(self) -> Sequence[str]:
        return [name for part in self.parts for name in part.list_refined_curves()]

    @override
    def list_scalars(self) -> Sequence[ScalarMeasure]:
        return [scalar for part in self.parts for scalar in part.list_scalars()]


def _create_evaluator(replicate: Replicate) -> tuple[PointEvaluator, QuadraturePoints | None]:
    """Return the evaluator of F with its points, which are None if they depend on the cuts."""
    experiment = replicate.experiment
    point_count = get_integration_point_count(experiment)
    if not point_count:
        return IntervalEvaluator(), None
    # Each resolution of the population has its own scramble, so the differences show its error.
    stream_index = len(replicate.sample.z) if experiment.is_population else 0
    rng = replicate.create_stream("scoring", stream_index)
    sobol = experiment.distribution.make_point_set(point_count, rng, refine_jumps=True)
    points = QuadraturePoints(sobol.log_odds, sobol.weights, np.arange(sobol.size), sobol.size, rng)
    return PointEvaluator(sobol.get_columns()), points


def group_integrals(measures: Sequence[Measure], rounds: Sequence[int] = ()) -> list[Measure]:
    """Return `measures` with the integrals among them replaced by one final `IntegralGroup`."""
    others = [measure for measure in measures if not isinstance(measure, IntegralMeasure)]
    parts = [measure for measure in measures if isinstance(measure, IntegralMeasure)]
    return [*others, IntegralGroup(parts=parts, rounds=rounds)] if parts else others
