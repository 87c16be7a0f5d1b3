import numpy as np
import pandas as pd
import pytest

from simcli.distribution import Distribution
from simcli.errors import InputError


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ma.masked_equal([[0.5, 0.2]], 0.2), "masked"),
        ([[0.5, 0.5], [0.5, np.nan]], r"X\[1, 1\] = nan"),
        ([[0.5, 3]], r"X\[0, 1\] = 3"),
        ([0.5, 0.5], r"shape \(n, 2\)"),
        ([[0.5, 0.5], [0.5]], "rows of equal length"),
        ([[0.5, 1j]], "complex"),
        (pd.DataFrame({"a": [0.5], "b": ["low"]}), "real numbers"),
        (pd.DataFrame({"a": [0.5], "b": pd.array([None], dtype="Float64")}), "nan|real numbers"),
    ],
)
def test_an_invalid_array_is_rejected_with_the_cause(X, message):
    with pytest.raises(InputError, match=message):
        Distribution(dimension=2, probability="x1").probability(X)


def test_columns_x1_to_xd_are_matched_by_name():
    frame = pd.DataFrame({"x2": [0.2], "x1": [0.7]})
    assert Distribution(dimension=2, probability="x1").probability(frame) == 0.7


@pytest.mark.parametrize("n", [-1, 2.5, "ten", None, True, np.inf, np.nan])
def test_a_sample_size_must_be_a_non_negative_integer(n):
    with pytest.raises(InputError, match="n must be an integer >= 0"):
        Distribution(dimension=1, probability="x1").sample(n)


def test_a_function_of_the_log_odds_must_be_finite():
    with pytest.raises(InputError, match=r"g must be finite, got g\(-.*\) = nan"):
        Distribution(dimension=1, log_odds="x1-0.5").expectation(np.sqrt)
