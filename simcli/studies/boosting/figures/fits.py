"""The figures of a replay: the fit beside the Bayes rule, at selected rounds or animated."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from simcli.arrays import Floats, Ints
from simcli.boosting import Booster
from simcli.classifiers import Segment
from simcli.report.canvas import Canvas
from simcli.report.style import REFERENCE_STYLE, get_categorical_colors, scale_size, styled
from simcli.runner.cell import ReplayOptions
from simcli.studies.boosting.experiment import Replicate
from simcli.studies.boosting.figures.decision_plot import DecisionPlot
from simcli.studies.boosting.methods.boosting import BoostingMethod

MAX_FRAMES = 60  # evenly spaced in log t, so that each of the first rounds has one
FRAME_MILLISECONDS = 250
LAST_FRAME_MILLISECONDS = 2000
GIF_WIDTH_PIXELS = 900
GIF_COLOR_COUNT = 64
MARKER_WEIGHT_RANGE = (0.1, 40)  # relative to the mean: a marker stays visible, and hides little


def save_replay(
    replicate: Replicate,
    fit: Segment,
    path: dict[str, Any],
    directory: Path,
    options: ReplayOptions,
) -> None:
    """Write fit.png, fit.pdf and optionally fit.gif. `path` has the errors at every round."""
    pe = path["pe"]
    if options.rounds:
        panel_rounds = {f"Round {t:,}": t for t in options.rounds}
    elif len(pe) > 1:
        best = int((pe <= pe.min() + replicate.experiment.integration.tie).argmax()) + 1
        panel_rounds = {f"Best round, {best:,}": best, f"Last round, {len(pe):,}": len(pe)}
    else:
        panel_rounds = {"The fit": 1}
    with styled(options.style):
        plot = DecisionPlot(replicate)
        canvas = Canvas(Figure())
        titles = [f"Bayes rule\nerror {plot.format_error()}"]
        titles += [
            f"{key}\nerror {plot.format_error(pe[t - 1])}" for key, t in panel_rounds.items()
        ]
        bayes_ax, *fit_axes = canvas.create_panels(
            titles, "$x_1$", plot.y_label, share="x" if plot.is_1d else "xy", square=not plot.is_1d
        )
        plot.draw_bayes_rule(bayes_ax, canvas)
        plot.draw_sample(bayes_ax)
        for ax, t in zip(fit_axes, panel_rounds.values(), strict=True):
            plot.draw_function(ax, canvas, fit.decision_function(plot.grid, t))
        canvas.save_figure(directory, "fit")
        if options.animate:
            _write_gif(_render_frames(plot, fit, path), directory / "fit.gif")


def _get_log_spaced_rounds(last_round: int, max_count: int) -> Ints:
    return np.unique(np.geomspace(1, last_round, max_count).round().astype(int))


def _render_frames(plot: DecisionPlot, fit: Segment, path: dict[str, Any]) -> list[Image.Image]:
    last_round = len(path["pe"])
    method = plot.experiment.method
    canvas = Canvas(Figure())
    titles = ["Bayes rule", f"Round {last_round:,}", "Error"]
    bayes_ax, fit_ax, error_ax = canvas.create_panels(
        titles, "$x_1$", plot.y_label, share="", square=True
    )
    plot.draw_bayes_rule(bayes_ax, canvas)
    plot.draw_sample(bayes_ax)
    plot.draw_function(fit_ax, canvas, fit.decision_function(plot.grid))
    error_ax.set(xscale="log", xlabel="Round $t$", xlim=(1, max(last_round, 2)))
    error_ax.axhline(
        plot.experiment.integration.bayes_error, label="Bayes error", **REFERENCE_STYLE
    )
    rounds = _get_log_spaced_rounds(last_round, 1000)
    lines = {}
    for column, label, color in [
        ("pe", "Prediction", "black"),
        ("train_error", "Training", (get_categorical_colors() * 3)[2]),
    ]:
        (lines[column],) = error_ax.plot(rounds, path[column][rounds - 1], color=color, label=label)
    for ax in canvas.axes:
        ax.set_box_aspect(1)
    canvas.freeze_layout()
    canvas.figure.set_dpi(GIF_WIDTH_PIXELS / canvas.figure.get_figwidth())
    renderer: Any = FigureCanvasAgg(canvas.figure)
    frames = []
    for t in _get_log_spaced_rounds(last_round, MAX_FRAMES).tolist():
        fit_ax.clear()
        fit_ax.set(title=f"Round {t:,}", xlabel="$x_1$")
        plot.draw_function(fit_ax, canvas, fit.decision_function(plot.grid, t))
        if len(plot.z):
            markers = plot.draw_sample(fit_ax)
            if isinstance(method, BoostingMethod):
                weights = _compute_weights(
                    method.booster, plot.z * fit.decision_function(plot.X, t)
                )
                markers.set_sizes(scale_size(2.6) ** 2 * weights.clip(*MARKER_WEIGHT_RANGE))
        for column, line in lines.items():
            line.set_data(rounds[rounds <= t], path[column][rounds[rounds <= t] - 1])
        renderer.draw()
        frames.append(Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB"))
    return frames


def _write_gif(frames: list[Image.Image], file: Path) -> None:
    # With one palette for all frames, each frame stores only the pixels that changed.
    palette = frames[-1].quantize(GIF_COLOR_COUNT, Image.Quantize.MAXCOVERAGE)
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [*[FRAME_MILLISECONDS] * len(others), LAST_FRAME_MILLISECONDS]
    first.save(file, save_all=True, append_images=others, duration=durations, loop=0)


def _compute_weights(booster: Booster, margins: Floats) -> Floats:
    """Return the next round's sample weights: the loss's absolute gradient, scaled to mean 1."""
    loss = booster.get_loss()
    shift = max(margins.min(), 0)
    weights = np.exp(np.minimum(shift - margins, 100))
    if loss is not None:
        pairs = zip(margins, weights, strict=True)
        weights = np.abs([loss.compute_derivatives(*pair, np.exp(-shift))[0] for pair in pairs])
    return np.asarray(weights / (weights.mean() or 1))
