"""The sort order, the rounded values and the fits are the same on every processor."""

import platform

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from simcli.boosting import round_portably
from simcli.boosting.preprocessing import compute_sort_order
from tests.boosting.processors import compute_digests, compute_emulated_digests

ADJACENT_FLOATS = [sign * (1 + k * 2.0**-52) for sign in (1, -1) for k in range(4)]
SPECIAL_FLOATS = [0.0, -0.0, 5e-324, *ADJACENT_FLOATS]


@given(st.integers(1, 3000), st.sampled_from([1, 3, 100, 10**9]))
def test_the_sort_is_stable_among_equal_values(n, n_values):
    x = np.random.default_rng(n).integers(0, n_values, n) * 1.0
    np.testing.assert_array_equal(compute_sort_order(x)[0], np.argsort(x, kind="stable"))


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from(SPECIAL_FLOATS)))
@example(ADJACENT_FLOATS[::-1] * 20)
def test_the_sort_is_stable_among_values_that_differ_in_their_last_bits(values):
    x = np.array(values, float)
    order, min_ranks = compute_sort_order(x)
    np.testing.assert_array_equal(order, np.argsort(x, kind="stable"))
    np.testing.assert_array_equal(min_ranks, np.searchsorted(np.sort(x), np.sort(x)))


def test_portable_rounding_discards_the_last_bit_with_a_small_relative_error():
    values = np.exp(np.random.default_rng(0).uniform(-700, 700, 1000))
    np.testing.assert_array_equal(round_portably(values), round_portably(np.nextafter(values, 0)))
    np.testing.assert_allclose(round_portably(values), values, rtol=1e-7)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="targets x86 processors")
def test_a_fit_is_bitwise_identical_on_a_generic_x86_processor():
    cases = [
        ({"kind": "trees", "leaves": 4}, "logistic", 2),
        ("perceptrons", "logistic", 3),
        ("stumps", "adaboost", 1),
    ]
    assert compute_emulated_digests("generic", cases) == compute_digests(cases)
