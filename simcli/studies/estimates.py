"""Means over replicates, which lie along the first axis, and their standard errors."""

from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from simcli.arrays import Floats

NORMAL_QUANTILE = 1.959964  # of a two-sided 95% confidence interval
# An interval allows for this many replicates that differ from the mean by the sample's range.
# With 3, coverage falls to 92% at 20 replicates of the error under cross-validation.
UNSEEN_OUTLIER_COUNT = 4


def compute_standard_error(values: Floats) -> Any:
    """Return the standard error of the mean: NaN for one replicate, exactly 0 for equal ones."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)[()]
    return np.where(is_constant(values), 0, values.std(axis=0, ddof=1) / np.sqrt(len(values)))[()]


def is_constant(values: Floats) -> Any:
    return (values == values[0]).all(axis=0)


def estimate_mean(name: str, values: Floats) -> dict[str, Any]:
    """Return the columns `name` and `<name>_se`. The mean of equal `values` is exact."""
    mean = np.where(is_constant(values), values[0], values.mean(axis=0))[()]
    return {name: mean, f"{name}_se": compute_standard_error(values)}


def compute_t_quantile(replicate_count: float, level: float = 0.95) -> float:
    """Return the half-width, in standard errors, of Student's confidence interval at `level`."""
    return float(stdtrit(max(replicate_count - 1, 1), (1 + level) / 2))


def compute_robust_t_quantile(values: Floats, level: float = 0.95) -> float:
    """Return `compute_t_quantile` for the mean of `values`, of shape (replicates,).

    A variance that a few outliers dominate is imprecise, so the degrees of freedom decrease with
    the kurtosis, by Satterthwaite's approximation.
    """
    squares = (values - values.mean()) ** 2
    degrees_of_freedom = len(values) - 1.0
    if squares.var() > 0:
        effective_degrees = 2 * len(values) * squares.mean() ** 2 / squares.var()
        degrees_of_freedom = min(degrees_of_freedom, effective_degrees)
    return compute_t_quantile(degrees_of_freedom + 1, level)


def compute_skewness_shift(values: Floats, quantile: float) -> float:
    """Return how far skewness moves the limit `quantile` of a mean, in standard errors.

    It is the skewness term of the Cornish–Fisher expansion of the t statistic (Johnson, 1978).
    """
    if not compute_standard_error(values) > 0:
        return 0.0
    skewness = (((values - values.mean()) / values.std()) ** 3).mean()
    return float(skewness * (2 * quantile**2 + 1) / (6 * np.sqrt(len(values))))


def compute_mean_limits(values: Floats) -> tuple[float, float]:
    """Return the 95% confidence limits of the mean of `values`, of shape (replicates,).

    Student's interval undercovers on the side of a long tail. So that side is extended by
    `compute_skewness_shift`. A sample may also miss that tail, so each side is at least the
    effect of `UNSEEN_OUTLIER_COUNT` values.
    """
    standard_error = compute_standard_error(values)
    mean = estimate_mean("mean", values)["mean"]
    quantile = compute_robust_t_quantile(values)
    shift = compute_skewness_shift(values, quantile)
    min_half_width = UNSEEN_OUTLIER_COUNT * np.ptp(values) / len(values)
    below = np.maximum((quantile - min(shift, 0)) * standard_error, min_half_width)
    above = np.maximum((quantile + max(shift, 0)) * standard_error, min_half_width)
    return mean - below, mean + above
