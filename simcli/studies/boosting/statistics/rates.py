"""Power laws in n, and local slopes: of the minimum excess error, best round, window and rules."""

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import chdtrc

from simcli.runner import TableColumns
from simcli.runner.storage.tables import read_records
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.comparisons import convert_to_columns
from simcli.studies.boosting.statistics.convergence import MAX_CONVERGED_DECREASE
from simcli.studies.boosting.statistics.curves import MIN_TRUSTED_ROUNDS
from simcli.studies.boosting.statistics.selections import FIXED_SELECTIONS, find_scalar_measures
from simcli.studies.estimates import NORMAL_QUANTILE

Record = Mapping[str, Any]

INTERVAL_SUFFIXES = ("", "_low", "_high")  # of the columns of an estimate and its two limits
LACK_OF_FIT_LEVEL = 0.01  # the significance level at which a χ² test rejects a straight line
MIN_PLATEAU_ROUNDS = 100  # a shorter path has too few late rounds to show a slow decrease
MAX_FLAT_SLOPE = 0.1  # a slower decrease needs over 1,000 times the n to halve the excess error
MAX_LOG_COEFFICIENT = 700  # `math.exp` overflows just above this


class LogEstimate(NamedTuple):
    """The logarithm of a quantity at the sample size `n`."""

    n: int
    log_value: float
    standard_error: float  # weights the regression and its lack-of-fit test
    total_error: float  # also includes the biases, and gives the confidence intervals
    is_converged: bool


class LineFit(NamedTuple):
    """The weighted least-squares fit of log y = `intercept` + `slope` · log n."""

    slope: float = math.nan
    half_width: float = math.nan  # of the slope's 95% confidence interval
    intercept: float = math.nan
    is_adequate: bool = False  # whether it passes the lack-of-fit test

    def to_columns(self, name: str) -> dict[str, float]:
        values = self.slope, self.slope - self.half_width, self.slope + self.half_width
        return {name + suffix: x for suffix, x in zip(INTERVAL_SUFFIXES, values, strict=True)}


def _is_converged(row: Record) -> bool:
    """Return whether the path of a summary `row` has risen again, or has reached a plateau."""
    is_flat = row["rounds"] >= MIN_TRUSTED_ROUNDS and row["best_round_low"] <= row["rounds"] / 4
    is_plateau = (
        row["rounds"] >= MIN_PLATEAU_ROUNDS
        and row["projected_decrease"] <= MAX_CONVERGED_DECREASE * row["min_excess"]
    )
    return bool(row["minimum_reached"] or is_flat or is_plateau)


def estimate_log_excess(row: Record) -> LogEstimate | None:
    """Return None unless the confidence interval of `min_excess` in `row` excludes 0."""
    value, low, high = (row[f"min_excess{suffix}"] for suffix in INTERVAL_SUFFIXES)
    if not low > 0:
        return None
    standard_error = (row["min_pe_se"] + row["min_excess_tolerance"]) / value
    total_error = math.log(max(high / value, value / low)) / NORMAL_QUANTILE
    return LogEstimate(row["n"], math.log(value), standard_error, total_error, _is_converged(row))


def _estimate_log_round(row: Record, column: str) -> LogEstimate | None:
    """Treat the range of `column`, widened by half a round, as a 95% confidence interval."""
    value, low, high = (row[column + suffix] for suffix in INTERVAL_SUFFIXES)
    if not low > 0:
        return None
    above = math.log((high + 0.5) / value)
    below = math.log(value / (low - 0.5))
    standard_error = (above + below) / 2 / NORMAL_QUANTILE
    total_error = max(above, below) / NORMAL_QUANTILE
    return LogEstimate(row["n"], math.log(value), standard_error, total_error, is_converged=True)


def _estimate_log_best_round(row: Record) -> LogEstimate | None:
    has_best_round = row["minimum_reached"] and not row.get("has_no_best_round")
    return _estimate_log_round(row, "best_round") if has_best_round else None


def _estimate_log_edge(row: Record, column: str) -> LogEstimate | None:
    """Return None for a window edge that is censored: its range reaches an end of the path."""
    return _estimate_log_round(row, column) if row[f"{column}_high"] > 1 else None


def fit_line(estimates: Sequence[LogEstimate | None]) -> LineFit:
    """Regress `log_value` on log n. A missing estimate, or fewer than two, gives NaN."""
    if len(estimates) < 2 or None in estimates:
        return LineFit()
    n, y, standard_error, total_error, _ = np.array(estimates, float).T
    weights = standard_error**-2
    mean_log_n = np.average(np.log(n), weights=weights)
    mean_y = np.average(y, weights=weights)
    x = np.log(n) - mean_log_n
    influence = weights * x / (weights * x**2).sum()
    slope = (influence * y).sum()
    chi_square = (weights * (y - mean_y - slope * x) ** 2).sum()
    is_adequate = len(n) == 2 or chdtrc(len(n) - 2, chi_square) >= LACK_OF_FIT_LEVEL
    half_width = NORMAL_QUANTILE * math.hypot(*influence * total_error)
    return LineFit(slope, half_width, mean_y - slope * mean_log_n, bool(is_adequate))


def fit_power_law(name: str, estimates: Sequence[LogEstimate | None]) -> dict[str, Any]:
    """Return the columns `<name>_exponent*` and `<name>_coefficient`.

    `estimates` ascend in n. Of their last converged run, the longest suffix that fits is used.
    """
    converged = [item if item and item.is_converged else None for item in estimates]
    runs = [list(run) for is_usable, run in itertools.groupby(converged, bool) if is_usable]
    last_run = next((run for run in reversed(runs) if len(run) > 1), [])
    suffixes = (last_run[start:] for start in range(len(last_run)))
    selected = next((suffix for suffix in suffixes if fit_line(suffix).is_adequate), [])
    sizes = [estimate.n for estimate in selected if estimate]
    line = fit_line(selected)
    return line.to_columns(f"{name}_exponent") | {
        f"{name}_exponent_sizes": len(sizes),
        f"{name}_exponent_from": min(sizes, default=None),
        f"{name}_exponent_to": max(sizes, default=None),
        f"{name}_coefficient": math.exp(min(line.intercept, MAX_LOG_COEFFICIENT)),
    }


def _fit_excess_rate(
    sizes: Sequence[int], excesses: Sequence[LogEstimate | None]
) -> dict[str, Any]:
    """Return the power law of `excesses` at the ascending `sizes`, and its `excess_trend`."""
    # The final slope spans a factor of 10 in n, since adjacent sizes may be too close to show one.
    start = max((k for k, n in enumerate(sizes) if 10 * n <= sizes[-1]), default=0)
    final_line = fit_line([excesses[start], excesses[-1]] if len(sizes) > 1 else [])
    if abs(final_line.slope) + final_line.half_width < MAX_FLAT_SLOPE:
        return fit_power_law("excess", []) | {"excess_trend": "levels off"}
    columns = fit_power_law("excess", excesses)
    trend = None
    if columns["excess_exponent_sizes"]:
        trend = "power"
    elif len(sizes) > 1:
        trend = "not resolved" if None in excesses else "still falling"
    return columns | {"excess_trend": trend}


def _build_rate_row(rows: Sequence[Record]) -> dict[str, Any]:
    """Return the row of rates.csv for one combination's summary `rows`, which ascend in n."""
    columns = _fit_excess_rate([row["n"] for row in rows], list(map(estimate_log_excess, rows)))
    trend = columns.pop("excess_trend")
    best_rounds = [] if trend == "levels off" else list(map(_estimate_log_best_round, rows))
    return columns | fit_power_law("round", best_rounds) | {"excess_trend": trend}


def _estimate_log_stopped_excess(row: Record, sign: int) -> LogEstimate | None:
    """Return None unless the interval in `row` of estimates.csv is finite and excludes Bayes."""
    value, *limits = (sign * (row[f"value{end}"] - row["bayes_value"]) for end in INTERVAL_SUFFIXES)
    low, high = sorted(limits)
    if not 0 < low < high < math.inf:
        return None
    standard_error = math.log(high / low) / 2 / NORMAL_QUANTILE
    total_error = math.log(max(high / value, value / low)) / NORMAL_QUANTILE
    return LogEstimate(row["n"], math.log(value), standard_error, total_error, is_converged=True)


def build_stopping_rate_table(
    results: BoostingResults, estimates: Sequence[Record]
) -> TableColumns:
    """Return the power law of each measure's excess under each rule, from estimates.csv's rows."""
    groups = defaultdict(list)
    for row in estimates:
        is_rule = row["selection"] not in FIXED_SELECTIONS
        if is_rule and row["bayes_value"] is not None and row["n"] < math.inf:
            combination = results.entries[row["cell"]].combination
            groups[combination, row["measure"], row["selection"]].append(row)
    rates = []
    for (_, kind, rule), rows in groups.items():
        if len(rows) > 1:
            rows.sort(key=lambda row: row["n"])
            cell = rows[0]["cell"]
            sign = find_scalar_measures(results, cell)[kind].sign
            excesses = [_estimate_log_stopped_excess(row, sign) for row in rows]
            labels = {**results.entries[cell].swept, "measure": kind, "rule": rule}
            rates.append(labels | _fit_excess_rate([row["n"] for row in rows], excesses))
    return convert_to_columns(rates)


def _build_slope_row(pair: tuple[Record, Record]) -> dict[str, Any]:
    return {
        "n_from": pair[0]["n"],
        "n_to": pair[1]["n"],
        **fit_line(list(map(estimate_log_excess, pair))).to_columns("excess_slope"),
        **fit_line(list(map(_estimate_log_best_round, pair))).to_columns("round_slope"),
        "settled": all(map(_is_converged, pair)),
    }


def build_rate_tables(results: BoostingResults) -> dict[str, TableColumns]:
    rows_by_combination = defaultdict(list)
    for row in read_records(results.folder / "summary.csv", len(results.entries)):
        entry = results.entries[row["cell"]]
        row["has_no_best_round"] = entry.cell.series and (
            row["rounds"] == 1 or entry.cell.experiment.method.is_averaging
        )
        rows_by_combination[entry.combination].append(row)
    rates = []
    slopes = []
    for rows in rows_by_combination.values():
        swept = dict(results.entries[rows[0]["cell"]].swept)
        finite_rows = sorted((row for row in rows if row["n"] < math.inf), key=lambda row: row["n"])
        rates.append(swept | _build_rate_row(finite_rows))
        slopes += [swept | _build_slope_row(pair) for pair in itertools.pairwise(finite_rows)]
    return {"rates": convert_to_columns(rates), "slopes": convert_to_columns(slopes)}


def build_window_rate_table(results: BoostingResults) -> TableColumns:
    """Return the power laws of the window's two edges, for each combination and level."""
    groups = defaultdict(list)
    for row in results.read_records("window"):
        groups[results.entries[row["cell"]].combination, row["level"]].append(row)
    rates = []
    for (_, level), rows in sorted(groups.items()):
        rows.sort(key=lambda row: row["n"])
        rate = {**results.entries[rows[0]["cell"]].swept, "level": level}
        for edge in ("first", "last"):
            rate |= fit_power_law(edge, [_estimate_log_edge(row, f"{edge}_round") for row in rows])
        if rate["first_exponent_sizes"] or rate["last_exponent_sizes"]:
            rates.append(rate)
    return convert_to_columns(rates)
