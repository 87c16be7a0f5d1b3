import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simcli.report.formatting import (
    format_interval,
    format_to_tolerance,
    format_upper_bound,
    format_with_error,
)


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (0.0243117, 0.000523, "0.02431 ± 0.00052"),
        (0.25, 0.00996, "0.250 ± 0.010"),
        (12345.6, 123.4, "12,350 ± 120"),
        (3.1234e-10, 5e-12, "(3.123 ± 0.050)e-10"),
        (4.56e12, 2e10, "(4.560 ± 0.020)e12"),
        (-1e-9, 0.01, "0.000 ± 0.010"),
        (0.123456, math.nan, "0.1235"),
        (8.0, 0.0, "8"),
        (3e-14, None, "3e-14"),
        (math.nan, math.nan, ""),
    ],
)
def test_value_is_rounded_to_two_significant_digits_of_its_error(value, error, expected):
    assert format_with_error(value, error) == expected


@given(st.floats(0, 1), st.floats(1e-9, 0.5))
def test_rounding_error_is_a_small_fraction_of_the_error(value, error):
    assert abs(float(format_with_error(value, error).split()[0]) - value) <= error / 15


@given(st.floats(0, 1), st.floats(1e-9, 0.04), st.floats(-1, 1))
def test_value_with_tolerance_is_accurate_to_its_last_decimal(exact, tolerance, error_fraction):
    text = format_to_tolerance(exact + error_fraction * tolerance, tolerance)
    assert abs(float(text) - exact) <= 1.0001 * 10.0 ** -len(text.partition(".")[2])


@given(st.floats(1e-14, 1), st.floats(1e-3, 1), st.floats(1e-3, 1))
def test_bounds_and_intervals_are_rounded_outwards(value, lower_fraction, upper_fraction):
    assert value <= float(format_upper_bound(value).split()[1]) * (1 + 1e-12) <= 1.11 * value
    _, low, _, high = format_interval(
        value, value * (1 - lower_fraction), value * (1 + upper_fraction)
    ).split()
    assert float(low[1:]) <= value * (1 - lower_fraction + 1e-12)
    assert float(high[:-1]) >= value * (1 + upper_fraction - 1e-12)
