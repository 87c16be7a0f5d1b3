"""Figures of the class probabilities that a fit estimates."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simcli.report.canvas import Canvas
from simcli.report.facets import Curve
from simcli.report.figures import define_figure
from simcli.report.formatting import format_ranges
from simcli.report.style import REFERENCE_STYLE, scale_size
from simcli.studies.boosting.figures.paths import (
    ReferenceLines,
    compute_band_half_width,
    draw_mean,
    draw_reference_lines,
    get_cell_keys,
    iter_round_curves,
    mask_nonpositive,
    select_cells_with,
)
from simcli.studies.boosting.measures.proper_scores import CLIP_COLUMN
from simcli.studies.boosting.results import BoostingResults

MAX_DOT_AREA = 90  # in square points, for a bin of mass 1
BAR_SPACING = 0.035  # between the bars that mark infinite values, as a fraction of a panel's height


def draw_curves(
    results: BoostingResults,
    canvas: Canvas,
    cells: Any,
    name: str,
    y_label: str,
    log: str,
    error: str = "error",
) -> list[tuple[Axes, Any, int]]:
    """Plot the measure `name` by round, with a band from `<name>_<error>`, and its Bayes risk.

    Return the axes, the color and the cell of each curve.
    """
    drawn_curves = []
    bayes_risks: ReferenceLines = {}
    bar_counts = Counter[Axes]()
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, y_label, log):
        drawn_curves.append((ax, curve.color, row["cell"]))
        half_width = compute_band_half_width(path[f"{name}_{error}"], path[f"{name}_se"])
        if np.isinf(half_width).any():
            note = "A curve without a band has an unbounded error; set log_loss.clip."
            canvas.add_caption_note(note)
            half_width = np.where(np.isinf(half_width), np.nan, half_width)
        values = path[name]
        mean = mask_nonpositive(values) if "y" in log else values.where(np.isfinite(values))
        low = (mean - half_width).clip(lower=mean / 10 if "y" in log else None)
        if mean.count():
            draw_mean(canvas, ax, curve, path["round"], mean, low, mean + half_width)
        if mean.count() == 1 < len(mean):  # a line through one point is invisible
            ax.plot(path["round"], mean, ".", color=curve.color, clip_on=False)
        if row.get(f"bayes_{name}", 0) > row.get(f"bayes_{name}_tolerance", 0):
            bayes_risks.setdefault(ax, {})[row[f"bayes_{name}"]] = curve.color
        if (values == np.inf).any():
            bar_counts[ax] += 1
            _draw_infinite_bar(canvas, ax, curve, path["round"], values == np.inf, bar_counts[ax])
    if bayes_risks:
        draw_reference_lines(canvas, bayes_risks, "True probabilities")
    if bar_counts:
        for ax in canvas.axes:  # leave space for the bars above the curves
            ax.margins(y=0.08 + 1.3 * BAR_SPACING * max(bar_counts.values()))
    return drawn_curves


def _draw_infinite_bar(
    canvas: Canvas, ax: Axes, curve: Curve, rounds: Any, is_infinite: Any, position: int
) -> None:
    """Mark the `rounds` at which `is_infinite`, in the `position`-th row from the top of `ax`."""
    style: Any = {"marker": "^", "ms": scale_size(4.5), "linewidth": scale_size(2)}
    canvas.add_legend_entry("Infinite", color="0.35", **style)
    canvas.add_caption_note("A bar along the top spans the rounds at which a mean is infinite.")
    style |= {"markevery": [is_infinite.argmax()], "transform": ax.get_xaxis_transform()}
    height = np.where(is_infinite, 1 - BAR_SPACING * position, np.nan)
    if len(rounds) == 1:  # a classifier without rounds spans the whole axis
        rounds = np.array([1, ax.get_xlim()[1]])
    ax.plot(rounds, np.broadcast_to(height, len(rounds)), color=curve.color, **style)


@define_figure(lambda results: select_cells_with(results, "log_loss", pd.notna))
def draw_log_loss(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean log loss of the estimated probabilities, by round."""
    y_label = r"Log loss $\mathrm{E}[-\log\,\hat p(Z \mid X)]$"
    draw_curves(results, canvas, cells, "log_loss", y_label, "xy")
    if CLIP_COLUMN in cells:
        for clip, rows in cells[cells[CLIP_COLUMN] > 0].groupby(CLIP_COLUMN):
            note = f"Estimates are clipped to [{clip:g}, 1 − {clip:g}]"
            if len(rows) < len(cells):
                note += f" in cells {format_ranges(list(rows['cell']))}"
            canvas.add_caption_note(f"{note}.")


@define_figure(lambda results: select_cells_with(results, "brier"))
def draw_brier(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean Brier score of the estimated probabilities, by round. Y is (Z + 1)/2."""
    draw_curves(results, canvas, cells, "brier", r"Brier score $\mathrm{E}[(\hat p - Y)^2]$", "x")


@define_figure(lambda results: results.table("calibration"))
def draw_calibration(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The true against the estimated probability of Z = +1, as means over bins of the estimate.

    Bars are ± two standard errors, and a dot's area increases with the bin's probability mass.
    A calibrated fit lies on the diagonal.
    """
    labels = r"Estimated probability $\hat p$", "True probability $p$"
    keys = [*get_cell_keys(results), "round"]
    table = table[table["mass"] > 0]
    for ax, curves in canvas.create_facets(table, keys, *labels, color_key="round", square=True):
        ax.plot([0, 1], [0, 1], zorder=1, **REFERENCE_STYLE)
        ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), aspect="equal")
        for curve in curves:
            x, y, error, mass = curve.rows[["estimate", "truth", "truth_se", "mass"]].to_numpy().T
            ax.errorbar(
                x, y, 2 * error, color=curve.color, lw=scale_size(0.8), elinewidth=scale_size(0.6)
            )
            areas = scale_size(1) ** 2 * (2 + MAX_DOT_AREA * mass)
            ax.scatter(x, y, areas, color=curve.color, lw=0, zorder=3)
