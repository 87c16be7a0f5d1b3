"""Limits on the size of a classifier, checked from its config alone, before any fit."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from simcli.classifiers.spec import EstimatorSpec
from simcli.errors import SettingError

MAX_MODEL_COUNT = 5 * 10**6  # in one fit: gigabytes even if each model is a stump
MAX_MODELS_PER_ROUND = 10**5  # the dry run shortens a path, but fits whole rounds
MAX_ARRAY_BYTES = 32e9
# By kind, the parameter that counts the rounds of a path, and the library's default.
ROUND_PARAMETERS = {
    "AdaBoostClassifier": ("n_estimators", 50),
    "BaggingClassifier": ("n_estimators", 10),
    "ExtraTreesClassifier": ("n_estimators", 100),
    "GradientBoostingClassifier": ("n_estimators", 100),
    "HistGradientBoostingClassifier": ("max_iter", 100),
    "LGBMClassifier": ("n_estimators", 100),
    "RandomForestClassifier": ("n_estimators", 100),
    "XGBClassifier": ("n_estimators", 100),
}
# Other parameters that multiply the number of models that are fitted or scored.
REPEAT_PARAMETERS = (
    "Cs",
    "alphas",
    "code_size",
    "cv",
    "n_restarts_optimizer",
    "num_parallel_tree",
    "thresholds",
)
# The peak number of n × n float64 arrays in a fit, as measured.
KERNEL_COPIES = {"GaussianProcessClassifier": 5, "LabelPropagation": 2, "LabelSpreading": 4}
WEIGHT_COPIES = 5  # in a perceptron: weights, gradients, two moments and an update


def check_limits(spec: EstimatorSpec, n: int, d: int) -> None:
    """Raise `SettingError` if fitting `spec` to n samples of d features exceeds a limit."""
    model_count = _count_models(spec)
    models_per_round = model_count / _count_rounds(spec)
    for count, limit, scope in [
        (model_count, MAX_MODEL_COUNT, "one fit"),
        (models_per_round, MAX_MODELS_PER_ROUND, "one round"),
    ]:
        if count > limit:
            factors = [factor for member in spec.iter_specs() for factor in _list_factors(member)]
            value, key = max(factors, default=(count, spec.key))
            raise SettingError(
                key,
                f"{value:,.0f} gives {count:,.0f} trees or other models in {scope}, which exceeds "
                f"the limit of {limit:,}; reduce it",
            )
    for member, sample_count in _list_sample_counts(spec, n):
        kernel_bytes = _estimate_kernel_bytes(member, sample_count)
        _check_bytes(member.key, kernel_bytes, f"{member.kind} at n = {sample_count:,}", "n")
        if member.kind == "MLPClassifier":
            sizes = member.parameters.get("hidden_layer_sizes", 100)
            weight_bytes = _estimate_weight_bytes(sizes, d)
            _check_bytes(f"{member.key}.hidden_layer_sizes", weight_bytes, str(sizes), "the sizes")


def estimate_kernel_bytes(spec: EstimatorSpec, n: int) -> float:
    """The memory of the kernel matrices when `spec` is fitted to n samples."""
    return sum(itertools.starmap(_estimate_kernel_bytes, _list_sample_counts(spec, n)))


def _check_bytes(key: str, byte_count: float, subject: str, remedy: str) -> None:
    if byte_count > MAX_ARRAY_BYTES:
        raise SettingError(
            key,
            f"{subject} needs {byte_count / 1e9:,.1f} GB of memory, which exceeds the limit of "
            f"{MAX_ARRAY_BYTES / 1e9:,.0f} GB; reduce {remedy}",
        )


def _get_count(value: Any) -> float:
    """`value` if it is a number above 1, and otherwise 1. The library validates it later."""
    return min(value, 1e300) if isinstance(value, int | float) and value > 1 else 1


def _count_rounds(spec: EstimatorSpec) -> float:
    name, default = ROUND_PARAMETERS.get(spec.kind, ("", 1))
    return _get_count(spec.parameters.get(name) or default)


def _list_factors(spec: EstimatorSpec) -> list[tuple[float, str]]:
    """The value and key of each of `spec`'s factors in the model count, without members."""
    if spec.plugin_entry:
        return []
    factors = {name: _get_count(spec.parameters.get(name)) for name in REPEAT_PARAMETERS}
    if spec.kind in ROUND_PARAMETERS:
        factors[ROUND_PARAMETERS[spec.kind][0]] = _count_rounds(spec)
    return [(float(value), f"{spec.key}.{name}") for name, value in factors.items()]


def _count_models(spec: EstimatorSpec) -> float:
    repeat_count = math.prod(value for value, _ in _list_factors(spec))
    member_count = sum(map(_count_models, spec.list_members()))
    if spec.kind == "GradientBoostingClassifier":  # fits its `init` once
        return repeat_count + member_count
    return repeat_count * max(member_count, 1)


def _list_sample_counts(spec: EstimatorSpec, n: int) -> Iterator[tuple[EstimatorSpec, int]]:
    """Each estimator in `spec`, with the number of samples that it is fitted to."""
    yield spec, n
    max_samples = spec.parameters.get("max_samples")
    if isinstance(max_samples, int | float) and 0 < max_samples < n:
        n = max_samples if isinstance(max_samples, int) else math.ceil(max_samples * n)
    for member in spec.list_members():
        yield from _list_sample_counts(member, n)


def _estimate_kernel_bytes(spec: EstimatorSpec, n: int) -> float:
    is_sparse = spec.parameters.get("kernel") == "knn"
    return 0 if is_sparse else 8 * KERNEL_COPIES.get(spec.kind, 0) * n**2


def _estimate_weight_bytes(hidden_layer_sizes: Any, d: int) -> float:
    sizes = hidden_layer_sizes if isinstance(hidden_layer_sizes, list) else [hidden_layer_sizes]
    widths = [d, *(float(_get_count(size)) for size in sizes), 1]
    layers = itertools.pairwise(widths)
    return 8 * WEIGHT_COPIES * sum((inputs + 1) * outputs for inputs, outputs in layers)
