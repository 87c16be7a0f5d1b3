"""The figure of the bias and the variance."""

from typing import Any

from simcli.report.canvas import Canvas
from simcli.report.figures import define_figure
from simcli.report.style import scale_size
from simcli.studies.boosting.figures.paths import ROUND_LABEL, get_cell_keys
from simcli.studies.boosting.results import BoostingResults

DODGE_FACTOR = 1.06  # between the rounds at which neighbouring curves are drawn


@define_figure(lambda results: results.table("bias_variance"))
def draw_bias_variance(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The excess error by round, as bias plus variance.

    The bias is the excess error of the replicates' majority vote, and the variance is the rest.
    Bars are 95% confidence intervals for a vote of infinitely many replicates.
    """
    styles: dict[str, Any] = {
        "bias": {"marker": "o", "linestyle": "-"},
        "variance": {"marker": "^", "linestyle": "--", "mfc": "white"},
    }
    keys = get_cell_keys(results)
    for ax, curves in canvas.create_facets(table, keys, ROUND_LABEL, "Excess error", log="x"):
        ax.axhline(0, color="0.8", linewidth=0.6, zorder=0)
        series = [(curve, name) for curve in curves for name in styles]
        for index, (curve, name) in enumerate(series):
            rows = curve.rows
            x = rows["round"] * DODGE_FACTOR ** (index - (len(series) - 1) / 2)
            color = curve.color
            ax.plot(
                x, rows[name], color=color, lw=scale_size(0.9), ms=scale_size(3), **styles[name]
            )
            ax.vlines(x, rows[f"{name}_low"], rows[f"{name}_high"], color=color, lw=scale_size(0.6))
    for name, style in styles.items():
        canvas.add_legend_entry(name.capitalize(), color="0.35", ms=scale_size(3), **style)
