"""Rough estimates of the time and memory of a fit, for n points in d dimensions.

They set segment lengths and population nodes, and thus results, so they never read the clock.
A space that is not named here gets the estimates of stumps, and a booster those of AdaBoost or,
if it is not multiplicative, of a line search.
"""

import bisect
import math
from typing import Protocol

from simcli.boosting.boosters.settings import Booster, GentleAdaBoost, MarginLoss, NewtonBooster
from simcli.boosting.learners.exact.orthants import count_stack_entries
from simcli.boosting.learners.greedy.bin_layout import SLOTS_PER_GROUP
from simcli.boosting.learners.greedy.binning import choose_bin_count
from simcli.boosting.learners.greedy.partition import get_small_node_limit
from simcli.boosting.preprocessing import should_order_by_tiles
from simcli.errors import InputError

MAX_ROUND_SECONDS = 60  # 1,000 such rounds take most of a day
MIN_SEARCH_BYTES = 20_000  # what an exact learner needs for any n
REGRESSION_SLOWDOWN = 1.75  # the time of a regression tree, relative to a classification tree


class SpaceLike(Protocol):
    """The part of a resolved `Space` that the estimates use. `Space` imports this module."""

    @property
    def kind(self) -> str: ...
    def get_split_count(self, d: int) -> int: ...
    def get_feature_count(self, d: int) -> int: ...
    def is_exact(self, d: int) -> bool: ...


def estimate_round_seconds(space: SpaceLike, n: int, d: int, booster: Booster) -> float:
    feature_count = space.get_feature_count(d)
    slowdown = REGRESSION_SLOWDOWN if isinstance(booster, NewtonBooster) else 1.0
    learner_time = slowdown * _estimate_learner_nanoseconds(space, n, feature_count)
    return 1e-9 * (100 + learner_time + _estimate_booster_nanoseconds(booster, n, feature_count))


def estimate_population_round_seconds(
    space: SpaceLike, node_count: int, d: int, booster: Booster
) -> float:
    """Each node is two points, one for each label, which the exact learners merge if d > 1."""
    is_merged = d > 1 and space.kind in ("optimal_trees", "rectangles")
    return estimate_round_seconds(space, node_count if is_merged else 2 * node_count, d, booster)


def estimate_memory(space: SpaceLike, n: int, d: int) -> int:
    """Estimate the peak bytes of a fit, including its sample."""
    feature_count = space.get_feature_count(d)
    byte_count = n * (80 + 8 * d) + _estimate_learner_bytes(space, n, feature_count)
    if feature_count > d:  # the projections and their directions
        byte_count += 8 * (n + d) * feature_count
    if should_order_by_tiles(n, d, space.get_split_count(d)):
        byte_count += 8 * n * d
    return byte_count


def check_round_time(space: SpaceLike, n: int, d: int, description: str, remedy: str) -> None:
    """Raise an `InputError` with the maximum n, if a round exceeds `MAX_ROUND_SECONDS`."""

    def is_too_slow(point_count: int) -> bool:
        return _estimate_learner_nanoseconds(space, point_count, d) > MAX_ROUND_SECONDS * 1e9

    if is_too_slow(n):
        limit = bisect.bisect(range(1, n), False, key=is_too_slow)
        raise InputError(
            f"{description} on {n:,} points in {d} dimensions are over the limit of {limit:,} "
            f"points, at which a round takes about {MAX_ROUND_SECONDS} s; {remedy}"
        )


def _estimate_booster_nanoseconds(booster: Booster, n: int, d: int) -> float:
    """Estimate the time of a round in excess of AdaBoost's."""
    match booster:
        case GentleAdaBoost():
            return 280 + 0.27 * n
        case NewtonBooster():
            subsampling_time = 0 if booster.can_pool() else 5 * n
            return 280 + n * (0.9 if d == 1 else 1.6 + 0.33 * d) + subsampling_time
        case MarginLoss():
            return 5e5 + n * (33 if d == 1 else 100 + 1.6 * d)
    return 0.0 if booster.is_multiplicative else n * (1.3 if d == 1 else 3.2 + 0.2 * d)


def _estimate_learner_nanoseconds(space: SpaceLike, n: int, d: int) -> float:
    leaves = space.get_split_count(d) + 1
    match space.kind:
        case "trees":
            splits = min(leaves - 1, n)
            point_count = n / 3 if d == 1 else n  # points in one dimension are pooled
            split_time = 200 + 13 * math.pow(d, 0.85) * math.pow(n, 0.38)
            return point_count * (0.1 + 0.12 * d) * math.log2(splits + 1) + splits * split_time
        case "optimal_trees" if leaves > 2:
            if d == 1:
                return n * (1 + leaves / 2)
            three_leaf_time = 14 * n + d * (d - 1) / 2 * (1000 + n * math.sqrt(math.sqrt(n)) / 2)
            return three_leaf_time if leaves == 3 else three_leaf_time * 1.8 * d * math.sqrt(n)
        case "rectangles" if d > 1:
            if d == 2:
                return 1500 + n * (7 + 0.4 * math.sqrt(math.sqrt(n)))
            if not space.is_exact(d):
                return 6 * n * d
            # Fitted to timings on noisy labels, for d from 3 to 24 and n from 30 to 100,000.
            return 70 * math.pow(n, math.log(d)) + n * d * (1.2 * math.sqrt(n) + d**2)
    return 4 * math.sqrt(n) if d == 1 else 200 + n * (0.8 + 0.16 * d) + 1.5 * d * math.sqrt(n)


def _estimate_learner_bytes(space: SpaceLike, n: int, d: int) -> int:
    leaves = space.get_split_count(d) + 1
    match space.kind:
        case "optimal_trees" if leaves > 2:
            if d == 1:
                return n * leaves
            return MIN_SEARCH_BYTES + n * (50 + (13 if leaves == 3 else 53) * d)
        case "rectangles":
            if d > 1 and space.is_exact(d):
                return 13 * n * d + MIN_SEARCH_BYTES + 6 * count_stack_entries(d, n)
            return 13 * n * d
    # The tree grower: each point's order, bin and rank, and each node's members and histogram.
    leaves = min(leaves, n)
    bin_count = choose_bin_count(n, d, leaves)
    has_ranks = get_small_node_limit(n, bin_count, leaves) > 0
    rank_bytes = 4 * (d + min(d, SLOTS_PER_GROUP)) if has_ranks else 0
    return n * (12 * d + rank_bytes + leaves // 8) + 16 * (leaves + 1) * d * (bin_count + 1)
