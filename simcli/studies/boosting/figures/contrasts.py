"""The figure of contrasts.csv: each method minus the baseline, by selection."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simcli.report.canvas import Canvas
from simcli.report.facets import wrap_label
from simcli.report.figures import define_figure
from simcli.report.style import MARKERS, REFERENCE_STYLE, get_categorical_colors, scale_size
from simcli.studies.boosting.figures.labels import MATHTEXT
from simcli.studies.boosting.report import labels
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.comparisons import select_baseline_contrasts
from simcli.studies.boosting.statistics.selections import BEST, ORACLE, get_comparison_measure

MAX_METHODS = 20  # in a panel
ROW_HEIGHT = 0.7  # the fraction of the distance between two methods that their selections fill
MARKER_PITCH = 7  # the minimum vertical distance between two markers, in points
LABEL_LINES = 5  # the height of a panel's title and x axis, in lines of text


def _select_contrasts(results: BoostingResults) -> Any:
    table = select_baseline_contrasts(results)
    if table.empty:
        return table
    if (results.summary["rounds"] == 1).all():  # every selection is then the same
        table = table[~table["selection"].isin([BEST, ORACLE])]
    return table[np.isfinite(table["difference"])]


@define_figure(_select_contrasts)
def draw_contrasts(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """Each method minus the baseline on the same samples, with 95% confidence intervals.

    A filled marker is significant at 5% by Holm's test. The intervals are not corrected.
    """
    measure = get_comparison_measure(results)
    side = "Right" if measure.greater_is_better else "Left"
    canvas.add_caption_note(f"{side} of the dashed line, a method is better than the baseline.")
    if len(table) < select_baseline_contrasts(results)["selection"].isin(table["selection"]).sum():
        canvas.add_caption_note("A difference that is not finite is omitted.")
    panels = [rows for _, rows in table.groupby("other_cell")]
    titles, names = zip(*(_name_panel(results, canvas, rows) for rows in panels), strict=True)
    share = "y" if all(list(item.values()) == list(names[0].values()) for item in names) else ""
    x_label = wrap_label(f"Difference in {measure.get_noun()}")
    axes = canvas.create_panels(titles, x_label, "", share=share)
    selections = list(table["selection"].unique())
    for ax, rows, panel_names in zip(axes, panels, names, strict=False):
        cells = list(panel_names)[:MAX_METHODS]
        if len(cells) < len(panel_names):
            canvas.add_caption_note(f"A panel shows its first {MAX_METHODS} methods.")
        ax.axvline(0, zorder=1, **REFERENCE_STYLE)
        ax.set_yticks(range(len(cells)), [panel_names[cell] for cell in cells])
        ax.set_ylim(len(cells) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
        ax.xaxis.set_major_locator(MaxNLocator(3 if len(axes) > 2 else 4))
        for index in range(1, len(cells), 2):
            ax.axhspan(index - 0.5, index + 0.5, color="0.95", lw=0, zorder=0)
        for index, selection in enumerate(selections):
            selected = rows[(rows["selection"] == selection) & rows["cell"].isin(cells)]
            offset = ROW_HEIGHT * ((index + 0.5) / len(selections) - 0.5)
            colors = get_categorical_colors()
            style = {"color": colors[index % len(colors)], "marker": MARKERS[index % len(MARKERS)]}
            _draw_intervals(ax, selected, selected["cell"].map(cells.index) + offset, style)
            canvas.add_legend_entry(labels.format_selection(results, selection, MATHTEXT), **style)
    marker_count = min(max(map(len, names)), MAX_METHODS) * max(len(selections), 2)
    points = scale_size(MARKER_PITCH) * marker_count + LABEL_LINES * rcParams["font.size"]
    canvas.set_min_panel_height(points / 72)


def _name_panel(
    results: BoostingResults, canvas: Canvas, rows: pd.DataFrame
) -> tuple[str, dict[int, str]]:
    """Return the title for `rows` of one baseline, and the name of each other cell."""
    baseline = int(rows["other_cell"].iloc[0])
    cells = list(dict.fromkeys(rows["cell"]))
    varied_keys, shared_keys = labels.split_swept_keys(results, [baseline, *cells])
    setting = [
        labels.format_cell_name(results, baseline, shared_keys, MATHTEXT),
        canvas.labels.format_setting("n", rows["n"].iloc[0], []),
    ]
    baseline_name = labels.format_cell_name(results, baseline, varied_keys, MATHTEXT)
    title = f"{', '.join(filter(None, setting))}\nBaseline: {baseline_name}"
    return title, {
        cell: labels.format_cell_name(results, cell, varied_keys, MATHTEXT) for cell in cells
    }


def _draw_intervals(ax: Axes, rows: pd.DataFrame, y: Any, style: dict[str, Any]) -> None:
    """Plot the differences in `rows` at the heights `y`. An unbounded interval has no bar."""
    limits = rows[["difference_low", "difference_high"]].replace([-np.inf, np.inf], np.nan)
    ax.hlines(y, *limits.to_numpy().T, color=style["color"], lw=scale_size(0.9))
    for is_significant, face_color in ((True, style["color"]), (False, "white")):
        mask = rows["significant"] == is_significant
        marker_style: Any = {
            "linestyle": "none",
            "mfc": face_color,
            "mew": 0.8,
            "ms": scale_size(4),
        }
        ax.plot(rows["difference"][mask], y[mask], zorder=3, **style, **marker_style)
