"""Reproducibility for classifiers that draw from the global random number generators."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np

_LOCK = threading.RLock()  # all threads share the global generators


@contextlib.contextmanager
def seed_global_generators(seed: int) -> Iterator[None]:
    """Seed `np.random` and `random` with the 32-bit `seed`, and restore their states on exit."""
    with _LOCK:
        numpy_state = np.random.get_state(legacy=False)  # noqa: NPY002
        python_state = random.getstate()
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)
