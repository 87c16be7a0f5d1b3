"""The figures of a boosting study. An import registers a figure, at that position in the report."""

# isort: off
from simcli.report.figures import FigureSpec
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.comparison_settings import get_comparison
from simcli.studies.boosting.figures.comparison_measure import MAIN_FIGURES

from simcli.studies.boosting.figures.paths import draw_paths, draw_excess_paths, draw_training
from simcli.studies.boosting.figures.trends import draw_excess, draw_best_round
from simcli.studies.boosting.figures.contrasts import draw_contrasts
from simcli.studies.boosting.figures.window import draw_window
from simcli.studies.boosting.figures.trends import draw_stopping
from simcli.studies.boosting.figures.regions import draw_regions
from simcli.studies.boosting.figures.probabilities import draw_log_loss, draw_brier
from simcli.studies.boosting.figures.probabilities import draw_calibration
from simcli.studies.boosting.figures.margins import draw_margins
from simcli.studies.boosting.figures.bias_variance import draw_bias_variance
from simcli.studies.boosting.figures.measure_curves import list_measure_figures
from simcli.studies.boosting.figures.paths import draw_majority, draw_cost, draw_bound
from simcli.studies.boosting.figures.paths import draw_convergence


def list_figures(results: BoostingResults) -> dict[str, FigureSpec]:
    """Return every figure by file stem, whether or not `results` has data for it."""
    figures = []
    for value in globals().values():
        if isinstance(value, FigureSpec):
            figures.append(value)
        elif value is list_measure_figures:
            names = {figure.name for figure in figures}  # a dedicated figure has precedence
            figures += [item for item in list_measure_figures(results) if item.name not in names]
    if get_comparison(results.entries).measure != "pe":
        figures += MAIN_FIGURES
    return {figure.name: figure for figure in figures}
