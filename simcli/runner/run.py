"""Runs a study: computes the replicates that the store lacks, and reduces them to tables."""

import contextlib
import shlex
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simcli.config import Precision, Study
from simcli.errors import InputError, RunError
from simcli.plugins import Plugin, is_plugin_error
from simcli.report.formatting import format_count
from simcli.runner.cell import Cell, ReplayOptions
from simcli.runner.execution.local_pool import LocalPool, Pool
from simcli.runner.execution.scheduler import (
    Scheduler,
    estimate_serial_seconds,
    get_target_replicate_count,
)
from simcli.runner.execution.worker import TaskResult
from simcli.runner.progress import format_duration, logger, show_progress
from simcli.runner.provenance import collect_provenance, get_timestamp
from simcli.runner.results import Results, create_results
from simcli.runner.storage.files import write_file
from simcli.runner.storage.history import (
    MANIFEST_FILE,
    UNFINISHED_DIRECTORY,
    compute_file_digest,
    staging_directory,
)
from simcli.runner.storage.manifest import CONFIG_FILE, FORMAT_VERSION, read_manifest
from simcli.runner.storage.output_directory import publish_outputs, record_run, require_empty
from simcli.runner.storage.store import create_store_getter, read_store_versions
from simcli.runner.storage.tables import TableColumns, write_tables
from simcli.runner.study_type import StudyType
lazy from simcli.runner.execution.cluster import ClusterPool

# Adds the figures and the report to a directory whose tables are complete.
type ReportWriter = Callable[[Results[Any]], None]


def run_study(
    study_type: StudyType,
    study: Study[Cell],
    directory: Path,
    jobs: int | None,
    cluster_address: str | None,
    write_report: ReportWriter | None = None,
) -> Results[Any]:
    """Compute the missing replicates and write the outputs. `directory` must be locked."""
    start_time = time.monotonic()
    get_store = create_store_getter(directory.absolute())
    scheduler = Scheduler(study.entries, get_store)
    with contextlib.closing(_create_pool(scheduler, jobs, cluster_address)) as pool:
        logger.info(_describe_plan(study, scheduler, pool, has_figures=write_report is not None))
        for progress in scheduler.pending:
            _warm_up_cell(progress.entry.cell)
        run_directory = record_run(directory, study)
        manifest = read_manifest(run_directory)
        if scheduler.pending:
            manifest |= collect_provenance(study)
            _compute_replicates(scheduler, pool, run_directory, study.plugins)
    if manifest["finished"] is None:
        manifest["finished"] = get_timestamp()
        manifest["seconds"] = round(time.monotonic() - start_time, 1)
    manifest |= {"counts": scheduler.target_counts, "partial": False}
    results = create_results(study_type, run_directory, manifest, study, get_store)
    _write_outputs(results, directory, write_report)
    _log_missed_targets(results)
    for message in study_type.collect_warnings(results):
        logger.warning(message)
    return results


def _warm_up_cell(cell: Cell) -> None:
    """Ignore a plug-in's exception: if it matters, a replicate raises it, and can be replayed."""
    try:
        cell.warm_up()
    except (Exception, SystemExit) as error:
        if not is_plugin_error(error):
            raise


def rebuild_outputs(
    open_results: Callable[[Path], Results[Any]],
    directory: Path,
    write_report: ReportWriter | None = None,
) -> Results[Any]:
    """Write the outputs of the latest run that stored a replicate. `directory` must be locked."""
    unfinished = directory / UNFINISHED_DIRECTORY
    candidates = [unfinished, directory] if (unfinished / MANIFEST_FILE).exists() else [directory]
    for run_directory in candidates:
        results = open_results(run_directory)
        targets = []
        counts = []
        for entry, key in zip(results.entries, results.manifest["keys"], strict=True):
            targets.append(get_target_replicate_count(entry.cell, results.get_store(key)))
            counts.append(results.get_store(key).count_available(targets[-1]))
        if any(counts):
            break
    else:
        raise InputError(f"{directory} contains no stored replicates; run the study first")
    if run_directory != candidates[0]:
        logger.warning("The latest run stored no replicates, so these are the previous results.")
    if counts != targets:
        total = format_count(sum(targets), "replicate")
        logger.warning(f"Partial results: {sum(counts):,} of {total} are stored.")
    results.manifest |= {"counts": counts, "partial": counts != targets}
    _write_outputs(results, directory, write_report)
    return results


def _write_outputs(
    results: Results[Any], directory: Path, write_report: ReportWriter | None
) -> None:
    """Build the outputs in a staging directory, publish them, and relocate `results` to them."""
    replicate_versions = read_store_versions(map(results.get_store, results.manifest["keys"]))
    results.manifest |= {"format": FORMAT_VERSION, "replicate_versions": replicate_versions}
    with staging_directory(directory) as staging:
        write_file(staging / CONFIG_FILE, results.config_text.encode())
        results.relocate(staging)
        results.manifest["tables"] = _write_tables(staging, _iter_cell_tables(results))
        study_tables = results.study_type.build_study_tables(results)
        results.manifest["tables"] |= _write_tables(staging, [study_tables])
        if write_report:
            write_report(results)
        results.manifest = publish_outputs(staging, directory, results.manifest)
    results.relocate(directory)


def _iter_cell_tables(results: Results[Any]) -> Iterator[Mapping[str, TableColumns]]:
    """Yield the tables of each cell that has replicates, with its labels as the first columns."""
    for entry in results.entries:
        if results.counts[entry.cell_index]:
            tables = entry.cell.build_tables(results.load_rows(entry.cell_index))
            yield {stem: {**entry.labels, **table} for stem, table in tables.items() if table}


def _write_tables(directory: Path, parts: Iterable[Mapping[str, TableColumns]]) -> dict[str, str]:
    """Write CSV files, and return the digest of each by file name."""
    return {name: compute_file_digest(directory / name) for name in write_tables(directory, parts)}


def replay_replicate(
    results: Results[Any],
    cell_index: int,
    replicate_index: int,
    directory: Path,
    options: ReplayOptions | None = None,
) -> None:
    """Recompute one replicate, and write its details to a new or empty `directory`."""
    cell = results.require_replicate(cell_index, replicate_index)
    results.require_refit(cell_index)
    try:
        require_empty(directory)
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {directory}: {error.strerror}") from None
    try:
        # A failure leaves the directory empty, so that the same command can be retried.
        with staging_directory(directory) as staging:
            tables = cell.replay_replicate(replicate_index, staging, options or ReplayOptions())
            write_tables(staging, [tables])
            for path in list(staging.iterdir()):
                path.rename(directory / path.name)
    except OSError as error:
        raise RunError(f"cannot write to {directory}: {error.strerror or error}") from error


def _create_pool(scheduler: Scheduler, jobs: int | None, cluster_address: str | None) -> Pool:
    if cluster_address and scheduler.pending:
        return ClusterPool(cluster_address)
    return LocalPool(jobs, [progress.entry for progress in scheduler.pending])


def _describe_plan(study: Study[Cell], scheduler: Scheduler, pool: Pool, has_figures: bool) -> str:
    """Return a run's first message: its estimated duration, and what is already stored."""
    pending = scheduler.pending
    stored_count = sum(p.target_count - p.remaining_count for p in scheduler.progress.values())
    if not pending:
        return f"{study.name}: all {format_count(stored_count, 'replicate')} are already stored."
    worker_count = pool.choose_worker_count(scheduler.remaining_seconds, scheduler.remaining_count)
    slowest_replicate = max(progress.seconds_per_replicate for progress in pending)
    seconds = max(scheduler.remaining_seconds / worker_count, slowest_replicate)
    seconds += estimate_serial_seconds(study.entries, has_figures)
    message = (
        f"{study.name}: expect about {format_duration(seconds)}"
        f" for {format_count(scheduler.remaining_count, 'replicate')}"
        f" in {format_count(len(pending), 'cell')} on {format_count(worker_count, 'worker')}"
    )
    if any(isinstance(progress.entry.cell.replicates, Precision) for progress in pending):
        message += ", and more until the precision target is met"
    if stored_count:
        message += f"; {stored_count:,} already stored"
    if corrupt_count := sum(progress.store.corrupt_count for progress in pending):
        message += f"; {format_count(corrupt_count, 'corrupt chunk')} to recompute"
    return f"{message}."


def _compute_replicates(
    scheduler: Scheduler, pool: Pool, run_directory: Path, plugins: Sequence[Plugin]
) -> None:
    """Run the scheduler's batches on `pool`. A batch ends early if more workers are available."""
    worker_count = 0

    def choose_worker_count() -> int:
        """The count never decreases, because workers that have started are kept."""
        count = pool.choose_worker_count(scheduler.remaining_seconds, scheduler.remaining_count)
        return max(worker_count, count)

    def can_add_workers() -> bool:
        return choose_worker_count() > worker_count

    with show_progress() as update_progress:
        while scheduler.pending:
            worker_count = choose_worker_count()
            tasks = scheduler.iter_tasks(worker_count, should_stop=can_add_workers)
            with contextlib.closing(pool.run_tasks(tasks, worker_count)) as results:
                for result in results:
                    if result.indices:
                        scheduler.record_result(result)
                    if result.error_message:
                        cell_index = scheduler.progress[result.key].entry.cell_index
                        raise _create_replicate_error(result, cell_index, run_directory, plugins)
                    seconds = scheduler.remaining_seconds / worker_count
                    update_progress(scheduler.completed_count, scheduler.remaining_count, seconds)
            scheduler.plan_batch()


def _log_missed_targets(results: Results[Any]) -> None:
    missed = [
        str(entry.cell_index)
        for entry, count in zip(results.entries, results.counts, strict=True)
        if isinstance(entry.cell.replicates, Precision)
        and count == entry.cell.max_replicates
        and not entry.cell.is_precise(
            results.load_rows(entry.cell_index), entry.cell.replicates.relative_se
        )
    ]
    if missed:
        cells = f"{format_count(len(missed), 'cell')} ({textwrap.shorten(', '.join(missed), 60)})"
        logger.warning(f"The precision target was missed in {cells}; increase replicates.max.")


def _create_replicate_error(
    result: TaskResult, cell_index: int, run_directory: Path, plugins: Sequence[Plugin]
) -> RunError:
    index = result.indices.stop
    options = f"--cell {cell_index} --replicate {index} --out replay-{cell_index}-{index}"
    options += "".join(f" --plugin {shlex.quote(plugin.path)}" for plugin in plugins)
    separator = "\n" if "\n" in result.error_message else " "
    return RunError(
        f"replicate {index} of cell {cell_index} failed:{separator}{result.error_message}\n"
        "Omitting it would bias the means, so the run stops. Completed replicates are kept.\n"
        f"To reproduce the failure:\n  simcli replay {shlex.quote(str(run_directory))} {options}"
    )
