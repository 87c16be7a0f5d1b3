"""Formulas as constructor arguments: the type of the value, and clashes with a library's options.

scikit-learn reads some parameters by type: a float is a fraction of the samples or features, and
an int is a count. There the type is inferred from the formula and not from one value of it, so it
is the same at every n.
"""

import inspect
import math
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from simcli.classifiers.registry import OPTIONAL_LIBRARIES, get_string_options
from simcli.errors import InputError
from simcli.formula import evaluate_number
from simcli.formula.syntax import Syntax, analyze_syntax

# For each parameter that is read by type, the variables that a count may grow with, by priority.
SIZE_VARIABLES = {
    "max_samples": ("n", "d"),
    "min_samples_leaf": ("n", "d"),
    "min_samples_split": ("n", "d"),
    "validation_fraction": ("n", "d"),
    "max_features": ("d", "n"),
}
AMBIGUOUS_AT_ONE = ("max_samples", "max_features")  # the count 1 and fraction 1.0 are valid
FRACTION_ONLY = {("HistGradientBoostingClassifier", "max_features")}  # rejects the int 1
OVERSAMPLING_KINDS = ("RandomForestClassifier", "ExtraTreesClassifier")  # take a fraction > 1
AMBIGUOUS_SAMPLE_COUNTS = range(2, 10)  # more plausible as multiples of n than as sample sizes
PROBE_SIZES = [10**exponent for exponent in range(16)]
PROBE_DIGITS = 6  # a limit that is 1 to this many decimals counts as 1

type NumberType = Literal["fraction", "count", "ambiguous"]


class EvaluatedFormula(NamedTuple):
    text: str
    value: float
    error_message: str = ""  # why the value cannot be passed to the constructor, if so


def evaluate_argument(text: str, variables: Mapping[str, Any]) -> float:
    """The value of the formula `text`, as an int if it is integral."""
    value = evaluate_number(text, variables)
    return round(value) if math.isclose(value, round(value), rel_tol=1e-12) else value


def evaluate_formula(
    kind: str, name: str, text: str, variables: Mapping[str, Any]
) -> EvaluatedFormula:
    """Evaluate `text` to the type that it has for the parameter `name` of the class `kind`."""
    value = evaluate_argument(text, variables)
    if (kind, name) in FRACTION_ONLY:
        return EvaluatedFormula(text, float(value))
    if name not in SIZE_VARIABLES:
        return EvaluatedFormula(text, value)
    number_type = _infer_number_type(name, text, value, variables)
    if number_type == "fraction":
        return EvaluatedFormula(text, float(value))
    if number_type == "count" and isinstance(value, int):
        return EvaluatedFormula(text, value)
    message = (
        f"{name} is a count if it is an integer and a fraction otherwise, and {text!r} = "
        f"{value:g} is ambiguous; write ceil({text}) for a count, or min(1.0, {text}) for a "
        "fraction"
    )
    return EvaluatedFormula(text, value, message)


def _infer_number_type(
    name: str, text: str, value: float, variables: Mapping[str, Any]
) -> NumberType:
    """A count exceeds 1 as n or d grows, and a fraction does not."""
    syntax = analyze_syntax(text)
    if syntax.is_integer:
        return "count"
    size_name = next((size for size in SIZE_VARIABLES[name] if size in syntax.names), None)
    if size_name is None:
        return _infer_constant_type(name, value, syntax)
    probes = [_evaluate_probe(text, {**variables, size_name: size}) for size in PROBE_SIZES]
    if probes[-1] < 1 or max(probes) <= 1:
        return "fraction"
    # In where(n < 500, 1.0, 500), the literal 1.0 may be a fraction beside a count.
    may_be_fraction = name in AMBIGUOUS_AT_ONE and value == 1 and 1.0 in syntax.float_literals
    return "count" if probes[-1] > 1 and not may_be_fraction else "ambiguous"


def _infer_constant_type(name: str, value: float, syntax: Syntax) -> NumberType:
    """For a formula without n or d. The config's `parameters` do not record their type."""
    if isinstance(value, float):
        return "fraction"
    if value != 1 or name not in AMBIGUOUS_AT_ONE:
        return "count"
    return "fraction" if 1.0 in syntax.float_literals else "ambiguous"


def _evaluate_probe(text: str, variables: Mapping[str, Any]) -> float:
    """The rounded value, or infinity where the formula overflows or has a pole."""
    try:
        return round(evaluate_number(text, variables), PROBE_DIGITS)
    except InputError:
        return math.inf


def describe_ambiguous_count(kind: str, name: str, text: str, value: Any) -> str:
    """An error message if `value`, written as `text`, may be a fraction that was read as a count.

    A config reads 2.0 as the int 2, whether it is a literal or one of the `parameters`.
    """
    is_single_term = re.fullmatch(r"[\w.]+", text) and text not in ("n", "d")
    is_small_count = type(value) is int and value in AMBIGUOUS_SAMPLE_COUNTS
    if not (
        kind in OVERSAMPLING_KINDS and name == "max_samples" and is_single_term and is_small_count
    ):
        return ""
    return (
        f"max_samples = {value} is ambiguous; write ceil({text}) for {value} samples, or "
        f"{text}*n for the fraction {value}.0"
    )


def describe_name_clash(kind: str, parameter: inspect.Parameter, formula: EvaluatedFormula) -> str:
    """An error message if `formula` is a variable whose name is also an option of `parameter`."""
    word = formula.text.strip()
    # LightGBM and XGBoost list no options, but their text parameters take no numbers.
    takes_text = kind in OPTIONAL_LIBRARIES and "str" in str(parameter.annotation)
    is_default = isinstance(parameter.default, str) and parameter.default == word
    is_option = takes_text or is_default or word in get_string_options(parameter.name)
    if not (word.isidentifier() and is_option):
        return ""
    return (
        f"{word!r} is both a variable, with the value {formula.value:g}, and a possible option of "
        f"{kind}'s {parameter.name}; rename it under `parameters` to pass the option, or write "
        f"1*{word} to pass the value"
    )
