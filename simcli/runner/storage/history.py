"""Replaces the outputs in a results directory without deleting or overwriting any.

New outputs are built in a hidden staging directory, and moved into place once all are on disk. A
file that they replace moves to `history/<number>/`, unless its replacement is identical. The
manifest moves last, and has each table's digest. So a reader finds the tables of its manifest, in
the directory or its history, whether a replacement is complete, was interrupted or happens later.
"""

import contextlib
import filecmp
import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path

from simcli.config.inputs import HISTORY_DIRECTORY

MANIFEST_FILE = "manifest.json"
# Contains the config and manifest of a run that has not yet replaced the outputs.
UNFINISHED_DIRECTORY = Path(HISTORY_DIRECTORY, "unfinished")

_STAGING_PREFIX = ".draft-"


@contextlib.contextmanager
def staging_directory(directory: Path) -> Iterator[Path]:
    """Yield an empty temporary subdirectory of `directory`, which must have no other writer."""
    for stale_path in directory.glob(f"{_STAGING_PREFIX}*"):
        shutil.rmtree(stale_path, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=directory) as staging:
        yield directory / Path(staging).name


def list_files(directory: Path) -> set[str]:
    """Return the relative paths of the files in `directory` and `figures/`, except the manifest."""
    paths = [*directory.glob("*"), *directory.glob("figures/*")]
    names = {path.relative_to(directory).as_posix() for path in paths if not path.is_dir()}
    return names - {MANIFEST_FILE}


def replace_files(staging: Path, directory: Path, outdated: Collection[str]) -> Path | None:
    """Move the files of `staging` to `directory`, and return the history entry, if one was needed.

    `outdated` names the outputs of other results. They are archived together, with their manifest.
    """
    staged = list_files(staging)
    existing = list_files(directory)
    sync_files(staging, [*staged, MANIFEST_FILE])
    unchanged = {name for name in staged & existing if _is_copy(directory / name, staging / name)}
    # A file or a broken link may have the name of a subdirectory that is needed.
    conflicting = staged | {name.partition("/")[0] for name in staged}
    to_archive = (existing & {*conflicting, *outdated}) - unchanged
    archive = None
    if to_archive:
        archive = get_next_history_path(directory)
        archive.mkdir(parents=True)
        if outdated:
            to_archive |= unchanged
            unchanged = set()
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(directory / MANIFEST_FILE, archive)
        _move_files(to_archive, directory, archive)
    _move_files(staged - unchanged, staging, directory)
    _move_files([MANIFEST_FILE], staging, directory)
    return archive


def get_next_history_path(directory: Path) -> Path:
    paths = directory.glob(f"{HISTORY_DIRECTORY}/*")
    numbers = [int(path.name) for path in paths if path.name.isdecimal()]
    return directory / HISTORY_DIRECTORY / str(max(numbers, default=0) + 1)


def find_by_digest(name: str, digest: str, directory: Path, root: Path) -> Path | None:
    """Find the text file `name` with `digest` in `directory`, or else in the history of `root`."""
    if _has_digest(directory / name, digest):
        return directory / name
    copies = (archive / name for archive in root.glob(f"{HISTORY_DIRECTORY}/*"))
    return next((path for path in copies if _has_digest(path, digest)), None)


def compute_file_digest(path: Path) -> str:
    """Hash a text file without its carriage returns, which Git on Windows may add."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block.replace(b"\r", b""))
    return digest.hexdigest()[:20]


def sync_files(directory: Path, names: Collection[str]) -> None:
    """Call `fsync` on each file in `names`, then on its parent, to survive a power failure."""
    for name in names:
        with (directory / name).open("r+b") as file:
            os.fsync(file.fileno())
    _sync_parents(directory, names)


def _sync_parents(directory: Path, names: Collection[str]) -> None:
    for parent in {(directory / name).parent for name in names}:
        with contextlib.suppress(OSError):  # unsupported on Windows and some network file systems
            descriptor = os.open(parent, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _move_files(names: Collection[str], source: Path, target: Path) -> None:
    for name in sorted(names):
        (target / name).parent.mkdir(exist_ok=True)
        shutil.move(source / name, target / name)  # figures/ may link to another file system
    _sync_parents(target, names)


def _is_copy(path: Path, original: Path) -> bool:
    return path.is_file() and filecmp.cmp(path, original, shallow=False)


def _has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and compute_file_digest(path) == digest
