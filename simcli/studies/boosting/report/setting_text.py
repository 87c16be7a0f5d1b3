"""Display names of config values: `{kind: trees, depth: 8}` is "Trees of depth 8"."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from simcli.config.sweep import format_value

KIND_NAMES = {
    "adaboost": "AdaBoost",
    "real_adaboost": "Real AdaBoost",
    "gentle_adaboost": "Gentle AdaBoost",
    "logitboost": "LogitBoost",
    "logistic": "Logistic loss",
    "squared": "Squared loss",
    "hedge": "Majority vote",
    "sobol": "Sobol points",
}
# By (kind, key), a template for the key's value. It replaces the name of the kind.
NAME_TEMPLATES = {
    ("trees", "leaves"): "Trees with {} leaves",
    ("trees", "depth"): "Trees of depth {}",
    ("optimal_trees", "leaves"): "Optimal trees with {} leaves",
    ("perceptrons", "directions"): "Perceptrons in {} directions",
    ("rectangles", "exact"): "Exact rectangles",
    ("cv", "folds"): "{}-fold cross-validation",
    ("schedule", "rounds"): "Stop at {}",
}
KEY_SYMBOLS = {"gamma": "γ", "epsilon": "ε", "dimension": "d"}


class Markup(NamedTuple):
    """How an output format renders user-supplied text, and numbers and formulas."""

    render_text: Callable[[str], str]
    render_formula: Callable[[str], str]


def render_plain_formula(formula: str) -> str:
    text = formula.replace("**", "^").replace("==", "=")
    return re.sub(r"\bsqrt\((\w+)\)", r"√\1", text)


PLAIN_TEXT = Markup(str, render_plain_formula)


def format_choice(value: Any, markup: Markup = PLAIN_TEXT) -> str:
    """Name a config `value` that selects a kind: a mapping with `kind`, or the kind alone.

    Any other value, such as a loss formula, appears as in the result tables.
    """
    options = dict(value) if isinstance(value, dict) and "kind" in value else {"kind": value}
    kind = format_value(options.pop("kind"))
    if not kind.isidentifier():
        return markup.render_text(format_value(value))
    kind = kind.lower()
    name = markup.render_text(KIND_NAMES.get(kind, kind.replace("_", " ").capitalize()))
    details = []
    for key, option in options.items():
        text = format_value(option)
        if (kind, key) in NAME_TEMPLATES:
            if option is not False:
                name = NAME_TEMPLATES[kind, key].format(markup.render_formula(text))
        elif key in KEY_SYMBOLS:
            details.append(markup.render_formula(f"{KEY_SYMBOLS[key]} == {text}"))
        elif (key, option) != ("shrinkage", 1):
            key_name = markup.render_text(key.replace("_", " "))
            details.append(f"{key_name} {markup.render_formula(text)}")
    return ", ".join([name, *details])
