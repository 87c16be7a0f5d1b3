"""The expected cost of a fit's decisions, when the two errors have different costs."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self, override

import numpy as np
from pydantic import Field, model_validator

from simcli.arrays import Floats
from simcli.distribution.integration.bayes_cost import compute_bayes_cost
from simcli.runner import Rows
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.integrals import StagedFit
from simcli.studies.boosting.measures.scalar import ScalarIntegral

# In log-odds. p̂ is often a ratio of small counts, which can round below an equal threshold.
THRESHOLD_TOLERANCE = 1e-9
ErrorCost = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ExpectedCost(ScalarIntegral):
    """The expected cost of predicting +1 where p̂ ≥ `threshold`, or without p̂ where F ≥ 0.

    On Sobol points it is the Bayes value plus the excess over the Bayes rule on the same points.
    """

    kind: Literal["cost"]
    false_negative: ErrorCost = 1.0
    false_positive: ErrorCost = 1.0
    threshold: Annotated[float, Field(gt=0, lt=1, allow_inf_nan=False)] | None = None

    title = "Expected cost"
    figure_name = "expected_cost"  # `cost` shows the exponential cost
    description = "The mean cost of predicting +1 where p̂ is at least the threshold."

    @model_validator(mode="after")
    def _check_default_threshold(self) -> Self:
        costs = f"got {self.false_negative:g} and {self.false_positive:g}"
        if not (self.false_negative or self.false_positive):
            raise ValueError(f"false_negative or false_positive must be greater than 0, {costs}")
        if self.threshold is None and not (self.false_negative and self.false_positive):
            raise ValueError(
                "the default threshold requires false_negative and false_positive to be greater "
                f"than 0, {costs}; set threshold"
            )
        return self

    @property
    def _threshold_log_odds(self) -> float:
        if self.threshold is None:
            return math.log(self.false_positive) - math.log(self.false_negative)
        return math.log(self.threshold) - math.log1p(-self.threshold)

    @override
    def is_defined(self, experiment: Experiment) -> bool:
        return True

    @override
    def compute_bayes_value(self, experiment: Experiment) -> tuple[float, float]:
        integrator = experiment.distribution.integrator
        return compute_bayes_cost(integrator, self.false_negative, self.false_positive)

    @override
    def bound_mass_effect(self, experiment: Experiment, rows: Rows) -> float:
        return max(self.false_negative, self.false_positive)

    @override
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        if fit.experiment.method.has_probabilities:
            is_positive = fit.log_odds >= self._threshold_log_odds - THRESHOLD_TOLERANCE
        else:
            is_positive = fit.F >= 0
        positive_masses, negative_masses = fit.points.class_masses
        # By region, the cost of predicting +1, and that of predicting −1.
        positive_costs = self.false_positive * negative_masses
        negative_costs = self.false_negative * positive_masses
        minimum = np.minimum(positive_costs, negative_costs).sum()
        if fit.points.is_sobol:
            minimum, _ = self.compute_bayes_value(fit.experiment)
        savings = negative_costs - positive_costs
        excess = np.einsum("ij,j->i", is_positive != (savings > 0), np.abs(savings))
        return {self.kind: minimum + excess}
