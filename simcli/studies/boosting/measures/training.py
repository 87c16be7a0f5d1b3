"""Measures on the training sample: the errors, the exponential cost, and where the path ends."""

from collections.abc import Iterator, Mapping
from typing import Any, override

import numpy as np

from simcli.arrays import Floats
from simcli.runner import Row, Rows, TableColumns
from simcli.scoring import create_sample_scorer
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import (
    Measure,
    MeasureValues,
    ScoredSegment,
    compute_mean_curve,
)
from simcli.studies.boosting.methods.base import Method

END_REASONS = (None, "no error", "no edge", "stopped early")  # a row stores the index
PREMISE_TOLERANCE = 1e-12  # a weighted error this close to ½ − γ equals it, up to rounding
MIN_ERROR_FREE_ROUNDS = 10  # a shorter run of error-free trees may end a path by chance


def _compute_log_mean_cost(log_costs: Floats) -> Floats:
    """Average over replicates. The mean cost bounds the mean error; the mean logarithm does not."""
    largest = log_costs.max(axis=0)
    return np.asarray(largest + np.log(np.exp(log_costs - largest).mean(axis=0)))


def has_error_free_tail(rows: Rows, method: Method) -> bool:
    """Return whether a path in `rows` counts as ended while `method` adds error-free trees."""
    is_error_free = END_REASONS.index("no error") in rows["ended_by"]
    return method.continues_after_error_free_tree and is_error_free


def are_paths_final(rows: Rows, method: Method) -> bool:
    """Return whether every path in `rows` has ended, with a prediction that cannot change.

    Error-free trees that differ in their tie-breaks can still lower the prediction error.
    """
    has_ended = "ended_round" in rows and bool(rows["ended_round"].all())
    return has_ended and not has_error_free_tail(rows, method)


class TrainingErrors(Measure):
    is_cheap = True

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        method = replicate.experiment.method
        scorer = create_sample_scorer(*replicate.sample, has_trees=method.has_trees)
        last_round_with_error = 0
        for scored in segments:
            values = {"train_error": scorer.score_segment(scored.segment)[scored.round_indices]}
            if method.has_weighted_errors:
                values["log_cost"] = scored.ensemble.log_costs[scored.round_indices]
                values["weighted_error"] = scored.ensemble.weighted_errors[scored.round_indices]
                error_indices = np.flatnonzero(scored.ensemble.weighted_errors)
                if len(error_indices):
                    last_round_with_error = scored.round_offset + int(error_indices[-1]) + 1
            yield values
        ended_round = scored.segment.ended_round or method.rounds
        ended_by: Any = scored.segment.ended_by
        max_round_with_error = max(method.rounds - MIN_ERROR_FREE_ROUNDS, 0)
        if method.continues_after_error_free_tree and last_round_with_error <= max_round_with_error:
            ended_round = last_round_with_error + 1
            ended_by = "no error"
        has_ended = ended_round < method.rounds
        yield {
            "ended_round": ended_round if has_ended else 0,
            "ended_by": END_REASONS.index(ended_by) if has_ended else 0,
        }

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        return {"path": {name: values for name, values in row.items() if np.ndim(values)}}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        path: dict[str, Any] = dict.fromkeys(["train_error", "log_cost", "weighted_error"])
        path["train_error"] = compute_mean_curve(rows, "train_error")
        if "log_cost" in rows:
            blocks = rows.iter_blocks("log_cost")
            path["log_cost"] = np.concatenate([_compute_log_mean_cost(block) for block in blocks])
            path["weighted_error"] = compute_mean_curve(rows, "weighted_error")
        summary: dict[str, Any] = dict.fromkeys(["ended", "ended_round", "ended_by"])
        replicates: dict[str, Any] = dict.fromkeys(["ended_round", "ended_by"])
        if "ended_round" in rows:
            ended_rounds = rows["ended_round"]
            has_ended = ended_rounds > 0
            reasons = [END_REASONS[index] for index in rows["ended_by"]]
            replicates["ended_round"] = [t or None for t in ended_rounds.tolist()]
            replicates["ended_by"] = reasons
            summary["ended"] = np.mean(has_ended)
            if has_ended.any():
                summary["ended_round"] = np.quantile(ended_rounds[has_ended], 0.5, method="lower")
                distinct_reasons = [reason for reason in END_REASONS[1:] if reason in reasons]
                summary["ended_by"] = " or ".join(distinct_reasons)
            if are_paths_final(rows, experiment.method):
                summary["minimum_reached"] = True
        if "nodes" in rows:
            summary["nodes"] = rows["nodes"][0]
        return {"summary": summary, "path": path, "replicates": replicates}


class EdgePremise(Measure):
    """The number of initial rounds whose hypotheses all have the edge γ that Claim 1 assumes."""

    gamma: float

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        round_count = 0
        for scored in segments:
            if round_count == scored.round_offset:
                has_edge = scored.ensemble.weighted_errors <= 0.5 - self.gamma + PREMISE_TOLERANCE
                round_count += int(np.logical_and.accumulate(has_edge).sum())
            yield {}
        yield {"premise_rounds": round_count}

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        return {}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        round_counts = rows["premise_rounds"]
        return {
            "summary": {"premise_rounds": round_counts.min()},
            "replicates": {"premise_rounds": round_counts},
        }
