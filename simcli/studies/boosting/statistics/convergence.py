"""Whether a cell's paths are still decreasing at their last round, or have stalled."""

import math
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.studies.boosting.measures.training import are_paths_final
from simcli.studies.boosting.methods.base import Method
from simcli.studies.boosting.statistics.curves import CurveStatistics
from simcli.studies.contrasts import SIGNIFICANCE_LEVEL, SelectedValues, compute_contrast
from simcli.studies.estimates import compute_standard_error

MAX_CONVERGED_DECREASE = 0.05  # a smaller remaining decrease, relative to the excess, is negligible
WINDOW_SIZE = 24  # rounds averaged in a window, since the PE oscillates between consecutive rounds
PROJECTED_DOUBLINGS = 5  # a decrease is extrapolated to 32 times the rounds
# Below this value of shrinkage × rounds, sgn F may not have changed yet, however far it will go.
MIN_EFFECTIVE_ROUNDS = 5
MAX_STALLED_EDGE = 0.005  # ½ − ε: such a round lowers the exponential cost by a fraction of 5e-5
MIN_STALLED_EXCESS = 0.05  # as a fraction of ½ − L*, the excess of a random guess


class Projection(NamedTuple):
    """How far below its minimum a longer path may take the mean loss, and the evidence for it."""

    amount: float = 0.0
    p_value: float = 1.0
    description: str = "is still decreasing"


def project_decrease(
    statistics: CurveStatistics, method: Method, pe_statistics: CurveStatistics | None = None
) -> Projection:
    """Extrapolate a significant decrease at the end of `statistics`, linearly in log(rounds).

    The variance of an average falls as 1/t, so a forest is extrapolated in 1/t, to its limit.
    `pe_statistics` is needed if `statistics` are those of another measure.
    """
    rows = statistics.rows
    if len(statistics.rounds) == 1 or are_paths_final(rows, method) or statistics.rise.low > 0:
        return Projection()
    excess = max(statistics.min_excess.value, 0.0)
    if _is_undertrained(pe_statistics or statistics, method):
        return Projection(excess, 0.0, "has too few rounds for its shrinkage")
    windows = [
        _get_window(statistics, 1 / 4, 1 / 2),
        _get_window(statistics, 1 / 2, 3 / 4),
        _get_window(statistics, 3 / 4, 1, round_up=True),
    ]
    early, middle, late = (statistics.take_losses(window).mean(axis=1) for window in windows)
    late_values = SelectedValues(late, statistics.integration.tie)
    # The longer baseline has more power. The shorter one gives the rate at the end of the path.
    contrasts = [
        compute_contrast(SelectedValues(losses), late_values) for losses in (early, middle)
    ]
    if not all(statistics.integration.tie < item.difference < math.inf for item in contrasts):
        return Projection()
    p_value = 0.0 if statistics.is_population else min(contrast.p_value for contrast in contrasts)
    if p_value > SIGNIFICANCE_LEVEL:
        return Projection()
    round_ratio = statistics.rounds[windows[2]].mean() / statistics.rounds[windows[1]].mean()
    factor = PROJECTED_DOUBLINGS / math.log2(round_ratio)
    if method.is_averaging:
        factor = 1 / (round_ratio - 1)
    projected_loss = late.mean() - factor * contrasts[1].difference
    return Projection(
        float(np.clip(statistics.at_best.mean() - projected_loss, 0, excess)), p_value
    )


def _is_undertrained(statistics: CurveStatistics, method: Method) -> bool:
    """Return whether small steps have left the training error above the Bayes error."""
    if method.shrinkage >= 1 or method.shrinkage * method.rounds >= MIN_EFFECTIVE_ROUNDS:
        return False
    train_error = statistics.rows.take_entries("train_error", -1)
    tolerance = statistics.min_excess_tolerance + 2 * np.nan_to_num(
        compute_standard_error(train_error)
    )
    return bool(train_error.mean() - tolerance > statistics.integration.bayes_error)


def _get_window(
    statistics: CurveStatistics, start: float, stop: float, *, round_up: bool = False
) -> list[int]:
    """Return `WINDOW_SIZE` indices of recorded rounds, between two fractions of the path."""
    targets = statistics.rounds[-1] * np.linspace(start, stop, WINDOW_SIZE)
    if round_up:
        return list(statistics.rounds.searchsorted(targets))
    return list(statistics.rounds.searchsorted(np.maximum(targets, 1), side="right") - 1)


def compute_stalled_fraction(statistics: CurveStatistics) -> float:
    """Return the fraction of replicates whose weak learner makes no progress on a poor fit.

    A converged path also has no edge, and an overfitted one also has an excess. Only a stalled one
    has both, with a training error that is well above the Bayes error. NaN without stored edges.
    """
    if "weighted_error" not in statistics.rows:
        return math.nan
    window = _get_window(statistics, 1 / 2, 1, round_up=True)
    edges: Floats = 0.5 - statistics.rows.take_entries("weighted_error", window).mean(axis=1)
    bayes_error = statistics.integration.bayes_error
    min_excess = MIN_STALLED_EXCESS * (0.5 - bayes_error) + statistics.final_values.tolerance
    excess = statistics.at_last - bayes_error
    decrease = statistics.rows.take_entries("pe", int(window[0])) - statistics.at_last
    is_stalled = (
        (np.abs(edges) < MAX_STALLED_EDGE)
        & (excess > min_excess)
        & (statistics.rows.take_entries("train_error", -1) - bayes_error > min_excess)
        & (decrease < MAX_CONVERGED_DECREASE * excess)
    )
    return float(is_stalled.mean())
