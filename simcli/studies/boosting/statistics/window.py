"""The stopping window: the rounds at which the mean excess error is at most a given level."""

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.runner import TableColumns
from simcli.studies.boosting.statistics.curves import CurveStatistics
from simcli.studies.estimates import compute_t_quantile

# 1e-6, 2e-6, 5e-6, …, 0.1, 0.2, parsed from text so that each is the nearest float.
EXCESS_LEVELS = np.array([float(f"{m}e{e}") for e in range(-6, 0) for m in (1, 2, 5)][:-1])


def find_window_edges(
    excess: Floats, best_index: int, rounds: Ints, levels: Floats
) -> tuple[Floats, Floats]:
    """Return, by level, the first and last round around `best_index` with `excess` <= level.

    Both are NaN if `excess[best_index]` > level. The last is NaN if the path ends in the window.
    """
    count_before, count_after = (
        np.maximum.accumulate(side).searchsorted(levels, side="right")
        for side in (excess[best_index::-1], excess[best_index:])
    )
    first = np.append(rounds, np.nan)[best_index - count_before + 1]
    last = np.append(rounds[:-1], np.nan)[best_index + count_after - 1]
    return np.where(count_before > 0, first, np.nan), np.where(count_after > 0, last, np.nan)


def build_window_table(statistics: CurveStatistics) -> TableColumns:
    """Return a cell's rows of window.csv. `_low` and `_high` use the 95% confidence band."""
    if statistics.is_population or len(statistics.rounds) == 1:
        return {}
    curves = statistics.by_round | statistics.spread_by_round
    excess = curves["pe"] - statistics.integration.bayes_error
    levels = EXCESS_LEVELS[excess[statistics.best_index] <= EXCESS_LEVELS]
    half_width = (
        compute_t_quantile(statistics.replicate_count) * curves["pe_se"] + curves["tolerance"]
    )
    estimate, inner, outer = (
        find_window_edges(excess + offset, statistics.best_index, statistics.rounds, levels)
        for offset in (0, half_width, -half_width)
    )
    edges = {
        "first_round": estimate[0],
        "last_round": estimate[1],
        "first_round_low": outer[0],
        "first_round_high": inner[0],
        "last_round_low": inner[1],
        "last_round_high": outer[1],
    }
    columns = {name: [None if np.isnan(t) else int(t) for t in edges[name]] for name in edges}
    return {"level": levels, **columns}
