"""Duplicate points, which have equal features and equal labels, identified by a 64-bit hash."""

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.boosting.randomness import INCREMENT, hash_word
from simcli.jit import no_alloc_kernel


def hash_points(columns: Floats, is_positive: Bools) -> Ints:
    """Return a uint64 hash for each point, from `columns` (d, n) and its label (n,)."""
    hashes = is_positive * INCREMENT
    _hash_columns(columns, hashes)
    return hashes


@no_alloc_kernel
def _hash_columns(columns: Floats, hashes: Ints) -> None:
    for feature in range(len(columns)):
        for i in range(len(hashes)):
            value = np.float64(columns[feature, i] + 0.0)  # −0.0 becomes 0.0
            hashes[i] = hash_word(hash_word(hashes[i]) + value.view(np.uint64))


def count_distinct_points(columns: Floats, is_positive: Bools) -> int:
    """Count the points of `columns` (d, n) and `is_positive` (n,), with duplicates as one."""
    hashes = np.sort(hash_points(columns, is_positive))
    return 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))
