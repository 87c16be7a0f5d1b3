"""The figures of a routing study. Each function's name is the figure's, and its docstring the
caption.
"""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from simcli.report.canvas import Canvas
from simcli.report.figures import define_figure
from simcli.report.style import REFERENCE_STYLE
from simcli.runner import Results
from simcli.studies.routing.cell import RoutingCell

type PlotOptions = dict[str, Any]
DOTTED = (0, (1, 1.2))


@define_figure()
def draw_bounds(results: Results[RoutingCell], canvas: Canvas, cells: Any) -> None:
    """Both certified bounds on the minimum congestion, by round, averaged over replicates.

    The upper bound is the congestion of the flow so far, and the lower bound is the best that any
    edge lengths have certified. The experts method must end below its triangle (Claim 2).
    """
    summary = cells.set_index("cell")
    panels = canvas.create_facets(
        results.path, results.swept_keys, "Round $t$", "Congestion", log="x", share="x"
    )
    canvas.add_legend_entry("Upper bound", color="black")
    canvas.add_legend_entry("Lower bound", color="black", linestyle=DOTTED)
    for ax, curves in panels:
        for curve in curves:
            rows = curve.rows
            cell = summary.loc[rows["cell"].iloc[0]]
            line_options: PlotOptions = {
                "color": curve.color,
                "marker": "o",
                "markevery": [-1],
                "markersize": 2,
            }
            ax.plot(rows["round"], rows["congestion"], **line_options)
            ax.plot(rows["round"], rows["lower_bound"], linestyle=DOTTED, **line_options)
            if np.isfinite(cell["optimum"]):
                ax.axhline(cell["optimum"], **REFERENCE_STYLE, zorder=1, label="Optimum $C^*$")
            if np.isfinite(cell.get("congestion_bound", np.nan)):
                marker_options: PlotOptions = {
                    "marker": "v",
                    "linestyle": "",
                    "markerfacecolor": "none",
                }
                ax.plot(
                    cell["rounds"], cell["congestion_bound"], color=curve.color, **marker_options
                )
                canvas.add_legend_entry("Claim 2's bound", color="black", **marker_options)


@define_figure()
def draw_gap(results: Results[RoutingCell], canvas: Canvas, cells: Any) -> None:
    """The relative gap between the mean upper and lower bounds, by round."""
    label = "Upper bound / lower bound $-$ 1"
    for ax, curves in canvas.create_facets(
        results.path, results.swept_keys, "Round $t$", label, log="xy"
    ):
        for curve in curves:
            gaps = (curve.rows["congestion"] / curve.rows["lower_bound"] - 1).clip(lower=1e-9)
            ax.plot(curve.rows["round"], gaps, "o-", color=curve.color, markevery=[-1], ms=2)


@define_figure()
def draw_rounding(results: Results[RoutingCell], canvas: Canvas, cells: Any) -> None:
    """The fraction of randomised roundings whose congestion reaches each level, and its bound.

    The bound is Bernstein's inequality for each edge, summed over the edges. Triangles show
    the mean congestion of the fractional flow, and of the best rounding after repair.
    """
    summary = cells.set_index("cell")
    label = r"$\Pr(\mathrm{congestion} \geq c)$"
    panels = canvas.create_facets(
        results.table("rounding"), results.swept_keys, "Congestion $c$", label, log="y", share="y"
    )
    canvas.add_legend_entry("Roundings", color="black")
    canvas.add_legend_entry("Tail bound", **{**REFERENCE_STYLE, "color": "black"})
    y_min = 1e-3
    for ax, curves in panels:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        transform = ax.get_xaxis_transform()
        for index, curve in enumerate(curves):
            rows = curve.rows
            cell = summary.loc[rows["cell"].iloc[0]]
            observed = rows[rows["share"] > 0]
            levels, shares = observed[["level", "share"]].to_numpy().T
            ax.step([*levels, levels[-1]], [*shares, 1e-30], color=curve.color)
            # Methods that reach the same congestion have the same bound, so their dashes alternate.
            dashes = (4 * index, (4, 4 if len(curves) == 2 else 2))
            ax.plot(rows["level"], rows["tail_bound"], color=curve.color, lw=0.8, ls=dashes)
            y_min = min(y_min, shares[-1] / 2)
            for column, name, face_colour in (
                ("congestion", "Fractional", "none"),
                ("repaired_congestion", "Repaired", None),
            ):
                marker_options: PlotOptions = {
                    "marker": "^",
                    "linestyle": "",
                    "markerfacecolor": face_colour,
                }
                y = 0.025 + 0.04 * index
                ax.plot(cell[column], y, color=curve.color, transform=transform, **marker_options)
                canvas.add_legend_entry(name, color="black", **marker_options)
    for ax, _ in panels:
        ax.set_ylim(y_min, 1.5)


FIGURES = (draw_bounds, draw_gap, draw_rounding)
