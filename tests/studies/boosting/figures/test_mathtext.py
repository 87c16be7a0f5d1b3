import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from simcli.studies.boosting.figures.labels import render_formula
from simcli.studies.boosting.figures.mathtext import convert_to_mathtext


@pytest.mark.parametrize(
    ("text", "tex"),
    [
        ("sqrt(n)", r"\sqrt{n}"),
        ("n**0.7", "n^{0.7}"),
        ("2*sin(4*pi*x1)", r"2\,\mathrm{sin}(4\,\pi\,x_{1})"),
        ("a - (b - c)/(2*d)", r"a - (b - c)/(2\,d)"),
        ("(a/b)*c^(1/2)", r"(a/b)\,c^{1/2}"),
        ("(-a)^2*(x1 > 3)", r"(-a)^{2}\,(x_{1} > 3)"),
        ("x[:5]", None),
    ],
)
def test_a_formula_keeps_the_parentheses_that_it_needs(text, tex):
    assert convert_to_mathtext(text) == tex


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["n", "2", "x1", "a_b", "$", "\\", "sqrt(n)", *"^*/-()<% "])))
def test_any_text_is_valid_mathtext_or_is_escaped(tokens):
    label = render_formula("".join(tokens))
    if label.startswith("$"):
        assert MathTextParser("path").parse(label).width > 0
    else:
        assert label.count("$") == label.count(r"\$")
