import math
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from simcli.errors import InputError
from simcli.formula import Formula, evaluate_number
from simcli.formula.functions import FUNCTIONS

x = np.random.default_rng(0).random((3, 50))
x1, x2, x3 = x
PARAMETERS = {"a": 2.0, "w": [1.0, 0.0, -3.0], "β": 0.5, "zero": 0.0}


def compile_formula(text):
    return Formula(text, 3, PARAMETERS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*x1^2", 2 * x1**2),
        ("-x1^2", -(x1**2)),
        ("2^x1^2", 2 ** (x1**2)),
        ("x1² − β·π", x1**2 - np.pi / 2),
        (" a*x1\n + 1e-3 + 1_000", 2 * x1 + 1e-3 + 1000),
        ("sum(w*x)", x1 - 3 * x3),
        ("sum(x[:a]/j[:2]) + d", x1 + x2 / 2 + 3),
        ("mean(x) + prod(x) + norm(x - x1)", x.mean(0) + x.prod(0) + np.hypot(x2 - x1, x3 - x1)),
        ("min(x) + max(x1, x2, 0.5)", x.min(0) + np.maximum(x[:2].max(0), 0.5)),
        ("sum(max(x, 0.5))", np.maximum(x, 0.5).sum(0)),
        ("(x1 > 0.5) + (x2 > 0.5) - (x3 <= 0.5)", (x > 0.5).sum(0) - 1),
        ("0.2 < x1 < 0.7", (x1 > 0.2) & (x1 < 0.7)),
        ("where(x1 > 0.5, sqrt(abs(x1)), -1)", np.where(x1 > 0.5, x1**0.5, -1)),
        ("where(x1 > 2, sqrt(-x1), 1)", 1),
        ("mod(5*x1, 2) - (5*x1) % 2 + clip(x2, 0.2, 0.4)", x2.clip(0.2, 0.4)),
        ("atan2(x1, x2) + hypot(x1, x2)", np.angle(x2 + 1j * x1) + abs(x2 + 1j * x1)),
        ("x1 + zero*log(x1 - x2)", x1),
        ("ln(e) + x[:1]", 1 + x1),
        ("+".join(["x1"] * 1500), 1500 * x1),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_formula_evaluates_to_its_numpy_equivalent(text, expected):
    np.testing.assert_allclose(compile_formula(text)(x), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    "name", [name for name, item in FUNCTIONS.items() if item.arity == 1 and not item.reduces]
)
def test_each_function_agrees_with_a_library(name):
    library = next(module for module in (math, np, special) if hasattr(module, name))
    shift = 1 if name == "acosh" else 0
    expected = [getattr(library, name)(value + shift) for value in x1]
    np.testing.assert_allclose(compile_formula(f"{name}(x1 + {shift})")(x), expected, rtol=1e-12)


def combine_operands(operands):
    return st.builds(
        lambda a, b, operator: (f"({a[0]} {operator[0]} {b[0]})", operator[1](a[1], b[1])),
        operands,
        operands,
        st.sampled_from([("+", np.add), ("-", np.subtract), ("*", np.multiply)]),
    )


LEAVES = [("x1", x1), ("x3", x3), ("0", 0.0), ("1.5", 1.5), ("sum(w*x)", x1 - 3 * x3)]


@given(st.recursive(st.sampled_from(LEAVES), combine_operands))
def test_a_formula_needs_only_the_coordinates_in_its_axes(tree):
    text, expected = tree
    formula = compile_formula(text)
    axes = formula.axes or (0,)
    np.testing.assert_allclose(formula(x[list(axes)], axes), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "axes"),
    [("3", ()), ("x2", (1,)), ("sum(w*x)", (0, 2)), ("x1 + zero*x2", (0,)), ("sum(x[:2])", (0, 1))],
)
def test_a_variable_with_a_zero_coefficient_is_not_in_axes(text, axes):
    assert compile_formula(text).axes == axes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 + x4", "character 5: there is no x4 in dimension 3; use x1 to x3"),
        ("x1^2 + β*sine(x1)", "character 10: there is no function sine; did you mean sin?"),
        ("2x1", "character 1: an operator is missing; did you mean 2*x1?"),
        ("2(x1)", "an operator is missing"),
        ("a(x1)", "did you mean a*(...)?"),
        ("X_1", "did you mean x1?"),
        ("np.sin(x1)", "write sin alone"),
        ("x[0]", "write x1, x2"),
        ("x[:4]", "from 1 to 3"),
        ("x + 1", "vector of 3"),
        ("sum(x*x[:2])", "must match, got 2 and 3"),
        ("sum(x1)", "needs a vector"),
        ("clip(x1, 0)", "takes 3 arguments"),
        ("0,5*x1", "decimals with a point"),
        ("x1 > 0 and x2 > 0", "use a*b"),
        ("sin(x1", "character 4: this bracket is never closed"),
        ("x1)", "unmatched closing bracket"),
        ("x1 +", "invalid syntax"),
        ("x1 # half", "'#' is not allowed"),
        ("", "empty"),
        ("x1.__class__", "no attributes"),
        ("__import__('os')", "not allowed"),
        ("lambda: 1", "only numbers"),
        ("sum(v for v in x)", "only numbers"),
        ("9**9**9**9", "too large"),
        ("(" * 10_000 + "1" + ")" * 10_000, "limit of 10,000"),
        ("(" * 4000 + "1" + ")" * 4000, "limit of 50"),
        ("-" * 9000 + "1", "too many chained or nested operators"),
        ("(0<" * 40 + "x1" + "<1)" * 40, "limit of 500,000"),
    ],
    ids=lambda text: text[:20],
)
def test_an_invalid_formula_is_rejected_with_its_position_and_a_remedy(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        compile_formula(text)


@given(
    st.lists(st.sampled_from([*"x1jwa0.,:()[]+-*/^<=e ", "x1", "sum(", "max(", "x[:"])).map("".join)
)
def test_any_text_is_evaluated_or_rejected(text):
    try:
        formula = compile_formula(text)
    except InputError:
        return
    assert formula(x).shape == x1.shape


def test_the_reference_lists_every_function():
    reference = (Path(__file__).parents[2] / "docs/formulas.md").read_text(encoding="utf-8")
    assert set(FUNCTIONS) <= set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", reference))))


def test_a_count_is_a_formula_without_x():
    assert evaluate_number("max(1000, n) + d^2", {"n": 5000, "d": 3}) == 5009
    assert evaluate_number("min(n, 64)", {"n": math.inf}) == 64
    with pytest.raises(InputError, match="x1 is not a variable"):
        evaluate_number("x1", {"n": 5})
    with pytest.raises(InputError, match="where n is inf"):
        evaluate_number("sqrt(n)", {"n": math.inf})
