import math
from typing import override

from simcli.boosting.boosters.losses.base import Loss


class Logistic(Loss):
    """L(m) = ½ log(1 + exp(−2m)), for the link ψ = 1/(1 + exp(−2F))."""

    @override
    def compute_derivatives(
        self, margin: float, exponential: float, unit: float
    ) -> tuple[float, float]:
        likelihood = 1 / (1 + (exponential * unit) * (exponential * unit))
        descent = exponential * exponential * likelihood  # (1 − likelihood) / unit²
        return descent, 2 * descent * likelihood

    @override
    def compute_step(self, correct: float, incorrect: float) -> float:
        return math.nan if incorrect else math.inf
