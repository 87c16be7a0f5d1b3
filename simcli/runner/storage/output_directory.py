"""Writes to a results directory: locks it, records the start of a run, and publishes outputs."""

import contextlib
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import filelock

from simcli.config import Study, sanitize_file_name
from simcli.config.document import to_yaml
from simcli.config.inputs import find_results_root
from simcli.errors import InputError, RunError
from simcli.runner.cell import Cell
from simcli.runner.progress import logger
from simcli.runner.provenance import collect_provenance
from simcli.runner.storage import format1, history
from simcli.runner.storage.files import write_file
from simcli.runner.storage.history import MANIFEST_FILE, UNFINISHED_DIRECTORY
from simcli.runner.storage.manifest import (
    CONFIG_FILE,
    Manifest,
    create_manifest,
    get_plugin_copy_path,
    read_manifest_or_empty,
    write_manifest,
)

# These two identify a results directory and its outputs if the manifest is lost.
_MARKER_FILE = Path("store", "simcli.txt")
_OUTPUT_PATTERNS = ("*.csv", "figures/*", "report.html", "*.tex")


@contextlib.contextmanager
def lock_output_directory(directory: Path) -> Iterator[None]:
    """Be the only writer to `directory`, which must be new, empty or a results directory."""
    with contextlib.ExitStack() as stack:
        try:
            root = find_results_root(directory)
            if root != directory:
                command = ["simcli", "run", str(directory / CONFIG_FILE), "--out", str(root)]
                problem = f"{directory} is a history entry, which is read-only"
                raise InputError(f"{problem}; to restore it: {shlex.join(command)}")
            if not (read_manifest_or_empty(directory) or (directory / _MARKER_FILE).exists()):
                require_empty(directory)
            directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_acquire_lock(directory))
        except OSError as error:
            raise InputError(f"cannot write to {directory}: {error.strerror}") from None
        try:
            format1.upgrade_store(read_manifest_or_empty(directory), directory)
            yield
        except OSError as error:
            raise RunError(
                f"cannot write to {directory}: {error.strerror or error}. "
                "Completed replicates are kept; run again to resume."
            ) from error


def _acquire_lock(directory: Path) -> contextlib.AbstractContextManager[Any]:
    """Acquire an OS lock, which is released when its process ends, or else create a lock file."""
    lock: filelock.BaseFileLock = filelock.FileLock(directory / ".simcli.lock")
    with tempfile.TemporaryDirectory(prefix=".probe-", dir=directory) as probe_directory:
        try:
            with filelock.FileLock(Path(probe_directory, "lock"), timeout=0):
                pass
        except OSError, NotImplementedError:  # nobody holds it, so the file system has no locks
            lock = filelock.SoftFileLock(directory / ".simcli.busy")
    try:
        return lock.acquire(timeout=0)
    except filelock.Timeout:
        problem = f"another run is writing to {directory}"
        raise InputError(f"{problem}; if none is, on any host, delete {lock.lock_file}") from None


def require_empty(directory: Path) -> None:
    """Raise `InputError` if `directory` contains files, other than hidden ones."""
    if not directory.exists():
        return
    if not directory.is_dir():
        raise InputError(f"{directory} is a file, not a directory")
    for path in sorted(directory.glob("[!.]*")):
        if path.is_file() or any(path.iterdir()):
            problem = f"{directory} contains other files, such as {path.name}"
            raise InputError(f"{problem}; choose a new or empty directory with --out")


def record_run(directory: Path, study: Study[Cell]) -> Path:
    """Write the config and manifest of a run that is starting, and return their directory.

    That is `history/unfinished` if `directory` has outputs, which they would not describe.
    """
    write_file(directory / _MARKER_FILE, b"Replicates stored by simcli, one directory per cell.\n")
    copy_paths = _copy_inputs(directory, study)
    config_text = to_yaml(study.resolved | ({"files": copy_paths} if copy_paths else {}))
    manifest = create_manifest(study, config_text)
    previous = read_manifest_or_empty(directory)
    if _has_equal_fields(previous, manifest, "config_digest", "keys") and not previous["partial"]:
        manifest |= {key: previous[key] for key in collect_provenance(study)}
    _archive_unfinished_run(directory, config_text)
    with history.staging_directory(directory) as staging:
        write_file(staging / CONFIG_FILE, config_text.encode())
        if not _list_outputs(directory, previous):
            publish_outputs(staging, directory, manifest)
            return directory
        write_manifest(staging, manifest)
        (directory / UNFINISHED_DIRECTORY).mkdir(parents=True, exist_ok=True)
        history.replace_files(staging, directory / UNFINISHED_DIRECTORY, outdated=())
    return directory / UNFINISHED_DIRECTORY


def _copy_inputs(directory: Path, study: Study[Cell]) -> dict[str, str]:
    """Copy the input files and plug-ins, and return the relative path of each input file's copy."""
    copy_paths = {}
    contents = {}
    for file in study.files:
        copy_paths[file.name] = f"inputs/{file.digest[:12]}-{sanitize_file_name(file.name)}"
        contents[copy_paths[file.name]] = file.content
    for plugin in study.plugins:
        plugin_path = get_plugin_copy_path(plugin)
        contents[plugin_path] = plugin.source
        for path, source in plugin.local_sources:
            contents[f"{plugin_path.rpartition('/')[0]}/{path}"] = source
    for path, content in contents.items():
        write_file(directory / path, content)
    history.sync_files(directory, contents)
    return copy_paths


def _archive_unfinished_run(directory: Path, config_text: str) -> None:
    """Move an interrupted run of a config other than `config_text` to a numbered history entry."""
    config_path = directory / UNFINISHED_DIRECTORY / CONFIG_FILE
    if config_path.exists() and config_path.read_bytes() != config_text.encode():
        archive = config_path.parent.rename(history.get_next_history_path(directory))
        logger.info(f"The config of an interrupted run is kept in {archive}.")


def publish_outputs(staging: Path, directory: Path, manifest: Manifest) -> Manifest:
    """Move the outputs from `staging` to `directory`, and return `manifest` with their names."""
    previous = read_manifest_or_empty(directory)
    outputs = history.list_files(staging)
    outdated = _list_outputs(directory, previous) | {CONFIG_FILE}
    if _has_equal_fields(previous, manifest, "config_digest", "keys", "counts", "tables"):
        # Figures that were not redrawn still show these tables.
        outputs |= outdated
        outdated = set()
    manifest = manifest | {"outputs": sorted(outputs - {CONFIG_FILE})}
    write_manifest(staging, manifest)
    if archive := history.replace_files(staging, directory, outdated):
        if outdated and "config" in previous:
            _archive_original_config(archive, previous)
        if not previous or _has_equal_fields(previous, manifest, "config_digest"):
            logger.info(f"The files that were replaced are kept in {archive}.")
        else:
            logger.info(f"{directory} had another config, now kept with its outputs in {archive}.")
    unfinished = directory / UNFINISHED_DIRECTORY
    if _has_equal_fields(read_manifest_or_empty(unfinished), manifest, "config_digest", "keys"):
        for name in (MANIFEST_FILE, CONFIG_FILE):
            (unfinished / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # each is removed only if it is empty
            unfinished.rmdir()
            unfinished.parent.rmdir()
    return manifest


def _archive_original_config(archive: Path, manifest: Manifest) -> None:
    """If the config in `archive` was edited after its run, write the original beside it."""
    if not history.find_by_digest(CONFIG_FILE, manifest["config_digest"], archive, archive):
        write_file(archive / "config-as-run.yaml", manifest["config"].encode())


def _list_outputs(directory: Path, manifest: Manifest) -> set[str]:
    names = history.list_files(directory)
    if manifest:
        return names.intersection(manifest["outputs"])
    return {name for name in names if any(map(Path(name).match, _OUTPUT_PATTERNS))}


def _has_equal_fields(previous: Manifest, manifest: Manifest, *keys: str) -> bool:
    return all(previous.get(key) == manifest[key] for key in keys)
