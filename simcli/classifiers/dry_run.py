"""Small trial fits before a run, in which a library can reject an invalid parameter value."""

import contextlib
import dataclasses
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.classifiers.families import FAMILIES, PathShape, check_agreement, import_trees
from simcli.classifiers.isolation import capture_warnings, summarize_message
from simcli.classifiers.predictions import Predictions, find_prediction_methods
from simcli.classifiers.spec import EstimatorSpec
from simcli.errors import SettingError

type Sampler = Callable[[int, int], tuple[Floats, Ints]]  # (sample size, seed) -> (X, z)

MIN_TRIAL_SIZE = 64
SIZE_GROWTH_FACTOR = 4
SHORT_TRIAL_TREES = 2
LONG_TRIAL_TREES = 18
TRIAL_POINTS = 256  # at which a trial fit predicts


def include_both_classes(z: Ints) -> None:
    """Alternate the first labels of `z` in place, so that no fit fails for lack of a class."""
    z[:20] = (-1) ** np.arange(len(z[:20]))


def limit_tree_count(spec: EstimatorSpec, max_trees: int) -> EstimatorSpec:
    family = FAMILIES.get(spec.kind)
    if not (family and family.round_parameter):
        return spec
    name = family.round_parameter
    tree_count = min(spec.parameters.get(name) or max_trees, max_trees)
    return dataclasses.replace(spec, parameters={**spec.parameters, name: tree_count})


def fit_trial(spec: EstimatorSpec, sampler: Sampler, n: int, max_trees: int | None = None) -> Any:
    """Fit a sample of `n` points, with at most `max_trees` trees, and return the estimator."""
    spec = limit_tree_count(spec, max_trees) if max_trees else spec
    X, z = sampler(max(n, 2), 0)
    include_both_classes(z)
    return spec.fit(X, z, np.random.default_rng(0))


def probe_prediction_methods(
    spec: EstimatorSpec, sampler: Sampler, n: int
) -> tuple[str, list[str]]:
    """Call `find_prediction_methods` after a fit, which can add methods, as in stacking."""
    for size in get_trial_sizes(n):
        # The sample may be too small. Any other exception is left for a replicate to report.
        with contextlib.suppress(Exception), capture_warnings():
            return find_prediction_methods(fit_trial(spec, sampler, size, SHORT_TRIAL_TREES))
    return find_prediction_methods(spec.load_class())


def get_trial_sizes(n: int) -> list[int]:
    """Return sample sizes that grow by `SIZE_GROWTH_FACTOR`, and end at `n`."""
    step_count = max(math.floor(math.log(n / MIN_TRIAL_SIZE, SIZE_GROWTH_FACTOR)), 0)
    return [math.ceil(n / SIZE_GROWTH_FACTOR**step) for step in range(step_count, -1, -1)]


def validate_by_trial(spec: EstimatorSpec, shape: PathShape, sampler: Sampler, n: int) -> None:
    """Raise `SettingError` if the library rejects `spec`, or its trees cannot be imported.

    A value may be valid only for a large sample, so a failed fit is retried at sizes up to `n`.
    """
    X = sampler(TRIAL_POINTS, 1)[0]
    for size in get_trial_sizes(n):
        try:
            with capture_warnings():
                estimator = fit_trial(spec, sampler, size, SHORT_TRIAL_TREES)
                is_positive = Predictions(estimator, X).decision_function(X) >= 0
            break
        except Exception as error:  # each library has its own exception types
            if size == n or type(error).__name__ == "InvalidParameterError":
                raise _create_setting_error(spec, n, error) from None
    if not shape.has_trees:
        return
    with capture_warnings():
        model = import_trees(estimator)
    if not model or not check_agreement(model.iter_segments(X.shape[1]), X, is_positive):
        versions = ", ".join(map(" ".join, spec.get_source_versions().items()))
        raise SettingError(spec.key, f"cannot import the trees of {spec.kind} from {versions}")


def _create_setting_error(spec: EstimatorSpec, n: int, error: Exception) -> SettingError:
    """Attribute a library's `error` to the first parameter that its message names, if any."""
    reason = summarize_message(error) or type(error).__name__
    owners = {name: member for member in spec.iter_specs() for name in member.parameters}
    name = next((word for word in re.findall(r"\w+", reason) if word in owners), "")
    owner = owners.get(name, spec)
    message = f"{owner.kind} rejects its parameters at n = {n:,}: {reason.rstrip(' .')}"
    if type(owner.parameters.get(name)) is float and " int " in reason:
        message += "; write ceil(…) to round a formula up"
    return SettingError(f"{owner.key}.{name}" if name else owner.key, message)
