"""The report's tables for the measures that a config names."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from simcli.report.formatting import format_number, format_to_tolerance, is_missing
from simcli.report.tables import ColumnFormatters, Record, ReportTable, make_column_formatter
from simcli.studies.boosting.measures.base import CurveMeasure, list_path_measures
from simcli.studies.boosting.measures.scalar import ScalarIntegral
from simcli.studies.boosting.report import bias_variance_table
from simcli.studies.boosting.report.formatting import format_estimate
from simcli.studies.boosting.results import BoostingResults

SCORE_ERROR_NOTE = """The value after ± is one standard error, plus the errors of integration and of
selecting the round. The Bayes value is that of the true probabilities."""
CALIBRATION_NOTE = """The lowest and the highest bin of p̂, where a fit is most confident. Each bin
has its probability mass, its mean estimate and its true probability of Z = +1, ± one standard
error. For a calibrated fit, the estimate equals the true probability."""
MARGINS_NOTE = """Quantiles of the training margins zF/Σ max|leaf|, as means over the replicates ±
one standard error. A margin lies between −1 and 1, and is negative for a misclassified point."""
CURVE_NOTE = "The mean at the last round, ± one standard error."

# `build_report_table` with its keys and labels bound: (table, title, note, formatters, file stem).
type TableBuilder = Callable[[pd.DataFrame, str, str, ColumnFormatters, str], ReportTable]


def build_measure_tables(results: BoostingResults, build_table: TableBuilder) -> list[ReportTable]:
    tables = [
        _build_score_table(build_table, results.summary, measure)
        for measure in list_path_measures(results)
        if isinstance(measure, ScalarIntegral)
    ]
    if not results.table("calibration").empty:
        tables.append(_build_calibration_table(build_table, results.table("calibration")))
    if not results.table("margins").empty:
        tables.append(_build_margins_table(build_table, results.table("margins")))
    if not results.table("bias_variance").empty:
        tables.append(build_table(results.table("bias_variance"), *bias_variance_table.LAYOUT))
    return [*tables, *_build_curve_tables(build_table, results)]


def _format_mean(name: str, row: Record, error_suffix: str = "se") -> str:
    """Format the columns `<name>` ± `<name>_<error_suffix>` of `row`. Either may be infinite."""
    value = row.get(name, np.nan)
    if is_missing(value):
        return ""
    if np.isinf(value):
        return str(value).replace("inf", "∞")
    error = row[f"{name}_{error_suffix}"]
    if np.isinf(error):
        return f"{format_estimate(value, np.nan)}, or up to ∞"
    return format_estimate(value, error)


def _build_score_table(
    build_table: TableBuilder, summary: pd.DataFrame, measure: ScalarIntegral
) -> ReportTable:
    name = measure.kind
    best = measure.best_column
    best_header = "Maximum" if measure.greater_is_better else "Minimum"
    bayes = f"bayes_{name}"
    clip = f"{name}_clip"
    formatters: dict[str, Callable[[Record], str]] = {
        "Bayes value": lambda row: format_to_tolerance(
            row[bayes], max(row[f"{bayes}_tolerance"], 5e-6)
        ),
        best_header: lambda row: _format_mean(best, row, "error") or "no probabilities",
        "At round": lambda row: format_number(row.get(f"{best}_round")),
        "Final": lambda row: _format_mean(f"final_{name}", row, "error"),
    }
    if clip in summary and (summary[clip] > 0).any():
        formatters["Clip"] = lambda row: "none" if row[clip] == 0 else format_number(row[clip])
    note = f"{measure.description} {SCORE_ERROR_NOTE}"
    rows = summary[summary[bayes].notna()]
    return build_table(rows, measure.get_title(), note, formatters, name)


def _build_calibration_table(build_table: TableBuilder, table: pd.DataFrame) -> ReportTable:
    def format_mass(row: Record) -> str:
        return format_estimate(row["mass"], row["mass_error"]) if row["mass"] > 0 else "none seen"

    lowest = table[table["bin_low"] == 0]
    highest = table[table["bin_high"] == 1]
    bins: Any = {"low": lowest.to_dict("records"), "high": highest.to_dict("records")}
    formatters = {
        "Round": make_column_formatter("round"),
        "Lowest: mass": lambda row: format_mass(row["low"]),
        "Lowest: p̂": lambda row: _format_mean("estimate", row["low"]),
        "Lowest: true p": lambda row: _format_mean("truth", row["low"]),
        "Highest: mass": lambda row: format_mass(row["high"]),
        "Highest: p̂": lambda row: _format_mean("estimate", row["high"]),
        "Highest: true p": lambda row: _format_mean("truth", row["high"]),
    }
    rows = lowest.assign(**bins)
    return build_table(rows, "Calibration", CALIBRATION_NOTE, formatters, "calibration")


def _build_margins_table(build_table: TableBuilder, table: pd.DataFrame) -> ReportTable:
    wide = table[table["quantile"] == 0].copy()
    formatters = {"Round": make_column_formatter("round")}
    for header, quantile in {"Minimum": 0, "10%": 0.1, "Median": 0.5, "90%": 0.9}.items():
        rows = table[table["quantile"] == quantile]
        wide[header] = list(map(format_estimate, rows["margin"], rows["margin_se"], strict=True))
        formatters[header] = itemgetter(header)
    return build_table(wide, "Margins", MARGINS_NOTE, formatters, "margins")


def _build_curve_tables(
    build_table: TableBuilder, results: BoostingResults
) -> Iterator[ReportTable]:
    headers_by_table = defaultdict[tuple[str, str], dict[str, str]](dict)
    for measure in list_path_measures(results):
        if isinstance(measure, CurveMeasure):
            headers_by_table[measure.get_report_table_name()][measure.kind] = measure.get_title()
    for (title, file_stem), headers in headers_by_table.items():
        last_rows = results.path.groupby("cell").tail(1).dropna(subset=list(headers), how="all")
        formatters = {
            header: functools.partial(_format_mean, name) for name, header in headers.items()
        }
        yield build_table(last_rows, title, CURVE_NOTE, formatters, file_stem)
