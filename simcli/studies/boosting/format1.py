"""The adapter for results of format 1, whose replicates and tables store fewer errors."""

import dataclasses
from collections.abc import Mapping
from typing import Any, override

import numpy as np

from simcli.runner import Rows
from simcli.studies.boosting.cell import BoostingCell
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.curves import Integration
from simcli.studies.estimates import compute_t_quantile

FORMAT1_SOBOL_POINTS = 2**16  # the default when format 1 was written


@dataclasses.dataclass(frozen=True, eq=False)
class _StoredExperiment(Experiment):
    summary: Mapping[str, Any] | None = None  # the cell's stored row of summary.csv

    @override
    def read_integration(self, rows: Rows) -> Integration:
        """For format 1, use the stored summary, whose Bayes error is part of each stored PE."""
        if "tie" in rows:
            return super().read_integration(rows)
        if not self.summary:
            return self.integration._replace(tie=0.0)
        point_count = getattr(self.scoring, "points", FORMAT1_SOBOL_POINTS)
        point_mass = 1 / point_count if self.summary["scoring"] == "sobol" else 0.0
        stored = {name: self.summary[name] for name in Integration._fields[:3]}
        return Integration(**stored, point_mass=point_mass, tie=0.0)


def adapt_cell(cell: BoostingCell, summary: Mapping[str, Any] | None) -> BoostingCell:
    """Return a copy of `cell` that also reads replicates of format 1, given its `summary` row."""
    names = [field.name for field in dataclasses.fields(Experiment)]
    fields = {name: getattr(cell.experiment, name) for name in names}
    return dataclasses.replace(cell, experiment=_StoredExperiment(**fields, summary=summary))


def add_derived_columns(results: BoostingResults) -> BoostingResults:
    """Return `results` with the columns that figures need, derived from those of format 1."""
    summary = results.summary
    if "min_excess_low" in summary:
        return results
    quantile = summary["replicates"].map(compute_t_quantile)
    half_width = quantile * summary["min_pe_se"]
    max_estimate = np.fmax(summary["min_pe"], summary["min_pe_crossfit"]) - summary["bayes_error"]
    final_high = summary["final_pe"] + quantile * summary["final_pe_se"]
    max_pe = np.fmin(final_high, 1 - summary["bayes_error"])
    tables = {
        "summary": summary.assign(
            min_excess_low=(summary["min_excess"] - half_width).clip(lower=0),
            min_excess_high=np.minimum(max_estimate + half_width, max_pe - summary["bayes_error"]),
            oracle_excess_error=summary["oracle_pe_se"],
            best_round_low=np.nan,
            best_round_high=np.nan,
            ended=np.nan,
        )
    }
    for stem in ("path", "stopping"):
        table = results.table(stem)
        tables[stem] = table.assign(excess_error=table.get("pe_se"))
    return results.with_tables(tables)
