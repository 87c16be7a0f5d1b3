"""Estimates of the time and memory of a replicate, for `check`, the scheduler and the pool size.

Boosters and scorers have fitted formulas, so that an estimate compiles no boosting kernel.
Distributions, external classifiers and plug-in measures vary too much for that, and are timed.
No stored number depends on this module.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from simcli.boosting.fit import SEGMENT_SPLITS
from simcli.boosting.trees.fixed_point import MIN_SPLITS_PER_FEATURE
from simcli.boosting.trees.traversal import MIN_TRAVERSAL_SPLITS
from simcli.classifiers.cost_model import estimate_classifier_memory, measure_time
from simcli.classifiers.seeding import seed_global_generators
from simcli.distribution import Distribution
from simcli.distribution.integration.qmc_points import MAX_CACHED_COORDINATES
from simcli.runner.storage.rows import MAX_BLOCK_VALUES
from simcli.scoring.disagreement import MAX_SCRAMBLE_SIZE, SCRAMBLE_COUNT
from simcli.scoring.methods import estimate_box_count
from simcli.studies.boosting.experiment import Experiment, NodeRange
from simcli.studies.boosting.measures.base import Measure
from simcli.studies.boosting.measures.bias_variance import BiasVariance, uses_vote_points
from simcli.studies.boosting.measures.diagnostics import DistanceDiagnostics
from simcli.studies.boosting.measures.integrals import IntegralGroup, get_integration_point_count
from simcli.studies.boosting.measures.plugin import PluginMeasure
from simcli.studies.boosting.measures.prediction_error import PredictionError
from simcli.studies.boosting.measures.stopping import Stopping
from simcli.studies.boosting.measures.training import EdgePremise, TrainingErrors
from simcli.studies.boosting.measures.tuning import Tuning
from simcli.studies.boosting.methods.base import Method
from simcli.studies.boosting.methods.boosting import BoostingMethod
from simcli.studies.boosting.methods.external import ExternalClassifierMethod
from simcli.studies.boosting.methods.tuned import TunedMethod
from simcli.studies.boosting.stopping_rules import HeldOutRule

MAX_TIMED_POINTS = 2048
FIXED_POINT_SPEEDUP = 2.5  # of the kernel that computes only the sign of F
# Scoring projects a block of points on each direction in use, and two blocks coexist.
PROJECTION_BYTES_PER_DIRECTION = 2 * 8 * 1024
_POINT_SECONDS_CACHE: WeakKeyDictionary[object, tuple[float, float]] = WeakKeyDictionary()


class Cost(NamedTuple):
    seconds: float
    bytes: float


class PathCost(NamedTuple):
    """The costs that depend on the method. Each is for a whole path."""

    fit: Cost
    split_count: float  # of a typical tree
    point_seconds: float  # to evaluate F at one point
    sign_seconds: float  # to evaluate the sign of F at one Sobol point
    exact_scoring_seconds: float
    direction_count: int = 0  # on which X is projected


def estimate_replicate_seconds(experiment: Experiment, measures: Sequence[Measure]) -> float:
    sample_seconds, sobol_seconds = _measure_point_seconds(experiment.distribution)
    return (
        sample_seconds * experiment.point_count
        + sobol_seconds * experiment.sobol_point_count
        + estimate_fit_cost(experiment).seconds
        + sum(estimate_measure_cost(measure, experiment).seconds for measure in measures)
        + _measure_plugin_seconds(experiment, measures)
    )


def estimate_peak_bytes(
    experiment: Experiment, measures: Sequence[Measure], replicate_count: int
) -> float:
    """Return the memory of one replicate, or of the tables of `replicate_count` if that is more."""
    measure_bytes = sum(estimate_measure_cost(measure, experiment).bytes for measure in measures)
    table_bytes = 5 * 8 * min(replicate_count * len(experiment.recorded_rounds), MAX_BLOCK_VALUES)
    return max(estimate_fit_cost(experiment).bytes + measure_bytes, table_bytes)


def estimate_fit_cost(experiment: Experiment) -> Cost:
    n = experiment.point_count
    return estimate_path_cost(experiment.method, n, experiment.dimension, experiment.node_range).fit


@functools.singledispatch
def estimate_path_cost(
    method: Method, n: int, d: int, node_range: NodeRange | None = None
) -> PathCost:
    """Return the costs of `method` on `n` points, which are a population if it has `node_range`."""
    raise NotImplementedError


@estimate_path_cost.register
def _estimate_boosting_cost(
    method: BoostingMethod, n: int, d: int, node_range: NodeRange | None = None
) -> PathCost:
    space = method.space
    rounds = method.rounds
    round_seconds = space.estimate_round_seconds(n, d, method.booster)
    if node_range:
        # Refinement mostly stops at the maximum, or one step before it.
        node_count = max(node_range.initial, int(0.6 * node_range.maximum))
        round_seconds = space.estimate_population_round_seconds(node_count, d, method.booster)
    fit = Cost(1e-4 + 1e-7 * n * d + rounds * round_seconds, space.estimate_memory(n, d))
    split_count = space.get_split_count(d)
    point_seconds = rounds * _estimate_tree_seconds(split_count)
    sign_seconds = point_seconds
    if split_count < MIN_TRAVERSAL_SPLITS and rounds * split_count > MIN_SPLITS_PER_FEATURE * d:
        sign_seconds /= FIXED_POINT_SPEEDUP
    box_count = estimate_box_count(split_count, n, rounds)
    exact_seconds = rounds * (1e-7 if d == 1 else 1e-6 + 1.5e-11 * box_count)
    directions = space.get_directions(d)
    direction_count = 0 if directions is None else min(len(directions), rounds)
    return PathCost(fit, split_count, point_seconds, sign_seconds, exact_seconds, direction_count)


@estimate_path_cost.register
def _estimate_external_cost(
    method: ExternalClassifierMethod, n: int, d: int, node_range: NodeRange | None = None
) -> PathCost:
    fit_seconds, point_seconds, split_count = method.trial_cost
    rounds = method.rounds
    if method.has_trees:
        fit_seconds += rounds * (3e-5 + 2e-7 * split_count)  # to import them
        point_seconds = rounds * _estimate_tree_seconds(split_count)
    memory = estimate_classifier_memory(method.spec, method.shape, method.trial_cost, n, d)
    fit = Cost(fit_seconds, memory)
    box_count = method.estimate_box_count(split_count)
    round_seconds = 1e-6 * split_count if d == 1 else 2e-6 * split_count + 1.5e-11 * box_count
    return PathCost(fit, split_count, point_seconds, point_seconds, rounds * round_seconds)


@estimate_path_cost.register
def _estimate_tuned_cost(
    method: TunedMethod, n: int, d: int, node_range: NodeRange | None = None
) -> PathCost:
    """Return the costs of the refit: the candidates' mean times, and their maximum memory."""
    fits, *costs, direction_counts = zip(
        *(estimate_path_cost(path.method, n, d) for path in method.shared_paths), strict=True
    )
    fit = Cost(fmean(fit.seconds for fit in fits), max(fit.bytes for fit in fits))
    return PathCost._make([fit, *map(fmean, costs), max(direction_counts)])


def _estimate_rule_seconds(rule: HeldOutRule, path: PathCost, n: int) -> float:
    """Return the time to fit one path to each training part, and to score the held-out points."""
    test_size = n - rule.get_min_training_size(n)
    return rule.fit_count * (path.fit.seconds + test_size * path.point_seconds)


def _estimate_tree_seconds(split_count: float) -> float:
    """Return the time for one tree at one point: a pass for each split, or else a traversal."""
    if split_count < MIN_TRAVERSAL_SPLITS:
        return 6e-11 * (2 + split_count)
    return 2.5e-9 * math.log2(split_count)


def estimate_measure_cost(measure: Measure, experiment: Experiment) -> Cost:
    """Return what `measure` adds to a replicate. By default, it evaluates F on the sample."""
    method = experiment.method
    n = experiment.point_count
    d = experiment.dimension
    path = estimate_path_cost(method, n, d)
    round_count = len(measure.get_evaluation_rounds(experiment))
    match measure:
        case PredictionError():
            return _estimate_scoring_cost(experiment, path)
        case TrainingErrors() if d == 1 and method.has_trees:
            return Cost(1e-7 * method.rounds * path.split_count, 32 * n)
        case TrainingErrors():
            return Cost(2 * n * path.point_seconds, 32 * n)
        case EdgePremise():
            return Cost(0, 0)
        case Stopping():
            rules = [rule for rule in measure.rules.values() if isinstance(rule, HeldOutRule)]
            return Cost(sum(_estimate_rule_seconds(rule, path, n) for rule in rules), 8 * n * d)
        case Tuning() if isinstance(method, TunedMethod):
            # `Stopping` counts the chosen path, although it reuses the result of tuning.
            path_count = len(method.shared_paths) - method.can_stop
            return Cost(path_count * _estimate_rule_seconds(measure.rule, path, n), 8 * n * d)
        case DistanceDiagnostics():
            return Cost(0.01 if d == 1 else 0.1, 0)
        case BiasVariance() if uses_vote_points(experiment):
            point_count = SCRAMBLE_COUNT * MAX_SCRAMBLE_SIZE
            return Cost(1.5 * point_count * path.point_seconds, point_count * (100 + 16 * d))
        case IntegralGroup():
            point_count = get_integration_point_count(experiment)
            region_count = point_count or _estimate_interval_count(experiment)
            region_seconds = 1e-9 * (100 + 5 * d + 1.5 * round_count) + 1.5 * path.point_seconds
            seconds = 5e-4 + region_count * region_seconds if round_count else 0
            return Cost(seconds, point_count * (100 + 8 * d))
        case _:
            region_count = _estimate_interval_count(experiment) if d == 1 else n
            region_seconds = 5e-10 * round_count + 1.5 * path.point_seconds
            return Cost(
                3e-4 + region_count * region_seconds + n * (5e-9 if d == 1 else 2e-8), 40 * n
            )


def _estimate_scoring_cost(experiment: Experiment, path: PathCost) -> Cost:
    rounds = experiment.method.rounds
    d = experiment.dimension
    point_count = experiment.sobol_point_count
    if point_count:
        # Five numbers for each point, the cached coordinates, and each axis's scramble.
        size = 40 * point_count + 8 * min(d * point_count, MAX_CACHED_COORDINATES) + 1000 * d
        size += PROJECTION_BYTES_PER_DIRECTION * path.direction_count
        return Cost(point_count * (1e-8 + path.sign_seconds), size)
    # The tiles' sums for one segment, and the path's distinct boxes.
    segment_rounds = min(rounds, SEGMENT_SPLITS / max(path.split_count, 1))
    box_count = rounds * path.split_count
    if path.split_count == 1:
        box_count = min(rounds, experiment.point_count * d)
    return Cost(path.exact_scoring_seconds, 500 * segment_rounds + 100 * box_count + 2**20)


def _estimate_interval_count(experiment: Experiment) -> float:
    """Return the number of intervals between a path's cuts in one dimension."""
    n = experiment.point_count
    split_count = estimate_path_cost(experiment.method, n, 1).split_count
    return math.sqrt(estimate_box_count(split_count, n, experiment.method.rounds))


def _measure_plugin_seconds(experiment: Experiment, measures: Sequence[Measure]) -> float:
    """Return the time of the plug-in functions among `measures`, over all recorded rounds."""
    groups = [measure for measure in measures if isinstance(measure, IntegralGroup)]
    plugins = [part for group in groups for part in group.parts if isinstance(part, PluginMeasure)]
    if not plugins:
        return 0.0
    size = int(get_integration_point_count(experiment) or 8 * _estimate_interval_count(experiment))
    F, p = np.random.default_rng(0).random((2, size))

    def call_plugins() -> None:
        for plugin in plugins:
            plugin.function.load_object()(F - 0.5, p.copy(), np.full(size, 1 / size))

    with seed_global_generators(0):
        return len(experiment.recorded_rounds) * _measure_seconds(call_plugins)


def _measure_point_seconds(distribution: Distribution) -> tuple[float, float]:
    """Return the times to draw one sample point, and to generate one Sobol point with its μ."""
    key = distribution.integrator  # shared by the cells of one distribution
    if key not in _POINT_SECONDS_CACHE:
        count = max(min(MAX_TIMED_POINTS, 2**18 // distribution.dimension), 16)
        sample_seconds = _measure_seconds(lambda: distribution.sample(count, 0))
        # Setting up a scramble costs as much as thousands of cheap points.
        setup_seconds = _measure_seconds(lambda: distribution.make_point_set(16, 0).mean)
        total_seconds = _measure_seconds(lambda: distribution.make_point_set(4 * count, 0).mean)
        sobol_seconds = max(total_seconds - setup_seconds, total_seconds / 4)
        _POINT_SECONDS_CACHE[key] = sample_seconds / count, sobol_seconds / (4 * count)
    return _POINT_SECONDS_CACHE[key]


def _measure_seconds(function: Callable[[], object]) -> float:
    """Time the faster of two calls, since the first may load kernels. Replicates report errors."""
    with contextlib.suppress(Exception):
        return min(measure_time(function)[1] for _ in range(2))
    return 0.0
