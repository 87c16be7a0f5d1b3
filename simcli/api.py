"""The Python API for studies. The commands call the same functions."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from simcli.config import Config, Overrides, Study, reader, sanitize_file_name
from simcli.config.document import convert_python_value
from simcli.errors import InputError
from simcli.plugins import (
    Plugin,
    PluginPaths,
    activate_plugins,
    convert_plugin_errors,
    read_plugins,
)
from simcli.runner import Cell, Results, StudyType
from simcli.runner.execution.worker import limit_threads
from simcli.runner.progress import log_compilation, logger
from simcli.runner.results import create_results
from simcli.runner.run import rebuild_outputs, run_study
from simcli.runner.storage.manifest import Manifest, read_manifest
from simcli.runner.storage.output_directory import lock_output_directory
from simcli.runner.storage.store import serialize_cache_key
from simcli.supervisor import call_supervised, is_supervised
from simcli.validation_messages import suggest_name
lazy from simcli.report.page import write_report
lazy from simcli.report.style import styled
lazy from simcli.studies.boosting.study_type import BoostingStudy
lazy from simcli.studies.routing.study_type import RoutingStudy

# By the config's `kind`. The first is the default. A call imports that study type alone.
STUDY_TYPES: dict[str, Callable[[], StudyType]] = {
    "boosting": lambda: BoostingStudy(),
    "routing": lambda: RoutingStudy(),
}

type Location = str | os.PathLike[str]


def run(
    config: Config,
    out: Location | None = None,
    overrides: Overrides | None = None,
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    figures: bool = True,
    plugins: PluginPaths = (),
) -> Results[Any]:
    """Run a study, computing only the replicates that `out` does not contain yet.

    Parameters
    ----------
    config : path or mapping
        A YAML file, or its keys.
    out : path, optional
        The results directory, by default `results/<name>`.
    overrides : mapping, optional
        Dotted keys and their values, as in `{"booster.shrinkage": 0.1}`.
    jobs : int, optional
        Worker processes, by default the CPUs that this process may use.
    scheduler : str, optional
        The address of a Dask cluster to run on instead.
    figures : bool
        Whether to write the figures and the report too.
    plugins : list of paths, optional
        Python files that register classifiers, measures or functions. They are run, in a child
        process.

    Returns
    -------
    Results

    Examples
    --------
    >>> sine = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
    >>> config = {"distribution": sine, "sample_sizes": [50, 100], "rounds": 20, "replicates": 4}
    >>> simcli.run(config, figures=False).summary["n"].tolist()
    [50, 100]
    """
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"jobs must be an integer >= 1, got {jobs!r}; omit it to use every CPU")
    if jobs and scheduler:
        raise InputError("a cluster has its own workers: give --jobs or --scheduler, not both")
    loaded_plugins = read_plugins(plugins)
    run_in_process = functools.partial(
        _run_in_process,
        _to_plain_data(config),
        _to_plain_data(overrides or ()),
        loaded_plugins,
        None if out is None else Path(out).expanduser(),
        jobs,
        scheduler,
        figures,
    )
    if not loaded_plugins or is_supervised():
        return run_in_process()
    run_in_child = functools.partial(_run_and_get_manifest, run_in_process)
    directory, manifest = call_supervised(run_in_child, logger)
    study_type = create_study_type(manifest["kind"])
    return create_results(study_type, directory, manifest, plugins=loaded_plugins)


def _to_plain_data(value: Any) -> Any:
    """Make a config or its overrides picklable. A key may be dotted."""
    if isinstance(value, Mapping):
        return {
            key: convert_python_value(item, tuple(str(key).split(".")))
            for key, item in value.items()
        }
    return os.fspath(value) if isinstance(value, str | os.PathLike) else list(value)


def _run_in_process(
    config: Config,
    overrides: Overrides,
    plugins: Sequence[Plugin],
    output_directory: Path | None,
    jobs: int | None,
    cluster_address: str | None,
    figures: bool,
) -> Results[Any]:
    with convert_plugin_errors(), limit_threads(), log_compilation():
        study = _read_study_with_plugins(config, overrides, plugins)
        study_type = create_study_type(study.kind)
        directory = output_directory or Path("results", sanitize_file_name(study.name))
        with lock_output_directory(directory):
            report_writer = _write_report if figures else None
            return run_study(study_type, study, directory, jobs, cluster_address, report_writer)


def _run_and_get_manifest(run_in_process: Callable[[], Results[Any]]) -> tuple[Path, Manifest]:
    """Return plain data, because unpickling a cell would run its plug-ins in the caller."""
    results = run_in_process()
    return results.folder, results.manifest


def _write_report(results: Results[Any], style: Path | None = None) -> None:
    """Defer the import of matplotlib, which is slow, until the workers have finished."""
    write_report(results, style)


def load(folder: Location, plugins: PluginPaths = ()) -> Results[Any]:
    """Open the results of a study, from this release or any earlier one.

    Parameters
    ----------
    folder : path
        A results directory, or an entry in its `history/`.
    plugins : list of paths, optional
        The plug-ins of the run. The tables need none; figures and refits may.

    Returns
    -------
    Results

    Examples
    --------
    >>> simcli.load("results/sine").name
    'sine'
    """
    results = open_results(Path(folder).expanduser(), plugins)
    if not any(results.counts):
        raise InputError(f"the run in {folder} is unfinished; resume it, or use `simcli report`")
    return results


def create_study_type(kind: str) -> StudyType:
    if kind not in STUDY_TYPES:
        raise InputError(f"unknown study kind {kind!r}; {suggest_name(kind, STUDY_TYPES)}")
    return STUDY_TYPES[kind]()


def read_study(config: Config, overrides: Overrides = (), plugins: PluginPaths = ()) -> Study[Cell]:
    return _read_study_with_plugins(config, overrides, read_plugins(plugins))


def _read_study_with_plugins(
    config: Config, overrides: Overrides, plugins: Sequence[Plugin]
) -> Study[Cell]:
    with activate_plugins(plugins):
        study = reader.read_study(config, overrides, STUDY_TYPES)
    keys = [serialize_cache_key(entry.cell) for entry in study.entries] if plugins else []
    used_plugins = [p for p in plugins if any(p.digest.encode() in key for key in keys)]
    return dataclasses.replace(study, plugins=used_plugins)


def open_results(directory: Path, plugins: PluginPaths = ()) -> Results[Any]:
    """Open a results directory, even if its run is unfinished."""
    manifest = read_manifest(directory)
    study_type = create_study_type(str(manifest["kind"]))
    return create_results(study_type, directory, manifest, plugins=read_plugins(plugins))


def rebuild_results(
    directory: Path, style: Path | None = None, figures: bool = True, plugins: PluginPaths = ()
) -> Results[Any]:
    """Rewrite the tables, figures and report from the stored replicates."""
    read_manifest(directory)
    with styled(style):  # rejects an invalid style before anything is rewritten
        pass
    report_writer = functools.partial(_write_report, style=style) if figures else None
    open_with_plugins = functools.partial(open_results, plugins=plugins)
    with limit_threads(), log_compilation(), lock_output_directory(directory):
        return rebuild_outputs(open_with_plugins, directory, report_writer)
