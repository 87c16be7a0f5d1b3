"""Random numbers for kernels, from integer arithmetic that is the same on every processor.

The generator is SplitMix64 (Steele, Lea and Flood, 2014): its state is a counter, and its output
is a hash of the counter. A `random_state` is a uint64 array of shape (1,), advanced in place.
"""

from numbers import Integral
from typing import Any

import numpy as np

from simcli.arrays import Ints
from simcli.boosting.validation import create_generator
from simcli.jit import inline_kernel, no_alloc_kernel

INCREMENT = np.uint64(0x9E3779B97F4A7C15)
FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


def create_random_state(seed: Any) -> Ints:
    """Create a `random_state` from an integer, or from the next output of a NumPy generator."""
    # Constructing a NumPy generator would add several percent to the smallest fits.
    if isinstance(seed, Integral) and 0 <= int(seed) < 2**64:
        return np.array([seed], np.uint64)
    return create_generator(seed).bit_generator.random_raw(1)


@inline_kernel
def hash_word(word: np.uint64) -> np.uint64:
    """Apply SplitMix64's output function, a bijection of 64-bit words."""
    word = (word ^ (word >> np.uint64(30))) * FIRST_MULTIPLIER
    word = (word ^ (word >> np.uint64(27))) * SECOND_MULTIPLIER
    return word ^ (word >> np.uint64(31))


@inline_kernel
def draw_key(random_state: Ints) -> np.uint64:
    """Advance `random_state`, and return a key for `get_uniform`."""
    random_state[0] += INCREMENT
    return hash_word(random_state[0])


@inline_kernel
def get_uniform(key: np.uint64, index: int) -> float:
    """Return element `index` of the sequence of uniform numbers in [0, 1) that `key` seeds."""
    word = hash_word(key + np.uint64(index) * INCREMENT)
    return float(np.int64(word >> np.uint64(11)) * 2.0**-53)


@no_alloc_kernel
def shuffle_indices(indices: Ints, random_state: Ints) -> None:
    """Permute `indices` in place, uniformly at random (Fisher-Yates)."""
    key = draw_key(random_state)
    for i in range(1, len(indices)):
        j = int(get_uniform(key, i) * (i + 1))
        indices[i], indices[j] = indices[j], indices[i]


def draw_permutation(size: int, random_state: Ints) -> Ints:
    """Return a uniformly random permutation of range(size)."""
    indices = np.arange(size)
    shuffle_indices(indices, random_state)
    return indices
