"""Plots of a decision function in one or two dimensions, with the Bayes rule and the sample."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.ticker import MaxNLocator

from simcli.arrays import Floats
from simcli.report.canvas import Canvas
from simcli.report.formatting import format_to_tolerance
from simcli.report.style import REFERENCE_STYLE, get_categorical_colors, scale_size
from simcli.studies.boosting.experiment import Replicate

GRID_SIZES = {1: 4000, 2: 200}  # points along each axis, by dimension
MAX_SAMPLE_POINTS = 1000
REGION_OPACITY = 0.25


class DecisionPlot:
    """Draws the fits of one replicate, from their values at `grid`, of shape (points, d)."""

    def __init__(self, replicate: Replicate) -> None:
        self.experiment = replicate.experiment
        distribution = self.experiment.distribution
        self.is_1d = distribution.dimension == 1
        self.y_label = "$F(x)$" if self.is_1d else "$x_2$"
        self._extent = distribution.extent()
        grid_size = GRID_SIZES[distribution.dimension]
        midpoints = (np.arange(grid_size) + 0.5) / grid_size
        self._grid_axes = [low + (high - low) * midpoints for low, high in self._extent]
        self.grid = np.stack(np.meshgrid(*self._grid_axes)).reshape(distribution.dimension, -1).T
        self._label_mean = distribution.mean(self.grid)
        log_odds = distribution.log_odds(self.grid)
        self._bayes_function = self.experiment.method.compute_bayes_function(log_odds)
        point_count = 0 if self.experiment.is_population else MAX_SAMPLE_POINTS
        self.X = replicate.sample.X[:point_count]
        self.z = replicate.sample.z[:point_count]
        self._class_colors = (get_categorical_colors() * 2)[1::-1]

    def format_error(self, pe: float | None = None) -> str:
        """Format the prediction error `pe`, by default the Bayes error, to its accurate digits."""
        bayes_error, bayes_tolerance, pe_tolerance, point_mass, _ = self.experiment.integration
        if pe is None:
            return format_to_tolerance(bayes_error, max(bayes_tolerance, 5e-5))
        # In two dimensions, the error of one Sobol scramble is the mass of several points.
        return format_to_tolerance(pe, max(pe_tolerance + 20 * point_mass, 5e-5))

    def draw_bayes_rule(self, ax: Axes, canvas: Canvas) -> None:
        F = self._label_mean if self._bayes_function is None else self._bayes_function
        self.draw_function(ax, canvas, F, is_fit=False)

    def draw_function(self, ax: Axes, canvas: Canvas, F: Floats, is_fit: bool = True) -> None:
        """Shade the classes that `F`, with one value per point of `grid`, predicts."""
        colors = [to_rgba(color, REGION_OPACITY) for color in self._class_colors]
        options: dict[str, Any] = {"vmin": 0, "vmax": 1, "origin": "lower", "interpolation": "none"}
        if self.is_1d:
            y_limit = self._draw_curve(ax, canvas, F, is_fit)
            options |= {"extent": (*self._extent[0], -y_limit, y_limit), "aspect": "auto"}
        else:
            self._draw_bayes_boundary(ax, canvas)
            widths = np.ptp(self._extent, axis=1)
            options |= {"extent": self._extent.ravel(), "aspect": widths[0] / widths[1]}
        ax.imshow((F >= 0).reshape(-1, len(self._grid_axes[0])), ListedColormap(colors), **options)
        ax.set(xlim=options["extent"][:2], ylim=options["extent"][2:])
        for axis in (ax.xaxis, ax.yaxis)[: len(self._extent)]:
            axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(lambda tick, _: f"${tick:g}$")
        for label, color in zip(("Predicts $-1$", "Predicts $+1$"), colors, strict=True):
            canvas.add_legend_entry(label, color=color, lw=scale_size(7), solid_capstyle="butt")

    def _draw_bayes_boundary(self, ax: Axes, canvas: Canvas) -> None:
        ax.spines[:].set_visible(True)
        if self._label_mean.min() < 0 < self._label_mean.max():
            mean = self._label_mean.reshape(len(self._grid_axes[1]), -1)
            ax.contour(*self._grid_axes, mean, [0], colors="black", linewidths=scale_size(0.7))
            canvas.add_legend_entry("Bayes boundary", color="black", linewidth=scale_size(0.7))

    def _draw_curve(self, ax: Axes, canvas: Canvas, F: Floats, is_fit: bool) -> float:
        """Plot `F` against x, and return a y limit that leaves space for the sample."""
        curves = [F]
        ax.axhline(0, color="0.7", linewidth=0.5)
        ax.plot(self.grid, F, color="black", linewidth=scale_size(0.7), drawstyle="steps-mid")
        if is_fit and self._bayes_function is not None:
            curves.append(self._bayes_function)
            ax.plot(self.grid, self._bayes_function, **REFERENCE_STYLE)
            canvas.add_legend_entry("Bayes function", **REFERENCE_STYLE)
        magnitudes = np.abs(curves)
        return float(1.3 * magnitudes[np.isfinite(magnitudes)].max(initial=0) or 1)

    def draw_sample(self, ax: Axes, max_count: int = MAX_SAMPLE_POINTS) -> PathCollection:
        """Plot the first `max_count` points: in one dimension, along the top and bottom edges."""
        X = self.X[:max_count]
        z = self.z[:max_count]
        area = scale_size(2 if len(z) > 200 else 2.6) ** 2
        colors = [self._class_colors[int(label > 0)] for label in z] or "none"
        style: dict[str, Any] = {"s": area, "color": colors, "lw": 0, "zorder": 3}
        if not self.is_1d:
            return ax.scatter(X[:, 0], X[:, 1], **style)
        transform = ax.get_xaxis_transform()
        return ax.scatter(X[:, 0], 0.5 + 0.45 * z, transform=transform, alpha=0.6, **style)
