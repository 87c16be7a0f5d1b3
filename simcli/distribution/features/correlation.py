"""Correlation matrices R of normal coordinates, each with a square root A: R = A Aᵀ.

On columns (d, n), `apply_root` multiplies by A and may overwrite its input, and `whiten_scores`
multiplies by A⁻¹.
"""

from collections.abc import Sequence

import numpy as np

from simcli.arrays import Floats

ENTRY_TOLERANCE = 1e-9  # a matrix that is typed, or computed and printed, is about this symmetric
MIN_VARIANCE = 1e-10  # with less in some direction, whitening would lose most of its digits


class Equicorrelation:
    """The correlation `rho` for all pairs. A scales the mean of z and its residuals separately."""

    def __init__(self, rho: float, dimension: int) -> None:
        self.rho = rho
        self.is_identity = rho == 0 or dimension == 1
        self._scales = np.sqrt([1 + (dimension - 1) * rho, 1 - rho])
        mean_scale, residual_scale = self._scales
        self.log_determinant = 2 * (np.log(mean_scale) + (dimension - 1) * np.log(residual_scale))

    def select_axes(self, axes: Sequence[int]) -> Equicorrelation:
        return Equicorrelation(self.rho, max(len(axes), 1))

    def apply_root(self, z: Floats) -> Floats:
        return self._scale_columns(z, *self._scales)

    def whiten_scores(self, scores: Floats) -> Floats:
        return self._scale_columns(scores, *(1 / self._scales))

    def _scale_columns(self, z: Floats, mean_scale: float, residual_scale: float) -> Floats:
        if self.is_identity:
            return z
        return np.asarray(residual_scale * z + (mean_scale - residual_scale) * z.mean(axis=0))


class MatrixCorrelation:
    """A is the Cholesky factor of `matrix`, computed here since LAPACK's varies by processor."""

    is_identity = False

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix
        self.factor = np.zeros(matrix.shape)
        for j, row in enumerate(self.factor):
            column = matrix[j:, j] - np.einsum("ik,k->i", self.factor[j:, :j], row[:j])
            if column[0] < MIN_VARIANCE:
                raise ValueError(
                    f"correlation must be positive definite, but its leading {j + 1} by {j + 1} "
                    "submatrix is not"
                )
            self.factor[j:, j] = column / np.sqrt(column[0])
        self.inverse_factor = np.linalg.inv(self.factor)
        self.log_determinant = 2 * np.log(self.factor.diagonal()).sum()

    def select_axes(self, axes: Sequence[int]) -> MatrixCorrelation:
        return MatrixCorrelation(self.matrix[np.ix_(axes, axes)])

    def apply_root(self, z: Floats) -> Floats:
        for j in reversed(range(len(z))):
            z[j] = np.einsum("k,kn->n", self.factor[j, : j + 1], z[: j + 1])
        return z

    def whiten_scores(self, scores: Floats) -> Floats:
        return np.asarray(self.inverse_factor @ scores)


type Correlation = Equicorrelation | MatrixCorrelation


def build_correlation(value: float | list[list[float]], dimension: int) -> Correlation:
    """Validate a config's `correlation`, which is one number for all pairs or a matrix."""
    if not isinstance(value, list):
        lower_bound = -1 / max(dimension - 1, 1)
        if not lower_bound + MIN_VARIANCE < value < 1 - MIN_VARIANCE:
            raise ValueError(
                f"correlation must be strictly between {lower_bound:.4g} and 1 to be positive "
                f"definite in dimension {dimension}, got {value:g}"
            )
        return Equicorrelation(value, dimension)
    matrix = np.array(value)
    if matrix.shape != (dimension, dimension):
        raise ValueError(f"correlation must have shape {dimension, dimension}, got {matrix.shape}")
    diagonal_errors = np.abs(matrix.diagonal() - 1)
    if diagonal_errors.max() > ENTRY_TOLERANCE:
        raise ValueError(
            "correlation must have 1s on its diagonal, got "
            f"{matrix.diagonal()[diagonal_errors.argmax()]}; give the scales as `sd`"
        )
    is_asymmetric = np.abs(matrix - matrix.T) > ENTRY_TOLERANCE
    if is_asymmetric.any():
        row, column = np.argwhere(is_asymmetric)[0]
        raise ValueError(
            f"correlation must be symmetric, got {matrix[row, column]} at row {row + 1} and "
            f"column {column + 1}, and {matrix[column, row]} in the transpose"
        )
    return MatrixCorrelation(matrix)
