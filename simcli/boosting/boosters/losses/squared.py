from typing import override

import numpy as np

from simcli.arrays import Floats
from simcli.boosting.boosters.losses.base import Loss


class Squared(Loss):
    """L(m) = ½ (1 − m)² = ½ (z − F)², for the link ψ = (1 + F)/2, clipped to [0, 1]."""

    @override
    def compute_derivatives(
        self, margin: float, exponential: float, unit: float
    ) -> tuple[float, float]:
        return 1 - margin, 1.0

    @override
    def compute_step(self, correct: float, incorrect: float) -> float:
        return correct - incorrect

    @override
    @np.errstate(divide="ignore")
    def to_log_odds(self, F: Floats) -> Floats:
        return np.asarray(2 * np.arctanh(np.clip(F, -1, 1)))

    @override
    def compute_bayes_function(self, log_odds: Floats) -> Floats:
        return np.tanh(log_odds / 2)
