"""The `StudyType` of a boosting study: its cells, tables, findings, figures and report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, override

from simcli.config import CellEntry
from simcli.report.formatting import format_number
from simcli.runner import StudyType, TableColumns
from simcli.studies.boosting import format1
from simcli.studies.boosting.cell import BoostingCell
from simcli.studies.boosting.comparison_settings import BOOSTING_SERIES, check_comparison
from simcli.studies.boosting.plan import plan_cells
from simcli.studies.boosting.report import formatting
from simcli.studies.boosting.report.findings import build_findings
from simcli.studies.boosting.report.warnings import summarize_warnings
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.settings import BoostingSettings
from simcli.studies.boosting.statistics.comparisons import (
    build_comparison_table,
    convert_to_columns,
)
from simcli.studies.boosting.statistics.estimate_tables import build_estimate_records
from simcli.studies.boosting.statistics.rates import (
    build_rate_tables,
    build_stopping_rate_table,
    build_window_rate_table,
)
from simcli.studies.boosting.theorem import format_check
lazy from simcli.report.figures import FigureSpec
lazy from simcli.report.tables import ReportContents
lazy from simcli.studies.boosting.figures.labels import BoostingLabels
lazy from simcli.studies.boosting.figures.registry import list_figures
lazy from simcli.studies.boosting.report.tables import build_contents


class BoostingStudy(StudyType):
    results_class = BoostingResults
    settings_model = BoostingSettings
    optional_tables = (
        "comparisons",
        "contrasts",
        "estimates",
        "slopes",
        "stopping",
        "tuning",
        "stopping_rates",
        "window",
        "window_rates",
        "calibration",
        "margins",
        "bias_variance",
    )
    series_column = ("classifier", BOOSTING_SERIES)

    @override
    def plan_cells(self, settings: BoostingSettings) -> Sequence[BoostingCell]:
        return plan_cells(settings)

    @override
    def check_entries(self, entries: Sequence[CellEntry[Any]]) -> None:
        check_comparison(entries)

    @override
    def restore_cells(
        self, settings: BoostingSettings, stored_summaries: Iterator[Mapping[str, Any] | None]
    ) -> Sequence[BoostingCell]:
        return [format1.adapt_cell(cell, next(stored_summaries)) for cell in plan_cells(settings)]

    @override
    def build_study_tables(self, results: BoostingResults) -> Mapping[str, TableColumns]:
        estimates, contrasts = build_estimate_records(results)
        return {
            "estimates": convert_to_columns(estimates),
            "contrasts": convert_to_columns(contrasts),
            "stopping_rates": build_stopping_rate_table(results, estimates),
            "comparisons": build_comparison_table(results),
            **build_rate_tables(results),
            "window_rates": build_window_rate_table(results),
        }

    @override
    def describe_findings(self, results: BoostingResults) -> Sequence[str]:
        return build_findings(results)

    @override
    def collect_warnings(self, results: BoostingResults) -> Sequence[str]:
        return summarize_warnings(results)

    @override
    def list_figures(self, results: BoostingResults) -> Mapping[str, FigureSpec]:
        return list_figures(results)

    @override
    def get_plotting_view(self, results: BoostingResults) -> BoostingResults:
        return format1.add_derived_columns(results)

    @override
    def create_labels(self, results: BoostingResults) -> BoostingLabels:
        return BoostingLabels(results)

    @override
    def build_report_contents(self, results: BoostingResults) -> ReportContents:
        return build_contents(results)

    @override
    def format_summary_row(self, row: Mapping[str, Any]) -> Mapping[str, str]:
        columns = {
            "replicates": format_number(row["replicates"]),
            "Bayes error": formatting.format_bayes_error(row),
            "minimum excess error (95% CI)": formatting.format_min_excess(row),
            "best round": formatting.format_best_round(row, " so far"),
            "final PE": formatting.format_pe(row, "final"),
        }
        if stalled := formatting.format_path_count(row, "stalled"):
            columns["paths stalled"] = stalled
        if ended := formatting.format_ended_paths(row):
            columns["paths ended"] = ended
        return columns

    @override
    def format_check(self, check: Mapping[str, Any]) -> tuple[Mapping[str, str], Sequence[str]]:
        return format_check(check)
