"""Figure layout: a grid of panels, logarithmic ticks, and a legend that overlaps no data."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, TextArea, VPacker
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator

from simcli.errors import InputError
from simcli.report.facets import Curve, FigureLabels, arrange_facets
from simcli.report.style import format_tick_tex

MAX_PANELS = 40
MIN_TICKS = 3


class Canvas:
    """A `figure` with its panels, legend entries and caption notes.

    Call `create_panels` or `create_facets` once, then draw on the axes. If the user supplies
    `axes`, they are the panels. `labels` formats the swept keys and their values.
    """

    def __init__(
        self, figure: Figure, axes: Sequence[Axes] = (), labels: FigureLabels | None = None
    ) -> None:
        self.figure = figure
        self.axes = list(axes)
        self.labels = labels or FigureLabels()
        self.caption_notes: dict[str, None] = {}  # an ordered set
        self._has_user_axes = bool(self.axes)
        self._legend_handles: dict[str, Artist] = {}  # by label
        self._corner_labels: list[tuple[Axes, Artist, bool]] = []  # (ax, text, at_bottom)
        self._column_count = 1
        self._suggested_x_ticks: Sequence[float] = ()

    def create_panels(
        self,
        titles: Sequence[str],
        x_label: str,
        y_label: str,
        *,
        log: str = "",
        share: str = "xy",
        square: bool = False,
    ) -> list[Axes]:
        """Return a panel per title, up to `MAX_PANELS`. `log` and `share` list axes, as in "xy"."""
        count = min(len(titles), MAX_PANELS)
        if not self._has_user_axes:
            title_line_count = max(title.count("\n") for title in titles[:count]) + 1
            self._create_grid(count, share, square, title_line_count)
            if count < len(titles):
                self.figure.suptitle(f"The first {count} of {len(titles)} panels", size="medium")
        elif len(self.axes) != count:
            raise InputError(
                f"ax must be None or have one Axes for each of the figure's {count} panel(s), "
                f"got {len(self.axes)}"
            )
        for index, (ax, title) in enumerate(zip(self.axes, titles, strict=False)):
            ax.set_title(title, size="small" if self._column_count > 3 else None)
            ax.set(**{f"{name}scale": "log" for name in log})
            is_last_in_column = index + self._column_count >= count
            if is_last_in_column or self._has_user_axes:
                ax.set_xlabel(x_label)
            elif "x" in share:
                ax.tick_params(which="both", labelbottom=False)
            if index % self._column_count == 0:
                ax.set_ylabel(y_label)
            elif "y" in share:
                ax.tick_params(which="both", labelleft=False)
        return self.axes

    def create_facets(
        self,
        table: pd.DataFrame,
        keys: Sequence[str],
        x_label: str,
        y_label: str,
        *,
        color_key: str | None = None,
        markers: bool = False,
        **panel_options: Any,
    ) -> list[tuple[Axes, list[Curve]]]:
        """Create the panels and legend entries for `arrange_facets`; return the curves by panel."""
        facets = arrange_facets(table, keys, self.labels, color_key)
        axes = self.create_panels([title for title, _ in facets], x_label, y_label, **panel_options)
        visible_curves = [curve for _, curves in facets[: len(axes)] for curve in curves]
        for curve in sorted(visible_curves, key=lambda curve: curve.legend_index):
            self.add_legend_entry(
                curve.label, color=curve.color, marker=curve.marker if markers else ""
            )
        return [(ax, curves) for ax, (_, curves) in zip(axes, facets, strict=False)]

    def set_min_panel_height(self, inches: float) -> None:
        """Enlarge the figure so that each row of panels is `inches` high, unless a user owns it."""
        if not self._has_user_axes:
            row_count = math.ceil(len(self.axes) / self._column_count)
            self.figure.set_figheight(max(self.figure.get_figheight(), row_count * inches))

    def add_legend_entry(self, label: str, **line_style: Any) -> None:
        """Add an entry unless `label` is empty or present. Labeled artists get one implicitly."""
        if label:
            self._legend_handles.setdefault(label, Line2D([], [], **line_style))

    def add_caption_note(self, sentence: str) -> None:
        """Append `sentence` to the caption, unless it is already there."""
        self.caption_notes[sentence] = None

    def add_corner_labels(self, ax: Axes, lines: Sequence[Line2D], at_bottom: bool) -> None:
        """Show the labels of `lines`, in their colors, in a left corner that is kept empty."""
        texts: list[Artist] = [
            TextArea(str(line.get_label()), textprops={"color": line.get_color(), "size": "small"})
            for line in lines
        ]
        column = VPacker(children=texts, sep=1.5, align="left")
        box = AnchoredOffsetbox(
            "lower left" if at_bottom else "upper left", child=column, frameon=False, pad=0.1
        )
        self._corner_labels.append((ax, ax.add_artist(box), at_bottom))

    def suggest_x_ticks(self, values: Sequence[float]) -> None:
        """Prefer `values` as the ticks of a short logarithmic x axis, if they are well spaced."""
        log_values = np.log(sorted(values))
        if (np.diff(log_values) > 0.2 * np.ptp(log_values)).all():
            self._suggested_x_ticks = values

    def finish_figure(self) -> Figure:
        """Make space for the corner labels, set the logarithmic ticks, and add the legend."""
        if self._corner_labels:
            self._run_layout()
        for ax, text, at_bottom in self._corner_labels:
            _extend_y_axis_for_text(ax, text, at_bottom)
        for ax in self.axes:
            handles, labels = ax.get_legend_handles_labels()
            self._legend_handles |= zip(labels, handles, strict=True)
            for axis in (ax.xaxis, ax.yaxis):
                if axis.get_scale() == "log":
                    self._set_log_ticks(axis)
        if self._legend_handles and self._has_user_axes:
            self._add_inner_legend()
        elif self._legend_handles:
            self._add_outer_legend()
        if self.axes and not self._has_user_axes and self.axes[0].get_aspect() != "auto":
            # With a fixed aspect ratio, the layout takes several passes to converge.
            self._run_layout()
            self._run_layout()
        return self.figure

    def freeze_layout(self) -> None:
        """Finish the figure and freeze its layout, which matplotlib would recompute per draw."""
        self.finish_figure()
        self._run_layout()
        self.figure.set_layout_engine(None)

    def save_figure(self, directory: Path, name: str) -> None:
        """Write `name`.png and `name`.pdf to `directory`, without timestamps."""
        self.freeze_layout()
        self.figure.savefig(directory / f"{name}.png")
        self.figure.savefig(directory / f"{name}.pdf", metadata={"CreationDate": None})

    def _run_layout(self) -> None:
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)

    def _create_grid(self, count: int, share: str, square: bool, title_line_count: int) -> None:
        """Resize the figure and add `count` panels. All lengths are in inches."""
        self._column_count = _choose_column_count(count, square)
        row_count = math.ceil(count / self._column_count)
        width, row_height = mpl.rcParams["figure.figsize"]
        line_height = mpl.rcParams["font.size"] / 60
        padding = 0.0
        if count > 1:
            width *= 2.05
            row_height *= {2: 0.9, 3: 0.78, 4: 0.62}[self._column_count]
            padding = 2 * line_height
        if square:
            panel_width = (width - 3.3 * line_height) / self._column_count
            row_height = panel_width + line_height * (2.7 if count == 1 else 1)
        row_height += line_height * (title_line_count - 1)
        self.figure.set_size_inches(width, row_count * row_height + padding)
        self.figure.set_layout_engine("constrained")
        grid = self.figure.add_gridspec(row_count, self._column_count)
        for index in range(count):
            shared_axes = {f"share{name}": self.axes[0] for name in share if self.axes}
            self.axes.append(self.figure.add_subplot(grid[index], **shared_axes))

    def _set_log_ticks(self, axis: Axis) -> None:
        """Use the sparsest set of round numbers that has at least `MIN_TICKS` visible ticks."""
        is_x_axis = isinstance(axis, XAxis)
        low, high = sorted(axis.get_view_interval())
        if math.isclose(low, high):  # rounding error defeats matplotlib's check for equal limits
            low /= 2
            high *= 2
            axis.axes.set(**{"xlim" if is_x_axis else "ylim": (low, high)})
        max_decade_ticks = max(11 - 2 * self._column_count, 7) if is_x_axis else 11
        locators = [
            LogLocator(numticks=max_decade_ticks),
            LogLocator(subs=(1, 3)),
            LogLocator(subs=(1, 2, 5)),
            *(MaxNLocator(bin_count, steps=[1, 2, 5, 10]) for bin_count in (3, 5, 8)),
        ]
        candidates = [locator.tick_values(low, high) for locator in locators]
        if is_x_axis:
            candidates.insert(1, self._suggested_x_ticks)
        visible = [[x for x in ticks if low * 0.999 <= x <= high * 1.001] for ticks in candidates]
        ticks = next((ticks for ticks in visible if len(ticks) >= MIN_TICKS), visible[-1])
        uses_decades = ticks is visible[0]
        axis.set_major_locator(FixedLocator(ticks))
        if not uses_decades:
            axis.set_major_formatter(lambda tick, _: f"${format_tick_tex(tick, ticks)}$")
        # Minor ticks are slow to draw on a long axis.
        if not uses_decades or high / low > 3e4 or len(self.axes) > 2:
            axis.set_minor_locator(NullLocator())
        axis.set_minor_formatter("")

    def _add_inner_legend(self) -> None:
        """Extend the last panel's y range for the legend: the user owns the surrounding space."""
        ax = self.axes[-1]
        handles = self._legend_handles
        legend = ax.legend(handles.values(), handles, loc="upper right", ncols=3)
        fraction = min(1.15 * legend.get_window_extent().height / ax.bbox.height + 0.02, 0.5)
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(ax.get_ylim())
        ax.set_ylim(top=scale.inverted().transform([low + (high - low) / (1 - fraction)])[0])

    def _add_outer_legend(self) -> None:
        """Add the legend below the panels, in as few rows as fit, and enlarge the figure for it."""
        width, height = self.figure.get_size_inches()
        handles = self._legend_handles
        for row_count in range(1, len(handles) + 1):
            column_count = math.ceil(len(handles) / row_count)
            legend = self.figure.legend(
                handles.values(), handles, loc="outside lower center", ncols=column_count
            )
            box = legend.get_window_extent()
            if box.width <= 0.95 * self.figure.bbox.width or row_count == len(handles):
                break
            legend.remove()
        self.figure.set_size_inches(width, height + box.height / self.figure.dpi)


def _choose_column_count(panel_count: int, square: bool) -> int:
    if panel_count == 4:
        return 4 if square else 2
    max_three_column_panels = 6 if square else 9
    return min(panel_count, 3) if panel_count <= max_three_column_panels else 4


def _extend_y_axis_for_text(ax: Axes, text: Artist, at_bottom: bool) -> None:
    """Extend the y range until no line or error bar crosses `text`, which is in a left corner.

    Distances are fractions of the panel's height, measured from the edge that `text` touches.
    """
    to_axes = ax.transAxes.inverted()
    box = text.get_window_extent().transformed(to_axes).padded(0.02)
    lines = [np.asarray(line.get_xydata()) for line in ax.lines]
    for collection in ax.collections:
        if isinstance(collection, LineCollection):
            lines += collection.get_segments()
    clearance = 1.0
    for points in (to_axes.transform(ax.transData.transform(line)) for line in lines if len(line)):
        x, y = points[np.isfinite(points).all(axis=1)].T
        if len(x) and x.min() <= box.x1:
            heights = [*y[x <= box.x1], np.interp(box.x1, x, y)]
            clearance = min(clearance, min(heights) if at_bottom else 1 - max(heights))
    text_height = min(box.y1 if at_bottom else 1 - box.y0, 0.5)
    if text_height > clearance:
        scale = ax.yaxis.get_transform()
        limits = scale.transform(ax.get_ylim())
        extension = np.ptp(limits) * (text_height - clearance) / (1 - text_height)
        limits += (-extension, 0) if at_bottom else (0, extension)
        ax.set_ylim(*scale.inverted().transform(limits))
