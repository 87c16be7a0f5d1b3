"""The minimum expected cost of a classifier, under unequal costs of the two errors."""

from dataclasses import dataclass

import numpy as np

from simcli.arrays import Floats
from simcli.distribution.integration.integrator import Integrator
from simcli.formula.functions import expit


@dataclass(frozen=True)
class _ScaledRisk:
    """min(false_negative·p, false_positive·(1 − p)), scaled to the Bayes error's range [0, ½]."""

    cost_ratio: float  # false_negative / false_positive

    @np.errstate(over="ignore")
    def __call__(self, log_odds: Floats) -> Floats:
        positive_risk = (1 + self.cost_ratio) * expit(log_odds)
        negative_risk = (1 + 1 / self.cost_ratio) * expit(-log_odds)
        return np.asarray(np.minimum(positive_risk, negative_risk) / 2)


def compute_bayes_cost(
    integrator: Integrator, false_negative: float, false_positive: float
) -> tuple[float, float]:
    """Return E min(false_negative·p, false_positive·(1 − p)), and its tolerance."""
    if not (false_negative and false_positive):
        return 0.0, 0.0
    risk = _ScaledRisk(false_negative / false_positive)
    cache = integrator.expectation_cache
    if risk not in cache:
        is_symmetric = false_negative == false_positive
        cache[risk] = (
            integrator.bayes_error if is_symmetric else integrator.compute_expectation(risk)
        )
    value, tolerance = cache[risk]
    scale = 2 / (1 / false_negative + 1 / false_positive)
    return scale * value, scale * tolerance
