"""Display names of a study's cells, from the labels in the key columns of its tables.

`keys` is always the list of all keys on display, within which the name of a key must be unique.
"""

import math
from collections.abc import Sequence
from typing import Any, cast

from simcli.config.sweep import shorten_key
from simcli.studies.boosting.comparison_settings import BOOSTING_SERIES
from simcli.studies.boosting.report.setting_text import (
    KEY_SYMBOLS,
    PLAIN_TEXT,
    Markup,
    format_choice,
)
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.settings import BoostingSettings

# The last components of the dotted keys whose values are kinds, and of those that take formulas.
CHOICE_KEYS = ("hypotheses", "booster", "distribution", "features", "scoring", "loss")
FORMULA_KEYS = ("log_odds", "probability", "formula", "rounds", "leaves", "depth", "directions")
SELECTION_NAMES = {"best": "Best round", "oracle": "Oracle", "final": "Last round"}


def is_empty(label: Any) -> bool:
    return label is None or label == "" or (isinstance(label, float) and math.isnan(label))


def format_key(key: str, keys: Sequence[str]) -> str:
    short_key = shorten_key(key, keys)
    return KEY_SYMBOLS.get(short_key, short_key.replace("_", " "))


def format_rule(results: BoostingResults, label: str, markup: Markup = PLAIN_TEXT) -> str:
    """Name the stopping rule that has `label` in stopping.csv."""
    settings = (cast(BoostingSettings, entry.settings) for entry in results.entries)
    rule = next(rule for item in settings for rule in item.stopping if rule.label == label)
    return format_choice(rule.model_dump(), markup)


def format_selection(results: BoostingResults, selection: str, markup: Markup) -> str:
    """Name a value of the column `selection` of estimates.csv."""
    return SELECTION_NAMES.get(selection) or format_rule(results, selection, markup)


def split_swept_keys(results: BoostingResults, cells: Sequence[int]) -> tuple[list[str], list[str]]:
    """Return the swept keys whose values vary among `cells`, and those that do not."""
    first, *others = (results.entries[cell].swept for cell in cells)
    varied_keys = [key for key in first if any(swept[key] != first[key] for swept in others)]
    return varied_keys, [key for key in first if key not in varied_keys]


def format_swept_value(
    results: BoostingResults, key: str, label: Any, markup: Markup = PLAIN_TEXT
) -> str:
    """Name the value behind `label` in the column `key`, for use under a header that names it."""
    if not isinstance(label, str):
        return markup.render_formula(f"{label:.10g}" if isinstance(label, float) else str(label))
    if key == "rule":
        return format_rule(results, label, markup)
    last_component = key.rpartition(".")[2]
    if last_component in CHOICE_KEYS:
        return format_choice(results.study.swept_values[key][label], markup)
    if last_component in FORMULA_KEYS or (not label[:1].isalpha() and key != "case"):
        return markup.render_formula(label)
    return markup.render_text(label)


def format_setting(
    results: BoostingResults, key: str, label: Any, keys: Sequence[str], markup: Markup
) -> str:
    """Name a swept value with its `key`, unless it is self-explanatory, as `stumps` is."""
    key_name = format_key(key, keys)
    value_name = format_swept_value(results, key, label, markup)
    is_word = isinstance(label, str) and label[:1].isalpha() and not key.endswith(FORMULA_KEYS)
    if is_word or key in ("case", "classifier"):
        return value_name
    if key_name == "depth":
        return f"depth {value_name}"
    if key_name in ("leaves", "directions", "rounds") and isinstance(label, int | float):
        return f"{value_name} {key_name}"
    render = markup.render_formula if len(key_name) == 1 else markup.render_text
    return f"{render(key_name)} = {value_name}"


def format_cell_name(
    results: BoostingResults, cell: int, keys: Sequence[str], markup: Markup = PLAIN_TEXT
) -> str:
    """Name `cell` by its values of `keys`. Among classifiers, boosting takes its booster's name."""
    entry = results.entries[cell]
    labels = {key: entry.labels[key] for key in keys if not is_empty(entry.labels.get(key))}
    parts = []
    if labels.get("classifier") == BOOSTING_SERIES:
        del labels["classifier"]
        if not {"booster", "case"} & labels.keys():
            # A tuned kind is not a string.
            kind = entry.settings.model_dump()["booster"].get("kind")
            parts.append(format_choice(kind if isinstance(kind, str) else "boosting", markup))
    for key in sorted(labels, key=lambda key: key != "classifier"):
        parts.append(format_setting(results, key, labels[key], keys, markup))
    return ", ".join(parts)


def format_sentence(cell_name: str, text: str) -> str:
    """Return `text` as a sentence, prefixed with `cell_name` unless that is empty."""
    return f"{cell_name}: {text}." if cell_name else f"{text[:1].upper()}{text[1:]}."
