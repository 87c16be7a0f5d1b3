"""The routing study, as the runner sees it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, override

from simcli.runner import StudyType
from simcli.studies.routing.cell import RoutingCell
from simcli.studies.routing.plan import build_cell, restore_cell
from simcli.studies.routing.settings import RoutingSettings
from simcli.studies.routing.uncertainty import CONGESTION_COLUMNS, format_estimate
lazy from simcli.report.figures import FigureSpec
lazy from simcli.report.tables import ReportContents
lazy from simcli.studies.routing.figures import FIGURES
lazy from simcli.studies.routing.report import build_contents


class RoutingStudy(StudyType):
    settings_model = RoutingSettings

    @override
    def plan_cells(self, settings: RoutingSettings) -> Sequence[RoutingCell]:
        return [build_cell(settings)]

    @override
    def restore_cells(
        self, settings: RoutingSettings, stored_summaries: Iterator[Mapping[str, Any] | None]
    ) -> Sequence[RoutingCell]:
        summary = next(stored_summaries)
        return [restore_cell(settings, summary) if summary else build_cell(settings)]

    @override
    def list_figures(self, results: Any) -> Mapping[str, FigureSpec]:
        return {figure.name: figure for figure in FIGURES}

    @override
    def build_report_contents(self, results: Any) -> ReportContents:
        return build_contents(results)

    @override
    def format_summary_row(self, row: Mapping[str, Any]) -> Mapping[str, str]:
        return {
            header.lower(): format_estimate(name, row)
            for header, name in CONGESTION_COLUMNS.items()
        }

    @override
    def format_check(self, check: Mapping[str, Any]) -> tuple[Mapping[str, str], Sequence[str]]:
        columns = {name: f"{check[name]:,}" for name in ("nodes", "edges", "pairs")}
        columns["rounds"] = f"{check['rounds']:,}" if check["rounds"] else "until certified"
        columns["optimum"] = "by HiGHS" if check["optimum"] else "bounds only"
        return columns, []
