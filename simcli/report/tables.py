"""The report's tables: headers, and text cells in which each number is rounded to its error."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from simcli.config.sweep import format_value, shorten_key
from simcli.report.formatting import format_number, format_with_error

Record = Mapping[Any, Any]  # a row of a result table, by column name
ColumnFormatters = Mapping[
    str, Callable[[Record], str]
]  # by header, a function that formats a record


@dataclass(frozen=True)
class ReportTable:
    """A formatted table: label columns that identify each row, followed by numeric columns."""

    title: str
    note: str
    headers: list[str]
    rows: list[list[str]]
    label_column_count: int
    file_stem: str = ""  # of the LaTeX file; empty if none is written

    def is_numeric_column(self, index: int) -> bool:
        return index >= self.label_column_count

    @property
    def has_numbers(self) -> bool:
        return bool(self.rows) and len(self.headers) > self.label_column_count


@dataclass(frozen=True)
class ReportContents:
    """The text and tables that a study type contributes to the report."""

    description: str
    settings: Sequence[Mapping[str, object]]  # for each cell, its settings by display name
    tables: list[ReportTable]  # shown before the figures
    appendix_tables: list[ReportTable]  # shown after the figures

    @property
    def distinct_settings(self) -> dict[str, list[str]]:
        """The distinct non-empty formatted values of each setting, over all cells."""
        values: dict[str, dict[str, None]] = {}
        for cell_settings in self.settings:
            for name, value in cell_settings.items():
                values.setdefault(name, {})[format_value(value)] = None
        return {name: list(filter(None, texts)) for name, texts in values.items() if any(texts)}


def make_column_formatter(column: str, error_column: str | None = None) -> Callable[[Record], str]:
    """Return a formatter for `column` ± `error_column`, which defaults to `<column>_se`."""
    return lambda row: format_with_error(row.get(column), row.get(error_column or f"{column}_se"))


def format_label(value: Any) -> str:
    """Format the `value` of a swept key without rounding it. NaN gives an empty string."""
    if isinstance(value, str | bool):
        return str(value)
    if value != value:
        return ""
    return format_number(value) if float(value).is_integer() else str(value).replace("inf", "∞")


def build_report_table(
    keys: Sequence[str],
    table: pd.DataFrame,
    title: str,
    note: str,
    formatters: ColumnFormatters,
    file_stem: str = "",
    label_formatter: Callable[[str, Record], str] = lambda key, row: format_label(row[key]),
) -> ReportTable:
    """Format `table`, omitting empty columns.

    Each of its `keys` gives a label column, with the text `label_formatter(key, row)`. Each of
    `formatters` gives a numeric column.
    """
    records = table.to_dict("records")
    keys = [key for key in keys if key in table]
    labels = {
        _format_header(key, keys): [label_formatter(key, row) for row in records] for key in keys
    }
    labels = {header: column for header, column in labels.items() if any(column)}
    numbers = {
        header: [_replace_minus_signs(formatter(row)) for row in records]
        for header, formatter in formatters.items()
    }
    numbers = {header: column for header, column in numbers.items() if any(column)}
    rows = [list(row) for row in zip(*labels.values(), *numbers.values(), strict=True)]
    return ReportTable(title, note, [*labels, *numbers], rows, len(labels), file_stem)


def build_default_contents(results: Any) -> ReportContents:
    """Return the contents for a study type that defines none: its summary table."""
    float_columns = list(results.summary.select_dtypes(float))
    formatters = {
        name: make_column_formatter(name) for name in float_columns if not name.endswith("_se")
    }
    keys = [name for name in results.summary if name not in float_columns]
    summary = build_report_table(keys, results.summary, "Results", "", formatters, "summary")
    return ReportContents("", [], [summary], [])


def _format_header(key: str, keys: Sequence[str]) -> str:
    text = shorten_key(key, keys).replace("_", " ")
    return text[:1].upper() + text[1:] if len(text) > 1 else text


def _replace_minus_signs(text: str) -> str:
    """Replace the hyphen before a negative number with a Unicode minus sign."""
    return re.sub(r"(?<!\w)-(?=\d)", "−", text)
