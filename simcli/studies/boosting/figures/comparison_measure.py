"""The main figures for a `comparison.measure` other than the PE. Each replaces its namesake.

The excess is the distance from the Bayes value. Without one, a figure shows the measure itself.
"""

from typing import Any

import numpy as np
import pandas as pd

from simcli.report.canvas import Canvas
from simcli.report.facets import wrap_label
from simcli.report.figures import define_figure
from simcli.report.style import scale_size
from simcli.studies.boosting.figures.paths import (
    compute_band_half_width,
    draw_mean,
    get_cell_keys,
    iter_round_curves,
    mask_nonpositive,
)
from simcli.studies.boosting.figures.probabilities import draw_curves
from simcli.studies.boosting.figures.trends import (
    MIN_EXCESS,
    Trend,
    draw_points,
    get_oracle_style,
    iter_trends,
)
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.selections import (
    BEST,
    FIXED_SELECTIONS,
    ORACLE,
    get_comparison_measure,
)


def _select_estimates(results: BoostingResults, *selections: str) -> Any:
    """Return the measure's rows of estimates.csv with `selections`, by default the rules."""
    measure = get_comparison_measure(results)
    table = results.table("estimates")
    is_selected = table["selection"].isin(selections or FIXED_SELECTIONS) == bool(selections)
    table = table[(table["measure"] == measure.kind) & is_selected]
    table = table.merge(results.summary[["cell", "rounds", "bayes_error"]], on="cell")
    return table.assign(excess=measure.sign * (table["value"] - table["bayes_value"]))


def _select_plottable(table: pd.DataFrame) -> Any:
    is_finite = np.isfinite(table["n"]) & np.isfinite(table["value"])
    return table[is_finite & ~(table["excess"] <= MIN_EXCESS)]


def _select_paths(results: BoostingResults) -> Any:
    return results.summary if (results.summary["rounds"] > 1).any() else []


def _get_excess_label(results: BoostingResults) -> str:
    measure = get_comparison_measure(results)
    prefix = "Shortfall in" if measure.greater_is_better else "Excess"
    return wrap_label(f"{prefix} {measure.get_noun()}")


def _mark_best_round(canvas: Canvas, ax: Any, row: Any, y: float, color: Any) -> None:
    if row["rounds"] > 1:
        style = {"mec": "white", "mew": 0.5, "zorder": 3, "ms": scale_size(5)}
        ax.plot([row["mean_round"]], [y], "o", color=color, **style)
        canvas.add_caption_note("A dot marks each best round.")


@define_figure(_select_paths)
def draw_paths(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean of the comparison's measure, by round."""
    measure = get_comparison_measure(results)
    name = measure.kind
    error = "error" if f"{name}_error" in results.path else "se"
    best = _select_estimates(results, BEST).set_index("cell")
    y_label = wrap_label(measure.get_title())
    for ax, color, cell in draw_curves(results, canvas, cells, name, y_label, "x", error):
        _mark_best_round(canvas, ax, best.loc[cell], best.loc[cell, "value"], color)


def _select_paths_with_excess(results: BoostingResults) -> Any:
    cells = _select_estimates(results, BEST)
    cells = cells[mask_nonpositive(cells["excess"]).notna()]
    return cells if (cells["rounds"] > 1).any() else []


@define_figure(_select_paths_with_excess)
def draw_excess_paths(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The distance of the measure's mean from its Bayes value, by round, on logarithmic axes."""
    measure = get_comparison_measure(results)
    name = measure.kind
    y_label = _get_excess_label(results)
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, y_label, "xy"):
        mean = mask_nonpositive(measure.sign * (path[name] - row["bayes_value"]))
        half_width = compute_band_half_width(path[f"{name}_error"], path[f"{name}_se"])
        half_width = half_width.where(np.isfinite(half_width))
        low = (mean - half_width).clip(lower=mean / 10)
        draw_mean(canvas, ax, curve, path["round"], mean, low, mean + half_width)
        _mark_best_round(canvas, ax, row, row["excess"], curve.color)


def _create_trends(
    results: BoostingResults, canvas: Canvas, table: Any, color_key: str | None = None
) -> list[Trend]:
    """Plot the estimates in `table` against n, as excesses if there is a Bayes value."""
    has_excess = table["excess"].notna().all()
    title = wrap_label(get_comparison_measure(results).get_title())
    y_label = _get_excess_label(results) if has_excess else title
    keys = [*get_cell_keys(results), *filter(None, [color_key])]
    trends = list(iter_trends(canvas, table, keys, y_label, color_key, is_log_y=has_excess))
    for trend in trends:
        _draw_estimates(results, trend, trend.rows)
    canvas.add_caption_note("Bars are 95% confidence intervals.")
    return trends


def _draw_estimates(results: BoostingResults, trend: Trend, rows: Any, **style: Any) -> None:
    errors = [rows["value"] - rows["value_low"], rows["value_high"] - rows["value"]]
    below, above = (error.where(np.isfinite(error)).clip(lower=0) for error in errors)
    y = rows["value"]
    if rows["excess"].notna().all():
        y = rows["excess"]
        below, above = (below, above)[:: get_comparison_measure(results).sign]
    draw_points(trend, y, [below, above], **style)


@define_figure(lambda results: _select_plottable(_select_estimates(results, BEST)))
def draw_excess(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The best mean of the measure over rounds, or its distance from the Bayes value."""
    _create_trends(results, canvas, table)


def _select_best_rounds(results: BoostingResults) -> Any:
    table = _select_estimates(results, BEST)
    table = table[np.isfinite(table["n"]) & np.isfinite(table["value"]) & (table["rounds"] > 1)]
    return table if table["n"].nunique() > 1 else []


@define_figure(_select_best_rounds)
def draw_best_round(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The round at which the mean of the comparison's measure is best."""
    y_label = wrap_label(f"Best round for {get_comparison_measure(results).get_noun()}")
    for trend in iter_trends(canvas, table, get_cell_keys(results), y_label):
        draw_points(trend, trend.rows["mean_round"], None)


def _select_stopping_rows(results: BoostingResults) -> Any:
    """Return the estimates under the rules that apply, which are those of stopping.csv."""
    stopping = results.table("stopping")
    if stopping.empty:
        return stopping
    table = _select_plottable(_select_estimates(results)).rename(columns={"selection": "rule"})
    return table.merge(stopping[["cell", "rule"]])


@define_figure(_select_stopping_rows)
def draw_stopping(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The measure under each stopping rule, or its distance from the Bayes value."""
    oracles = _select_estimates(results, ORACLE).set_index("cell")
    last_trends = {trend.ax: trend for trend in _create_trends(results, canvas, table, "rule")}
    for trend in last_trends.values():
        rows = oracles.loc[trend.rows["cell"]]
        style = get_oracle_style()
        _draw_estimates(results, trend._replace(dodge=trend.dodge + 1), rows, zorder=1.5, **style)
        canvas.add_legend_entry("Oracle", **style)
    canvas.add_caption_note("The oracle stops each replicate at its own best round.")


MAIN_FIGURES = (draw_paths, draw_excess_paths, draw_excess, draw_best_round, draw_stopping)
