"""Validation of the arguments of a fit: the features, their names, the labels and the weights."""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simcli.array_validation import check_elements, convert_to_array, convert_to_finite_array
from simcli.arrays import Floats
from simcli.errors import InputError

FeatureNames = tuple[Any, ...]
TRANSPOSE_BLOCK_SIZE = 2**15  # elements that stay in the cache while they are transposed


def create_generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except TypeError, ValueError:
        raise InputError(f"seed must be an integer >= 0, got {seed!r:.60}") from None


def get_feature_names(X: Any) -> FeatureNames | None:
    """Return the column names if `X` is a DataFrame."""
    return tuple(X.columns) if hasattr(X, "columns") else None


def convert_to_columns(X: Any, names: FeatureNames | None = None) -> Floats:
    """Convert `X` (n, d) to contiguous columns (d, n). From a DataFrame, select `names`."""
    actual_names = get_feature_names(X)
    if names and actual_names is not None and actual_names != names:
        for name in names:
            if actual_names.count(name) != 1 or names.count(name) > 1:
                reason = "is duplicated" if name in actual_names else "is missing from X"
                raise InputError(f"columns are matched to the fit's by name, but {name!r} {reason}")
        X = X[list(names)]
    array = convert_to_finite_array(X, "X")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise InputError(f"X must have shape (n,) or (n, d) with d >= 1, got {array.shape}")
    if array.size <= TRANSPOSE_BLOCK_SIZE or array.T.flags.c_contiguous:
        return np.require(np.atleast_2d(array.T), np.float64, ["C", "W"])
    # The grower's transpose kernel blocks the other axis, and would compile for each dtype of X.
    rows = array.reshape(len(array), -1)
    columns = np.empty(rows.shape[::-1])
    block_rows = max(TRANSPOSE_BLOCK_SIZE // rows.shape[1], 64)
    for start in range(0, len(rows), block_rows):
        columns[:, start : start + block_rows] = rows[start : start + block_rows].T
    return columns


def _validate_vector(array: NDArray[Any], name: str, n: int) -> NDArray[Any]:
    if array.shape not in ((n,), (n, 1)):
        raise InputError(f"{name} must have shape ({n},), as X has {n} rows, got {array.shape}")
    return array.ravel()


def _find_unique_labels(labels: NDArray[Any]) -> NDArray[Any]:
    """Return them sorted. The usual case takes two passes, since a sort would slow a short fit."""
    if labels.dtype.kind in "biu":
        low = labels.min()
        high = labels.max()
        if ((labels == low) | (labels == high)).all():
            return np.array([low, high] if low < high else [low])
    with contextlib.suppress(TypeError):  # from sorting None, or strings among numbers
        unique_labels = np.unique(labels)
        if (unique_labels == unique_labels).all() and unique_labels[0] is not None:
            return unique_labels
    raise InputError("z has missing labels, such as NaN or None, or mixes strings with numbers")


def _find_classes(z: Any, labels: NDArray[Any]) -> NDArray[Any]:
    """Return the labels for −1 and +1. `labels` is `z` as an array, without its category order."""
    classes = _find_unique_labels(labels)
    if len(classes) > 2:
        raise InputError(f"z must have at most two classes, but includes {classes[:5].tolist()}")
    order = getattr(getattr(z, "dtype", None), "categories", None)
    if order is not None:
        classes = np.asarray(order if len(order) == 2 else order[order.isin(classes)])
    if len(classes) == 1 and classes[0] in (-1, 0, 1):
        negative_label = 0 if classes[0] == 0 or classes.dtype.kind in "bu" else -1
        classes = np.array([negative_label, 1], classes.dtype)
    # Narrow integers would overflow in a user's sums.
    return classes[[0, -1]].astype(np.int64 if classes.dtype.kind == "i" else classes.dtype)


def validate_weights(weights: Any, n: int) -> NDArray[Any]:
    array = _validate_vector(convert_to_finite_array(weights, "weights"), "weights", n)
    check_elements(array, array >= 0, "weights", "non-negative")
    if array.max() == 0:
        raise InputError("weights must not all be zero")
    return array


def validate_sample(X: Any, z: Any, weights: Any) -> tuple[Floats, Floats, NDArray[Any]]:
    """Return the columns and signed weights of the points of weight > 0, and the two classes."""
    columns = convert_to_columns(X)
    n = columns.shape[1]
    if n == 0:
        raise InputError("X must have at least one row, got 0")
    labels = _validate_vector(convert_to_array(z, "z"), "z", n)
    classes = _find_classes(z, labels)
    signed_weights = (2 * (labels == classes.tolist()[1]).view(np.int8) - 1).astype(np.float64)
    if weights is None:
        return columns, signed_weights, classes
    weights = validate_weights(weights, n)
    signed_weights *= weights / weights.max()
    if not signed_weights.all():
        columns = np.compress(signed_weights != 0, columns, axis=1)
        signed_weights = signed_weights[signed_weights != 0]
    return columns, signed_weights, classes
