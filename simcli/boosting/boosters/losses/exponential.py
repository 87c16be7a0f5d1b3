import math
from typing import override

from simcli.boosting.boosters.losses.base import Loss
from simcli.jit.math import log


class Exponential(Loss):
    """L(m) = exp(−m), which AdaBoost minimizes."""

    @override
    def compute_derivatives(
        self, margin: float, exponential: float, unit: float
    ) -> tuple[float, float]:
        return exponential, exponential

    @override
    def compute_step(self, correct: float, incorrect: float) -> float:
        return 0.5 * log(correct / incorrect) if incorrect else math.inf
