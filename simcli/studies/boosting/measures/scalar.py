"""The base class for a scalar measure that is an integral against the true distribution."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, override

import numpy as np

from simcli.arrays import Floats
from simcli.runner import Rows, TableColumns
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.base import ScalarMeasure
from simcli.studies.boosting.measures.integrals import IntegralMeasure, bound_point_mass
from simcli.studies.boosting.statistics.curves import CurveScale, CurveStatistics, Integration

GAUSS_TOLERANCE = 1e-10  # on the total error of the masses between the cuts in one dimension


class ScalarIntegral(IntegralMeasure, ScalarMeasure):
    """A scalar measure with a Bayes value, which no fit can improve on.

    A subclass sets `kind`, `title`, `description` and `greater_is_better`, and defines
    `compute_bayes_value` and `compute_values`, which returns an array named `kind`. Beyond the
    outputs of any `ScalarMeasure`, it gets columns in summary.csv and path.csv, and a figure and a
    report table named `kind`.
    """

    description: ClassVar[str] = ""  # opens the note under its report table
    figure_name: ClassVar[str] = ""  # if another figure is already named `kind`
    #: The worst value of any fit, which limits the confidence intervals. None if it is unbounded.
    worst_value: ClassVar[float | None] = None
    #: Rounds whose means differ by less are tied, and the first of them is the best.
    tie_tolerance: ClassVar[float] = GAUSS_TOLERANCE

    @abstractmethod
    def compute_bayes_value(self, experiment: Experiment) -> tuple[float, float]:
        """Return the value of the true probabilities, and its tolerance."""

    def bound_mass_effect(self, experiment: Experiment, rows: Rows) -> Floats | float:
        """Return the maximum change in the value per unit of misplaced mass, or that by round."""
        return 1.0

    @property
    def best_column(self) -> str:
        """The column of summary.csv with its best mean."""
        return f"max_{self.kind}" if self.greater_is_better else f"min_{self.kind}"

    @override
    def compute_constants(self, experiment: Experiment) -> Mapping[str, float]:
        value, tolerance = self.compute_bayes_value(experiment)
        return {f"bayes_{self.kind}": value, f"bayes_{self.kind}_tolerance": tolerance}

    @override
    def load_statistics(self, experiment: Experiment, rows: Rows) -> CurveStatistics:
        experiment = experiment.with_stored_rounds(rows)
        point_mass = bound_point_mass(experiment)
        pe_tolerance = experiment.read_integration(rows).pe_tolerance
        tolerance = 0.0 if point_mass else max(pe_tolerance, GAUSS_TOLERANCE)
        integration = Integration(0, 0, tolerance, point_mass, GAUSS_TOLERANCE)
        scale = CurveScale(
            sign=self.sign,
            bayes_loss=self.sign * float(rows[f"bayes_{self.kind}"][0]),
            bayes_tolerance=float(rows[f"bayes_{self.kind}_tolerance"][0]),
            max_loss=math.inf if self.worst_value is None else self.sign * self.worst_value,
            mass_effect=self.bound_mass_effect(experiment, rows),
            tie=self.tie_tolerance,
        )
        return CurveStatistics(rows, experiment.recorded_rounds, integration, self.kind, scale)

    @override
    @np.errstate(invalid="ignore")  # ∞ − ∞
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        name = self.kind
        if name not in rows:
            empty_columns = dict.fromkeys([name, f"{name}_se", f"{name}_error"])
            return {"summary": self.compute_constants(experiment), "path": empty_columns}
        curve = self.load_statistics(experiment, rows)
        mean_loss = curve.by_round[name]
        mean = self.sign * mean_loss
        standard_error = np.where(np.isinf(mean), np.nan, curve.by_round[f"{name}_se"])
        error = curve.spread_by_round["tolerance"] + (0 if curve.is_population else standard_error)
        error = np.where(np.isinf(mean), np.nan, error) + curve.scale.bayes_tolerance
        best_index = curve.best_index
        is_finite = np.isfinite(mean[best_index])
        selection_bias = 0.0
        if curve.replicate_count > 1 and is_finite:
            # A minimum of noisy means is biased low, and a cross-fitted one is biased high.
            even_sums = curve.by_round["even"]
            odd_sums = curve.by_round["odd"]
            crossfit_sum = even_sums[odd_sums.argmin()] + odd_sums[even_sums.argmin()]
            selection_bias = max(crossfit_sum / curve.replicate_count - mean_loss[best_index], 0)
        summary = {
            f"bayes_{name}": rows[f"bayes_{name}"][0],
            f"bayes_{name}_tolerance": curve.scale.bayes_tolerance,
            f"{self.best_column}_round": curve.rounds[best_index] if is_finite else None,
            self.best_column: mean[best_index],
            f"{self.best_column}_error": error[best_index] + selection_bias / 2,
            f"final_{name}": mean[-1],
            f"final_{name}_error": error[-1],
        }
        path = {name: mean, f"{name}_se": standard_error, f"{name}_error": error}
        return {"summary": summary, "path": path}
