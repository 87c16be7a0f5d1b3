"""The adapter for results directories of format 1, which has no digests and a smaller store."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simcli.runner.storage.files import write_file
from simcli.runner.storage.history import compute_file_digest, find_by_digest, sync_files
from simcli.runner.storage.store import write_store_versions
from simcli.runner.storage.tables import read_records

# In a cell's directory: its row of the summary.csv that format 1 wrote.
SUMMARY_FILE = "format-1-summary.json"


def upgrade_manifest(manifest: dict[str, Any], directory: Path) -> dict[str, Any]:
    """Return `manifest` with the keys that later formats add. A truncated table has no digest."""
    min_row_counts = {"summary.csv": sum(map(bool, manifest["counts"]))}
    tables = {name: "" for name in manifest["outputs"] if name.endswith(".csv")}
    for path in directory.glob("*.csv"):
        if path.name in tables and _is_complete(path, min_row_counts.get(path.name, 1)):
            tables[path.name] = compute_file_digest(path)
    return manifest | {"tables": tables, "replicate_versions": [manifest["versions"]]}


def _is_complete(path: Path, min_row_count: int) -> bool:
    line_count = 0
    last_line = b""
    with path.open("rb") as file:
        for last_line in file:  # noqa: B007
            line_count += 1
    return line_count > min_row_count and last_line.endswith(b"\n")


def upgrade_store(manifest: dict[str, Any], directory: Path) -> None:
    """Copy to the store what only a format 1 manifest and summary.csv have, before a rewrite."""
    if manifest.get("format") != 1:
        return
    cell_directories = [directory / "store" / key for key in manifest["keys"]]
    nonempty = {path.parent for path in directory.glob("store/*/*.npz")}
    for cell_directory in nonempty.intersection(cell_directories):
        write_store_versions(cell_directory, manifest["versions"])
    if manifest["tables"].get("summary.csv"):
        for row in read_records(directory / "summary.csv", len(cell_directories)):
            cell_directory = cell_directories[row["cell"]]
            if cell_directory in nonempty and _read_stored_summary(cell_directory) is None:
                write_file(cell_directory / SUMMARY_FILE, json.dumps(row).encode())
                sync_files(cell_directory, [SUMMARY_FILE])


def _read_stored_summary(cell_directory: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads((cell_directory / SUMMARY_FILE).read_bytes()))
    except FileNotFoundError, ValueError:
        return None


def iter_summaries(
    manifest: dict[str, Any], directory: Path, root: Path
) -> Iterator[dict[str, Any] | None]:
    """Yield each cell's stored row of summary.csv, preferring that of format 1, or else None.

    The tables are in `directory`, and the store in `root`. The iterator never ends, because a
    config can plan more cells than the manifest lists: duplicates are dropped afterwards.
    """
    rows = {}
    digest = manifest["tables"].get("summary.csv", "")
    if path := find_by_digest("summary.csv", digest, directory, root):
        rows = {row["cell"]: row for row in read_records(path, len(manifest["keys"]))}
    for cell_index, key in enumerate(manifest["keys"]):
        yield _read_stored_summary(root / "store" / key) or rows.get(cell_index)
    yield from itertools.repeat(None)
