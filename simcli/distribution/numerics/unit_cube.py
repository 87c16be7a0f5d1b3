"""Elementary operations on coordinates in [0, 1]."""

import numpy as np

from simcli.arrays import Floats, Ints

MIN_COORDINATE = 1e-300
MAX_COORDINATE = 1 - 2**-53  # the largest double below 1


def clip_to_interior(values: Floats) -> Floats:
    """Move `values`, in place, off the ends of [0, 1], where `log` and `ndtri` are infinite."""
    np.maximum(values, MIN_COORDINATE, out=values)
    return np.minimum(values, MAX_COORDINATE, out=values)


def reflect_into_cube(values: Floats) -> Floats:
    """Map `values` in [-1, 2] to [0, 1] by reflection at 0 and at 1."""
    return 1 - np.abs(1 - np.abs(values))


def choose_components(proportions: Floats, uniforms: Floats) -> Ints:
    """Map `uniforms` to component indices of a mixture whose `proportions` sum to 1."""
    return proportions.cumsum()[:-1].searchsorted(uniforms)


def make_square_points(positions: Floats, offsets: Floats, axis: int) -> Floats:
    """Return points (2, n) with `positions` (n,) on `axis` and `offsets` (n,) on the other axis."""
    return np.array([positions, offsets] if axis == 0 else [offsets, positions])
