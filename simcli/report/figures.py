"""Figure specifications and their rendering. `results` is the `Results` of any study type."""

from collections.abc import Callable, Sized
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
lazy import matplotlib.pyplot as plt

from simcli.errors import InputError
from simcli.report.canvas import Canvas
from simcli.report.style import styled

type DrawFunction = Callable[[Any, Canvas, Any], None]


class FigureSpec(NamedTuple):
    draw: DrawFunction  # of (results, canvas, rows); its docstring is the caption
    select_rows: Callable[[Any], Sized]  # of results; if there are no rows, the figure is omitted

    @property
    def name(self) -> str:
        """The figure's file stem, which is the name of `draw` without the prefix `draw_`."""
        return self.draw.__name__.removeprefix("draw_")

    def build_caption(self, canvas: Canvas) -> str:
        return " ".join(" ".join([self.draw.__doc__ or "", *canvas.caption_notes]).split())


def define_figure(
    select_rows: Callable[[Any], Sized] = lambda results: results.summary,
) -> Callable[[DrawFunction], FigureSpec]:
    """Return a decorator that turns `draw(results, canvas, rows)` into a `FigureSpec`.

    `rows` is `select_rows(results)`. The docstring of `draw` is the caption, and
    `canvas.add_caption_note` appends the sentences that apply to some studies only.
    """
    return lambda draw: FigureSpec(draw, select_rows)


def get_figure_specs(results: Any) -> dict[str, FigureSpec]:
    """Return the figures for which `results` has data, by name."""
    specs = results.study_type.list_figures(results)
    return {name: spec for name, spec in specs.items() if len(spec.select_rows(results))}


def draw_figure(results: Any, spec: FigureSpec, figure: Figure, axes: Any = ()) -> Canvas:
    """Draw `spec` on `figure`, or on its existing `axes`, and return the unfinished canvas."""
    canvas = Canvas(figure, axes, results.study_type.create_labels(results))
    spec.draw(results, canvas, spec.select_rows(results))
    return canvas


def plot_figure(results: Any, name: str, ax: Any = None) -> Figure:
    """Draw the figure `name` on `ax` (one `Axes` per panel), or else on a new pyplot figure."""
    specs = get_figure_specs(results)
    if name not in specs:
        raise InputError(f"these results have no figure {name!r}; they have: {', '.join(specs)}")
    axes = [] if ax is None else list(np.ravel(ax))
    with styled():
        figure = axes[0].figure if axes else plt.figure()
        return draw_figure(results, specs[name], figure, axes).finish_figure()
