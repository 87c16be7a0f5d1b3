"""The area under the ROC curve of F."""

from collections.abc import Mapping
from typing import Literal, override

import numpy as np

from simcli.arrays import Floats
from simcli.boosting import Ensemble
from simcli.runner import Rows
from simcli.scoring.auc import compress_scores, compute_auc
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.integrals import StagedFit
from simcli.studies.boosting.measures.scalar import ScalarIntegral

MAX_SORTED_ROUNDS = 4  # on a longer path of trees, sorting the Sobol points costs more than the PE
MINORITY_MASS = "bayes_minority_mass"


class Auc(ScalarIntegral):
    """P(F(X₊) > F(X₋)), with ties as half.

    On Sobol points, AUC − ½ is estimated as a fraction of that of the true p on the same points.
    So a constant F has exactly ½, and no F exceeds the Bayes value.
    """

    kind: Literal["auc"]

    title = "AUC"
    description = "The probability that F is greater at a positive point than at a negative one."
    greater_is_better = True
    worst_value = 0.0

    @override
    def is_defined(self, experiment: Experiment) -> bool:
        return True

    @override
    def compute_bayes_value(self, experiment: Experiment) -> tuple[float, float]:
        value, tolerance, _ = experiment.distribution.integrator.bayes_auc
        return value, tolerance

    @override
    def compute_constants(self, experiment: Experiment) -> Mapping[str, float]:
        minority_mass = experiment.distribution.integrator.bayes_auc.minority_mass
        return {**super().compute_constants(experiment), MINORITY_MASS: minority_mass}

    @override
    @np.errstate(divide="ignore")
    def bound_mass_effect(self, experiment: Experiment, rows: Rows) -> float:
        return float(1 / rows[MINORITY_MASS][0])

    @override
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        points = fit.points
        has_trees = isinstance(fit.segment, Ensemble)
        F = fit.F if has_trees else compress_scores(fit.F)
        if not points.is_sobol:
            return {self.kind: compute_auc(F, *points.class_masses)}
        if has_trees and fit.experiment.method.rounds > MAX_SORTED_ROUNDS:
            ratios = points.pair_sample.compute_gini_ratio(F)
        elif points.bayes_auc > 0.5:
            ratios = (compute_auc(F, *points.class_masses) - 0.5) / (points.bayes_auc - 0.5)
        else:  # p is constant on these points
            ratios = np.zeros(len(F))
        bayes_auc, _ = self.compute_bayes_value(fit.experiment)
        return {self.kind: 0.5 + (bayes_auc - 0.5) * ratios.clip(-1, 1)}
