import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simcli.jit.reductions import LANE_COUNT, simd_reduction


@simd_reduction
def _sum_powers(i, x) -> tuple[float, float]:
    return x[i], x[i] * x[i]


sum_powers = numba.njit(lambda x: _sum_powers(len(x), x))


@given(st.integers(0, 200))
def test_terms_are_summed_in_the_documented_order(n):
    x = np.random.default_rng(n).normal(size=n)
    vector_stop = n - n % LANE_COUNT
    for terms, actual in zip([x, x * x], sum_powers(x), strict=True):
        lanes = sum(terms[:vector_stop].reshape(-1, LANE_COUNT), np.zeros(LANE_COUNT))
        while len(lanes) > 1:
            lanes = np.add(*np.split(lanes, 2))
        assert actual == np.cumsum([*lanes, *terms[vector_stop:]])[-1]
