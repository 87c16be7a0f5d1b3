"""The type of a formula's value, and clashes between parameters and a library's options."""

import pytest

import simcli
from simcli.classifiers import EstimatorSpec


def resolve_argument(kind, name, text, n=300, d=4, **parameters):
    spec = EstimatorSpec.from_config(
        {"kind": kind, name: text}, {"n": n, "d": d, **parameters}, "mine"
    )
    spec.validate_parameters()
    return getattr(spec.build_estimator(0), name)


@pytest.mark.parametrize(
    ("name", "text", "n", "expected"),
    [
        ("max_samples", "min(1.0, 1000/n)", 300, 1.0),
        ("max_samples", "min(1.0, 1000/n)", 2000, 0.5),
        ("max_samples", "min(1, 1000/n)", 1000, 1.0),
        ("max_samples", "min(1, n/1000)", 5000, 1.0),
        ("max_samples", "1000/n", 500, 2.0),
        ("max_samples", "where(n < 500, 1, 0.5)", 300, 1.0),
        ("max_samples", "min(n, 1000)/n", 300, 1.0),
        ("max_samples", "min(n, 1000)", 300, 300),
        ("max_samples", "0.5*n", 300, 150),
        ("max_samples", "2*n", 300, 600),
        ("max_samples", "ceil(2)", 300, 2),
        ("max_samples", "n/100", 100, 1),
        ("max_samples", "ceil(100/n)", 300, 1),
        ("max_samples", "min(1.0, k)", 300, 1.0),
        ("max_samples", "k/2", 300, 0.5),
        ("max_samples", "20*k", 300, 20),
        ("max_features", "min(1, 5/d)", 300, 1.0),
        ("max_features", "min(1, 500/n)", 300, 1.0),
        ("max_features", "sqrt(d)", 300, 2),
        ("max_features", "d/4", 300, 1),
        ("max_features", "d - 3", 300, 1),
        ("max_features", "ceil(k)", 300, 1),
        ("min_samples_leaf", "k", 300, 1),
        ("min_samples_leaf", "max(1.0, n/1000)", 300, 1),
        ("min_samples_leaf", "30/n", 300, 0.1),
        ("min_samples_split", "min(1, 500/n)", 300, 1.0),
    ],
)
def test_a_formula_is_a_fraction_or_a_count_at_every_n(name, text, n, expected):
    assert repr(resolve_argument("RandomForestClassifier", name, text, n, k=1.0)) == repr(expected)


def test_a_parameter_that_takes_only_fractions_gets_a_float():
    assert (
        repr(resolve_argument("HistGradientBoostingClassifier", "max_features", "k", k=1.0))
        == "1.0"
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("max_samples", "n/8"),  # scikit-learn would draw 37.5 times n samples
        ("max_samples", "n/1000"),
        ("max_samples", "max(1, 600/n)"),
        ("max_samples", "where(n < 500, 1.0, 500)"),
        ("max_samples", "k"),
        ("max_samples", 2),  # as a config reads 2.0
        ("max_features", "4*k/4"),
        ("min_samples_leaf", "n/1000"),
    ],
)
def test_an_ambiguous_formula_is_rejected(name, text):
    with pytest.raises(simcli.InputError, match=r"is ambiguous; write ceil\(") as error_info:
        resolve_argument("RandomForestClassifier", name, text, k=1.0)
    assert error_info.value.key == f"mine.{name}"


@pytest.mark.parametrize(
    ("kind", "name", "word"),
    [
        ("SVC", "gamma", "scale"),
        ("SVC", "gamma", "auto"),
        ("RandomForestClassifier", "max_features", "log2"),
        ("KNeighborsClassifier", "weights", "distance"),
        ("LGBMClassifier", "boosting_type", "rf"),
        ("XGBClassifier", "tree_method", "exact"),
    ],
)
def test_a_parameter_named_like_an_option_is_rejected(kind, name, word):
    assert resolve_argument(kind, name, word) == word
    with pytest.raises(simcli.InputError, match=f"'{word}' is both a variable, with the value 240"):
        resolve_argument(kind, name, word, **{word: 240.0})


def test_a_parameter_is_passed_where_it_names_no_option():
    assert resolve_argument("SVC", "C", "scale", scale=240.0) == 240
    assert resolve_argument("SVC", "gamma", "1*scale", scale=240.0) == 240
    assert resolve_argument("XGBClassifier", "gamma", "k", k=2.0) == 2
