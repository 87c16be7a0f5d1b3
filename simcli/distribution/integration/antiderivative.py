"""Integrals from 0 to any cut, of functions tabulated on Chebyshev panels in one dimension."""

from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.distribution.numerics.chebyshev import ORDER, VALUES_TO_INTEGRAL, Panels
from simcli.jit import kernel


class Antiderivative(NamedTuple):
    edges: Floats  # (panel + 1,)
    coefficients: Floats  # (panel, degree, function): Chebyshev series of the integral from 0

    @classmethod
    def from_values(cls, panels: Panels, values: Floats) -> Antiderivative:
        """Integrate `values` (point, function), tabulated at the points of sorted `panels`."""
        coefficients = VALUES_TO_INTEGRAL @ values.reshape(panels.size, ORDER, -1)
        coefficients *= panels.widths[:, None, None]
        coefficients[1:, 0] += coefficients.sum(axis=1).cumsum(axis=0)[:-1]
        return cls(panels.edges, coefficients)

    def evaluate_at(self, cuts: Floats) -> Floats:
        """Return the integrals (cut, function). `cuts` are clipped to [0, 1]."""
        integrals = np.zeros((len(cuts), self.coefficients.shape[2]))
        panel_indices = self.edges[1:-1].searchsorted(cuts)
        _add_series(self.edges, self.coefficients, cuts, panel_indices, integrals)
        return integrals


@kernel
def _add_series(
    edges: Floats, coefficients: Floats, cuts: Floats, panel_indices: Ints, integrals: Floats
) -> None:
    """Add to each row of `integrals` the Chebyshev series of its panel, evaluated at its cut."""
    for row in range(len(cuts)):
        if cuts[row] <= 0:
            continue
        panel = panel_indices[row]
        s = min(2 * (cuts[row] - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1, 1.0)
        previous = s  # T₋₁ = T₁ starts the recurrence
        polynomial = 1.0
        for degree in range(ORDER + 1):
            for function in range(integrals.shape[1]):
                integrals[row, function] += polynomial * coefficients[panel, degree, function]
            following = 2 * s * polynomial - previous
            previous = polynomial
            polynomial = following
