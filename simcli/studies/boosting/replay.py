"""A replay: one replicate computed again, with its sample, every round, and figures of its fit."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from simcli.boosting import Ensemble
from simcli.errors import InputError
from simcli.report.formatting import format_count
from simcli.runner import TableColumns
from simcli.runner.cell import ReplayOptions
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import Measure, merge_tables
from simcli.studies.boosting.methods.base import concatenate_segments
from simcli.studies.boosting.pipeline import measure_path
lazy from simcli.studies.boosting.figures.fits import save_replay


def check_replay_options(experiment: Experiment, options: ReplayOptions) -> None:
    d = experiment.dimension
    if (options.rounds or options.animate) and d > 2:
        raise InputError(
            f"--rounds and --animate draw the fit and need d = 1 or d = 2, got d = {d}"
        )
    if max(options.rounds, default=0) > experiment.method.rounds:
        length = format_count(experiment.method.rounds, "round")
        raise InputError(
            f"--rounds: this cell's path has only {length}, got {max(options.rounds):,}"
        )


def replay_path(
    replicate: Replicate, measures: Sequence[Measure], directory: Path, options: ReplayOptions
) -> Mapping[str, TableColumns]:
    """Save the figures in `directory`, and return the tables by file stem.

    `measures` starts with the prediction error and the training errors, which the figures show.
    """
    experiment = replicate.experiment
    with experiment.method.capture_warnings():
        segments = list(replicate.iter_segments())
        rows = measure_path(replicate, measures, segments, all_rounds=True)
        fit = concatenate_segments(segments)
        if experiment.dimension <= 2:
            save_replay(replicate, fit, rows[0] | rows[1], directory, options)
    X, z, weights = replicate.sample
    sample_table = {f"x{axis + 1}": column for axis, column in enumerate(X.T)} | {"z": z}
    if weights is not None:
        sample_table["weight"] = weights
    tables = [
        measure.build_replay_tables(experiment, row)
        for measure, row in zip(measures, rows, strict=True)
    ]
    tables.append({"sample": sample_table})
    if isinstance(fit, Ensemble):
        tables.append({"hypotheses": fit.table(), "path": {"alpha": fit.alphas}})
    return merge_tables(tables)
