"""One replicate: fit a path one segment at a time, score it, and pass it to every measure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.classifiers import Segment
from simcli.runner import Row
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import Measure, ScoredSegment
from simcli.studies.boosting.measures.integrals import group_integrals

# The population has one path, so only several scrambles can show the Sobol points' error.
POPULATION_SCRAMBLE_COUNT = 8


def find_round_indices(rounds: Ints, round_offset: int, length: int) -> Ints:
    """Return the indices of the sorted `rounds` in a segment of `length` after `round_offset`."""
    start, stop = rounds.searchsorted([round_offset, round_offset + length], side="right")
    return rounds[start:stop] - (round_offset + 1)


class _MeasureDriver:
    """Resumes a measure's generator once for each segment, so that no segment is retained."""

    def __init__(self, measure: Measure, replicate: Replicate, rounds: Ints) -> None:
        self._rounds = rounds
        self._pending: list[ScoredSegment] = []
        self._generator = measure.evaluate_segments(replicate, self._iter_pending())
        self._curve_parts: dict[str, list[Any]] = defaultdict(list)

    def _iter_pending(self) -> Iterator[ScoredSegment]:
        while self._pending:
            yield self._pending.pop()

    def add_segment(self, segment: Segment, round_offset: int, scores: Floats) -> None:
        round_indices = find_round_indices(self._rounds, round_offset, len(segment))
        self._pending.append(ScoredSegment(segment, round_offset, round_indices, scores))
        for name, values in next(self._generator).items():
            self._curve_parts[name].append(values)

    def collect_values(self) -> dict[str, Any]:
        curves = {name: np.concatenate(parts) for name, parts in self._curve_parts.items()}
        return {**curves, **next(self._generator, {})}


class _StoppedValues:
    """The values of the scalar measures among `measures` at the rules' `stop_rounds`.

    Rounds that are not recorded get their own `drivers`, so that no stored curve depends on them.
    """

    def __init__(
        self, replicate: Replicate, measures: Sequence[Measure], stop_rounds: Sequence[int]
    ) -> None:
        self._stop_rounds = np.array(stop_rounds)
        self._experiment = replicate.experiment
        self._extra_rounds = np.setdiff1d(stop_rounds, self._experiment.recorded_rounds)
        self._scalars = [scalar for measure in measures for scalar in measure.list_scalars()]
        self.drivers = []
        if len(self._extra_rounds):
            self.drivers = [
                _MeasureDriver(measure, replicate, self._extra_rounds)
                for measure in group_integrals(self._scalars, self._extra_rounds.tolist())
            ]

    def collect_values(self, row: Row, all_rounds: bool) -> dict[str, Any]:
        """Return the arrays `stop_*`, given the `row` of curves that `measure_path` computed."""
        extra_row = _merge_rows(driver.collect_values() for driver in self.drivers)
        values = {"stop_round": self._stop_rounds.astype(float)}
        for scalar in self._scalars:
            if scalar.kind in row:
                grid = _get_grid(scalar, self._experiment, all_rounds)
                rounds = np.concatenate([grid, self._extra_rounds])
                curve = np.concatenate([row[scalar.kind], extra_row.get(scalar.kind, [])])
                indices = (rounds == self._stop_rounds[:, None]).argmax(axis=1)
                values[f"stop_{scalar.kind}"] = curve[indices]
        return values


def _get_grid(measure: Measure, experiment: Experiment, all_rounds: bool) -> Ints:
    if all_rounds and measure.is_cheap:
        return np.arange(1, experiment.method.rounds + 1)
    return measure.get_evaluation_rounds(experiment)


def _merge_rows(rows: Iterable[Row]) -> dict[str, Any]:
    return {name: value for row in rows for name, value in row.items()}


def measure_path(
    replicate: Replicate,
    measures: Sequence[Measure],
    segments: Iterable[Segment] | None = None,
    all_rounds: bool = False,
) -> list[dict[str, Any]]:
    """Return each measure's values on `segments`, which by default are fitted to `replicate`.

    With `all_rounds`, the cheap measures are evaluated at every round.
    """
    experiment = replicate.experiment
    scramble_count = 1
    if experiment.is_population and experiment.integration.point_mass:
        scramble_count = POPULATION_SCRAMBLE_COUNT
    streams = (replicate.create_stream("scoring", index) for index in range(scramble_count))
    scorers = [experiment.scoring.create_scorer(experiment.distribution, rng) for rng in streams]
    drivers = [
        _MeasureDriver(measure, replicate, _get_grid(measure, experiment, all_rounds))
        for measure in measures
    ]
    stopped_values = {
        index: _StoppedValues(replicate, measures, stop_rounds)
        for index, measure in enumerate(measures)
        if (stop_rounds := measure.choose_stop_rounds(replicate))
    }
    extra_drivers = [driver for values in stopped_values.values() for driver in values.drivers]
    round_offset = 0
    for segment in replicate.iter_segments() if segments is None else segments:
        scores = np.array([scorer.score_segment(segment) for scorer in scorers])
        for driver in drivers + extra_drivers:
            driver.add_segment(segment, round_offset, scores)
        round_offset += len(segment)
    rows = [driver.collect_values() for driver in drivers]
    for index, values in stopped_values.items():
        rows[index] |= values.collect_values(_merge_rows(rows), all_rounds)
    return rows


def compute_row(replicate: Replicate, measures: Sequence[Measure]) -> dict[str, Any]:
    """Return the values of all `measures`, as the row that is stored for `replicate`."""
    return _merge_rows(measure_path(replicate, measures))
