"""Split criteria: the score of a split, and an upper bound on the scores within a bin.

Both depend on three sums over the node's samples left of the split: P and N, the absolute sums of
the positive and of the negative signed weights, and W, the sample weight in a regression. Across a
bin, all three increase from their values at its `start` to those at its `end`.
"""

from typing import NamedTuple

from simcli.boosting.learners.greedy.histograms import (
    NEGATIVE,
    POSITIVE,
    SAMPLE_WEIGHT,
    Histograms,
    NodeSamples,
)
from simcli.jit import jit_method

ROUNDING_ERROR = 1e-14  # of a histogram's entries, relative to its `error_scales`
LeftSums = tuple[float, float, float]  # P, N and W


class ClassificationCriterion(NamedTuple):
    """The stump's edge, or the decrease in Gini impurity, which is least squares on the labels.

    W is not read. The score is convex in (P, N), so the corners of a bin's rectangle bound it.
    """

    gini: bool
    total_weight: float = 0.0  # the node's P + N
    positive_sum: float = 0.0  # the node's P
    negative_sum: float = 0.0  # the node's N
    min_weight: float = 0.0  # a weight up to this may be rounding error

    @jit_method
    def bind_to_node(self, histograms: Histograms, node_index: int) -> ClassificationCriterion:
        """Return a copy with the sums of a node, which scores that node's splits."""
        P = histograms.node_sums[node_index, POSITIVE]
        N = histograms.node_sums[node_index, NEGATIVE]
        scales = histograms.error_scales[node_index]
        min_weight = ROUNDING_ERROR * (scales[POSITIVE] + scales[NEGATIVE]) if self.gini else 0.0
        return ClassificationCriterion(self.gini, P + N, P, N, min_weight)

    @jit_method
    def is_regression(self) -> bool:
        """A compile-time constant, so that the other criterion's code is eliminated."""
        return False

    @jit_method
    def get_sample_terms(self, samples: NodeSamples, k: int) -> LeftSums:
        """Return what entry `k` of `samples` adds to P, N and W."""
        return max(samples.weights[k], 0.0), max(-samples.weights[k], 0.0), 0.0

    @jit_method
    def select_channels(self, sums: LeftSums) -> tuple[float, float]:
        """Return those of `sums` that the histograms store."""
        return sums[0], sums[1]

    @jit_method
    def can_split(self, n_positive: int, n_negative: int) -> bool:
        return min(n_positive, n_negative) > 0

    @jit_method
    def has_weight_between(self, start: LeftSums, end: LeftSums) -> bool:
        return (end[0] - start[0]) + (end[1] - start[1]) > self.min_weight

    @jit_method
    def compute_split_score(self, sums: LeftSums) -> float:
        """Return gain / `total_weight`, up to a constant. With `gini`, an empty side gives −1."""
        P, N, _ = sums
        if not self.gini:
            return abs(P - N - (self.positive_sum - self.negative_sum) / 2)
        left_weight = P + N
        right_weight = (self.positive_sum - P) + (self.negative_sum - N)
        total = self.total_weight
        contrast = P * (self.negative_sum / total) - N * (self.positive_sum / total)
        split_score = contrast * contrast / (left_weight * right_weight)
        return split_score if min(left_weight, right_weight) > self.min_weight else -1.0

    @jit_method
    def compute_score_bound(self, start: LeftSums, end: LeftSums) -> float:
        """No split between `start` and `end` scores higher than both of them and this bound."""
        corner_score = self.compute_split_score((end[0], start[1], 0.0))
        return max(corner_score, self.compute_split_score((start[0], end[1], 0.0)))


class RegressionCriterion(NamedTuple):
    """The decrease in weighted squared error, where a signed weight is sample weight × response.

    With the contrast c = P − N − W·mean, the score is c²/(W·(total_weight − W)). Within a bin, c is
    bounded by taking all its increments first, or all its decrements, and the denominator is least
    at an end. Each side weighs at least |c|/`max_deviation`, which keeps the denominator from 0 in
    a node's outermost bins. The methods are those of `ClassificationCriterion`.
    """

    total_weight: float = 0.0  # the node's W
    mean: float = 0.0  # the node's weighted mean response
    max_deviation: float = 0.0  # an upper bound on |response − mean|
    min_weight: float = 0.0  # a weight up to this may be rounding error

    def bind_to_node(self, histograms: Histograms, node_index: int) -> RegressionCriterion:
        sums = histograms.node_sums
        total_weight = sums[node_index, SAMPLE_WEIGHT]
        mean = (sums[node_index, POSITIVE] - sums[node_index, NEGATIVE]) / total_weight
        max_deviation = histograms.max_abs_response[0] + abs(mean)
        min_weight = ROUNDING_ERROR * histograms.error_scales[node_index, SAMPLE_WEIGHT]
        return RegressionCriterion(total_weight, mean, max_deviation, min_weight)

    def is_regression(self) -> bool:
        return True

    def get_sample_terms(self, samples: NodeSamples, k: int) -> LeftSums:
        return max(samples.weights[k], 0.0), max(-samples.weights[k], 0.0), samples.sample_weight[k]

    def select_channels(self, sums: LeftSums) -> LeftSums:
        return sums

    def can_split(self, n_positive: int, n_negative: int) -> bool:
        return n_positive + n_negative > 1

    def has_weight_between(self, start: LeftSums, end: LeftSums) -> bool:
        return end[2] - start[2] > self.min_weight

    def compute_split_score(self, sums: LeftSums) -> float:
        P, N, W = sums
        contrast = P - N - W * self.mean
        split_score = contrast * contrast / (W * (self.total_weight - W))
        return split_score if min(W, self.total_weight - W) > self.min_weight else -1.0

    def compute_score_bound(self, start: LeftSums, end: LeftSums) -> float:
        max_contrast = end[0] - start[1] - min(start[2] * self.mean, end[2] * self.mean)
        min_contrast = start[0] - end[1] - max(start[2] * self.mean, end[2] * self.mean)
        contrast = max(max_contrast, -min_contrast)
        side_weight = min(start[2], self.total_weight - end[2])
        side_weight = max(side_weight, contrast * (1 / self.max_deviation), self.min_weight)
        side_weight = min(side_weight, self.total_weight / 2)
        return contrast * contrast / (side_weight * (self.total_weight - side_weight))


SplitCriterion = ClassificationCriterion | RegressionCriterion
