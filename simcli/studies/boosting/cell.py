"""An experiment with its measures, as a `Cell` for the runner."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, override

from simcli.classifiers.isolation import summarize_message
from simcli.config import Precision
from simcli.errors import SettingError
from simcli.plugins import is_plugin_error
from simcli.runner import Cell, Row, Rows, TableColumns
from simcli.runner.cell import ReplayOptions
from simcli.studies.boosting import cost_model, population
from simcli.studies.boosting.dry_run import run_trials
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import Measure, merge_tables, select_supported_measures
from simcli.studies.boosting.measures.integrals import IntegralGroup
from simcli.studies.boosting.measures.prediction_error import load_curve_statistics
from simcli.studies.boosting.measures.stopping import Stopping
from simcli.studies.boosting.measures.tuning import Tuning
from simcli.studies.boosting.methods.base import MAX_ROUNDS, Sample
from simcli.studies.boosting.methods.tuned import TunedMethod
from simcli.studies.boosting.pipeline import compute_row, measure_path
from simcli.studies.boosting.replay import check_replay_options, replay_path
from simcli.studies.boosting.stopping_rules import HeldOutRule
from simcli.studies.boosting.theorem import assess_theorem

# Increment this with any change to a replicate's numbers, so that stored ones are not reused.
NUMERICS = 4
MAX_WARNINGS = 3  # stored from a library, for each replicate
MAX_RECORDS = 5 * 10**8  # replicates × recorded rounds: 16 GB in the store


@dataclasses.dataclass
class BoostingCell(Cell):
    experiment: Experiment
    measures: Sequence[Measure]
    replicates: int | Precision
    labels: Mapping[str, Any]
    series: str = ""  # the name of an external classifier
    #: Requested measures that the method does not support. An earlier release may have stored them.
    unsupported_measures: Sequence[Measure] = ()

    @property
    def _tuning(self) -> Tuning | None:
        return next((measure for measure in self.measures if isinstance(measure, Tuning)), None)

    def _list_candidate_cells(self) -> list[BoostingCell]:
        """Return an untuned cell for each path that tuning fits, or none in an untuned cell."""
        method = self.experiment.method
        if not isinstance(method, TunedMethod):
            return []
        measures = [measure for measure in self._select_measures() if measure is not self._tuning]
        experiments = [
            dataclasses.replace(self.experiment, method=path.method) for path in method.shared_paths
        ]
        return [dataclasses.replace(self, experiment=e, measures=measures) for e in experiments]

    def _select_measures(self) -> list[Measure]:
        """Return the measures to compute. In a tuned cell, every candidate must support them."""
        return [
            IntegralGroup(parts=[part for part in item.parts if part.is_defined(self.experiment)])
            if isinstance(item, IntegralGroup)
            else item
            for item in select_supported_measures(self.measures, self.experiment)
        ]

    def _get_settings_fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"numerics": NUMERICS}
        for measure in self.measures:
            fields |= measure.get_cache_key_fields()
        return {**fields, **self.experiment.get_cache_key_fields()}

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {**self._get_settings_fields(), **self.experiment.method.get_source_versions()}

    @override
    def get_fingerprint(self) -> str:
        fields = self._get_settings_fields() | {"distribution": self.experiment.get_sample_key()}
        return repr((fields, self.replicates))

    @override
    def check_dependencies(self) -> None:
        method = self.experiment.method
        method.check_dependencies()
        if method.rounds > MAX_ROUNDS:
            message = f"{method.rounds:,} rounds are over the limit of {MAX_ROUNDS:,}"
            raise SettingError(f"classifiers.{self.series}", message)
        round_count = len(self.experiment.recorded_rounds)
        if self.max_replicates * round_count > MAX_RECORDS:
            raise SettingError(
                "replicates",
                f"replicates × recorded rounds must be within the limit of {MAX_RECORDS:,}, "
                f"got {self.max_replicates:,} × {round_count:,}",
            )
        self._check_held_out_rules()
        if config_key := method.get_dry_run_key():
            try:
                self.dry_run()
            except Exception as error:  # each library has its own exception types
                if not is_plugin_error(error):  # a replicate reports that, with a replay command
                    reason = summarize_message(error) or type(error).__name__
                    message = f"a dry run fails at n = {self.experiment.n:,}: {reason}"
                    raise SettingError(config_key, message) from None

    def _check_held_out_rules(self) -> None:
        """Raise `SettingError` if a rule cannot fit the method to a fold, or cannot score it."""
        experiment = self.experiment
        rules: list[Any] = [self._tuning.rule] if self._tuning else []
        for measure in select_supported_measures(self.measures, experiment):
            if isinstance(measure, Stopping):
                rules += measure.rules.values()
        for rule in {rule.label: rule for rule in rules if isinstance(rule, HeldOutRule)}.values():
            if rule.criterion and not rule.criterion.is_defined(experiment):
                raise SettingError(
                    "stopping",
                    f"{rule.label} needs probabilities, which {self.series or 'the booster'} does "
                    "not give; use measure: pe",
                )
            try:
                experiment.method.check_sample_size(rule.get_min_training_size(int(experiment.n)))
            except SettingError as error:
                context = f"{rule.label} fits it to part of the {experiment.n:,} points"
                raise SettingError(error.key, f"{error} ({context})") from None

    @override
    def dry_run(self) -> None:
        if self._tuning:
            for cell in self._list_candidate_cells():
                cell.dry_run()
            return
        if not self.series:
            with contextlib.suppress(Exception):
                return self.warm_up()
        elif run_trials(self.experiment, self.measures):
            return
        self.compute_replicate(0)  # the reduced size may be the cause, so a real replicate decides

    @override
    def get_library_versions(self) -> Mapping[str, str]:
        return self.experiment.method.get_library_versions()

    @override
    def estimate_runtime(self) -> float:
        return cost_model.estimate_replicate_seconds(self.experiment, self.measures)

    @override
    def estimate_overhead_seconds(self) -> float:
        seconds = super().estimate_overhead_seconds()
        if self.experiment.population_experiment:
            seconds += cost_model.estimate_fit_cost(self.experiment.population_experiment).seconds
        return seconds

    @override
    def estimate_memory(self) -> float:
        return cost_model.estimate_peak_bytes(self.experiment, self.measures, self.max_replicates)

    @override
    def warm_up(self) -> None:
        if self._tuning:
            for cell in self._list_candidate_cells():
                cell.warm_up()
            return
        # A small replicate calls the same kernels and integrals as a real one.
        replicate = dataclasses.replace(self.experiment, n=32, node_range=None).draw_replicate(0)
        if self.series:  # its parameters may need a large sample, but one class needs no fit
            X, z, _ = replicate.sample
            replicate = replicate._replace(sample=Sample(X, abs(z)))
        measures = [measure for measure in self.measures if not isinstance(measure, Stopping)]
        segments = replicate.iter_segments(min(2, self.experiment.method.rounds))
        measure_path(replicate, measures, segments)

    def draw_replicate(self, replicate_index: int) -> Replicate:
        if self.experiment.is_population:
            return population.build_refined_replicate(self.experiment)
        replicate = self.experiment.draw_replicate(replicate_index)
        return self._tuning.choose_candidate(replicate) if self._tuning else replicate

    @override
    def compute_replicate(self, replicate_index: int) -> Row:
        experiment = self.experiment
        if experiment.is_population:
            return population.compute_refined_row(experiment, self.measures)
        with experiment.method.capture_warnings() as warnings:
            replicate = self.draw_replicate(replicate_index)
            row = compute_row(replicate, self._select_measures())
        if self.series:
            row["rounds"] = experiment.method.rounds
            row["warnings"] = "\n".join(warnings[:MAX_WARNINGS]).encode()
        return row

    @override
    def is_precise(self, rows: Rows, relative_se: float) -> bool:
        return load_curve_statistics(self.experiment, rows).is_precise(relative_se)

    @override
    def build_tables(self, rows: Rows) -> Mapping[str, TableColumns]:
        experiment = self.experiment.with_stored_rounds(rows)
        measures = [*self.measures, *self.unsupported_measures]
        return merge_tables(measure.build_tables(experiment, rows) for measure in measures)

    @override
    def build_check_record(self) -> Mapping[str, Any]:
        experiment = self.experiment
        conditions = experiment.check_conditions()
        bayes_error, tolerance = experiment.distribution.bayes_error()
        theorem = assess_theorem(experiment)
        return {
            "rounds": experiment.method.rounds,
            "scoring": experiment.scoring.kind,
            "bayes_error": bayes_error,
            "bayes_error_tolerance": tolerance,
            "conditions": {name: verdict for name, (verdict, _) in conditions.items()},
            "reasons": {name: reason for name, (_, reason) in conditions.items()},
            "exact_learner": experiment.method.is_exact(experiment.dimension),
            "exact_alternative": experiment.find_exact_alternative(),
            "theorem": theorem.verdict,
            "theorem_reason": theorem.reason,
            **({"candidates": len(self._tuning.choices)} if self._tuning else {}),
        }

    @override
    def replay_replicate(
        self, replicate_index: int, directory: Path, options: ReplayOptions
    ) -> Mapping[str, TableColumns]:
        check_replay_options(self.experiment, options)
        measures = self._select_measures()
        return replay_path(self.draw_replicate(replicate_index), measures, directory, options)
