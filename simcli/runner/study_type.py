"""The contract for a study type, which a config selects with `kind`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from simcli.config import CellEntry, Settings
from simcli.report.formatting import format_number
from simcli.runner.cell import Cell
from simcli.runner.storage.tables import TableColumns
lazy from simcli.report.facets import FigureLabels
lazy from simcli.report.figures import FigureSpec
lazy from simcli.report.tables import ReportContents, build_default_contents


class StudyType(ABC):
    """Plans the cells of a config, and derives tables, figures and text from their results.

    A subclass must define `settings_model` and `plan_cells`. It holds no state. It imports its
    figures and report lazily, because matplotlib and pandas are slow to load.
    """

    #: Validates the config keys of one combination of the swept values.
    settings_model: ClassVar[type[Settings]]
    #: The subclass of `Results` that `simcli.run` and `simcli.load` return, if it has one.
    results_class: ClassVar[type[Any] | None] = None
    #: Stems of the tables that only some configs produce. An absent one is read as empty.
    optional_tables: ClassVar[Sequence[str]] = ()
    #: The column that holds `Cell.series`, and its value for cells whose series is empty.
    series_column: ClassVar[tuple[str, str]] = ("series", "own")

    @abstractmethod
    def plan_cells(self, settings: Any) -> Sequence[Cell]:
        """Return the cells of one combination. Raise `InputError` if one cannot run."""

    def check_entries(self, entries: Sequence[CellEntry[Any]]) -> None:  # noqa: B027
        """Raise `SettingError` if a key is invalid for the cells of all combinations together."""

    def restore_cells(
        self, settings: Any, stored_summaries: Iterator[Mapping[str, Any] | None]
    ) -> Sequence[Cell]:
        """Return the cells of one combination whose replicates are already stored.

        `stored_summaries` yields one item for each cell of the study, in order: its row of
        summary.csv as it was stored, or None. It has what today's code might derive differently.
        """
        return self.plan_cells(settings)

    def build_study_tables(self, results: Any) -> Mapping[str, TableColumns]:
        """Return the tables that span cells, by file stem. Empty tables are not written."""
        return {}

    def describe_findings(self, results: Any) -> Sequence[str]:
        """Return the sentences that open the report. A statistical test supports each."""
        return []

    def collect_warnings(self, results: Any) -> Sequence[str]:
        """Return the messages about the replicates that a run logs once."""
        return []

    def format_summary_row(self, row: Mapping[str, Any]) -> Mapping[str, str]:
        """Return the terminal's columns, after the labels, for one `row` of summary.csv."""
        return {
            name: format_number(value) for name, value in row.items() if isinstance(value, float)
        }

    def format_check(self, check: Mapping[str, Any]) -> tuple[Mapping[str, Any], Sequence[str]]:
        """Return the terminal's columns for one cell's `check`, and the notes under the table."""
        return check, []

    def list_figures(self, results: Any) -> Mapping[str, FigureSpec]:
        """Return the figures by name, in the order of the report."""
        return {}

    def get_plotting_view(self, results: Any) -> Any:
        """Return `results` as the figures read them, with any columns that old tables lack."""
        return results

    def create_labels(self, results: Any) -> FigureLabels:
        """Return the object that formats config keys and values in figures."""
        return FigureLabels(results)

    def build_report_contents(self, results: Any) -> ReportContents:
        """Return the text and the tables of report.html."""
        return build_default_contents(results)
