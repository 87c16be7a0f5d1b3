"""The report's table of the bias and the variance."""

import functools

from simcli.report.formatting import is_missing
from simcli.report.tables import ColumnFormatters, Record, make_column_formatter
from simcli.studies.boosting.report.formatting import format_estimate, format_signed_interval

NOTE = """The bias is the excess error of the replicates' majority vote, and the variance is the
rest of their mean excess error. It is negative where voting does harm. Parentheses give 95%
confidence intervals for a vote of infinitely many replicates, whose bias a vote of few usually
overstates. The value after ± is one standard error, plus all other errors."""


def _format_component(name: str, row: Record) -> str:
    value, low, high = (row[f"{name}{suffix}"] for suffix in ("", "_low", "_high"))
    if is_missing(high):
        return format_estimate(value, high)
    return format_signed_interval(value, low, high)


FORMATTERS: ColumnFormatters = {
    "Round": make_column_formatter("round"),
    "Excess error": lambda row: format_estimate(row["excess"], row["excess_error"]),
    "Bias": functools.partial(_format_component, "bias"),
    "Variance": functools.partial(_format_component, "variance"),
}
LAYOUT = "Bias and variance", NOTE, FORMATTERS, "bias_variance"  # ends with the file stem
