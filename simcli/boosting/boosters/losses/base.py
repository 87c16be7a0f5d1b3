"""The interface of a loss."""

import math
from typing import NamedTuple

from simcli.arrays import Floats
from simcli.jit import jit_method


class Loss(NamedTuple):
    """A convex loss L(m) of the margin m = zF, with L′(0) < 0.

    A subclass implements `compute_derivatives`, and the last two methods unless F_B is half the
    log-odds. The first two are compiled into the loops, so they take scalars and may call `math`
    and inline kernels, but not `super()`. It is a tuple since numba dispatches on a tuple's class.
    """

    unused: bool = False  # numba calls no method of an empty tuple

    @jit_method
    def compute_derivatives(
        self, margin: float, exponential: float, unit: float
    ) -> tuple[float, float]:
        """Return the descent −L′(m) and the Hessian L″(m), which suffice for real-valued leaves.

        The loops maintain exp(−m) = `exponential`·`unit`, which saves a call to exp. `unit` is the
        same for all points, and underflows to 0 on a long path. To stay in range, both results may
        be divided by the same power of it.
        """
        raise NotImplementedError

    @jit_method
    def compute_step(self, correct: float, incorrect: float) -> float:
        """Return the optimal α for a ±1 hypothesis: inf if there is none, or NaN for a line search.

        `correct` is Σ |mass·L′| where the hypothesis has the sign of −∂L/∂F; `incorrect`, the rest.
        """
        return math.nan

    def to_log_odds(self, F: Floats) -> Floats:
        """The link: the log-odds of Z = +1 that F estimates, infinite where p̂ is 0 or 1."""
        return 2 * F

    def compute_bayes_function(self, log_odds: Floats) -> Floats:
        """Return F_B, the F that minimizes p·L(F) + (1 − p)·L(−F): the inverse of the link."""
        return log_odds / 2
