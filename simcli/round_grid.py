"""The grid of rounds at which a path is recorded: dense at first, then log-spaced."""

import functools
import math

import numpy as np

from simcli.arrays import Bools, Ints

MAX_DENSE_ROUND = 1000
ROUNDS_PER_DECADE = 200


@functools.lru_cache(maxsize=64)
def get_recorded_rounds(round_count: int) -> Ints:
    """Return every round up to 1,000, then 200 per decade, and finally `round_count`."""
    indices = np.arange(math.ceil(ROUNDS_PER_DECADE * math.log10(round_count / MAX_DENSE_ROUND)))
    log_spaced = np.rint(MAX_DENSE_ROUND * 10 ** (indices / ROUNDS_PER_DECADE)).astype(np.int64)
    dense = np.arange(1, min(round_count, MAX_DENSE_ROUND))
    return np.concatenate([dense, log_spaced[log_spaced < round_count], [round_count]])


def is_in_grid(rounds: Ints, grid: Ints) -> Bools:
    """Return `np.isin(rounds, grid)` for a sorted, non-empty `grid`, at a tenth of its cost."""
    return np.asarray(grid.take(grid.searchsorted(rounds), mode="clip") == rounds)


def merge_grids(first: Ints, second: Ints) -> Ints:
    """Return the union of two sorted arrays of rounds. Usually `first` contains `second`."""
    return first if is_in_grid(second, first).all() else np.union1d(first, second)
