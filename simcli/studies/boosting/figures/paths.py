"""Figures of a boosting study against the round. `cells` is a subset of the summary's rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simcli.distribution import Distribution
from simcli.report.canvas import Canvas
from simcli.report.facets import Curve
from simcli.report.figures import define_figure
from simcli.report.style import REFERENCE_STYLE, scale_size
from simcli.studies.boosting.results import BoostingResults

type ReferenceLines = dict[Axes, dict[float, Any]]  # by panel and y value, the color of its curve

ROUND_LABEL = "Round $t$"
DOTTED_STYLE: dict[str, Any] = {**REFERENCE_STYLE, "linestyle": (0, (1, 1.5))}
ENDING_STYLE: dict[str, Any] = {"marker": "|", "ms": 9, "mew": 1.3, "linestyle": "none"}
ENDING_LABELS = {
    "no error": "Paths ended: a hypothesis made no error",
    "no edge": "Paths ended: a hypothesis had no edge",
}
SINGLE_ROUND_NOTE = "A horizontal line is a classifier that is not fitted in rounds."


def get_cell_keys(results: BoostingResults) -> list[str]:
    """Return the columns that identify a cell, without `sample_sizes` if it duplicates `n`."""
    summary = results.summary
    keys = [k for k in results.swept_keys if k != "sample_sizes" or any(summary[k] != summary["n"])]
    return [*keys, "n"]


def mask_nonpositive(values: Any) -> Any:
    """Replace with NaN the `values` that are infinite, or at most 0 up to rounding error."""
    return values.where((values > 1e-12) & (values < np.inf))


def select_cells_with(
    results: BoostingResults, column: str, predicate: Callable[[Any], Any] = np.isfinite
) -> Any:
    """Return the cells in which some value of `column` in path.csv satisfies `predicate`."""
    path = results.path
    cell_indices = path["cell"][predicate(path[column])] if column in path else []
    return results.summary[results.summary["cell"].isin(cell_indices)]


def _select_if_any_has_rounds(cells: pd.DataFrame) -> Any:
    return cells if (cells["rounds"] > 1).any() else cells[:0]


def iter_round_curves(
    results: BoostingResults, canvas: Canvas, cells: pd.DataFrame, y_label: str, log: str = "x"
) -> Iterator[tuple[Axes, Curve, Any, pd.DataFrame]]:
    """Create the panels, and yield each cell's axes, curve, summary row and rows of path.csv."""
    paths = results.path.groupby("cell")
    # Different distributions need different ranges on a linear y axis.
    share = "xy" if "y" in log or cells["bayes_error"].nunique() == 1 else "x"
    keys = get_cell_keys(results)
    for ax, curves in canvas.create_facets(cells, keys, ROUND_LABEL, y_label, log=log, share=share):
        ax.set_xlim(0.93, max(1.07 * cells["rounds"].max(), 3))
        for curve in curves:
            for _, row in curve.rows.iterrows():
                yield ax, curve, row, paths.get_group(row["cell"])


def compute_band_half_width(error: Any, standard_error: Any) -> Any:
    """Return two standard errors plus all other errors. `error` includes one standard error."""
    return error + standard_error.fillna(0)


def draw_mean(
    canvas: Canvas, ax: Axes, curve: Curve, rounds: Any, mean: Any, low: Any, high: Any
) -> None:
    """Plot `mean` against `rounds`, with a confidence band from `low` to `high`."""
    band_style: dict[str, Any] = {"color": curve.color, "alpha": 0.2, "lw": 0}
    if high.notna().any():
        canvas.add_caption_note("Bands are ± two standard errors, plus all other errors.")
    if len(rounds) == 1:
        canvas.add_caption_note(SINGLE_ROUND_NOTE)
        ax.axhline(mean.iloc[0], color=curve.color, linewidth=scale_size(0.9))
        ax.axhspan(low.iloc[0], high.iloc[0], **band_style)
    else:
        ax.plot(rounds, mean, color=curve.color, linewidth=scale_size(0.9))
        ax.fill_between(rounds, low, high, **band_style)


def draw_reference_lines(canvas: Canvas, lines: ReferenceLines, label: str = "Bayes error") -> None:
    """Draw horizontal `lines`, each in the color of its curve if its panel has several."""
    for ax, colors in lines.items():
        for y, color in colors.items():
            style = REFERENCE_STYLE | ({"color": color} if len(colors) > 1 else {})
            ax.axhline(y, zorder=1, **style)
        ax.autoscale_view(scalex=False)  # or a line just inside the range would lie on the axis
    canvas.add_legend_entry(label, **REFERENCE_STYLE)


def _draw_error(
    canvas: Canvas, ax: Axes, curve: Curve, row: Any, path: pd.DataFrame, *, is_excess: bool
) -> None:
    """Plot a cell's mean prediction error or excess error, and mark its minimum and ending."""
    half_width = compute_band_half_width(path["excess_error"], path["pe_se"])
    if is_excess:
        mean = mask_nonpositive(path["pe"] - row["bayes_error"])
    else:
        mean = path["pe"]
        half_width += row["bayes_error_tolerance"]
    # A band cannot extend to 0 on a logarithmic axis.
    low = (mean - half_width).clip(lower=mean / 10 if is_excess else 0)
    draw_mean(canvas, ax, curve, path["round"], mean, low, mean + half_width)
    if row["rounds"] == 1:
        return
    minimum = mean[path["round"] == row["best_round"]]
    dot_style: dict[str, Any] = {"mec": "white", "mew": 0.5, "zorder": 3, "clip_on": False}
    ax.plot([row["best_round"]], minimum, "o", color=curve.color, ms=scale_size(5), **dot_style)
    canvas.add_caption_note("A dot marks each minimum.")
    if row.get("ended", 0) > 0:
        y = np.interp(row["ended_round"], path["round"], mean)
        ax.plot([row["ended_round"]], [y], color=curve.color, zorder=4, **ENDING_STYLE)
        label = ENDING_LABELS.get(row["ended_by"], "Paths ended")
        canvas.add_legend_entry(label, color="0.2", **ENDING_STYLE)
        canvas.add_caption_note("A vertical tick marks the median round at which paths ended.")


def _compute_nearest_neighbor_error(distribution: Distribution) -> float | None:
    """Return E 2p(1 − p), near which a path ends in d = 1, accurately enough for a plot."""
    if distribution.dimension > 1:
        return None
    nodes, masses = distribution.nodes()
    return float(masses @ (1 - distribution.mean(nodes) ** 2)) / 2


@define_figure(lambda results: _select_if_any_has_rounds(results.summary))
def draw_paths(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean prediction error by round, and the Bayes error."""
    bayes_errors: ReferenceLines = {}
    limits: dict[Axes, set[float]] = {}
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, "Prediction error"):
        _draw_error(canvas, ax, curve, row, path, is_excess=False)
        bayes_errors.setdefault(ax, {})[row["bayes_error"]] = curve.color
        experiment = results.entries[row["cell"]].cell.experiment
        limit = _compute_nearest_neighbor_error(experiment.distribution)
        # The limit is shown only if a path has risen most of the way to it.
        if limit and row["final_pe"] - row["min_pe"] > 0.6 * (limit - row["min_pe"]) > 0:
            limits.setdefault(ax, set()).add(limit)
    for ax in filter(lambda ax: len(bayes_errors[ax]) == 1, limits):
        ax.axhline(min(limits[ax]), zorder=1, label="Nearest neighbour", **DOTTED_STYLE)
        canvas.add_caption_note(
            "In one dimension, a path that overfits rises to the nearest-neighbour rule's error."
        )
    draw_reference_lines(canvas, bayes_errors)


def _select_cells_above_bayes_error(results: BoostingResults) -> Any:
    summary = results.summary
    return _select_if_any_has_rounds(summary[mask_nonpositive(summary["min_excess"]).notna()])


@define_figure(_select_cells_above_bayes_error)
def draw_excess_paths(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean prediction error minus the Bayes error, by round, on logarithmic axes."""
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, "Excess error", "xy"):
        _draw_error(canvas, ax, curve, row, path, is_excess=True)


@define_figure(lambda results: _select_if_any_has_rounds(select_cells_with(results, "train_error")))
def draw_training(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The mean training error (dotted) and prediction error (solid), by round."""
    bayes_errors: ReferenceLines = {}
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, "Error"):
        bayes_errors.setdefault(ax, {})[row["bayes_error"]] = curve.color
        for column, linestyle in (("pe", "-"), ("train_error", DOTTED_STYLE["linestyle"])):
            style = {"color": curve.color, "linestyle": linestyle, "linewidth": scale_size(1)}
            if row["rounds"] == 1:
                canvas.add_caption_note(SINGLE_ROUND_NOTE)
                ax.axhline(path[column].iloc[0], **style)
            else:
                ax.plot(path["round"], path[column], **style)
    canvas.add_legend_entry("Prediction", color="0.2")
    canvas.add_legend_entry("Training", color="0.2", linestyle=DOTTED_STYLE["linestyle"])
    draw_reference_lines(canvas, bayes_errors)


@define_figure(lambda results: select_cells_with(results, "log_population_cost"))
def draw_cost(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The logarithm of the population's exponential cost, averaged over replicates.

    Above 0, a fit has a higher cost than F = 0.
    """
    y_label = r"$\log\,\mathrm{E}\,e^{-Z F^t(X)}$"
    minima = []
    for ax, curve, _, path in iter_round_curves(results, canvas, cells, y_label):
        ax.plot(path["round"], path["log_population_cost"], color=curve.color)
        minima.append((ax, path["log_population_cost"].min()))
    for ax in canvas.axes:
        if ax.get_ylim()[1] > 0:
            shared_axes = ax.get_shared_y_axes().get_siblings(ax)
            lows = [minimum for other_ax, minimum in minima if other_ax in shared_axes]
            depth = max(-min(lows), 0.05)
            ax.set_ylim(-1.05 * depth, max(depth / 2, 2 * max(lows)))


@define_figure(lambda results: select_cells_with(results, "distance_to_bayes"))
def draw_bound(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """Lemma 1: the excess error (solid) is at most the fit's distance from the Bayes function."""
    y_label = "Excess error and its bound"
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, y_label, "xy"):
        ax.plot(path["round"], mask_nonpositive(path["pe"] - row["bayes_error"]), color=curve.color)
        ax.plot(path["round"], mask_nonpositive(path["distance_to_bayes"]), "--", color=curve.color)
    canvas.add_legend_entry(r"$\Vert F^t - F_B \Vert$", color="0.35", linestyle="--")
    canvas.add_legend_entry("Excess error", color="0.35")


@define_figure(
    lambda results: select_cells_with(results, "distance_to_population", lambda x: x > 0)
)
def draw_convergence(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """Proposition 2: at a fixed round, the sample's fit converges to the population's as n grows.

    Where the population's best hypothesis is not unique, the distance need not tend to 0.
    """
    y_label = r"$\Vert F_n^t - F_\infty^t \Vert$"
    for ax, curve, _, path in iter_round_curves(results, canvas, cells, y_label, "xy"):
        ax.plot(path["round"], mask_nonpositive(path["distance_to_population"]), color=curve.color)


def _select_hedge_cells(results: BoostingResults) -> Any:
    return results.summary[results.summary.filter(["premise_rounds"]).count(axis=1) > 0]


@define_figure(_select_hedge_cells)
def draw_majority(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """Claim 1: the mean training error of the majority vote (solid) is at most exp(−γ²t/2).

    That bound (dashed) is drawn while every round of every replicate has an edge of at least γ.
    The exponential cost (dotted) is a bound without that assumption. A curve ends where it is 0.
    """
    for ax, curve, row, path in iter_round_curves(results, canvas, cells, "Training error", "xy"):
        gamma = results.entries[row["cell"]].settings.model_dump()["booster"]["gamma"]
        rounds = path["round"]
        bound = np.exp(-(gamma**2) * rounds / 2).where(rounds <= row["premise_rounds"])
        cost = np.exp(path["log_cost"].clip(upper=1))
        ax.plot(
            rounds, mask_nonpositive(path["train_error"]), color=curve.color, lw=scale_size(0.7)
        )
        ax.plot(rounds, mask_nonpositive(bound), **REFERENCE_STYLE | {"color": curve.color})
        ax.plot(rounds, mask_nonpositive(cost), **DOTTED_STYLE | {"color": curve.color})
    errors = results.path["train_error"][results.path["cell"].isin(cells["cell"])]
    canvas.axes[0].set_ylim(max(np.fmin(mask_nonpositive(errors).min(), 0.1) / 3, 1e-8), 1.3)
    canvas.add_legend_entry(r"$e^{-\gamma^2 t/2}$", **REFERENCE_STYLE)
    canvas.add_legend_entry("Exponential cost", **DOTTED_STYLE)
