"""The choice of a tuned cell's candidate by cross-validation, and the table of those choices."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, override

import numpy as np

from simcli.arrays import Floats
from simcli.runner import Row, Rows, TableColumns
from simcli.studies.boosting.experiment import Experiment, Replicate, TuningChoice
from simcli.studies.boosting.held_out import compute_mean_loss
from simcli.studies.boosting.measures.base import Measure, MeasureValues, ScoredSegment
from simcli.studies.boosting.measures.integrals import IntegralMeasure
from simcli.studies.boosting.methods.base import Method
from simcli.studies.boosting.methods.tuned import TunedMethod
from simcli.studies.boosting.stopping_rules import CrossValidationRule


def _replace_method(replicate: Replicate, method: Method) -> Replicate:
    return replicate._replace(experiment=replace(replicate.experiment, method=method))


class Tuning(Measure):
    """Chooses each replicate's candidate before its path is measured, and records that choice."""

    rule: CrossValidationRule
    choices: list[Mapping[str, str]]  # by candidate, as in `Candidate`

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {"tuning": self.rule.model_dump(mode="json")}

    def choose_candidate(self, replicate: Replicate) -> Replicate:
        """Return `replicate` with the best candidate as its method.

        As in scikit-learn's `GridSearchCV`, the folds have equal weights and the first of tied
        candidates wins. Within a candidate, the first of tied rounds does.
        """
        tuned = replicate.experiment.method
        assert isinstance(tuned, TunedMethod)
        masks = self.rule.draw_test_masks(replicate)
        grids = [candidate.get_eligible_rounds() for candidate in tuned.candidates]

        def compute_losses(criterion: IntegralMeasure | None) -> Floats:
            """Return the losses at each candidate's eligible rounds, concatenated."""
            losses: dict[int, Floats] = {}
            for method, indices in tuned.shared_paths:
                rounds = np.unique(np.concatenate([grids[index] for index in indices]))
                loss = compute_mean_loss(
                    _replace_method(replicate, method), masks, rounds, criterion
                )
                losses |= {index: loss[rounds.searchsorted(grids[index])] for index in indices}
            return np.concatenate([losses[index] for index in range(len(grids))])

        with tuned.capture_warnings():
            best_index = self.rule.find_best_index(compute_losses)
        candidate_index = int(np.repeat(range(len(grids)), list(map(len, grids)))[best_index])
        best_round = int(np.concatenate(grids)[best_index])
        choice = TuningChoice(candidate_index, best_round, self.rule.label)
        method = tuned.padded_methods[candidate_index]
        return _replace_method(replicate, method)._replace(choice=choice)

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        assert replicate.choice
        yield from ({} for _ in segments)
        yield {"chosen_candidate": replicate.choice.candidate_index}

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        choices = self.choices[np.asarray(row["chosen_candidate"]).item()]
        return {"tuning": {"key": list(choices), "value": list(choices.values())}}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        indices = rows["chosen_candidate"]
        counts = Counter(item for index in indices for item in self.choices[int(index)].items())
        # Every value has a row, in the config's order within its key.
        items = dict.fromkeys(item for choices in self.choices for item in choices.items())
        sorted_items = sorted(items, key=lambda item: item[0])
        table = {
            "key": [key for key, _ in sorted_items],
            "value": [value for _, value in sorted_items],
            "share": [counts[item] / len(indices) for item in sorted_items],
        }
        return {"tuning": table}
