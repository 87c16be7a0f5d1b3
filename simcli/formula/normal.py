"""The normal quantile function, several times as fast as SciPy's because its centre uses SIMD.

Gaussian features are written `ndtri(x)`, which dominates a study's time in high dimensions: with
SciPy's, a study in d = 20 took 1.6 times as long.
The rational functions are those of Wichura's algorithm AS 241 (1988), accurate to about 1e-16,
with the coefficients from Python's `statistics` module.
"""

import math
from typing import Any

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.jit import inline_kernel, no_alloc_kernel

# Coefficients of the numerator and the denominator, from the highest power.
# fmt: off
CENTRE = (
    (2509.0809287301227, 33430.57558358813, 67265.7709270087, 45921.95393154987,
     13731.69376550946, 1971.5909503065513, 133.14166789178438, 3.3871328727963665),
    (5226.495278852854, 28729.085735721943, 39307.89580009271, 21213.794301586597,
     5394.196021424751, 687.1870074920579, 42.31333070160091, 1.0),
)
TAIL = (
    (0.0007745450142783414, 0.022723844989269184, 0.2417807251774506, 1.2704582524523684,
     3.6478483247632045, 5.769497221460691, 4.630337846156546, 1.4234371107496835),
    (1.0507500716444169e-09, 0.0005475938084995345, 0.015198666563616457, 0.14810397642748008,
     0.6897673349851, 1.6763848301838038, 2.053191626637759, 1.0),
)
FAR_TAIL = (
    (2.0103343992922881e-07, 2.7115555687434876e-05, 0.0012426609473880784, 0.026532189526576124,
     0.29656057182850487, 1.7848265399172913, 5.463784911164114, 6.657904643501103),
    (2.0442631033899397e-15, 1.421511758316446e-07, 1.8463183175100548e-05, 0.0007868691311456133,
     0.014875361290850615, 0.1369298809227358, 0.599832206555888, 1.0),
)
# fmt: on
BLOCK_SIZE = 1024  # values, so that the four passes over a block stay in the L1 cache


def ndtri(p: Any) -> Floats:
    quantiles = np.empty(np.shape(p))
    flat_p = np.require(np.ravel(p), float, ["W"])
    _fill_quantiles(flat_p, quantiles.reshape(-1), np.empty(BLOCK_SIZE, np.uint64))
    return quantiles


@inline_kernel
def _evaluate_ratio(coefficients: tuple[tuple[float, ...], ...], r: float) -> float:
    numerator = coefficients[0][0]
    denominator = coefficients[1][0]
    for k in range(1, 8):
        numerator = numerator * r + coefficients[0][k]
        denominator = denominator * r + coefficients[1][k]
    return numerator / denominator


@no_alloc_kernel
def _fill_quantiles(all_p: Floats, all_quantiles: Floats, tail_indices: Ints) -> None:
    """Fill `all_quantiles` (n,) from `all_p` (n,). `tail_indices` (BLOCK_SIZE,) is a buffer."""
    for start in range(0, len(all_p), BLOCK_SIZE):
        p = all_p[start : start + BLOCK_SIZE]
        quantiles = all_quantiles[start : start + BLOCK_SIZE]
        for i in range(len(p)):
            quantiles[i] = (p[i] - 0.5) * _evaluate_ratio(CENTRE, 0.180625 - (p[i] - 0.5) ** 2)
        tail_count = 0
        for i in range(len(p)):  # collecting the indices first avoids an unpredictable branch
            tail_indices[np.uint64(tail_count)] = i
            tail_count += abs(p[i] - 0.5) > 0.425
        for index in tail_indices[:tail_count]:
            quantiles[index] = np.log(min(p[index], 1 - p[index]))
        for index in tail_indices[:tail_count]:
            r = np.sqrt(-quantiles[index])
            magnitude = (
                _evaluate_ratio(TAIL, r - 1.6) if r <= 5 else _evaluate_ratio(FAR_TAIL, r - 5)
            )
            quantiles[index] = math.copysign(r if r == math.inf else magnitude, p[index] - 0.5)
