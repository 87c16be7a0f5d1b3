"""Jiang's section 3 for a user-defined loss, in plain NumPy: `run_rounds` is the algorithm."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np
lazy from scipy.optimize import brentq

from simcli.arrays import Floats
from simcli.boosting.boosters.autodiff import MarginFormula
from simcli.boosting.boosters.state import MIN_EDGE, BoosterState, SegmentBuffers, predict_tree
from simcli.boosting.learners.base import Learner, fit_weak_learner, reset_learner
from simcli.boosting.trees.tree import Trees
from simcli.errors import InputError
from simcli.jit import no_alloc_kernel

TEST_MARGINS = np.arange(-20, 20, 1 / 256)  # where a loss is validated
# Adjacent steps bracket a minimum. The grid is fine, so that it finds the first minimum.
STEP_GRID = np.append(0, 2 ** np.arange(-5, 9.25, 0.25))
MAX_STEP = 64.0  # a loss that still decreases here has no minimum: exp(−m) would need ε < 1e-55
# A line search leaves margins on the kinks of a loss, up to rounding. The steepest hypothesis is
# then that for the mean of the one-sided gradients, which are evaluated at this distance.
KINK_OFFSET = 1e-9
MIN_GRADIENT = 1e-290  # a smaller gradient is about to underflow


def run_rounds(
    loss: FormulaLoss,
    shrinkage: float,
    state: BoosterState,
    masses: Floats,
    F: Floats,
    learner: Learner,
    out: SegmentBuffers,
) -> int:
    """Update `F` (n,) in place. `masses` (n,) are signed by the label, and Σ|masses| = 1."""
    z = np.sign(masses)
    weights = np.abs(masses)
    for t, tree in enumerate(map(Trees._make, zip(*out.trees, strict=True))):
        # Step 2(a): the hypothesis f that is most correlated with the negative gradient.
        left, right = (loss.compute_descent(z * F + side * KINK_OFFSET) for side in (-1, 1))
        residuals = masses * (left + right) / 2
        total = np.abs(residuals).sum()
        error = 0.5
        if total > MIN_GRADIENT:
            _fit_hypothesis(learner, residuals / total, state, tree)
            error = np.abs(residuals[residuals * state.f < 0]).sum() / total

        # Step 2(b): F += α·f, with α at the first minimum of the mean loss.
        step = loss.search_step(z * F, z * state.f, weights) if 0.5 - error >= MIN_EDGE else 0.0
        alpha = 1 + 2 * state.scalars.alpha_sum if step == math.inf else shrinkage * step
        F += alpha * state.f

        tree.values[:] *= alpha
        state.scalars.alpha_sum += alpha
        min_margin = (z * F).min()
        out.weighted_errors[t] = error
        out.log_costs[t] = np.log((weights * np.exp(min_margin - z * F)).sum()) - min_margin
        if step in (0, math.inf):
            return t
    return len(out.log_costs)


@no_alloc_kernel
def _fit_hypothesis(learner: Learner, weights: Floats, state: BoosterState, tree: Trees) -> None:
    """Write the best ±1 hypothesis into `tree`, and its values at the points into `state.f`."""
    reset_learner(learner, weights)
    fit_weak_learner(learner, weights, tree)
    predict_tree(state, tree)


class FormulaLoss:
    """A loss given as a formula in m, with the link and the Bayes function of a `Loss`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._formula = MarginFormula(text)
        if violation := next(self._iter_violations(), None):
            raise InputError(f"the loss {text} {violation}")

    def _iter_violations(self) -> Iterator[str]:
        values, slopes = self._formula(TEST_MARGINS)
        is_finite = np.isfinite(values) & np.isfinite(slopes)
        if not is_finite.all():
            margin = min(TEST_MARGINS[~is_finite], key=abs)
            yield f"or its derivative is undefined or infinite at m = {margin:.3g}"
        # Over a short interval, a continuous loss has a secant slope between those at the ends.
        secants = np.diff(values) / np.diff(TEST_MARGINS)
        ends = np.array([slopes[:-1], slopes[1:]])
        tolerance = 0.1 * np.abs(ends).max(axis=0) + 1e-4 * np.abs(values[1:]) + 1e-6
        is_jump = np.abs(secants - secants.clip(ends.min(axis=0), ends.max(axis=0))) > tolerance
        if is_jump.any():
            yield f"must be continuous, but jumps near m = {TEST_MARGINS[is_jump.argmax()]:.2g}"
        # This also rejects a derivative that vanishes at m = 0, as that of 1 − m³ does.
        near = self.compute_descent(np.array([-1, 1]) * KINK_OFFSET)
        far = self.compute_descent(np.array([-1, 1]) * (1000 * KINK_OFFSET))
        if not (near > np.abs(far) / 2).all():
            yield "must have a negative derivative at m = 0, so that it favors the correct sign"
        if not self.compute_bayes_function(np.array([math.log(9)]))[0] < TEST_MARGINS[-1]:
            yield "has no minimum: where 90% of labels are +1, its mean keeps decreasing as F grows"

    def compute_descent(self, margins: Floats) -> Floats:
        """Return −L′(m) at each of `margins`."""
        descent = -self._formula(margins)[1]
        if not np.isfinite(descent).all():
            margin = margins[~np.isfinite(descent)][0]
            raise InputError(f"the loss {self._text} has no finite derivative at m = {margin:.3g}")
        return descent

    def compute_derivatives(
        self, margin: float, exponential: float, unit: float
    ) -> tuple[float, float]:
        """As in `Loss`, but the Hessian is NaN, since the line search does not need it."""
        return float(self.compute_descent(np.array([margin]))[0]), math.nan

    def search_step(self, margins: Floats, direction: Floats, weights: Floats) -> float:
        """Return the first α ≥ 0 at which Σ weights·L(margins + α·direction) stops decreasing."""
        signed_weights = weights * direction

        @functools.cache
        def sum_descent(alpha: float) -> float:
            """A flat interval counts as increasing, so that the root is at its start."""
            descent = self.compute_descent(margins + alpha * direction)
            return float((signed_weights * descent).sum()) or -MIN_GRADIENT

        for low, high in itertools.pairwise(STEP_GRID[STEP_GRID <= MAX_STEP]):
            if sum_descent(high) < 0:
                alpha = low
                if sum_descent(low) > 0:
                    alpha = brentq(sum_descent, low, high, xtol=1e-14, maxiter=2000)
                return float(alpha) if alpha > MIN_EDGE else 0.0
        return math.inf

    @np.errstate(all="ignore")
    def to_log_odds(self, F: Floats) -> Floats:
        """Return log(L′(−F)/L′(F)), at which p·L(F) + (1 − p)·L(−F) is stationary in F."""
        negative, positive = (np.log(np.maximum(-self._formula(m)[1], 0)) for m in (-F, F))
        log_odds = negative - positive
        return np.where(np.isnan(log_odds), np.copysign(np.inf, F), log_odds)

    def compute_bayes_function(self, log_odds: Floats) -> Floats:
        """Find the first minimum of p·L(F) + (1 − p)·L(−F), by bisection."""
        targets = np.abs(log_odds)
        grid_log_odds = np.maximum.accumulate(self.to_log_odds(STEP_GRID))
        indices = np.clip(np.searchsorted(grid_log_odds, targets), 1, len(STEP_GRID) - 1)
        low = STEP_GRID[indices - 1]
        high = STEP_GRID[indices]
        for _ in range(50):
            middle = (low + high) / 2
            is_above = self.to_log_odds(middle) >= targets
            low = np.where(is_above, low, middle)
            high = np.where(is_above, middle, high)
        # At a large F, a gradient that has underflowed gives a spurious minimum.
        is_unbounded = (targets == np.inf) & (high > TEST_MARGINS[-1])
        return np.asarray(np.sign(log_odds) * np.where(is_unbounded, np.inf, high))


compile_loss = functools.lru_cache(maxsize=64)(FormulaLoss)
