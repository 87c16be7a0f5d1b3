"""The distances from F to the Bayes function and to the population's fit."""

from collections.abc import Iterator, Mapping
from typing import Literal, override

import numpy as np

from simcli.runner import Rows, TableColumns
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import (
    Measure,
    MeasureValues,
    ScoredSegment,
    compute_mean_curve,
)
from simcli.studies.boosting.methods.base import Method
from simcli.studies.boosting.population import fit_population_path

COLUMNS = ("log_population_cost", "distance_to_bayes", "distance_to_population")


class DistanceDiagnostics(Measure):
    kind: Literal["diagnostics"] = "diagnostics"
    needs_population = True

    @override
    def supports_method(self, method: Method) -> bool:
        return method.has_diagnostics

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        experiment = replicate.experiment
        method = experiment.method
        population_fit = None
        if experiment.population_experiment:
            population_fit = fit_population_path(experiment.population_experiment, method.rounds)
        rng = replicate.create_stream("diagnostics")
        diagnostics = method.create_diagnostics(experiment.distribution, rng, population_fit)
        for scored in segments:
            values = diagnostics.evaluate_segment(scored.ensemble, scored.round_indices)
            if experiment.is_population:
                values["distance_to_population"] = np.zeros(len(scored.round_indices))
            yield values

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        means = {name: compute_mean_curve(rows, name) for name in COLUMNS if name in rows}
        return {"path": dict.fromkeys(COLUMNS) | means} if means else {}
