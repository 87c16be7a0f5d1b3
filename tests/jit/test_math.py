import math
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simcli.jit.math import compute_exponentials, exp, log

evaluate_exp = numba.njit(lambda x: exp(x))
evaluate_log = numba.njit(lambda x: log(x))


@given(st.floats(-708, 708) | st.floats(-1, 1))
def test_exp_agrees_with_the_c_library(x):
    assert evaluate_exp(x) == pytest.approx(math.exp(x), rel=7e-16, abs=0)


@given(st.floats(5e-324, 1.7e308) | st.floats(0.5, 2) | st.floats(5e-324, 1e-299))
def test_log_agrees_with_the_c_library(x):
    assert evaluate_log(x) == pytest.approx(math.log(x), rel=7e-16, abs=0)


def test_exp_and_log_handle_special_values():
    assert [evaluate_exp(x) for x in (0.0, -1e9, -math.inf)] == [1, 0, 0]
    assert 1e307 < evaluate_exp(math.inf) < math.inf
    assert [evaluate_log(x) for x in (1.0, 0.0, math.inf)] == [0, -math.inf, math.inf]


def test_exp_agrees_with_numpy_over_its_full_range():
    exponents = np.append(np.random.default_rng(0).uniform(-700, 700, 10**5), [0, 1e-9, -1e-9])
    np.testing.assert_allclose(compute_exponentials(exponents, -700.0), np.exp(exponents), 1e-13)
    assert compute_exponentials(np.array([0, -np.inf]), -2.0) == pytest.approx(
        [1, math.exp(-2)], 1e-15
    )


SOLVE_SCRIPT = """
import numpy as np
from simcli.routing import generators, rounding
from simcli.routing.solvers import experts, paths
network = generators.make_grid(7, 7)
rng = np.random.default_rng(0)
for solve, epsilon in [(paths.solve_by_paths, 0.01), (experts.solve_by_experts, 0.3)] * 3:
    problem = network, generators.make_random_pairs(network, 20, rng)
    solution = solve(*problem, epsilon)
    routes = rounding.repair_routes(solution.flow, *problem, solution.flow.pair_offsets[:-1])
    print(solution.lower_bound.tolist(), solution.loads.tolist(), routes.edges.tolist())
"""


def test_flows_and_routes_do_not_depend_on_simd_features(capsys):
    exec(SOLVE_SCRIPT, {})
    simd_features = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    environment = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(simd_features),
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX512F",
    }
    output = subprocess.check_output(
        [sys.executable, "-c", SOLVE_SCRIPT], env=os.environ | environment, text=True
    )
    assert output == capsys.readouterr().out
