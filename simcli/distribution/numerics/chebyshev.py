"""Adaptive quadrature on Chebyshev panels, along many lines at once.

A panel is an interval with a function's values at Chebyshev points. These include both ends, so a
jump or a kink cannot lie undetected between the last point and the end, as it can with a Gauss
rule. The last coefficients estimate ∫|function - interpolant|, which bounds the error over any
subinterval of the panel.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from simcli.arrays import Bools, Floats, Ints
from simcli.distribution.numerics.unit_cube import MAX_COORDINATE

ORDER = 16  # points per panel: a smooth function needs few such panels, and a jump wastes few
POINTS = chebyshev.chebpts2(ORDER)
VALUES_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(POINTS, ORDER - 1))
# Gives the coefficients of the integral from the left end, on a panel of width 1.
VALUES_TO_INTEGRAL = chebyshev.chebint(VALUES_TO_COEFFICIENTS, lbnd=-1, scl=0.5)
WEIGHTS = VALUES_TO_INTEGRAL.sum(axis=0)
MIN_WIDTH = 4e-15  # a narrower panel has no distinct points near 1

# Maps points (panel, ORDER) and line indices (panel,) to values (component, panel, ORDER).
type Integrand = Callable[[Floats, Ints], Floats]


class Panels(NamedTuple):
    """Intervals from `left` to `right` on the lines `line_indices`, all of shape (panel,)."""

    line_indices: Ints
    left: Floats
    right: Floats

    @classmethod
    def from_edges(cls, edges: Floats, line_indices: Ints | None = None) -> Panels:
        """Return the sorted panels between each line's adjacent `edges`, which may be unsorted."""
        if line_indices is None:
            line_indices = np.zeros(len(edges), dtype=np.intp)
        order = np.lexsort((edges, line_indices))
        edges = edges[order]
        line_indices = line_indices[order]
        is_panel = (line_indices[1:] == line_indices[:-1]) & (edges[1:] > edges[:-1])
        return cls(line_indices[1:][is_panel], edges[:-1][is_panel], edges[1:][is_panel])

    @property
    def size(self) -> int:
        return len(self.left)

    @property
    def widths(self) -> Floats:
        return self.right - self.left

    @property
    def edges(self) -> Floats:
        """The sorted edges, for panels on a single line."""
        return np.asarray(np.union1d(self.left, self.right))

    @property
    def points(self) -> Floats:
        """(panel, ORDER). The ends are inset slightly, so a jump on an edge causes no bisection."""
        points = self.left[:, None] + self.widths[:, None] * ((POINTS + 1) / 2)
        inset = np.minimum(1e-15, self.widths / 4)
        points[:, 0] += inset
        points[:, -1] -= inset
        return np.asarray(np.minimum(points, MAX_COORDINATE))

    @property
    def weights(self) -> Floats:
        """The quadrature weights of `points`."""
        return np.outer(self.widths, WEIGHTS)

    def select_panels(self, mask: Bools) -> Panels:
        return Panels(self.line_indices[mask], self.left[mask], self.right[mask])

    def bisect_panels(self) -> Panels:
        middle = (self.left + self.right) / 2
        line_indices = np.tile(self.line_indices, 2)
        return Panels(line_indices, np.append(self.left, middle), np.append(middle, self.right))


class Quadrature(NamedTuple):
    """Unsorted `panels`, their `integrals` (component, panel) and estimated `errors` (panel,)."""

    panels: Panels
    integrals: Floats
    errors: Floats


def _estimate_interpolation_error(values: Floats) -> Floats:
    """From `values` (…, ORDER), estimate the mean of |function - interpolant|, times 2."""
    tails = np.abs(values.reshape(-1, ORDER) @ VALUES_TO_COEFFICIENTS[-4:].T) @ np.full(4, 2.0)
    return np.asarray(tails.reshape(values.shape[:-1]))


def integrate_adaptively(
    integrand: Integrand, panels: Panels, max_panel_error: float, bisection_budget: int
) -> Quadrature:
    """Bisect `panels` until each meets `max_panel_error`, or `bisection_budget` is exhausted."""
    accepted = []
    while panels.size:
        values = integrand(panels.points, panels.line_indices)
        errors = _estimate_interpolation_error(values).sum(axis=0) * panels.widths
        to_split = (errors > max_panel_error) & (panels.widths > MIN_WIDTH)
        if to_split.sum() > bisection_budget // 2:
            # Reserve half of the budget for the next level, and split the largest errors.
            to_split[np.argsort(-errors * to_split, kind="stable")[bisection_budget // 2 :]] = False
        bisection_budget -= int(to_split.sum())
        integrals = values @ WEIGHTS * panels.widths
        is_final = ~to_split
        accepted.append((*panels.select_panels(is_final), integrals[:, is_final], errors[is_final]))
        panels = panels.select_panels(to_split).bisect_panels()
    *panel_fields, integrals, errors = map(np.hstack, zip(*accepted, strict=True))
    return Quadrature(Panels(*panel_fields), integrals, errors)
