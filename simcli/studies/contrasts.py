"""Differences between the means of per-replicate values, with intervals and corrected tests.

Nothing here depends on the measure. Lower values are better, so negate a measure to maximise it.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtr

from simcli.arrays import Floats
from simcli.studies.estimates import (
    compute_skewness_shift,
    compute_standard_error,
    compute_t_quantile,
)

SIGNIFICANCE_LEVEL = 0.05
# Holm's procedure evaluates every pair. Larger groups use Bonferroni's, which needs no p-value.
MAX_HOLM_GROUP_SIZE = 20
# A paired interval allows for this many replicates whose difference is the range of the values.
# Without them, coverage falls to 75% at 20 replicates; with 1.5, to 91% at 100.
UNSEEN_PAIR_COUNT = 2


class UpperBound(NamedTuple):
    """Values, of shape (replicates,), whose expectation is at least a curve's true minimum.

    The cross-fitted values are one such bound, and so are those of any fixed round. A round that
    is one of `test_count` candidates gets Bonferroni's correction for that number.
    """

    values: Floats
    test_count: float = 1


class SelectedValues(NamedTuple):
    """A measure at one selected round of each replicate.

    Attributes
    ----------
    values : array of shape (replicates,)
    tolerance : float
        A bound on the error of their mean that their variance does not show.
    upper_bounds : tuple of UpperBound
        Only for a round that was selected to minimise the mean of `values`, which biases it low.
        The tightest one is used.
    """

    values: Floats
    tolerance: float = 0.0
    upper_bounds: tuple[UpperBound, ...] = ()


class Contrast(NamedTuple):
    """A difference of two means, with its 95% confidence interval and its two-sided p-value.

    Neither is corrected for multiple comparisons. One replicate, or a difference that is not
    finite, gives NaN limits and p = 1.
    """

    difference: float
    low: float
    high: float
    p_value: float


def compute_contrast(
    first: SelectedValues,
    second: SelectedValues,
    *,
    paired: bool = True,
    min_half_width: float = 0.0,
    corrects_skewness: bool = False,
) -> Contrast:
    """Estimate `first` − `second`. If `paired`, equal indices are the same replicate.

    The selection bias of a minimum has a known sign, so each side's `upper_bounds` widen only the
    end of the interval at which that side is worse. The standard error is raised, for the p-value
    too, to that which gives `min_half_width`. With `corrects_skewness`, it is also raised on the
    side of the long tail of the paired differences.
    """
    difference = float(first.values.mean() - second.values.mean())
    if min(len(first.values), len(second.values)) < 2 or not math.isfinite(difference):
        return Contrast(difference, math.nan, math.nan, 1.0)
    options = paired, min_half_width, corrects_skewness
    high, p_value_below = _compute_upper_limit(first, second, *options)
    negated_low, p_value_above = _compute_upper_limit(second, first, *options)
    return Contrast(difference, -negated_low, high, min(2 * p_value_below, 2 * p_value_above, 1.0))


def compute_paired_contrast(first: SelectedValues, second: SelectedValues) -> Contrast:
    """Return `compute_contrast`, with a minimum width for the replicates that were not drawn.

    Similar methods give nearly equal values on most samples, and very different ones on a few.
    A study that has none of those underestimates the variance of the differences.
    """
    value_range = max(np.ptp(first.values), np.ptp(second.values))
    min_half_width = UNSEEN_PAIR_COUNT * value_range / len(first.values)
    return compute_contrast(first, second, min_half_width=min_half_width, corrects_skewness=True)


def orient_contrast(contrast: Contrast, sign: int) -> Contrast:
    """Convert a `contrast` of losses to one of values, given that a loss is `sign` × its value."""
    if sign > 0:
        return contrast
    difference, high, low = (0.0 - value for value in contrast[:3])  # negation would give −0.0
    return Contrast(difference, low, high, contrast.p_value)


def _compute_upper_limit(
    first: SelectedValues,
    second: SelectedValues,
    paired: bool,
    min_half_width: float,
    corrects_skewness: bool,
) -> tuple[float, float]:
    """Return the 97.5% upper limit of `first` − `second`, and the p-value for its being < 0."""
    replicate_count = min(len(first.values), len(second.values))
    limits = [math.inf]
    p_values = [1.0]
    for values, test_count in first.upper_bounds or (UpperBound(first.values),):
        mean = values.mean() - second.values.mean() + first.tolerance + second.tolerance
        if not math.isfinite(mean):
            continue
        if paired:
            error = compute_standard_error(values - second.values)
        else:
            error = math.hypot(
                compute_standard_error(values), compute_standard_error(second.values)
            )
        quantile = compute_t_quantile(replicate_count, 1 - SIGNIFICANCE_LEVEL / test_count)
        if corrects_skewness:
            error *= 1 + max(compute_skewness_shift(values - second.values, quantile), 0) / quantile
        error = max(error, min_half_width / quantile)
        limits.append(mean + quantile * error)
        p_value = stdtr(replicate_count - 1, mean / error) if error else float(mean >= 0)
        p_values.append(test_count * p_value)
    return float(min(limits)), float(min(p_values))


def find_holm_threshold(p_values: Iterable[float]) -> float:
    """Return the level at or below which Holm's procedure rejects a member of `p_values`."""
    ascending = sorted(p_values)
    for rank, p_value in enumerate(ascending):
        threshold = SIGNIFICANCE_LEVEL / (len(ascending) - rank)
        if p_value > threshold:
            return threshold
    return SIGNIFICANCE_LEVEL


def select_significant[Key](contrasts: Mapping[Key, Contrast]) -> dict[Key, Contrast]:
    """Return the `contrasts` that are significant after Holm's correction for all of them."""
    threshold = find_holm_threshold(contrast.p_value for contrast in contrasts.values())
    return {key: contrast for key, contrast in contrasts.items() if contrast.p_value <= threshold}


class PairwiseTests:
    """Tests of all pairs in a group, with a family-wise error rate of `SIGNIFICANCE_LEVEL`.

    Parameters
    ----------
    members : sequence of int
        At least two identifiers. No result depends on their order.
    get_contrast : callable
        Takes two identifiers, and returns the first minus the second.
    """

    def __init__(
        self, members: Sequence[int], get_contrast: Callable[[int, int], Contrast]
    ) -> None:
        self.get_contrast = get_contrast
        self.pair_count = math.comb(len(members), 2)
        self._threshold = SIGNIFICANCE_LEVEL / self.pair_count
        if len(members) <= MAX_HOLM_GROUP_SIZE:
            pairs = itertools.combinations(members, 2)
            self._threshold = find_holm_threshold(get_contrast(*pair).p_value for pair in pairs)

    def is_significant(self, contrast: Contrast) -> bool:
        return contrast.p_value <= self._threshold

    def is_better(self, first: int, second: int) -> bool:
        """Return whether the mean of `first` is significantly below that of `second`."""
        contrast = self.get_contrast(first, second)
        return contrast.difference < 0 and self.is_significant(contrast)
