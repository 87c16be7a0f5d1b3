"""manifest.json, which identifies a run's config, plug-ins, stored replicates and outputs."""

import hashlib
import json
from pathlib import Path
from typing import Any

from simcli.config import Study, sanitize_file_name
from simcli.errors import InputError
from simcli.plugins import Plugin
from simcli.runner.cell import Cell
from simcli.runner.provenance import collect_provenance
from simcli.runner.storage import format1
from simcli.runner.storage.files import write_file
from simcli.runner.storage.history import MANIFEST_FILE
from simcli.runner.storage.store import compute_cache_key

FORMAT_VERSION = 2
CONFIG_FILE = "config.yaml"

_REQUIRED_KEYS = {
    *("format", "name", "kind", "versions", "machine", "started", "finished", "seconds"),
    *("config_digest", "swept_keys", "text_keys", "keys", "counts", "partial", "outputs"),
}
_FORMAT_2_KEYS = {"tables", "replicate_versions"}

type Manifest = dict[str, Any]


def create_manifest(study: Study[Cell], config_text: str) -> Manifest:
    """Return the manifest of a run that has no replicates or outputs yet."""
    entries = study.entries
    swept_keys = list(entries[0].swept)
    return {
        "program": "simcli",
        "format": FORMAT_VERSION,
        "name": study.name,
        "kind": study.kind,
        **collect_provenance(study),
        "replicate_versions": [],
        "config": config_text,
        "config_digest": compute_config_digest(config_text),
        "plugins": {plugin.digest: get_plugin_copy_path(plugin) for plugin in study.plugins},
        "swept_keys": swept_keys,
        "text_keys": [k for k in swept_keys if any(isinstance(e.swept[k], str) for e in entries)],
        "keys": [compute_cache_key(entry.cell) for entry in entries],
        "counts": [0] * len(entries),
        "partial": True,
        "outputs": [],
        "tables": {},
    }


def read_manifest(directory: Path) -> Manifest:
    manifest = read_manifest_or_empty(directory)
    if not manifest:
        raise InputError(f"{directory} contains no study: it has no valid simcli manifest.json")
    return manifest


def read_manifest_or_empty(directory: Path) -> Manifest:
    """Return the manifest, or {} if it is absent, corrupt or from another program."""
    try:
        manifest = json.loads((directory / MANIFEST_FILE).read_bytes())
    except OSError, ValueError:
        return {}
    if not isinstance(manifest, dict) or manifest.get("program") != "simcli":
        return {}
    if manifest.get("format", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{directory} is from a later release of simcli; upgrade to open it")
    if not manifest.keys() >= _REQUIRED_KEYS:
        return {}
    if manifest["format"] == 1:
        return format1.upgrade_manifest(manifest, directory)
    return manifest if manifest.keys() >= _FORMAT_2_KEYS else {}


def write_manifest(directory: Path, manifest: Manifest) -> None:
    text = json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"
    write_file(directory / MANIFEST_FILE, text.encode())


def compute_config_digest(config_text: str) -> str:
    return hashlib.sha256(config_text.encode()).hexdigest()[:20]


def get_plugin_copy_path(plugin: Plugin) -> str:
    """Return the relative path of a plug-in's copy, which is loaded only if the user names it."""
    directory = f"inputs/{plugin.digest[:12]}" if plugin.local_sources else "inputs"
    return f"{directory}/{plugin.digest[:12]}-{sanitize_file_name(Path(plugin.path).name)}"
