"""Random streams that depend on their purpose, and not on the process or the order of execution."""

import zlib

import numpy as np


def create_stream(
    seed: int, sample_size: float, replicate_index: int, purpose: str, index: int = 0
) -> np.random.Generator:
    """Return the generator for one `purpose` in one replicate, independent of all others.

    `sample_size` is 0 in a study that has none. `index` distinguishes the streams of one purpose,
    such as a sample's coordinates. The method is not in the key, so all methods get the same data.
    """
    size_key = 0 if sample_size == np.inf else int(sample_size)
    spawn_key = (size_key, replicate_index, zlib.crc32(purpose.encode()), index)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=spawn_key)))
