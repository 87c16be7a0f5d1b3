"""Reduced replicates, which exercise the external code of a cell before a run."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from simcli.classifiers.dry_run import TRIAL_POINTS, include_both_classes
from simcli.scoring.methods import SobolScoring
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import Measure, select_supported_measures
from simcli.studies.boosting.pipeline import measure_path


def run_trials(experiment: Experiment, measures: Sequence[Measure]) -> bool:
    """Return whether a reduced replicate, with all `measures`, succeeds at some sample size."""
    for replicate in _generate_trial_replicates(experiment):
        with contextlib.suppress(Exception), experiment.method.capture_warnings():
            measure_path(replicate, select_supported_measures(measures, replicate.experiment))
            return True
    return False


def _generate_trial_replicates(experiment: Experiment) -> Iterator[Replicate]:
    """Yield replicates with few trees and scoring points, on samples that grow to the full n."""
    scoring = experiment.scoring
    if experiment.sobol_point_count:
        scoring = SobolScoring(kind="sobol", points=TRIAL_POINTS)
    for n, method in experiment.method.create_trial_methods().items():
        replicate = replace(experiment, n=n, method=method, scoring=scoring).draw_replicate(0)
        include_both_classes(replicate.sample.z)
        yield replicate
