"""The `FigureLabels` of a boosting study: the report's labels, wrapped and set in mathtext."""

import re
from collections.abc import Sequence
from typing import Any, override

import pandas as pd

from simcli.report.facets import FigureLabels, wrap_label
from simcli.report.style import format_size_tex
from simcli.studies.boosting.figures.mathtext import convert_to_mathtext
from simcli.studies.boosting.report import labels
from simcli.studies.boosting.report.setting_text import Markup, render_plain_formula
from simcli.studies.boosting.results import BoostingResults

METHOD_KEY = "method"  # the column that `merge_keys` adds, whose values are already formatted
MAX_MATHTEXT_LENGTH = 40  # of a formula, because mathtext cannot be wrapped


def render_formula(formula: str) -> str:
    tex = convert_to_mathtext(formula) if len(formula) <= MAX_MATHTEXT_LENGTH else None
    return f"${tex}$" if tex else wrap_label(render_plain_formula(formula))


MATHTEXT = Markup(wrap_label, render_formula)


class BoostingLabels(FigureLabels):
    trend_key = "n"

    def __init__(self, results: BoostingResults) -> None:
        self._results = results
        self._sizes = results.summary["n"].unique()

    def format_size(self, n: float) -> str:
        """Format `n` as a power of ten only if all of the study's sample sizes are."""
        return format_size_tex(n, self._sizes)

    @override
    def format_key(self, key: str, keys: Sequence[str]) -> str:
        name = labels.format_key(key, keys)
        return render_formula(name) if len(name) == 1 else wrap_label(name[:1].upper() + name[1:])

    @override
    def format_setting(self, key: str, value: Any, keys: Sequence[str]) -> str:
        if key == "round":
            return f"Round {int(value):,}"
        if key in ("n", METHOD_KEY):
            return f"$n = {self.format_size(value)}$" if key == "n" else str(value)
        text = labels.format_setting(self._results, key, value, keys, MATHTEXT)
        return re.sub(r"(?<!\\)\$ = \$", " = ", text)  # `$a$ = $1$` becomes `$a = 1$`

    @override
    def format_value(self, key: str, value: Any) -> str:
        if key == METHOD_KEY:
            return str(value)
        return labels.format_swept_value(self._results, key, value, MATHTEXT)

    @override
    def is_method_key(self, key: str) -> bool:
        return not key.startswith(("n", "distribution"))

    @override
    def get_categories(self, key: str) -> Sequence[Any]:
        table, keys = self.merge_keys(self._results.summary, self._results.swept_keys)
        return list(table[key].dropna().unique()) if key in keys else []

    @override
    def merge_keys(
        self, table: pd.DataFrame, keys: Sequence[str]
    ) -> tuple[pd.DataFrame, list[str]]:
        """Merge `classifier`, and the keys that affect only some classifiers, into one key."""
        if "classifier" not in keys:
            return table, list(keys)
        has_gaps = self._results.summary.isna().any()
        method_keys = [key for key in keys if key == "classifier" or has_gaps.get(key)]
        names = {
            cell: labels.format_cell_name(self._results, cell, method_keys, MATHTEXT)
            for cell in table["cell"].unique()
        }
        other_keys = [key for key in keys if key not in method_keys]
        return table.assign(**{METHOD_KEY: table["cell"].map(names)}), [METHOD_KEY, *other_keys]
