"""Figures of a boosting study against the sample size, or against a swept key where n is fixed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from simcli.report.canvas import Canvas
from simcli.report.facets import Curve, find_varying_keys, is_numeric
from simcli.report.figures import define_figure
from simcli.report.formatting import format_interval
from simcli.report.style import REFERENCE_STYLE, scale_size
from simcli.studies.boosting.figures.labels import BoostingLabels
from simcli.studies.boosting.figures.paths import (
    compute_band_half_width,
    get_cell_keys,
    mask_nonpositive,
)
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.rates import INTERVAL_SUFFIXES

MIN_EXCESS = 1e-10  # a smaller excess error is the rounding error of a perfect fit
# Above these limits, the exponents' labels would cover the data. The report's table has them all.
MAX_RATE_LABELS = 5
MAX_PANELS_WITH_RATE_LABELS = 9
MAX_EXPONENT_INTERVAL_WIDTH = 2  # a wider one is uninformative, and its band fills the panel
DODGE_POINTS = 2.2  # the horizontal distance between the error bars of adjacent curves


class Trend(NamedTuple):
    """One curve, with its x values."""

    ax: Axes
    curve: Curve
    rows: pd.DataFrame  # with finite n, in the order of `x`
    x: Any
    dodge: float  # the horizontal offset, in units of `DODGE_POINTS`
    is_connected: bool  # False for categories, which have no order


def _select_finite_sizes(table: pd.DataFrame) -> pd.DataFrame:
    return table[np.isfinite(table["n"])] if len(table) else table


def iter_trends(
    canvas: Canvas,
    table: pd.DataFrame,
    keys: list[str],
    y_label: str,
    color_key: str | None = None,
    *,
    is_log_y: bool = True,
) -> Iterator[Trend]:
    """Create the panels. The x axis is n if that varies, or else the key with the most values."""
    table, keys = canvas.labels.merge_keys(_select_finite_sizes(table), keys)
    varying_keys = [key for key in find_varying_keys(table, keys) if key != color_key]
    x_key = "n"
    x_label = "Sample size $n$"
    if varying_keys and "n" not in varying_keys:
        x_key = max(varying_keys, key=lambda key: table[key].nunique())
        x_label = canvas.labels.format_key(x_key, keys) if is_numeric(table[x_key]) else ""
    is_ordered = is_numeric(table[x_key])
    values = list(table[x_key].drop_duplicates())
    is_log_x = x_key == "n" or (is_ordered and 0 < 30 * min(values) < max(values))
    other_keys = [key for key in keys if key != x_key]
    log = ("x" if is_log_x else "") + ("y" if is_log_y else "")
    for ax, curves in canvas.create_facets(
        table, other_keys, x_label, y_label, color_key=color_key, markers=True, log=log
    ):
        if x_key == "n":
            canvas.suggest_x_ticks(values)
        if not is_ordered:
            names = [canvas.labels.format_value(x_key, value) for value in values]
            ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
            ax.set_xlim(-0.5, len(names) - 0.5)
        for index, curve in enumerate(curves):
            rows = curve.rows.sort_values(x_key) if is_ordered else curve.rows
            x = rows[x_key] if is_ordered else rows[x_key].map(values.index)
            yield Trend(ax, curve, rows, x, index - (len(curves) - 1) / 2, is_ordered)


def draw_points(trend: Trend, y: Any, error: Any, **style: Any) -> None:
    """Plot `y` with error bars, offset horizontally so that no two curves' bars overlap."""
    ax = trend.ax
    if "color" not in style:
        style = trend.curve.style | style
    if ax.get_yscale() == "log":
        y = mask_nonpositive(y)
    bars = ax.errorbar(trend.x, y, error, elinewidth=scale_size(0.8), **style)
    if not trend.is_connected:
        bars.lines[0].set_linestyle("none")
    inches = trend.dodge * scale_size(DODGE_POINTS) / 72
    for artist in bars.get_children():
        artist.set_transform(ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans))


def get_oracle_style() -> dict[str, Any]:
    return {**REFERENCE_STYLE, "marker": "o", "mfc": "white", "mew": 0.7, "ms": scale_size(3.5)}


def _draw_oracle(canvas: Canvas, trend: Trend) -> None:
    rows = trend.rows
    style = get_oracle_style()
    half_width = compute_band_half_width(rows["oracle_excess_error"], rows["oracle_pe_se"])
    draw_points(trend, rows["oracle_pe"] - rows["bayes_error"], half_width, zorder=1.5, **style)
    canvas.add_legend_entry("Oracle", **style)
    canvas.add_caption_note(
        "The oracle stops each replicate at its own best round, a lower bound for every rule."
    )


def _select_cells_with_excess(results: BoostingResults) -> Any:
    summary = _select_finite_sizes(results.summary)
    return summary[np.fmax(summary["min_excess"], summary["min_excess_high"]) > MIN_EXCESS]


@define_figure(_select_cells_with_excess)
def draw_excess(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The minimum over rounds of the mean prediction error, minus the Bayes error."""
    trends = list(iter_trends(canvas, cells, get_cell_keys(results), "Minimum excess error"))
    for trend in trends:
        value, low, high = (trend.rows[f"min_excess{suffix}"] for suffix in INTERVAL_SUFFIXES)
        is_bound = low == 0
        draw_points(trend, value.mask(is_bound), [(value - low).abs(), high - value])
        if (low > 0).any():
            canvas.add_caption_note("Bars are 95% confidence intervals.")
        if is_bound.any():
            bound = high.where(is_bound)
            draw_points(trend, bound, bound / 3, uplims=True, fmt="_", color=trend.curve.color)
            canvas.add_caption_note("An arrow marks an upper bound.")
        if len(trends) == len(canvas.axes) and (trend.rows["rounds"] > 1).any():
            if not trend.curve.label:
                canvas.add_legend_entry("Best common round", **trend.curve.style)
            _draw_oracle(canvas, trend._replace(rows=trend.rows.mask(is_bound, axis=0), dodge=1))
    _draw_power_laws(results, canvas, trends, "excess")


def _select_paths_if_n_varies(results: BoostingResults) -> Any:
    cells = _select_finite_sizes(results.summary).query("rounds > 1")
    return cells if cells["n"].nunique() > 1 else []


@define_figure(_select_paths_if_n_varies)
def draw_best_round(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The round that minimises the mean prediction error."""
    trends = list(iter_trends(canvas, cells, get_cell_keys(results), "Best round"))
    for trend in trends:
        best, low, high = (trend.rows[f"best_round{suffix}"] for suffix in INTERVAL_SUFFIXES)
        draw_points(trend, best, [best - low, high - best])
        if (low < high).any():
            canvas.add_caption_note("Bars span the rounds that are not significantly different.")
        if not trend.rows["minimum_reached"].all():
            style: dict[str, Any] = {"linestyle": "none", "mfc": "white"}
            draw_points(trend, best.mask(trend.rows["minimum_reached"]), None, zorder=3, **style)
            canvas.add_legend_entry("Minimum not reached", color="0.35", marker="o", **style)
            canvas.add_caption_note("At a hollow marker, a longer path might have a lower minimum.")
    _draw_power_laws(results, canvas, trends, "round")


def _select_stopping_rows(results: BoostingResults) -> Any:
    """Return the rows of stopping.csv with a positive excess error, and their cells' oracles."""
    table = results.table("stopping")
    if table.empty:
        return table
    columns = ["cell", "bayes_error", "oracle_pe", "oracle_pe_se", "oracle_excess_error"]
    table = table.merge(results.summary[columns], on="cell")
    return table[mask_nonpositive(table["pe"] - table["bayes_error"]).notna()]


@define_figure(_select_stopping_rows)
def draw_stopping(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The excess error under each stopping rule, with bars of ± two standard errors."""
    keys = [*get_cell_keys(results), "rule"]
    last_trends = {}  # by panel
    for trend in iter_trends(canvas, table, keys, "Excess error", color_key="rule"):
        half_width = compute_band_half_width(trend.rows["excess_error"], trend.rows["pe_se"])
        draw_points(trend, trend.rows["pe"] - trend.rows["bayes_error"], half_width)
        last_trends[trend.ax] = trend
    for trend in last_trends.values():
        _draw_oracle(canvas, trend._replace(dodge=trend.dodge + 1))


def _draw_power_laws(
    results: BoostingResults, canvas: Canvas, trends: list[Trend], prefix: str
) -> None:
    """Draw each trend's power law from the columns `<prefix>_*` of rates.csv, with its label."""
    rates = results.table("rates")
    if f"{prefix}_exponent_from" not in rates:
        return
    combinations = results.summary["cell"].map(lambda cell: results.entries[cell].combination)
    rate_by_combination = dict(zip(combinations.unique(), rates.to_dict("records"), strict=True))
    labels: dict[Axes, list[Line2D]] = {}
    for ax, curve, rows, *_ in trends:
        if rows["n"].nunique() < 2:
            continue
        rate = rate_by_combination[results.entries[rows["cell"].iloc[0]].combination]
        interval_width = rate[f"{prefix}_exponent_high"] - rate[f"{prefix}_exponent_low"]
        if interval_width < MAX_EXPONENT_INTERVAL_WIDTH:
            text = _draw_power_law(canvas, ax, curve, rate, prefix)
        elif rate.get(f"{prefix}_trend") == "levels off":
            text = "levels off"
        else:
            continue
        labels.setdefault(ax, []).append(Line2D([], [], color=curve.color, label=text))
    for ax, lines in labels.items():
        if len(lines) <= MAX_RATE_LABELS and len(canvas.axes) <= MAX_PANELS_WITH_RATE_LABELS:
            canvas.add_corner_labels(ax, lines, at_bottom=prefix == "excess")


def _draw_power_law(canvas: Canvas, ax: Axes, curve: Curve, rate: Any, prefix: str) -> str:
    """Draw the fitted line, in a band of the slopes in its interval, and return its label."""
    exponent, low, high = (rate[f"{prefix}_exponent{suffix}"] for suffix in INTERVAL_SUFFIXES)
    n_range = [rate[f"{prefix}_exponent_{end}"] for end in ("from", "to")]
    n = np.geomspace(n_range[0], n_range[1], 3)
    y = rate[f"{prefix}_coefficient"] * n**exponent
    band_factor = np.exp((high - exponent) * abs(np.log(n / n[1])))
    ax.plot(n, y, color=curve.color, lw=scale_size(3.5), alpha=0.25, solid_capstyle="butt")
    ax.fill_between(n, y / band_factor, y * band_factor, color=curve.color, alpha=0.12, lw=0)
    canvas.add_caption_note(
        "A thick line is a power law in n, over the sample sizes that it fits. The shading and "
        "the parentheses give the 95% confidence interval of its exponent."
    )
    assert isinstance(canvas.labels, BoostingLabels)
    sizes = r" \leq n \leq ".join(map(canvas.labels.format_size, n_range))
    estimate, _, limits = format_interval(exponent, low, high, max_decimals=2).partition(" ")
    return f"$n^{{{estimate}}}$ {limits.replace('-', '−')}, ${sizes}$"
