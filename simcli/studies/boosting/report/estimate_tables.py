"""The report's tables from estimates.csv, contrasts.csv and stopping_rates.csv."""

from functools import partial
from typing import Any

import pandas as pd

from simcli.report.formatting import format_number, format_to_tolerance, is_missing
from simcli.report.tables import ColumnFormatters, Record, ReportTable, make_column_formatter
from simcli.studies.boosting.measures.base import ScalarMeasure
from simcli.studies.boosting.report import formatting, labels
from simcli.studies.boosting.report.measure_tables import TableBuilder
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.comparisons import (
    group_by_samples,
    select_baseline_contrasts,
)
from simcli.studies.boosting.statistics.selections import (
    BEST,
    FINAL,
    ORACLE,
    StoredCurves,
    find_scalar_measures,
    get_comparison_measure,
)

ESTIMATES_NOTE = """Means with 95% confidence intervals that include the errors of integration and
round selection. The best round is selected with the true distribution, and the oracle stops each
replicate at its own best round."""
COMPARISONS_NOTE = """Each method minus its baseline, on the same samples, with a 95% confidence
interval that includes the errors of integration and round selection. {sign} differences favour the
method. An asterisk marks a difference that is significant at 5% by Holm's test. The {optimum} is at
a round selected with the true distribution. Where a rule does not apply, the last round is used."""
STOPPING_NOTE = "The mean {noun} under each rule and the oracle, with 95% confidence intervals."
STOPPING_RATES_NOTE = """The exponent of the power law in n that the distance of the mean {noun}
from its Bayes value follows under each rule, with a 95% confidence interval."""
MIN_BAYES_TOLERANCE = 5e-6  # limits a Bayes value to five decimals


def _format_limits(name: str, row: Record | None) -> str:
    """Format the column `name` of `row` with its interval, and mark a significant difference."""
    if row is None:
        return ""
    text = formatting.format_signed_interval(row[name], row[f"{name}_low"], row[f"{name}_high"])
    return f"{text}*" if row.get("significant") else text


def _nest_selections(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return a row for each value of `keys`. Its column `selections` has its rows by selection."""
    rows: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for row in table.to_dict("records"):
        nested = rows.setdefault(tuple(row[key] for key in keys), row | {"selections": {}})
        nested["selections"][row["selection"]] = row
    return pd.DataFrame(list(rows.values()))


def _format_selected(name: str, selection: str, row: Record) -> str:
    return _format_limits(name, row["selections"].get(selection))


def _get_optimum_name(measure: ScalarMeasure) -> str:
    return "maximum" if measure.greater_is_better else "minimum"


def _build_estimate_columns(results: BoostingResults) -> ColumnFormatters:
    summary = results.summary.set_index("cell")

    def format_bayes_value(row: Record) -> str:
        if is_missing(row["bayes_value"]):
            return ""
        name = "error" if row["measure"] == "pe" else row["measure"]
        tolerance: Any = summary.loc[row["cell"], f"bayes_{name}_tolerance"]
        return format_to_tolerance(row["bayes_value"], max(tolerance, MIN_BAYES_TOLERANCE))

    return {
        "Bayes value": format_bayes_value,
        "Best round": lambda row: format_number(row["selections"][BEST]["mean_round"]),
        "Best": partial(_format_selected, "value", BEST),
        "Oracle": partial(_format_selected, "value", ORACLE),
        "Final": partial(_format_selected, "value", FINAL),
    }


def build_estimates_table(results: BoostingResults, build_table: TableBuilder) -> ReportTable:
    """Return the table of all scalar measures, which has no rows if the PE is the only one."""
    table = _nest_selections(results.table("estimates"), ["cell", "measure"])
    table["quantity"] = [
        find_scalar_measures(results, cell)[kind].get_title()
        for cell, kind in zip(table["cell"], table["measure"], strict=True)
    ]
    table = table if table["measure"].nunique() > 1 else table[:0]
    columns = _build_estimate_columns(results)
    return build_table(table, "Estimates", ESTIMATES_NOTE, columns, "estimates")


def _select_estimates(results: BoostingResults, measure: ScalarMeasure) -> pd.DataFrame:
    table = results.table("estimates")
    return _nest_selections(table[table["measure"] == measure.kind], ["cell"])


def build_results_table(results: BoostingResults, build_table: TableBuilder) -> ReportTable:
    """Return the main table for a `comparison.measure` other than the PE."""
    measure = get_comparison_measure(results)
    table = _select_estimates(results, measure)
    estimate_columns = dict(_build_estimate_columns(results))
    headers = {
        "Best": f"{_get_optimum_name(measure).capitalize()} {measure.get_noun()}",
        "Final": f"Final {measure.get_noun()}",
    }
    columns = {
        "Replicates": lambda row: format_number(results.counts[row["cell"]]),
        **{headers.get(header, header): column for header, column in estimate_columns.items()},
    }
    return build_table(table, "Results", ESTIMATES_NOTE, columns, "summary")


def build_stopping_table(results: BoostingResults, build_table: TableBuilder) -> ReportTable:
    """Return the table of the rules for a `comparison.measure` other than the PE."""
    measure = get_comparison_measure(results)
    table = results.table("stopping")
    if not table.empty:
        table = table.merge(_select_estimates(results, measure)[["cell", "selections"]])
    columns: ColumnFormatters = {
        "Mean round": make_column_formatter("mean_round"),
        f"Mean {measure.get_noun()}": lambda row: _format_selected("value", row["rule"], row),
        "Oracle": partial(_format_selected, "value", ORACLE),
    }
    note = STOPPING_NOTE.format(noun=measure.get_noun())
    return build_table(table, "Stopping rules", note, columns, "stopping")


def build_stopping_rates_table(results: BoostingResults, build_table: TableBuilder) -> ReportTable:
    measure = get_comparison_measure(results)
    table = results.table("stopping_rates")
    if not table.empty:
        table = table[table["measure"] == measure.kind]
    columns = {"Exponent": partial(formatting.format_exponent, prefix="excess")}
    note = STOPPING_RATES_NOTE.format(noun=measure.get_noun())
    return build_table(table, "Rates under the stopping rules", note, columns, "stopping_rates")


def build_contrasts_table(results: BoostingResults, build_table: TableBuilder) -> ReportTable:
    """Return each method's rows of contrasts.csv against its baseline."""
    measure = get_comparison_measure(results)
    noun = "PE" if measure.kind == "pe" else measure.get_noun()
    optimum = f"{_get_optimum_name(measure)} {noun}"
    table = _nest_selections(select_baseline_contrasts(results), ["cell"])
    if not table.empty:
        table = table.merge(results.summary[["cell", *results.swept_keys]], on="cell")
    groups = group_by_samples(StoredCurves(results))
    rules = {cell: group.rule or "" for group in groups for cell in group.cells}
    columns: ColumnFormatters = {
        "Baseline": partial(_format_baseline, results),
        f"Difference in {optimum}": partial(_format_selected, "difference", BEST),
        f"In final {noun}": partial(_format_selected, "difference", FINAL),
        "Rule": lambda row: rules[row["cell"]] and labels.format_rule(results, rules[row["cell"]]),
        f"In {noun} under the rule": lambda row: _format_selected(
            "difference", rules[row["cell"]], row
        ),
    }
    sign = "Positive" if measure.greater_is_better else "Negative"
    note = COMPARISONS_NOTE.format(sign=sign, optimum=optimum)
    return build_table(table, "Comparisons", note, columns, "comparisons")


def _format_baseline(results: BoostingResults, row: Record) -> str:
    """Name the baseline of a contrast by the swept values in which it differs from the cell."""
    varied_keys, _ = labels.split_swept_keys(results, [row["cell"], row["other_cell"]])
    return labels.format_cell_name(results, row["other_cell"], varied_keys)
