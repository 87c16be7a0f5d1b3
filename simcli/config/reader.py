"""Reading of a config file or mapping, with its overrides, as a `Study`."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simcli.config.document import Document, convert_python_value, normalize_floats
from simcli.config.inputs import FileLoader, LoadedFile, find_results_root, read_bytes
from simcli.config.overrides import Overrides, add_list_hint, apply_overrides
from simcli.config.parser import parse_yaml
from simcli.config.planner import CellEntry, CellPlanner, RestoreCells
from simcli.config.settings import STUDY_KEYS, Settings, StudyTypeProtocol
from simcli.config.sweep import Sweep, read_sweep
from simcli.errors import InputError
from simcli.plugins import Plugin
from simcli.validation_messages import ConfigError, KeyPath, suggest_name

MAX_CONFIG_BYTES = 250_000
MAX_NAME_LENGTH = 200

Config = str | os.PathLike[str] | Mapping[str, Any]
# A factory for the study type of each `kind`. The first is the default.
type StudyTypes = Mapping[str, Callable[[], StudyTypeProtocol]]


@dataclass(frozen=True)
class Study[CellT: Any]:
    name: str
    kind: str
    entries: list[CellEntry[CellT]]
    resolved: dict[str, Any]  # the config with its overrides applied and its defaults explicit
    files: list[LoadedFile]
    swept_values: Mapping[str, Mapping[Any, Any]]  # the config's value, by column and label
    plugins: Sequence[Plugin] = ()  # those that the cells use


def read_study(config: Config, overrides: Overrides, study_types: StudyTypes) -> Study[Any]:
    """Validate `config`, a path or a mapping. `overrides` is a mapping or `KEY=VALUE` strings."""

    def read_with_overrides(changes: Overrides) -> Study[Any]:
        if isinstance(config, Mapping):
            document = Document("config", convert_python_value(config))
            return _resolve_document(document, Path("study"), study_types, changes)
        return _resolve_document(_read_document(Path(config)), Path(config), study_types, changes)

    if isinstance(overrides, Mapping):
        return read_with_overrides(overrides)
    override_list = [overrides] if isinstance(overrides, str) else list(overrides)
    try:
        return read_with_overrides(override_list)
    except ConfigError as error:
        raise add_list_hint(error, override_list, read_with_overrides) from None


def read_stored_study(
    path: Path, text: str, study_type: StudyTypeProtocol, restore_cells: RestoreCells
) -> Study[Any]:
    """Read the config `text` of stored results, whichever libraries are installed."""
    document = _read_document(path, text)
    study_types = {str(document.data["kind"]): lambda: study_type}
    return _resolve_document(document, path, study_types, (), restore_cells)


def sanitize_file_name(name: str) -> str:
    """Return `name` as a single path component with no special characters."""
    encodable = os.fsdecode(name.encode(sys.getfilesystemencoding(), "replace"))
    return re.sub(r"[^\w.+-]+", "_", encodable)[-60:].strip("._-") or "study"


def _read_document(path: Path, text: str = "") -> Document:
    """Parse `text`, or the file `path` if `text` is empty."""
    if os.path.exists(path / "manifest.json"):  # noqa: PTH110 (Path.exists may raise)
        directory = shlex.quote(str(path))
        command = f"simcli run {directory}/config.yaml --out {directory}"
        raise InputError(f"{path} is an output directory, not a config; to resume it: {command}")
    data, locations = parse_yaml(text or read_bytes(path, MAX_CONFIG_BYTES), str(path))
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of `key: value`; `simcli init` lists examples")
    return Document(str(path), data, locations)


def _resolve_document(
    document: Document,
    path: Path,
    study_types: StudyTypes,
    overrides: Overrides,
    restore_cells: RestoreCells | None = None,
) -> Study[Any]:
    """`path` gives the study's default name and the directory of its input files."""
    original_data = document.data
    overridden_paths = apply_overrides(
        document, overrides, lambda: study_types[_read_kind(document, study_types)]().settings_model
    )
    kind = _read_kind(document, study_types)
    study_type = study_types[kind]()
    document.data = normalize_floats(document.data, study_type.settings_model.passthrough_keys)
    document.data = study_type.settings_model.add_implied_keys(document.data)
    name = _read_name(document, os.fsencode(path.stem).decode(errors="replace"))
    sweep = read_sweep(document, study_type.settings_model.summary_keys)
    for key_path in overridden_paths:
        if sweep.shadows_key(key_path):
            message = "the sweep replaces this value in every cell; change it there"
            raise document.create_error(key_path, message)
    loader = FileLoader(find_results_root(path.parent), _read_file_paths(document))
    entries = CellPlanner(document, study_type, sweep, loader, restore_cells).plan_entries()
    _reject_unused_parameters(document, original_data, sweep, overridden_paths)
    resolved = {"kind": kind, "name": name} | _fill_defaults(document, sweep, entries[0].settings)
    files = list(loader.files.values())
    return Study(name, kind, entries, resolved, files, sweep.get_values_by_label())


def _read_kind(document: Document, study_types: StudyTypes) -> str:
    kind = str(document.data.get("kind") or next(iter(study_types))).strip().lower()
    if kind not in study_types:
        message = f"unknown kind {kind!r}; {suggest_name(kind, study_types)}"
        raise document.create_error(("kind",), message)
    return kind


def _read_name(document: Document, default: str) -> str:
    name = document.data.get("name")
    text = default if name in (None, "") else str(name).strip()
    if isinstance(name, list | dict) or len(text) > MAX_NAME_LENGTH or re.search("[\0-\x1f]", text):
        message = f"expected one line of text of at most {MAX_NAME_LENGTH} characters"
        raise document.create_error(("name",), f"{message}, got {name or text!r:.60}")
    return text


def _read_file_paths(document: Document) -> dict[str, str]:
    paths = document.data.get("files") or {}
    if not isinstance(paths, dict):
        message = f"expected a mapping from file names to paths, got {paths!r:.60}"
        raise document.create_error(("files",), message)
    return {name: str(path) for name, path in paths.items()}


def _fill_defaults(document: Document, sweep: Sweep, settings: Settings) -> dict[str, Any]:
    """Return the settings keys, with the defaults of the first cell's `settings`, and `sweep`."""
    dump = convert_python_value(settings.model_dump(exclude_none=True))
    data = normalize_floats(dump, settings.passthrough_keys)
    # A swept key stays as written, because one kind's defaults could be invalid for another kind.
    for key in data.keys() & {item.key_path[0] for item in sweep.list_assignments()}:
        data[key] = document.data.get(key)
    data |= {k: v for k, v in document.data.items() if k not in data and k not in STUDY_KEYS}
    data["sweep"] = document.data.get("sweep") or None
    return {key: value for key, value in data.items() if value is not None}


def _reject_unused_parameters(
    document: Document, original_data: dict[str, Any], sweep: Sweep, overridden_paths: list[KeyPath]
) -> None:
    """Reject setting a formula parameter that is neither used nor declared in `original_data`.

    A misspelled name would otherwise define a new parameter, and silently have no effect.
    """
    used_names = set(_iter_identifiers({k: v for k, v in document.data.items() if k != "name"}))
    changes = [(key_path, key_path) for key_path in overridden_paths]
    changes += [(item.key_path, item.origin) for item in sweep.list_assignments()]
    for key_path, origin in changes:
        match key_path:
            case (str(parent_key), "parameters", str(name)) if name not in used_names:
                parent = original_data.get(parent_key)
                parameters = parent.get("parameters") if isinstance(parent, dict) else None
                declared_names = list(parameters) if isinstance(parameters, dict) else []
                if name not in declared_names:
                    hint = f"; {suggest_name(name, declared_names)}" if declared_names else ""
                    message = f"no formula uses this parameter{hint}"
                    raise document.create_error(key_path, message, origin)


def _iter_identifiers(value: Any) -> Iterator[str]:
    """Yield the identifiers in all strings nested in `value`, except in mapping keys."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_identifiers(item)
    elif isinstance(value, str):
        yield from re.findall(r"[^\W\d]\w*", value)
