"""The area under the ROC curve, P(F(X₊) > F(X₋)) with ties as half, on weighted points.

With class masses a and b, it is ½ + ½ Σ (aᵢbⱼ − aⱼbᵢ) sgn(Fᵢ − Fⱼ) / (Σa Σb), summed over the pairs
i < j. `compute_auc` sums all pairs in the order of F. `PairSample` sums a random subset of them,
which needs no sort.
"""

from typing import NamedTuple, Self

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel
from simcli.scoring.proper import reassociating_kernel

# Of max |F|. Sums of the same terms in another order differ by less, and count as tied.
TIE_TOLERANCE = 2.0**-36
# An insertion sort with more moves than this for each point is slower than a new sort.
MAX_MOVES_PER_POINT = 24
# Each point is compared with this many successors in a random cyclic order. That costs about as
# much as evaluating F, and its variance is near that of the Sobol points themselves.
SHIFT_COUNT = 4
SCALE_QUANTILE = 0.9
MAX_COMPRESSED_SCORE = 1e3  # above the arcsinh of any finite double


@np.errstate(over="ignore")
def compress_scores(F: Floats) -> Floats:
    """Return an increasing, finite transform of each row of `F`, logarithmic in its tails.

    An arbitrary decision function can be infinite, or span so many orders of magnitude that a
    tolerance relative to max |F| would tie values that differ.
    """
    scales = np.ones((len(F), 1))
    for index, row in enumerate(F):
        magnitudes = np.abs(row[np.isfinite(row) & (row != 0)])
        if len(magnitudes):
            scales[index] = np.quantile(magnitudes, SCALE_QUANTILE)
    return np.asarray(np.arcsinh(F / scales).clip(-MAX_COMPRESSED_SCORE, MAX_COMPRESSED_SCORE))


@np.errstate(invalid="ignore")
def compute_auc(F: Floats, positive: Floats, negative: Floats) -> Floats:
    """Return the AUC of each row of the finite `F` (round, point), or NaN if a class has no mass.

    `positive` and `negative` are each point's masses of Z = +1 and Z = −1. A row starts from the
    order of the previous one, which one more tree changes little.
    """
    concordant_masses = np.empty(len(F))
    keys = np.empty(F.shape[1])
    row = 0
    while row < len(F):
        row = _sum_sorted_rows(
            F, row, F[row].argsort(), keys, positive, negative, concordant_masses
        )
    return np.asarray(concordant_masses / (positive.sum() * negative.sum())).clip(0, 1)


@no_alloc_kernel
def _sum_sorted_rows(
    F: Floats,
    start: int,
    order: Ints,
    keys: Floats,
    positive: Floats,
    negative: Floats,
    out: Floats,
) -> int:
    """Fill `out` from the row `start`, which `order` sorts. Return the first row not filled."""
    for row in range(start, len(F)):
        if not _update_order(F[row], order, keys):
            return row
        tolerance = TIE_TOLERANCE * max(-keys[0], keys[-1])
        # The masses "below" exclude the points that are tied with the current one.
        total = 0.0
        negative_sum = 0.0
        negative_below = 0.0
        positive_sum = 0.0
        positive_below = 0.0
        previous_key = keys[0]
        for rank in range(len(order)):
            is_distinct = keys[rank] - previous_key > tolerance
            previous_key = keys[rank]
            negative_below = negative_sum if is_distinct else negative_below
            positive_below = positive_sum if is_distinct else positive_below
            point = np.uint64(order[rank])
            total += positive[point] * negative_below - negative[point] * positive_below
            positive_sum += positive[point]
            negative_sum += negative[point]
        out[row] = (total + positive_sum * negative_sum) / 2
    return len(F)


@inline_kernel
def _update_order(F: Floats, order: Ints, keys: Floats) -> bool:
    """Sort `order` by insertion, and set `keys` to `F[order]`. Return False if that is too slow."""
    moves_left = MAX_MOVES_PER_POINT * len(order)
    one = np.uint64(1)  # unsigned indices need no wraparound check
    for rank in range(len(order)):
        point = order[rank]
        key = F[np.uint64(point)]
        index = np.uint64(rank)
        while index and keys[index - one] > key:
            keys[index] = keys[index - one]
            order[index] = order[index - one]
            index -= one
            moves_left -= 1
        keys[index] = key
        order[index] = point
        if moves_left < 0:
            return False
    return True


class PairSample(NamedTuple):
    """Random pairs of points, each pair equally likely: an incomplete U-statistic (Blom 1976)."""

    order: Ints  # (point + SHIFT_COUNT,): a permutation, followed by its first entries
    weights: Floats  # (shift, point): aᵢbⱼ − aⱼbᵢ, over the sum of their absolute values

    @classmethod
    def draw(cls, positive: Floats, negative: Floats, rng: np.random.Generator) -> Self:
        """Draw pairs of the points with the class masses `positive` and `negative`."""
        size = len(positive)
        order = np.resize(rng.permutation(size), size + SHIFT_COUNT)
        a = positive[order]
        b = negative[order]
        weights = np.empty((SHIFT_COUNT, size))
        for shift, row in enumerate(weights, 1):
            np.subtract(a[:size] * b[shift:][:size], a[shift:][:size] * b[:size], out=row)
        weights /= np.abs(weights).sum() or 1.0
        return cls(order.astype(np.uint32), weights)

    def compute_gini_ratio(self, F: Floats) -> Floats:
        """Estimate (AUC − ½) / (the AUC of p − ½) for each row of the finite `F` (round, point)."""
        ratios = np.empty(len(F))
        _sum_pair_rows(F, self.order, self.weights, np.empty(len(self.order)), ratios)
        return ratios


@no_alloc_kernel
def _sum_pair_rows(F: Floats, order: Ints, weights: Floats, keys: Floats, out: Floats) -> None:
    for row in range(len(F)):
        values = F[row]
        for rank in range(len(order)):
            keys[rank] = values[order[rank]]
        out[row] = _sum_pairs(keys, weights, TIE_TOLERANCE * _find_max_magnitude(keys))


@inline_kernel
def _find_max_magnitude(values: Floats) -> float:
    """Non-negative floats are ordered as their bits are, and an integer maximum is vectorized."""
    max_bits = np.int64(0)
    for i in range(len(values)):
        max_bits = max(max_bits, np.float64(abs(values[i])).view(np.int64))
    return float(np.int64(max_bits).view(np.float64))


@reassociating_kernel
def _sum_pairs(keys: Floats, weights: Floats, tolerance: float) -> float:
    total = 0.0
    for i in range(weights.shape[1]):
        upper = keys[i] + tolerance
        lower = keys[i] - tolerance
        subtotal = 0.0
        for shift in range(SHIFT_COUNT):
            other = keys[i + shift + 1]
            weight = weights[shift, i]
            subtotal += (weight if other < lower else 0.0) - (weight if other > upper else 0.0)
        total += subtotal
    return total
