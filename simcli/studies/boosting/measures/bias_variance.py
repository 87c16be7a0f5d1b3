"""The excess error as bias plus variance, by the majority vote (Kong and Dietterich 1995)."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal, override

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.runner import Row, Rows, TableColumns
from simcli.scoring.disagreement import (
    IntervalEncoder,
    PointEncoder,
    VotePoints,
    create_vote_points,
    tally_intervals,
    tally_points,
)
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import MeasureValues, ScoredSegment
from simcli.studies.boosting.measures.integrals import get_integration_point_count
from simcli.studies.boosting.measures.prediction_error import load_curve_statistics
from simcli.studies.boosting.measures.snapshots import SnapshotMeasure
from simcli.studies.boosting.statistics.curves import UNSEEN_MASS_FACTOR, CurveStatistics, Interval
from simcli.studies.boosting.statistics.vote_bias import estimate_bias
from simcli.studies.estimates import compute_robust_t_quantile, compute_standard_error
from simcli.studies.streams import create_stream

# A library's trees can change their label at every third point of the sample. Above this n, the
# exact intervals would take several times the space of the bits.
MAX_EXACT_EXTERNAL_N = 5000
# The variance's interval needs those of both the excess and the bias to hold, so it splits the 5%.
EXCESS_CONFIDENCE_LEVEL = 0.975
# The stored arrays: the PE by round; the rounds' encoded sets, concatenated; and their lengths.
PE = "vote_pe"
SETS = "vote_sets"
LENGTHS = "vote_set_lengths"
GROUP_MASSES = "vote_group_masses"
POINT_MASS = "vote_point_mass"


def uses_vote_points(experiment: Experiment) -> bool:
    """Return whether the sets are stored as bits at Sobol points, and not as exact intervals."""
    is_large = not experiment.method.has_configured_rounds and experiment.n > MAX_EXACT_EXTERNAL_N
    return is_large or get_integration_point_count(experiment) > 0


@functools.lru_cache(maxsize=1)
def _get_vote_points(experiment: Experiment) -> VotePoints:
    rng = create_stream(experiment.seed, experiment.n, 0, "vote points")
    return create_vote_points(experiment.distribution, rng)


class BiasVariance(SnapshotMeasure):
    kind: Literal["bias_variance"]

    @override
    def get_evaluation_rounds(self, experiment: Experiment) -> Ints:
        return self.get_snapshot_rounds(experiment)

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        experiment = replicate.experiment
        if experiment.is_population:  # its one path is its own vote
            yield from ({PE: scored.pe[scored.round_indices]} for scored in segments)
            return
        constants = {}
        encoder: IntervalEncoder | PointEncoder = IntervalEncoder(experiment.distribution)
        if uses_vote_points(experiment):
            points = _get_vote_points(experiment)
            encoder = PointEncoder(points)
            constants[GROUP_MASSES] = points.group_masses.astype(np.float32)
            constants[POINT_MASS] = np.asarray(points.point_mass)
        sets: list[Any] = []
        for scored in segments:
            sets += encoder.encode_segment(scored.segment, scored.round_indices)
            yield {PE: scored.pe[scored.round_indices]}
        # A warm-up can end before the first evaluation round.
        encoded = np.concatenate(sets) if sets else np.empty(0)
        yield {SETS: encoded, LENGTHS: np.array([len(part) for part in sets]), **constants}

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        excess = np.maximum(np.asarray(row[PE]) - experiment.integration.bayes_error, 0)
        return {self.kind: {"round": self.get_snapshot_rounds(experiment), "excess": excess}}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        if PE not in rows:
            return {}
        curve = load_curve_statistics(experiment, rows)
        rounds = self.get_snapshot_rounds(experiment)
        tolerance = curve.integration.excess_tolerance
        if POINT_MASS in rows:
            tolerance += UNSEEN_MASS_FACTOR * rows[POINT_MASS][0]
        biases = (estimate_bias(masses, tolerance) for masses in _iter_tallies(rows))
        max_excess = 1 - 2 * curve.integration.bayes_error
        records = []
        for t, pe in zip(rounds, rows[PE].T, strict=True):
            excess, error = _estimate_excess(curve, pe, t)
            columns = {"round": t, "excess": excess.value, "excess_error": error}
            records.append(columns | _decompose_excess(excess, next(biases, None), max_excess))
        return {self.kind: {name: [record[name] for record in records] for name in records[0]}}


def _iter_tallies(rows: Rows) -> Iterator[Floats]:
    """Yield each round's masses by scramble and count of disagreeing replicates, if n is finite."""
    if SETS not in rows:
        return
    sets = rows[SETS]
    lengths = rows[LENGTHS]
    stops = lengths.cumsum(axis=1)
    for starts, ends in zip((stops - lengths).T, stops.T, strict=True):
        if GROUP_MASSES in rows:
            group_masses = rows.take_replicates(1)[GROUP_MASSES][0].astype(float)
            yield tally_points(sets[:, starts[0] : ends[0]], group_masses)
        else:
            yield tally_intervals([row[a:b] for row, a, b in zip(sets, starts, ends, strict=True)])


def _estimate_excess(curve: CurveStatistics, pe: Floats, t: int) -> tuple[Interval, float]:
    """Return the mean excess of `pe` (replicate,) at round `t`, and its error as in path.csv."""
    bayes_error = curve.integration.bayes_error
    value = max(pe.mean() - bayes_error, 0.0)
    half_width = float(curve.compute_tolerance(pe, t))
    if not curve.is_population:
        half_width += compute_robust_t_quantile(
            pe, EXCESS_CONFIDENCE_LEVEL
        ) * compute_standard_error(pe)
    high = np.minimum(value + half_width, max(1 - 2 * bayes_error, value))
    interval = Interval(value, np.maximum(value - half_width, 0), high)
    return interval, float(curve.compute_excess_error(pe, t))


def _decompose_excess(
    excess: Interval, bias: Interval | None, max_excess: float
) -> dict[str, float]:
    """Return the columns of the bias and the variance. `bias` is None at n = inf."""
    if bias is None:
        bias = excess
        variance = Interval(0.0, 0.0, 0.0)
    else:
        # By Markov's inequality, the vote at most doubles the excess.
        high = np.maximum(np.min([bias.high, 2 * excess.high, max_excess]), bias.value)
        bias = bias._replace(low=bias.low if np.isfinite(high) else np.nan, high=high)
        variance = Interval(excess.value - bias.value, excess.low - high, excess.high - bias.low)
    return {
        f"{name}{suffix}": value
        for name, interval in {"bias": bias, "variance": variance}.items()
        for suffix, value in zip(("", "_low", "_high"), interval, strict=True)
    }
