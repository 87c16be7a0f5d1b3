"""The log loss and the Brier score of estimated probabilities, on weighted points.

With u = exp(−|log-odds|), the predicted label has p̂ = 1/(1 + u), and the other has u/(1 + u). So
one exponential serves both scores, and cannot overflow. Both need only an absolute accuracy of
1e-13, which short series reach in a third of NumPy's time.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.jit import inline_kernel, no_alloc_kernel

MAX_LOG_ODDS = 40.0  # beyond this, 1 + u rounds to 1
SQUARING_COUNT = 6  # exp(x) is exp(x/64), squared six times
# Taylor coefficients, highest degree first: of exp(x), and of atanh(s)/s in s².
EXP_SERIES = tuple(1 / math.factorial(k) for k in reversed(range(8)))
ATANH_SERIES = tuple(1 / (2 * k + 1) for k in reversed(range(13)))

# No fit depends on these sums, so the compiler may reorder them to suit the CPU.
reassociating_kernel = functools.partial(inline_kernel, fastmath={"contract", "reassoc", "nsz"})


class ProperScores(NamedTuple):
    """Arrays with one value per row of estimates."""

    log_loss: Floats
    brier: Floats
    max_abs_log_odds: Floats


def compute_proper_scores(log_odds: Floats, positive: Floats, negative: Floats) -> ProperScores:
    """Score `log_odds`, of shape (rows, points), given each point's mass of Z = +1 and Z = −1."""
    scores = ProperScores._make(np.empty((3, len(log_odds))))
    _score_rows(log_odds, positive, negative, np.empty(len(positive)), scores)
    return scores


@no_alloc_kernel
def _score_rows(
    log_odds: Floats, positive: Floats, negative: Floats, u: Floats, out: ProperScores
) -> None:
    """Two short loops allow more instruction-level parallelism than one long loop."""
    for row in range(len(log_odds)):
        out.max_abs_log_odds[row] = _compute_exponentials(log_odds[row], u)
        out.log_loss[row], out.brier[row] = _sum_scores(log_odds[row], u, positive, negative)


@reassociating_kernel
def _evaluate_polynomial(coefficients: tuple[float, ...], x: float) -> float:
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@reassociating_kernel
def _compute_exponentials(log_odds: Floats, u: Floats) -> float:
    """Fill u, and return max |log-odds|. Non-negative floats are ordered as their bits are."""
    max_bits = np.int64(0)
    for i in range(len(u)):
        magnitude = abs(log_odds[i])
        max_bits = max(max_bits, np.float64(magnitude).view(np.int64))
        exponent = min(magnitude, MAX_LOG_ODDS) / -(2.0**SQUARING_COUNT)
        value = _evaluate_polynomial(EXP_SERIES, exponent)
        for _ in range(SQUARING_COUNT):
            value *= value
        u[i] = value
    return float(np.int64(max_bits).view(np.float64))


@reassociating_kernel
def _sum_scores(
    log_odds: Floats, u: Floats, positive: Floats, negative: Floats
) -> tuple[float, float]:
    log_loss = brier = 0.0
    for i in range(len(u)):
        plus = positive[i]
        minus = negative[i]
        correct, incorrect = (plus, minus) if log_odds[i] > 0 else (minus, plus)  # masses
        # One division gives q = u/(1 + u), and s = u/(2 + u), for log(1 + u) = 2 atanh s.
        quotient = u[i] / ((1 + u[i]) * (2 + u[i]))
        q = quotient * (2 + u[i])
        s = quotient * (1 + u[i])
        linear_term = incorrect * abs(log_odds[i]) if incorrect > 0 else 0.0  # avoids 0·∞
        log_loss += (plus + minus) * 2 * s * _evaluate_polynomial(ATANH_SERIES, s * s) + linear_term
        brier += correct * q**2 + incorrect * (1 - q) ** 2
    return log_loss, brier
