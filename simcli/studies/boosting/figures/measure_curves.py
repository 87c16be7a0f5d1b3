"""The figure `<kind>` of each `ScalarIntegral`, and `measure_<kind>` of each `CurveMeasure`."""

from typing import Any

import pandas as pd

from simcli.report.canvas import Canvas
from simcli.report.facets import wrap_label
from simcli.report.figures import FigureSpec
from simcli.studies.boosting.figures.paths import select_cells_with
from simcli.studies.boosting.figures.probabilities import draw_curves
from simcli.studies.boosting.measures.base import CurveMeasure, ScalarMeasure, list_path_measures
from simcli.studies.boosting.measures.scalar import ScalarIntegral
from simcli.studies.boosting.results import BoostingResults


def list_measure_figures(results: BoostingResults) -> list[FigureSpec]:
    return [_create_figure_spec(measure) for measure in list_path_measures(results)]


def _create_figure_spec(measure: ScalarMeasure) -> FigureSpec:
    name = measure.kind
    error = "se" if isinstance(measure, CurveMeasure) else "error"

    def draw_measure(results: BoostingResults, canvas: Canvas, cells: Any) -> None:
        canvas.add_caption_note(f"The mean of the measure {name}, by round.")
        draw_curves(results, canvas, cells, name, wrap_label(measure.get_title()), "x", error)

    stem = f"measure_{name}"
    if isinstance(measure, ScalarIntegral):
        stem = measure.figure_name or name
    draw_measure.__name__ = f"draw_{stem}"
    return FigureSpec(draw_measure, lambda results: select_cells_with(results, name, pd.notna))
