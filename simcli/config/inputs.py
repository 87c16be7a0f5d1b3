"""Input files that a config names.

A file is read once, during validation, and the settings hold its bytes. Workers therefore need no
shared file system, and the output directory can store a copy of exactly what was used.
"""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from simcli.errors import InputError

MAX_FILE_BYTES = 200_000_000
HISTORY_DIRECTORY = "history"  # the subdirectory with earlier configs and their outputs


@dataclass(frozen=True)
class LoadedFile:
    name: str  # as written in the config
    digest: str  # SHA-256 of `content`
    content: bytes = field(repr=False, compare=False)


@dataclass
class FileLoader:
    """Reads and caches the input files of one config, relative to `directory`."""

    directory: Path = Path()
    path_by_name: dict[str, str] = field(default_factory=dict)  # the config's `files` key
    files: dict[str, LoadedFile] = field(default_factory=dict)

    def load_file(self, name: str) -> LoadedFile:
        if name not in self.files:
            path = self.directory / Path(self.path_by_name.get(name, name)).expanduser()
            content = read_bytes(path, MAX_FILE_BYTES)
            self.files[name] = LoadedFile(name, hashlib.sha256(content).hexdigest(), content)
        return self.files[name]


def find_results_root(directory: Path) -> Path:
    """Return the output directory whose history contains `directory`, or else `directory`.

    A history entry shares the input files and the store of that output directory.
    """
    parent = Path(os.path.abspath(directory)).parent  # noqa: PTH100 (it also collapses "..")
    is_history = parent.name == HISTORY_DIRECTORY and (parent.parent / "store/simcli.txt").exists()
    return parent.parent if is_history else directory


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of `path`. Raise `InputError` if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes")
    return content


def _validate_file(value: Any, info: ValidationInfo) -> LoadedFile:
    if isinstance(value, LoadedFile):
        return value
    if not isinstance(value, str | Path):
        raise ValueError(f"expected a file name, got {value!r:.60}")
    loader: FileLoader = info.context or FileLoader()
    return loader.load_file(str(value))


# A settings field that names a file, relative to the config. Put its `digest` in the cache key.
InputFile = Annotated[
    LoadedFile, PlainValidator(_validate_file), PlainSerializer(lambda file: file.name)
]
