"""Random tie-breaking between the features of a greedy tree's node.

Each node draws a `tie_key`, which gives each feature a uniform priority in [0, 1). Splits are
compared by score × (1 + `TIE_TOLERANCE` × priority). So among splits whose scores are equal up to
rounding, each feature is selected with the same probability, in whatever order they are visited.
"""

import numpy as np

from simcli.boosting.randomness import get_uniform
from simcli.jit import inline_kernel

TIE_TOLERANCE = 1e-12  # relative to the score; far above the usual rounding error of a sum
ZERO_TOLERANCE = 1e-300  # absolute, so that scores of exactly 0 tie as well
Split = tuple[float, int, int]  # the score or the gain, the feature, and the rank


@inline_kernel
def get_tie_margin(split_score: float) -> float:
    """Return the largest difference from `split_score` that priorities can outweigh."""
    return split_score * TIE_TOLERANCE + ZERO_TOLERANCE


@inline_kernel
def get_tie_floor(split_score: float) -> float:
    """Return a score at or below which no split can replace one with `split_score`."""
    return split_score - get_tie_margin(split_score)


@inline_kernel
def get_required_score(feature: int, best: Split, tie_key: np.uint64) -> float:
    """Return the score that a split of `feature` must exceed to replace `best`.

    A `best` with the feature −1 is only a lower bound, and has no priority.
    """
    best_score, best_feature, _ = best
    if best_feature < 0 or best_feature == feature:
        return best_score
    priority_difference = get_uniform(tie_key, best_feature) - get_uniform(tie_key, feature)
    return best_score + get_tie_margin(best_score) * priority_difference


@inline_kernel
def is_better_split(split_score: float, feature: int, best: Split, tie_key: np.uint64) -> bool:
    """Compare `split_score` with `get_required_score`, computing priorities only for a tie."""
    if abs(split_score - best[0]) > get_tie_margin(best[0]):
        return split_score > best[0]
    return split_score > get_required_score(feature, best, tie_key)
