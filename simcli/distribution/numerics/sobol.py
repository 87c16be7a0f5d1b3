"""Sobol points with a random linear scramble and a digital shift (Matoušek's scrambling).

SciPy supplies the direction numbers. The points are built here, by exclusive-or on the mantissas of
doubles in [1, 2), since every replicate needs a new scramble and any block or coordinate can be
generated alone. With SciPy's scrambling, a study in d = 10 took 1.4 times as long.
The last bit is always set, so no point lies on a face of the cube.
"""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy.stats import qmc

from simcli.arrays import Floats

MANTISSA_BITS = 52
BITS_OF_ONE = np.float64(1).view(np.int64)


@functools.lru_cache(maxsize=16)
def _get_direction_digits(dimension: int, bit_count: int) -> NDArray[np.int64]:
    """Return the binary digits (axis, number, digit) of the first `bit_count` direction numbers."""
    if dimension == 1:
        return np.eye(bit_count, dtype=np.int64)[None]
    engine = qmc.Sobol(dimension, scramble=False)
    numbers = np.empty((dimension, bit_count))
    for bit in range(bit_count):
        # In SciPy's Gray-code order, point 2^(k+1) - 1 is direction number k.
        engine.fast_forward(2 ** (bit + 1) - 1 - engine.num_generated)
        numbers[:, bit] = engine.random(1)[0]
    return (numbers[:, :, None] * 2.0 ** np.arange(1, bit_count + 1)).astype(np.int64) & 1


class SobolSequence:
    """One scramble of at least the first `size` points in `dimension` coordinates."""

    def __init__(self, dimension: int, size: int, rng: np.random.Generator) -> None:
        bit_count = max((size - 1).bit_length(), 1)
        diagonal = 1 << (MANTISSA_BITS - 1 - np.arange(bit_count))
        random_bits = rng.integers(1 << MANTISSA_BITS, size=(dimension, 1, bit_count + 1))
        triangular = (diagonal | random_bits[:, :, 1:] & (diagonal - 1)) & ~1
        digits = _get_direction_digits(dimension, bit_count)
        self._directions = np.bitwise_xor.reduce(digits * triangular, axis=2)
        self._shift = random_bits[:, 0, 0] | BITS_OF_ONE | 1

    def generate_columns(
        self, size: int, start: int = 0, rows: Sequence[int] | None = None
    ) -> Floats:
        """Return the coordinates `rows` (default all) of `size` points, with shape (row, size).

        `start`, the first point's index, must be a multiple of a power of two that is >= `size`.
        """
        selection = slice(None) if rows is None else list(rows)
        directions = self._directions[selection]
        words = np.empty((len(directions), size), dtype=np.int64)
        set_bits = [bit for bit in range(start.bit_length()) if start >> bit & 1]
        words[:, 0] = self._shift[selection] ^ np.bitwise_xor.reduce(directions[:, set_bits], 1)
        for bit in range((size - 1).bit_length()):
            block = words[:, 1 << bit : 2 << bit]
            np.bitwise_xor(words[:, : block.shape[1]], directions[:, bit, None], out=block)
        points = words.view(np.float64)
        points -= 1
        return points


def generate_sobol_columns(dimension: int, size: int, rng: np.random.Generator) -> Floats:
    """Return the first `size` points of a new scramble, with shape (dimension, size)."""
    return SobolSequence(dimension, size, rng).generate_columns(size)
