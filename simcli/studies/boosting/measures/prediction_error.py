"""The prediction error along the path, and its minima."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, override

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.boosting import Ensemble
from simcli.classifiers import Segment
from simcli.runner import Row, Rows, TableColumns
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import MeasureValues, ScalarMeasure, ScoredSegment
from simcli.studies.boosting.statistics.convergence import (
    MAX_CONVERGED_DECREASE,
    compute_stalled_fraction,
    project_decrease,
)
from simcli.studies.boosting.statistics.curves import (
    MIN_TRUSTED_ROUNDS,
    SOBOL_ROUNDING_ERROR,
    UNSEEN_MASS_FACTOR,
    CurveStatistics,
)
from simcli.studies.boosting.statistics.window import build_window_table
from simcli.studies.estimates import compute_standard_error, estimate_mean

SCRAMBLE_T_QUANTILE = 2.365  # two-sided 95%, for the population's 8 scrambles
MIN_AVERAGED_ROUNDS = 20  # with fewer trees, tied votes hide the trend


class RunningMinimum:
    """The running minimum of a curve, and the first round within `tie_tolerance` of it."""

    def __init__(self, tie_tolerance: float) -> None:
        self._tie_tolerance = tie_tolerance
        # The successive record minima that are within the tolerance of the last one.
        self._values: Floats = np.array([np.inf])
        self._rounds: Ints = np.zeros(1, int)

    def add_values(self, values: Floats, round_offset: int) -> None:
        """Include the curve's `values` at the rounds after `round_offset`."""
        indices = np.flatnonzero(values <= min(self.value, values.min() + self._tie_tolerance))
        if len(indices):
            minima = np.minimum.accumulate(np.append(self._values, values[indices]))
            is_record = np.append(True, minima[1:] < minima[:-1])
            is_candidate = is_record & (minima <= minima[-1] + self._tie_tolerance)
            self._values = minima[is_candidate]
            self._rounds = np.append(self._rounds, round_offset + indices + 1)[is_candidate]

    @property
    def value(self) -> float:
        return float(self._values[-1])

    @property
    def round(self) -> int:
        return int(self._rounds[0])


def load_curve_statistics(experiment: Experiment, rows: Rows) -> CurveStatistics:
    integration = experiment.read_integration(rows)
    return CurveStatistics(rows, experiment.with_stored_rounds(rows).recorded_rounds, integration)


def is_minimum_reached(rises: Floats, best_round: int, rounds: int) -> bool:
    """Return whether a long path has an early minimum, and a significant mean of `rises`."""
    return bool(
        rounds >= MIN_TRUSTED_ROUNDS
        and best_round <= rounds / 4
        and rises.mean() > 2 * compute_standard_error(rises)
    )


def _find_nonconstant_rounds(segment: Segment) -> Bools:
    """Return, by round of a `segment` that has been scored, whether it depends on X."""
    if isinstance(segment, Ensemble):
        return np.asarray((segment.trees.cuts < np.inf).any(axis=1))
    return segment.is_nonconstant


def _has_average_converged(curve: CurveStatistics) -> bool:
    """An average's noise falls as 1/t, so its remaining gain equals that of its last half."""
    excess = curve.by_round["pe"] - curve.integration.bayes_error
    gain = excess[curve.rounds.searchsorted(curve.rounds[-1] / 2)] - excess[-1]
    return bool(
        curve.rounds[-1] >= MIN_AVERAGED_ROUNDS and gain <= MAX_CONVERGED_DECREASE * excess[-1]
    )


class PredictionError(ScalarMeasure):
    kind: str = "pe"
    title = "Prediction error"
    is_cheap = True

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {}  # every cell has it

    @override
    def load_statistics(self, experiment: Experiment, rows: Rows) -> CurveStatistics:
        return load_curve_statistics(experiment, rows)

    @override
    def list_refined_curves(self) -> Sequence[str]:
        return ()  # its node error is `population_error`

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        experiment = replicate.experiment
        integration = experiment.integration
        minimum = RunningMinimum(integration.tie)
        first_cut = experiment.method.rounds + 1  # the first round that is not constant
        for scored in segments:
            pe = scored.pe
            minimum.add_values(pe, scored.round_offset)
            if first_cut > experiment.method.rounds:
                is_nonconstant = _find_nonconstant_rounds(scored.segment)
                if is_nonconstant.any():
                    first_cut = scored.round_offset + int(is_nonconstant.argmax()) + 1
            values = {"pe": pe[scored.round_indices]}
            if experiment.is_population:
                standard_error = compute_standard_error(scored.scores[:, scored.round_indices])
                half_width = SCRAMBLE_T_QUANTILE * np.nan_to_num(standard_error)
                unseen_mass = UNSEEN_MASS_FACTOR * integration.point_mass / len(scored.scores)
                is_tied = half_width < SOBOL_ROUNDING_ERROR
                values["scoring_error"] = np.where(is_tied, half_width + unseen_mass, half_width)
            yield values
        scalars = {"best_round": minimum.round, "min_pe": minimum.value, "first_cut": first_cut}
        yield integration._asdict() | scalars

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        return {"path": {"round": np.arange(1, experiment.method.rounds + 1), "pe": row["pe"]}}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        curve = load_curve_statistics(experiment, rows)
        columns = curve.by_round | curve.spread_by_round
        path = {
            "round": curve.rounds,
            **{name: columns[name] for name in ("pe", "pe_se", "pe_q10", "pe_q90")},
            "excess_error": (0 if curve.is_population else columns["pe_se"]) + columns["tolerance"],
        }
        replicates = {
            "replicate": np.arange(curve.replicate_count),
            "best_round": rows["best_round"],
            "min_pe": rows["min_pe"],
            "final_pe": curve.at_last,
        }
        method = experiment.method
        summary = _build_summary(curve)
        is_single_fit = method.rounds == 1 and not method.has_configured_rounds
        if is_single_fit or (method.is_averaging and _has_average_converged(curve)):
            summary["minimum_reached"] = True
        summary["projected_decrease"] = project_decrease(curve, method).amount
        summary["stalled"] = compute_stalled_fraction(curve)
        return {
            "summary": summary,
            "path": path,
            "replicates": replicates,
            "window": build_window_table(curve),
        }


def _build_summary(curve: CurveStatistics) -> dict[str, Any]:
    integration = curve.integration
    pe = curve.by_round["pe"]
    pe_se = curve.by_round["pe_se"]
    rounds = int(curve.rounds[-1])
    best_round = int(curve.rounds[curve.best_index])
    best_round_low, best_round_high = curve.find_best_round_range()
    oracle_pe = curve.rows["min_pe"]
    oracle_error = curve.min_excess_tolerance
    if not curve.is_population:
        oracle_error = curve.compute_excess_error(oracle_pe, curve.rows["best_round"])
    crossfit_pe = None
    if curve.replicate_count > 1:
        crossfit_pe = (
            curve.crossfit[::2].sum() + curve.crossfit[1::2].sum()
        ) / curve.replicate_count
    rises = curve.at_last - curve.at_best
    return {
        "replicates": curve.replicate_count,
        "rounds": rounds,
        "scoring": "sobol" if integration.point_mass else "exact",
        "pe_tolerance": integration.pe_tolerance,
        "bayes_error": integration.bayes_error,
        "bayes_error_tolerance": integration.bayes_error_tolerance,
        "best_round": best_round,
        "best_round_low": best_round_low,
        "best_round_high": best_round_high,
        "min_pe": pe[curve.best_index],
        "min_pe_se": pe_se[curve.best_index],
        "min_pe_crossfit": crossfit_pe,
        "min_excess": curve.min_excess.value,
        "min_excess_low": curve.min_excess.low,
        "min_excess_high": curve.min_excess.high,
        "min_excess_error": curve.min_excess_error,
        "min_excess_tolerance": curve.min_excess_tolerance,
        **estimate_mean("oracle_pe", oracle_pe),
        "oracle_excess_error": oracle_error,
        "final_pe": pe[-1],
        "final_pe_se": pe_se[-1],
        "final_excess_error": curve.final_excess_error,
        "minimum_reached": curve.rise.low > 0 or is_minimum_reached(rises, best_round, rounds),
        "rise": pe[-1] - pe[curve.best_index],
        "rise_low": curve.rise.low,
        "rise_high": curve.rise.high,
    }
