"""A contour plot of the excess error over the sample size and the round."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.patheffects import withStroke

from simcli.arrays import Floats
from simcli.report.canvas import Canvas
from simcli.report.facets import arrange_facets
from simcli.report.figures import define_figure
from simcli.report.style import scale_size
from simcli.studies.boosting.figures.paths import ROUND_LABEL, get_cell_keys
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.window import EXCESS_LEVELS

BINS_PER_DECADE = 12  # of rounds, which are averaged because the mean error oscillates
GUIDE_EXPONENTS = {r"$\sqrt{n}$": 0.5, "$n$": 1, "$n^2$": 2}
DOT_STYLE: dict[str, Any] = {"marker": "o", "ls": "", "color": "black", "mec": "white", "mew": 0.5}


def _select_cells_with_several_sizes(results: BoostingResults) -> Any:
    cells = results.summary.query("n < inf and rounds > 1 and min_excess > 1e-10")
    combinations = cells["cell"].map(lambda cell: results.entries[cell].combination)
    return cells[cells.groupby(combinations)["n"].transform("nunique") > 1]


def _smooth_excess(path: Any, bayes_error: float, log_rounds: Floats) -> Floats:
    """Return the binned mean excess error of `path`, interpolated at the base-10 `log_rounds`."""
    logs = np.log10(path["round"])
    means = path.assign(log=logs).groupby(np.rint(logs * BINS_PER_DECADE))[["log", "pe"]].mean()
    excess = np.interp(log_rounds, means["log"], means["pe"] - bayes_error)
    return np.asarray(np.maximum(excess, 1e-12))


def _draw_guide(ax: Axes, label: str, exponent: float) -> None:
    """Draw the line t = n^`exponent`, if enough of it is within the axes."""
    min_n, max_n = ax.get_xlim()
    ends = np.array([min_n, min(max_n, ax.get_ylim()[1] ** (1 / exponent))])
    if ends[1] > 1.3 * min_n:
        outline = withStroke(linewidth=scale_size(1.6), foreground="white")
        style: dict[str, Any] = {"path_effects": [outline], "color": "black"}
        ax.plot(ends, ends**exponent, linewidth=scale_size(0.6), **style)
        n = ends[0] ** 0.4 * ends[1] ** 0.6
        ax.annotate(
            label, (n, n**exponent), (0, 2), textcoords="offset points", ha="right", **style
        )


@define_figure(_select_cells_with_several_sizes)
def draw_window(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean excess error by sample size and round. Light regions are good stopping times.

    Lines are t = √n, n and n², and dots mark the best round at each sample size. The contours are
    interpolated between those sizes, and smoothed over adjacent rounds.
    """
    # A constant color key gives each combination its own panel.
    cells, keys = canvas.labels.merge_keys(cells.assign(constant=0), get_cell_keys(results))
    facets = arrange_facets(cells, [key for key in keys if key != "n"], canvas.labels, "constant")
    titles = [title for title, _ in facets]
    axes = canvas.create_panels(titles, "Sample size $n$", ROUND_LABEL, log="xy", share="")
    paths = results.path.groupby("cell")
    max_excess = (cells["cell"].map(paths["pe"].max()) - cells["bayes_error"]).max()
    bounds = np.array([1e-12, *EXCESS_LEVELS, 0.5, 1])
    first, last = bounds.searchsorted([cells["min_excess"].min(), max_excess])
    levels = bounds[max(first - 1, 0) : last + 1]
    # The contours interpolate the logarithm of the excess error, which is nearly linear.
    log_levels = np.log(levels)
    colormap = mpl.colormaps[mpl.rcParams["image.cmap"]]
    norm = BoundaryNorm(log_levels, colormap.N)
    for ax, (_, (curve,)) in zip(axes, facets, strict=False):
        rows = curve.rows.sort_values("n")
        log_lengths = np.log10(rows["rounds"].to_numpy(float))
        log_rounds = np.union1d(np.arange(0, log_lengths.max(), 0.5 / BINS_PER_DECADE), log_lengths)
        excess = [
            _smooth_excess(paths.get_group(cell), bayes_error, log_rounds)
            for cell, bayes_error in zip(rows["cell"], rows["bayes_error"], strict=True)
        ]
        rounds = 10 ** np.minimum(log_rounds[:, None], log_lengths)  # a column ends with its path
        n = np.broadcast_to(rows["n"], rounds.shape)
        contours = ax.contourf(n, rounds, np.log(excess).T, log_levels, cmap=colormap, norm=norm)
        ax.plot(rows["n"], rows["best_round"], clip_on=False, zorder=4, **DOT_STYLE)
        canvas.add_legend_entry("Best round", **DOT_STYLE)
        ax.set(xlim=rows["n"].iloc[[0, -1]], ylim=(1, rows["rounds"].max()))
        for label, exponent in GUIDE_EXPONENTS.items():
            _draw_guide(ax, label, exponent)
    colorbar = canvas.figure.colorbar(contours, ax=axes, label="Excess error", aspect=25, pad=0.03)
    tick_labels = [f"{level:.6f}".rstrip("0").rstrip(".") for level in levels]
    colorbar.set_ticks(list(log_levels), labels=tick_labels)
