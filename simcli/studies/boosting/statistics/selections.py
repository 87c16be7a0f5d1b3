"""A scalar measure's losses under each selection, which picks one round of each replicate."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.runner import Rows
from simcli.runner.storage.rows import MAX_BLOCK_VALUES
from simcli.studies.boosting.comparison_settings import get_comparison
from simcli.studies.boosting.measures.base import ScalarMeasure
from simcli.studies.boosting.measures.stopping import Stopping
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.curves import CurveStatistics, Interval, replace_nan
from simcli.studies.contrasts import SelectedValues
from simcli.studies.estimates import compute_mean_limits, estimate_mean

# A selection is one of these, or a stopping rule's label.
BEST = "best"
ORACLE = "oracle"
FINAL = "final"
FIXED_SELECTIONS = (BEST, ORACLE, FINAL)


class SelectedRounds(NamedTuple):
    """The losses of a cell's replicates under one selection, and the mean of their rounds."""

    losses: SelectedValues
    mean_round: float


def find_scalar_measures(results: BoostingResults, cell: int) -> dict[str, ScalarMeasure]:
    """Return the scalar measures that the config requests for `cell`, by kind."""
    study_cell = results.entries[cell].cell
    measures = [*study_cell.measures, *study_cell.unsupported_measures]
    return {scalar.kind: scalar for measure in measures for scalar in measure.list_scalars()}


def get_comparison_measure(results: BoostingResults) -> ScalarMeasure:
    return find_scalar_measures(results, 0)[get_comparison(results.entries).measure]


class StoredCurves:
    """The stored curves of the measure `kind`, with each cell reduced once per replicate count.

    A `replicate_count` selects the first replicates, and by default all. Instances that share
    `load_rows` share the arrays that all measures use.
    """

    def __init__(
        self,
        results: BoostingResults,
        kind: str = "pe",
        load_rows: Callable[[int], Rows] | None = None,
    ) -> None:
        self.results = results
        self.kind = kind
        self.load_rows = load_rows or functools.cache(results.load_rows)
        self._statistics: dict[tuple[int, int], CurveStatistics] = {}
        self._selections: dict[tuple[int, int], dict[str, SelectedRounds]] = {}

    @functools.cached_property
    def measure(self) -> ScalarMeasure:
        """The measure in the first cell, for its title and direction. Every cell must have it."""
        return find_scalar_measures(self.results, 0)[self.kind]

    @functools.cached_property
    def pe_curves(self) -> StoredCurves:
        return self if self.kind == "pe" else StoredCurves(self.results, "pe", self.load_rows)

    def get_statistics(self, cell: int, replicate_count: int | None = None) -> CurveStatistics:
        count = replicate_count or self.results.counts[cell]
        if (cell, count) not in self._statistics:
            rows = self.load_rows(cell)
            if count < self.results.counts[cell]:
                rows = rows.take_replicates(count)
            measure = find_scalar_measures(self.results, cell)[self.kind]
            experiment = self.results.entries[cell].cell.experiment
            self._statistics[cell, count] = measure.load_statistics(experiment, rows)
        return self._statistics[cell, count]

    def get_stopping_measure(self, cell: int) -> Stopping | None:
        """Return the measure with the rules that apply to `cell`. A path of one round has none."""
        if "stop_round" not in self.load_rows(cell) or len(self.get_statistics(cell).rounds) == 1:
            return None
        measures = self.results.entries[cell].cell.measures
        return next((measure for measure in measures if isinstance(measure, Stopping)), None)

    def get_selections(
        self, cell: int, replicate_count: int | None = None
    ) -> dict[str, SelectedRounds]:
        """Return the `FIXED_SELECTIONS` and the rules that apply to `cell`, by label."""
        count = replicate_count or self.results.counts[cell]
        if (cell, count) not in self._selections:
            statistics = self.get_statistics(cell, count)
            self._selections[cell, count] = _select_all(statistics, self.get_stopping_measure(cell))
        return self._selections[cell, count]

    def get_stopped_values(self, cell: int) -> dict[str, SelectedValues]:
        """Return the losses under each stopping rule that applies to `cell`, by its label."""
        selections = self.get_selections(cell).items()
        return {label: item.losses for label, item in selections if label not in FIXED_SELECTIONS}

    def select_rounds(
        self, cell: int, selection: str, replicate_count: int | None = None
    ) -> SelectedRounds:
        """Apply `selection`. A rule that does not apply to `cell` selects the last round."""
        selections = self.get_selections(cell, replicate_count)
        return selections.get(selection, selections[FINAL])

    def select_values(
        self, cell: int, selection: str, replicate_count: int | None = None
    ) -> SelectedValues:
        return self.select_rounds(cell, selection, replicate_count).losses

    @np.errstate(invalid="ignore")  # an infinite mean has no standard error
    def estimate_value(self, cell: int, selection: str) -> Interval:
        """Return the measure's mean under `selection`, with its 95% confidence interval."""
        statistics = self.get_statistics(cell)
        scale = statistics.scale
        losses, tolerance, _ = self.select_values(cell, selection)
        mean = estimate_mean("mean", losses)["mean"]
        low, high = (mean, mean) if statistics.is_population else compute_mean_limits(losses)
        low -= tolerance
        high += tolerance
        if selection == BEST and len(statistics.rounds) > 1:  # add the bias of the selection
            high = np.maximum(high, statistics.min_loss.high)
        if not math.isfinite(mean):
            return Interval(scale.sign * mean, math.nan, math.nan)
        low = np.maximum(low, min(scale.bayes_loss, mean)) - scale.bayes_tolerance
        high = np.minimum(high + scale.bayes_tolerance, max(scale.max_loss, mean))
        if scale.sign > 0:
            return Interval(mean, low, high)
        return Interval(0.0 - mean, 0.0 - high, 0.0 - low)  # negation would give −0.0


@np.errstate(invalid="ignore")  # an infinite mean has no standard error
def _select_all(
    statistics: CurveStatistics, stopping: Stopping | None
) -> dict[str, SelectedRounds]:
    """Reduce a cell's curve to its losses under each selection, by label."""
    # `Rows` keeps an array in memory while it is referenced, so a small curve is read only once.
    is_small = statistics.replicate_count * len(statistics.rounds) <= MAX_BLOCK_VALUES
    _curve = statistics.rows[statistics.name] if is_small else None
    stopped = {}
    if stopping:
        stop_losses = _load_stopped_losses(statistics)
        rounds = statistics.rows["stop_round"]
        stopped = {
            label: (stop_losses[:, index], rounds[:, index])
            for index, label in enumerate(stopping.rules)
        }
    oracle = _select_losses(statistics, *_find_oracle(statistics, list(stopped.values())))
    if statistics.is_population:
        losses = SelectedValues(oracle.losses.values, statistics.min_excess_tolerance)
        oracle = SelectedRounds(losses, oracle.mean_round)
    return {
        BEST: SelectedRounds(statistics.best_values, statistics.rounds[statistics.best_index]),
        ORACLE: oracle,
        FINAL: SelectedRounds(statistics.final_values, statistics.rounds[-1]),
        **{label: _select_losses(statistics, *arrays) for label, arrays in stopped.items()},
    }


def _select_losses(statistics: CurveStatistics, losses: Floats, rounds: Floats) -> SelectedRounds:
    """`losses` and `rounds` have shape (replicates,)."""
    tolerance = float(statistics.compute_tolerance(losses, rounds))
    return SelectedRounds(SelectedValues(losses, tolerance), float(rounds.mean()))


def _load_stopped_losses(statistics: CurveStatistics) -> Floats:
    """Return the losses under the rules, of shape (replicate, rule).

    Formats 1 and 2 store these for the PE only. The other measures are read from their curves, and
    are NaN at a round that is not recorded.
    """
    rows = statistics.rows
    if f"stop_{statistics.name}" in rows:
        return np.asarray(statistics.scale.sign * rows[f"stop_{statistics.name}"])
    rounds = rows["stop_round"]
    indices = statistics.rounds.searchsorted(rounds)
    losses = statistics.scale.sign * np.take_along_axis(rows[statistics.name], indices, axis=1)
    return np.where(statistics.rounds[indices] == rounds, losses, np.nan)


def _find_oracle(
    statistics: CurveStatistics, stopped: list[tuple[Floats, Floats]]
) -> tuple[Floats, Floats]:
    """Return each replicate's minimum loss and its round.

    The PE is evaluated at every round. Another measure is evaluated at the recorded rounds, and at
    the rules' rounds, for which `stopped` lists (losses, rounds).
    """
    if statistics.name == "pe":
        return statistics.rows["min_pe"], statistics.rows["best_round"]
    candidates = []
    offset = 0
    for block in statistics.iter_blocks():
        indices = _find_first_minima(block, statistics.scale.tie)
        candidates.append((np.fmin.reduce(block, axis=1), statistics.rounds[offset + indices]))
        offset += block.shape[1]
    losses, rounds = (np.column_stack(arrays) for arrays in zip(*candidates, *stopped, strict=True))
    indices = _find_first_minima(losses, statistics.scale.tie)
    return np.fmin.reduce(losses, axis=1), rounds[np.arange(len(rounds)), indices]


def _find_first_minima(losses: Floats, tie: float) -> Ints:
    """Return the first column of each row of `losses` that is within `tie` of its minimum."""
    losses = replace_nan(losses)
    return np.asarray((losses <= losses.min(axis=1, keepdims=True) + tie).argmax(axis=1))
