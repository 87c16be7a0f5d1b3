"""Estimates of an external classifier's runtime and memory, extrapolated from timed trial fits."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from simcli.classifiers.dry_run import (
    LONG_TRIAL_TREES,
    SHORT_TRIAL_TREES,
    SIZE_GROWTH_FACTOR,
    TRIAL_POINTS,
    Sampler,
    fit_trial,
    get_trial_sizes,
)
from simcli.classifiers.families import FAMILIES, PathShape, import_trees, infer_path_shape
from simcli.classifiers.isolation import capture_warnings
from simcli.classifiers.limits import estimate_kernel_bytes
from simcli.classifiers.predictions import BLOCK_SIZE, Predictions
from simcli.classifiers.spec import EstimatorSpec
from simcli.classifiers.tree_import.conversion import MAX_SEGMENT_SPLITS
from simcli.distribution.integration.qmc_points import MAX_CACHED_COORDINATES

# The trial's sample grows until it takes this fraction of the full fit's time, within these bounds.
TRIAL_TIME_FRACTION = 0.01
MIN_TRIAL_SECONDS = 0.03
MAX_TRIAL_SECONDS = 1.0
POINTS_PER_SPLIT = 4  # approximately, in a fully grown tree on noisy labels
LIBRARY_BYTES = 60e6
SPLIT_BYTES = 170  # two of scikit-learn's nodes


class ClassifierCost(NamedTuple):
    fit_seconds: float  # seconds
    seconds_per_point: float = 0.0  # seconds to predict one point at every round
    split_count: float = 0.0  # in a typical tree


def measure_time[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `work()` and its CPU seconds on this thread, which are at least 1e-6."""
    start = time.thread_time()
    return work(), max(time.thread_time() - start, 1e-6)


def estimate_cost(
    spec: EstimatorSpec, shape: PathShape, sampler: Sampler, n: int
) -> ClassifierCost:
    """Time fits to growing samples, and extrapolate each field to `n` by a power law."""
    cost = ClassifierCost(1e-3)
    previous = None
    max_exponents = (1.15 if spec.kind in FAMILIES else 3, 1, 1)
    for size in get_trial_sizes(n):
        try:
            with capture_warnings():
                measured, seconds = _measure_cost(spec, shape, sampler, size)
        except Exception:  # the sample is too small, or else the run will report the error
            continue
        pairs = zip(measured, previous or measured, strict=True)
        ratios = [new / old if old else 1 for new, old in pairs]
        exponents = np.clip(np.log(ratios) / math.log(SIZE_GROWTH_FACTOR), (1, 0, 0), max_exponents)
        cost = ClassifierCost(*(measured * (n / size) ** exponents).tolist())
        time_limit = np.clip(
            TRIAL_TIME_FRACTION * cost.fit_seconds, MIN_TRIAL_SECONDS, MAX_TRIAL_SECONDS
        )
        if previous and seconds > time_limit:
            break
        previous = measured
    return cost._replace(split_count=min(cost.split_count, shape.max_splits))


def _measure_cost(
    spec: EstimatorSpec, shape: PathShape, sampler: Sampler, n: int
) -> tuple[ClassifierCost, float]:
    """Return the cost of the full path at the sample size `n`, and the seconds of the trial."""
    estimator, trial_seconds = measure_time(lambda: fit_trial(spec, sampler, n, SHORT_TRIAL_TREES))
    fit_seconds = trial_seconds
    path_fraction = 1.0
    if spec.kind in FAMILIES and shape.round_count > SHORT_TRIAL_TREES:
        trees = min(
            shape.round_count,
            LONG_TRIAL_TREES if fit_seconds < MIN_TRIAL_SECONDS else 2 * SHORT_TRIAL_TREES,
        )
        estimator, trial_seconds = measure_time(lambda: fit_trial(spec, sampler, n, trees))
        slope = max(
            (trial_seconds - fit_seconds) / (trees - SHORT_TRIAL_TREES), trial_seconds / trees / 4
        )
        fit_seconds = trial_seconds + slope * (shape.round_count - trees)
        path_fraction = trees / shape.round_count
    if shape.has_trees and (model := import_trees(estimator)):
        return ClassifierCost(fit_seconds, split_count=max(model.max_splits, 1)), trial_seconds
    short_seconds = _time_predictions(estimator, sampler, TRIAL_POINTS)
    is_block_cached = sampler(1, 1)[0].size * BLOCK_SIZE <= MAX_CACHED_COORDINATES
    is_cheap = short_seconds < MIN_TRIAL_SECONDS / 6 and is_block_cached
    point_count = BLOCK_SIZE if is_cheap else 4 * TRIAL_POINTS
    long_seconds = _time_predictions(estimator, sampler, point_count)
    slope = max(long_seconds - short_seconds, 0) / (point_count - TRIAL_POINTS)
    point_seconds = (long_seconds + slope * (BLOCK_SIZE - point_count)) / BLOCK_SIZE / path_fraction
    return ClassifierCost(fit_seconds, point_seconds), max(trial_seconds, long_seconds / 4)


def _time_predictions(estimator: Any, sampler: Sampler, point_count: int) -> float:
    X = sampler(point_count, 1)[0]
    path = Predictions(estimator, X[:2])
    predict = functools.partial(path.accumulate_scores, X[:, 0], X.T, np.ones(point_count, int))
    return min(measure_time(predict)[1] for _ in range(2))  # the first includes page faults


def estimate_classifier_memory(
    spec: EstimatorSpec, shape: PathShape, cost: ClassifierCost, n: int, d: int
) -> float:
    """Return the bytes of the library, its copies of the sample, and its trees or kernel matrix."""
    total_bytes = LIBRARY_BYTES + n * (100 + 24 * d)
    total_bytes += estimate_kernel_bytes(spec, n) * max(1, BLOCK_SIZE / 2 / n)
    if any(member.kind in ("SVC", "NuSVC") for member in spec.iter_specs()):
        total_bytes += min(4 * n * n, 200e6)  # libsvm's kernel cache
    split_count = shape.round_count * cost.split_count
    if not shape.has_trees:  # trees nested in another estimator were not measured
        nested = (infer_path_shape(member, n) for member in spec.iter_specs())
        split_count = sum(
            path.round_count * min(path.max_splits, n / POINTS_PER_SPLIT) for path in nested
        )
    import_bytes = 300 * min(split_count, MAX_SEGMENT_SPLITS)
    return total_bytes + SPLIT_BYTES * split_count + import_bytes
