"""The measure that records the round at which each stopping rule stops."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, override

import numpy as np

from simcli.runner import Row, Rows, TableColumns
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import Measure, MeasureValues, ScoredSegment
from simcli.studies.boosting.measures.prediction_error import load_curve_statistics
from simcli.studies.boosting.methods.base import Method
from simcli.studies.boosting.stopping_rules import StoppingRule
from simcli.studies.estimates import compute_standard_error, estimate_mean


class Stopping(Measure):
    """The round that each rule chooses, at which the pipeline evaluates each scalar measure."""

    rules: dict[str, StoppingRule]  # by label

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {"stopping": [rule.model_dump(mode="json") for rule in self.rules.values()]}

    @override
    def supports_method(self, method: Method) -> bool:
        return method.can_stop

    @override
    def choose_stop_rounds(self, replicate: Replicate) -> Sequence[int]:
        return [rule.choose_round(replicate) for rule in self.rules.values()]

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        return ({} for _ in segments)

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        if experiment.method.rounds == 1:
            return {}
        rounds = np.asarray(row["stop_round"], int)
        return {"stopping": {"rule": list(self.rules), "round": rounds, "pe": row["stop_pe"]}}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        if "stop_round" not in rows or experiment.method.rounds == 1:
            return {}
        stop_rounds = rows["stop_round"]
        pe = rows["stop_pe"]
        regret = estimate_mean("regret", pe - rows["min_pe"][:, None])
        tolerance = load_curve_statistics(experiment, rows).compute_tolerance(pe, stop_rounds)
        table = {
            "rule": list(self.rules),
            "mean_round": stop_rounds.mean(axis=0),
            "mean_round_se": compute_standard_error(stop_rounds),
            **estimate_mean("pe", pe),
            "excess_error": compute_standard_error(pe) + tolerance,
            **regret,
            "regret_error": regret["regret_se"] + tolerance,
        }
        return {"stopping": table}
