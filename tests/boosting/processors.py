"""Fits under the settings with which numba, NumPy, OpenBLAS and glibc emulate older processors."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from simcli.boosting import boost, round_portably

OLDER_PROCESSORS = {
    "haswell": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512_SKX AVX512_ICL AVX512_SPR",
    },
    "generic": {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX2 FMA3 AVX512F AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Nehalem",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX2,-FMA,-FMA4",
    },
}


def iter_samples(d):
    """Equal weights, whose cuts tie; repeated values; and a population, which has both labels."""
    rng = np.random.default_rng(d)
    for n in (40, 300, 2000):
        X = rng.random((n, d))
        p = 1 / (1 + np.exp(-2 * np.sin(9 * X[:, 0] + 3 * X[:, -1])))
        z = np.where(rng.random(n) < p, 1, -1)
        yield X, z, None
        yield np.round(X * 20), z, rng.random(n)
        yield np.vstack([X, X]), np.repeat([1, -1], n), round_portably(np.append(p, 1 - p))


def compute_digests(cases):
    """For each (hypotheses, booster, d), a digest of every bit of each sample's fit."""
    hex_digests = []
    for hypotheses, booster, d in cases:
        for X, z, weights in iter_samples(d):
            fit = boost(X, z, hypotheses, booster, 300, weights)
            arrays = [*fit.table().values(), fit.log_costs, fit.decision_function(X)]
            hex_digests.append(
                hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
            )
    return hex_digests


def compute_emulated_digests(processor, cases):
    command = [sys.executable, "-m", "tests.boosting.processors", json.dumps(cases)]
    root = Path(__file__).parents[2]
    env = {**os.environ, **OLDER_PROCESSORS[processor]}
    return subprocess.check_output(command, cwd=root, env=env, text=True).split()


if __name__ == "__main__":
    print(*compute_digests(json.loads(sys.argv[1])))
