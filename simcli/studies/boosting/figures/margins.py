"""The figure of the training margins."""

from typing import Any

from simcli.report.canvas import Canvas
from simcli.report.figures import define_figure
from simcli.report.style import scale_size
from simcli.studies.boosting.figures.paths import get_cell_keys
from simcli.studies.boosting.results import BoostingResults


@define_figure(lambda results: results.table("margins"))
def draw_margins(results: BoostingResults, canvas: Canvas, table: Any) -> None:
    """The quantiles of the training margins, averaged over replicates.

    A misclassified point has a negative margin. A mean of quantiles can lie between the values
    that the margins take.
    """
    if table["margin_se"].notna().any():
        canvas.add_caption_note("Bands are ± two standard errors.")
    x_label = "Quantile level $q$"
    y_label = r"Mean $q$-quantile of $z F^t(x) \,/\, \Sigma_s\, \alpha_s$"
    keys = [*get_cell_keys(results), "round"]
    for ax, curves in canvas.create_facets(table, keys, x_label, y_label, color_key="round"):
        ax.axhline(0, color="0.8", linewidth=0.6, zorder=0)
        ax.set(xlim=(-0.01, 1.01), ylim=(-1.05, 1.05))
        for curve in curves:
            level, mean, error = curve.rows[["quantile", "margin", "margin_se"]].to_numpy().T
            ax.plot(level, mean, color=curve.color, linewidth=scale_size(0.9))
            band = mean - 2 * error, mean + 2 * error
            ax.fill_between(level, *band, color=curve.color, alpha=0.2, lw=0)
