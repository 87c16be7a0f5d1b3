"""The estimates in a row of a result table, as text for the terminal, the report and findings."""

import math
from collections.abc import Mapping
from typing import Any

from simcli.report.formatting import (
    format_interval,
    format_number,
    format_to_tolerance,
    format_upper_bound,
    format_with_error,
    is_missing,
)
from simcli.studies.contrasts import Contrast

Record = Mapping[Any, Any]  # a row of a result table, by column name

MIN_INTERVAL_WIDTH = 1e-9  # of a difference in PE: a narrower interval is only rounding error
# By `excess_trend`, the text that replaces a missing exponent.
TREND_TEXTS = {
    "levels off": "levels off",
    "still falling": "no estimate: the path has not converged",
    "not resolved": "no estimate: the excess error is not significantly above 0",
}


def format_estimate(value: float, error: float) -> str:
    """Format `value` ± `error`. One replicate has no `error`, and justifies only two digits."""
    if is_missing(error):
        return f"about {round(value, 10):z.2g}"
    return format_with_error(value, error)


def format_contrast(contrast: Contrast) -> str:
    """Return text such as `0.0020 (95% CI −0.0010 to 0.0050)`."""
    return format_confidence_interval(*contrast[:3])


def format_confidence_interval(value: float, low: float, high: float) -> str:
    return format_signed_interval(value, low, high).replace("(", "(95% CI ")


def format_correction(test_count: int) -> str:
    """Return the clause that explains why an interval may exclude 0 and not be significant."""
    return f", after correction for {test_count:,} comparisons" if test_count > 1 else ""


def format_signed_interval(value: float, low: float, high: float) -> str:
    """Return `format_interval` with minus signs, or `value` alone if it has no visible error."""
    if not math.isfinite(value):
        return (
            "undefined" if math.isnan(value) else str(value).replace("inf", "∞").replace("-", "−")
        )
    if not math.isfinite(high - low):
        text = format_estimate(value, math.nan).replace("-", "−")
        return text if is_missing(high - low) else f"{text} (unbounded)"
    if high - low < MIN_INTERVAL_WIDTH:
        return format_number(round(value, 10)).replace("-", "−")
    return format_interval(value, low, high).replace("-", "−")


def format_bayes_error(row: Record, min_tolerance: float = 5e-7) -> str:
    return format_to_tolerance(row["bayes_error"], max(row["bayes_error_tolerance"], min_tolerance))


def format_pe(row: Record, prefix: str) -> str:
    """Format `<prefix>_pe`, whose error is that of its excess plus the Bayes error's tolerance."""
    error = row[f"{prefix}_excess_error"] + row["bayes_error_tolerance"]
    return format_estimate(row[f"{prefix}_pe"], error)


def format_min_excess(row: Record) -> str:
    """Format `min_excess` with its confidence interval, or as an upper bound if it may be 0."""
    value, low, high = (row[f"min_excess{suffix}"] for suffix in ("", "_low", "_high"))
    if not is_missing(low):
        return format_interval(value, low, high) if low > 0 else format_upper_bound(high)
    if value > row["min_excess_tolerance"]:
        return format_estimate(value, low)
    return f"{format_upper_bound(value + row['min_excess_tolerance'])} in one replicate"


def format_best_round(row: Record, unconverged_suffix: str) -> str:
    """Format `best_round` with its range, and append the suffix unless `minimum_reached`."""
    text = format_number(row["best_round"])
    if row["best_round_low"] < row["best_round_high"]:
        low = format_number(row["best_round_low"])
        text += f" ({low} to {format_number(row['best_round_high'])})"
    return text if row["minimum_reached"] else text + unconverged_suffix


def format_path_count(row: Record, column: str) -> str:
    """Format the fraction of paths in `column` as `3 of 10` or `all`, or as "" if it is 0."""
    if not row[column] > 0:
        return ""
    count = round(row[column] * row["replicates"])
    return "all" if count == row["replicates"] else f"{count:,} of {row['replicates']:,}"


def format_ended_paths(row: Record) -> str:
    """Return how many paths ended, why and in which round, or "" if none did."""
    if not row["ended"] > 0:
        return ""
    qualifier = "median" if round(row["ended"] * row["replicates"]) > 1 else "at"
    count = format_path_count(row, "ended")
    return f"{count} ({row['ended_by']}), {qualifier} round {format_number(row['ended_round'])}"


def format_slope(row: Record, column: str, suffix: str = "") -> str:
    """Format `column` with its confidence interval and `suffix`, or return "" if it is missing."""
    if is_missing(row[column]):
        return ""
    text = format_interval(row[column], row[f"{column}_low"], row[f"{column}_high"], max_decimals=2)
    return text.replace("-", "−") + suffix


def format_exponent(row: Record, prefix: str) -> str:
    """Format `<prefix>_exponent` with its range of n, or give the reason why it is missing."""
    column = f"{prefix}_exponent"
    if is_missing(row[column]):
        return TREND_TEXTS.get(row.get(f"{prefix}_trend", ""), "")
    first, last = (format_number(row[f"{column}_{end}"]) for end in ("from", "to"))
    return f"{format_slope(row, column)} for n from {first} to {last}"
