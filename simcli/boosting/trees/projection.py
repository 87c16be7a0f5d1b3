"""Directions for perceptrons: sgn(w·x − b) is a stump on the feature w·x."""

import functools

import numpy as np

from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.jit import no_alloc_kernel

CANDIDATES_PER_DIRECTION = 32
MAX_CANDIDATE_VALUES = 2**21  # in many dimensions, any random directions are far apart
BLOCK_SIZE = 512  # points whose coordinates stay in the cache while every direction uses them


def _round_to_grid(vectors: Floats) -> Floats:
    """Round to multiples of 2^-24, so that inner products are exact on every processor."""
    return np.rint(vectors * 2**24) / 2**24


@functools.lru_cache(maxsize=32)
def generate_directions(count: int, d: int) -> Floats:
    """Return (count, d) unit vectors, well separated up to sign. The coordinate axes come first."""
    if d == 2:
        sizes = [(count + 1) // 2, count // 2]
        positions = [quadrant + np.arange(1, size) / size for quadrant, size in enumerate(sizes)]
        angles = np.pi / 2 * np.concatenate(positions)
        oblique = np.column_stack([np.cos(angles), np.sin(angles)])
        return _round_to_grid(np.vstack([np.eye(2), oblique]))
    size = max(count - d, min(CANDIDATES_PER_DIRECTION * count, MAX_CANDIDATE_VALUES // d))
    candidates = np.random.default_rng(0).standard_normal((size, d))
    candidates = _round_to_grid(candidates / np.linalg.norm(candidates, axis=1, keepdims=True))
    if size == count - d:  # every candidate is needed
        return np.vstack([np.eye(d), candidates])
    directions = np.eye(count, d)
    max_cosines = np.abs(candidates).max(axis=1)
    for direction in directions[d:]:
        direction[:] = candidates[max_cosines.argmin()]
        max_cosines = np.maximum(max_cosines, np.abs(candidates @ direction))
    return directions


def project_columns(columns: Floats, directions: Floats | None) -> Floats:
    """Return the features w·x, of shape (directions, n), or `columns` if `directions` is None.

    A matrix product may round a point differently in different batches, and so move a training
    point across its cut. Summing one axis at a time cannot.
    """
    if directions is None:
        return columns
    projected = np.zeros((len(directions), columns.shape[1]))
    _add_projections(np.ascontiguousarray(columns), directions, projected)
    if not np.isfinite(projected).all():
        raise InputError(
            "X is too large for perceptrons: |w·x| must be below 1.8e308,"
            f" got values of X up to {np.abs(columns).max():.3g}; rescale X"
        )
    return projected


@no_alloc_kernel
def _add_projections(columns: Floats, directions: Floats, projected: Floats) -> None:
    for start in range(0, columns.shape[1], BLOCK_SIZE):
        for k in range(len(directions)):
            feature = projected[k, start : start + BLOCK_SIZE]
            for axis in range(len(columns)):
                x = columns[axis, start:]
                w = directions[k, axis]
                if w != 0:
                    for i in range(len(feature)):
                        feature[i] += w * x[i]
