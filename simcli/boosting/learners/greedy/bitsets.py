"""Sets of samples as uint64 arrays: sample i is bit i % 64 of word i // 64."""

import numpy as np

from simcli.arrays import Ints
from simcli.jit import inline_kernel
from simcli.jit.simd import MASK_WIDTH, compute_greater_mask

ONE = np.uint64(1)  # unsigned, like the indices, for which numba then omits its wraparound check
BATCH_SIZE = 4  # the indices that `list_set_bits` writes between tests for the end of a word


@inline_kernel
def get_bit(bitset: Ints, index: int) -> int:
    return int((bitset[np.uint64(index >> 6)] >> np.uint64(index & 63)) & ONE)


@inline_kernel
def flip_bits(bitset: Ints, indices: Ints) -> None:
    for k in range(len(indices)):
        bitset[np.uint64(indices[k] >> 6)] ^= ONE << np.uint64(indices[k] & 63)


@inline_kernel
def count_bits(word: np.uint64) -> int:
    """Return the population count of `word`. LLVM compiles the loop to one instruction."""
    n_bits = 0
    while word:
        word &= word - ONE
        n_bits += 1
    return n_bits


@inline_kernel
def find_lowest_bit(word: np.uint64) -> int:
    """Return the index of the lowest set bit, which `word &= word - ONE` then clears."""
    return count_bits((word - ONE) & ~word)


@inline_kernel
def list_set_bits(bitset: Ints, indices: Ints) -> int:
    """Write the indices of the set bits to `indices`, and return their number.

    The exit of a loop over a word's bits would be mispredicted. So full batches are written, and
    the next word overwrites the excess: `indices` needs `BATCH_SIZE` entries of padding.
    """
    n_indices = 0
    for start in range(0, len(bitset), MASK_WIDTH):
        nonzero_mask = compute_greater_mask(bitset, start, np.uint64(0))
        while nonzero_mask:
            word_index = start + find_lowest_bit(nonzero_mask)
            nonzero_mask &= nonzero_mask - ONE
            word = bitset[np.uint64(word_index)]
            position = n_indices
            n_indices += count_bits(word)
            while position < n_indices:
                for k in range(BATCH_SIZE):
                    indices[np.uint64(position + k)] = 64 * word_index + find_lowest_bit(word)
                    word &= word - ONE
                position += BATCH_SIZE
    return n_indices
