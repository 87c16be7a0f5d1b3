"""The decision regions of each method in two dimensions."""

from typing import Any

import pandas as pd

from simcli.report.canvas import Canvas
from simcli.report.facets import arrange_facets
from simcli.report.figures import define_figure
from simcli.studies.boosting.cost_model import estimate_path_cost
from simcli.studies.boosting.figures.decision_plot import DecisionPlot
from simcli.studies.boosting.figures.labels import BoostingLabels
from simcli.studies.boosting.results import BoostingResults

MAX_FITS = 8
MAX_POINTS_PER_PANEL = 300
# No fit is stored, so each panel needs a refit. These limits keep the report fast.
MAX_REFIT_ROUNDS = 3000
MAX_REFIT_SECONDS = 2


def _select_refit_cells(results: BoostingResults) -> pd.DataFrame:
    """Return, for each combination in d = 2, the cell of the largest n that is fast to refit."""
    best_rounds = results.replicates.groupby("cell")["best_round"].first()  # of replicate 0
    cell_by_combination = {}
    for cell in results.summary.sort_values("n", kind="stable")["cell"]:
        entry = results.entries[cell]
        experiment = entry.cell.experiment
        if experiment.dimension != 2 or (entry.cell.series and not results.can_refit(cell)):
            continue
        path_seconds = estimate_path_cost(experiment.method, experiment.point_count, 2).fit.seconds
        seconds = path_seconds * best_rounds[cell] / experiment.method.rounds
        if best_rounds[cell] <= MAX_REFIT_ROUNDS and seconds <= MAX_REFIT_SECONDS:
            cell_by_combination[entry.combination] = cell
    rows = results.summary[results.summary["cell"].isin(cell_by_combination.values())]
    return rows.assign(refit_rounds=rows["cell"].map(best_rounds))[:MAX_FITS]


@define_figure(_select_refit_cells)
def draw_regions(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
    """The decision regions of the first replicate at its best round, with part of its sample."""
    assert isinstance(canvas.labels, BoostingLabels)
    # A constant color key gives each combination its own panel.
    facets = arrange_facets(cells.assign(fit=0), results.swept_keys, canvas.labels, color_key="fit")
    titles = []
    for (name, _), row in zip(facets, cells.itertuples(), strict=True):
        title = f"{name}\n$n = {canvas.labels.format_size(row.n)}$".strip()
        titles.append(f"{title}, round {row.refit_rounds:,}" if row.rounds > 1 else title)
    share = "xy" if cells["bayes_error"].nunique() == 1 else ""
    axes = canvas.create_panels(titles, "$x_1$", "$x_2$", square=True, share=share)
    for ax, cell, rounds in zip(axes, cells["cell"], cells["refit_rounds"], strict=True):
        replicate = results.entries[cell].cell.draw_replicate(0)
        plot = DecisionPlot(replicate)
        plot.draw_function(ax, canvas, replicate.fit_path(rounds).decision_function(plot.grid))
        plot.draw_sample(ax, MAX_POINTS_PER_PANEL)
