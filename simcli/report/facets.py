"""Faceting: the assignment of a table's rows to panels and colors, by swept key."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.typing import ColorType

from simcli.config.sweep import shorten_key
from simcli.report.style import (
    MARKERS,
    escape_mathtext,
    get_categorical_colors,
    get_sequential_colors,
)

MAX_NUMERIC_LEGEND_ENTRIES = 10


@dataclass(frozen=True)
class Curve:
    """The table rows that share a panel and a color."""

    rows: pd.DataFrame
    label: str  # empty if the curve has no legend entry
    color: Any
    marker: str
    legend_index: int = 0  # the same in every panel

    @property
    def style(self) -> dict[str, Any]:
        return {"color": self.color, "marker": self.marker}


def find_varying_keys(table: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Return the `keys` whose column in `table` has more than one distinct value."""
    return [key for key in keys if table[key].nunique(dropna=False) > 1]


def is_numeric(column: pd.Series[Any]) -> bool:
    return column.dtype.kind in "iuf"


class FigureLabels:
    """Formats swept keys and their values for figures. A study type may subclass it.

    `keys` is always the list of all keys in the figure, within which a key's name must be unique.
    """

    #: The preferred color key, if it has at least three values.
    trend_key: str | None = None

    def __init__(self, results: Any = None) -> None:
        pass

    def format_key(self, key: str, keys: Sequence[str]) -> str:
        return r"$\epsilon$" if key == "epsilon" else escape_mathtext(shorten_key(key, keys))

    def format_value(self, key: str, value: Any) -> str:
        """Format `value` alone, for an axis that is labeled with `key`."""
        return wrap_label(f"{value:.10g}" if isinstance(value, float) else str(value))

    def format_setting(self, key: str, value: Any, keys: Sequence[str]) -> str:
        """Format `key = value` for a legend or a title, or `value` alone if it is a name."""
        if key == "case" or (isinstance(value, str) and value[:1].isalpha()):
            return self.format_value(key, value)
        return f"{self.format_key(key, keys)} = {self.format_value(key, value)}"

    def is_method_key(self, key: str) -> bool:
        """Return whether the values of `key` are competing methods, to compare in one panel."""
        return True

    def get_categories(self, key: str) -> Sequence[Any]:
        """Return all values of `key` in the study, so that each has one color in every figure."""
        return []

    def merge_keys(
        self, table: pd.DataFrame, keys: Sequence[str]
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return `table` and `keys`, with any dependent keys merged into one column."""
        return table, list(keys)


def wrap_label(text: str) -> str:
    """Wrap, truncate and escape user-supplied `text` to fit a legend."""
    return escape_mathtext(textwrap.fill(text, 34, max_lines=3, placeholder="…"))


def _choose_color_key(table: pd.DataFrame, keys: Sequence[str], labels: FigureLabels) -> str | None:
    """Prefer the trend key, then a method key, then the key with the most distinct values."""
    candidates = [
        key
        for key in keys
        if is_numeric(table[key])
        or table[key].nunique(dropna=False) <= len(get_categorical_colors())
    ]

    def get_priority(key: str) -> tuple[bool, bool, int]:
        value_count = table[key].nunique()
        return key == labels.trend_key and value_count > 2, labels.is_method_key(key), value_count

    return max(candidates, key=get_priority, default=None)


def _assign_styles(
    table: pd.DataFrame, key: str, keys: Sequence[str], labels: FigureLabels
) -> list[tuple[Any, str, ColorType, str]]:
    """Return (value, legend label, color, marker) for each value of the color key `key`."""
    values = list(table[key].drop_duplicates())
    colors = get_categorical_colors()
    legend_stride = 1  # every category needs an entry, but a subset of numbers shows their scale
    if is_numeric(table[key]):
        values.sort()
        finite_count = len(values) - 1 if math.isinf(values[-1]) else len(values)
        colors = [*get_sequential_colors(finite_count), colors[1 % len(colors)]]
        legend_stride = math.ceil(len(values) / MAX_NUMERIC_LEGEND_ENTRIES)
    elif len(values) > len(colors):
        colors = get_sequential_colors(len(values))
    else:
        categories = list(dict.fromkeys([*labels.get_categories(key), *values]))
        if len(categories) <= len(colors):
            values = categories
    styles = []
    for index, value in enumerate(values):
        is_in_legend = (len(values) - 1 - index) % legend_stride == 0
        label = labels.format_setting(key, value, keys) if is_in_legend else ""
        styles.append((value, label, colors[index], MARKERS[index % len(MARKERS)]))
    return styles


def arrange_facets(
    table: pd.DataFrame, keys: Sequence[str], labels: FigureLabels, color_key: str | None = None
) -> list[tuple[str, list[Curve]]]:
    """Split `table` into panels, and return the title and the curves of each.

    The values of `color_key`, which by default is chosen from `keys`, become curves. Each
    combination of the other varying `keys` becomes a panel.
    """
    table, keys = labels.merge_keys(table, keys)
    varying_keys = find_varying_keys(table, keys)
    color_key = color_key or _choose_color_key(table, varying_keys, labels)
    if not varying_keys and labels.trend_key in keys:
        color_key = color_key or labels.trend_key
    panel_keys = [key for key in varying_keys if key != color_key]
    styles = _assign_styles(table, color_key, keys, labels) if color_key else []

    def build_curves(rows: pd.DataFrame) -> list[Curve]:
        if color_key is None:
            return [Curve(rows, "", get_categorical_colors()[0], MARKERS[0])]
        curves = [
            Curve(rows[rows[color_key].isin([value])], label, color, marker, index)
            for index, (value, label, color, marker) in enumerate(styles)
        ]
        return [curve for curve in curves if len(curve.rows)]

    def format_title(values: Sequence[Any]) -> str:
        settings = zip(panel_keys, values, strict=True)
        parts = [labels.format_setting(key, value, keys) for key, value in settings]
        return (", " if sum(map(len, parts)) < 36 else "\n").join(parts)

    if not panel_keys:
        return [("", build_curves(table))]
    groups = table.groupby(panel_keys, sort=False, dropna=False)
    return [(format_title(values), build_curves(rows)) for values, rows in groups]
