"""exp and log from +, × and ÷ alone, accurate to a few units in the last place.

The C library selects its implementations by the processor's features, and their last bits differ.
Where splits or paths tie, that bit would change the fit or the flow.
"""

import math

import numpy as np

from simcli.arrays import Floats
from simcli.jit import inline_kernel, kernel, no_alloc_kernel

# log 2 in two parts. The first has 32 bits, so that its multiples are exact.
LOG_2_HIGH = 2977044471 / 2**32
LOG_2_LOW = 1.9082149292705877e-10
MAX_EXP_ARGUMENT = 708.0  # up to this, exp(±x) is a normal double
# Below this, three terms of the Taylor series are more accurate than exp(x) - 1, which cancels.
SMALL_ARGUMENT = 1e-4
# Taylor coefficients, in pairs by decreasing degree: of exp r, and of atanh(s)/s in s².
EXP_SERIES = tuple((1 / math.factorial(k), 1 / math.factorial(k + 1)) for k in range(12, -1, -2))
ATANH_SERIES = tuple((1 / (2 * k + 1), 1 / (2 * k + 3)) for k in range(8, -1, -2))


@inline_kernel
def _evaluate_polynomial(series: tuple[tuple[float, float], ...], x: float) -> float:
    """Apply Horner's rule in x², which halves the length of the dependency chain."""
    value = 0.0
    for even, odd in series:
        value = value * (x * x) + (even + odd * x)
    return value


@inline_kernel
def exp(x: float) -> float:
    """Return 0 if x < −`MAX_EXP_ARGUMENT`, and otherwise exp(min(x, `MAX_EXP_ARGUMENT`))."""
    clipped = min(max(x, -MAX_EXP_ARGUMENT), MAX_EXP_ARGUMENT)
    exponent = math.floor(clipped * (1 / LOG_2_HIGH) + 0.5)
    power_of_two = np.int64((exponent + 1023) << 52).view(np.float64)
    remainder = (clipped - exponent * LOG_2_HIGH) - exponent * LOG_2_LOW
    value = _evaluate_polynomial(EXP_SERIES, remainder) * power_of_two
    return 0.0 if x < -MAX_EXP_ARGUMENT else float(value)


@inline_kernel
def log(x: float) -> float:
    """The bits of x minus those of √½ decompose x into a power of two and a mantissa near 1."""
    if not 0 < x < math.inf:
        if x == 0:
            return -math.inf
        return x if x > 0 else math.nan
    shift = 64 * (x < 1e-300)  # scales x out of the subnormal range
    bits = np.float64(x * 2.0**64 if shift else x).view(np.int64)
    exponent = (bits - np.float64(math.sqrt(0.5)).view(np.int64)) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    low_part = 2 * s * _evaluate_polynomial(ATANH_SERIES, s * s) + (exponent - shift) * LOG_2_LOW
    return float((exponent - shift) * LOG_2_HIGH + low_part)


@inline_kernel
def expm1(x: float) -> float:
    return x * (1 + x * (1 / 2 + x / 6)) if abs(x) < SMALL_ARGUMENT else exp(x) - 1


@kernel
def compute_exponentials(exponents: Floats, min_exponent: float) -> Floats:
    """Return exp(max(exponents, min_exponent)), elementwise."""
    values = np.empty(len(exponents))
    for index in range(len(values)):
        values[index] = exp(max(exponents[index], min_exponent))
    return values


@no_alloc_kernel
def compute_log(x: float) -> float:
    """`log`, callable from Python as well as from kernels."""
    return log(x)
