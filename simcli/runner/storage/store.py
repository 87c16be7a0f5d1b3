"""Replicates on disk: `store/<key>/<start>-<stop>.npz` is the chunk of rows start to stop - 1.

The key is a digest of the cell's cache key fields. So a cell finds its rows at any position in a
grid, and a changed cell finds no stale ones. A chunk is written atomically and contains no pickle,
and its zip checksums reveal corruption. Chunk boundaries affect no result.
"""

import contextlib
import functools
import hashlib
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from simcli.config.document import to_plain_data
from simcli.runner.cell import Cell
from simcli.runner.storage.files import write_file
from simcli.runner.storage.rows import Rows


def serialize_cache_key(cell: Cell) -> bytes:
    return json.dumps(to_plain_data(cell.get_cache_key_fields()), sort_keys=True).encode()


def compute_cache_key(cell: Cell) -> str:
    return hashlib.sha256(serialize_cache_key(cell)).hexdigest()[:20]


def write_store_versions(cell_directory: Path, versions: Mapping[str, str]) -> None:
    """Record that the package `versions` computed some of the chunks in `cell_directory`."""
    text = json.dumps(versions).encode()
    write_file(cell_directory / f"versions-{hashlib.sha256(text).hexdigest()[:12]}.json", text)


def read_store_versions(stores: Iterable[ChunkStore]) -> list[dict[str, str]]:
    """Return each distinct set of package versions that computed chunks in `stores`."""
    versions = {}
    for path in (path for store in stores for path in store.directory.glob("versions-*.json")):
        if path.name not in versions:
            with contextlib.suppress(ValueError):  # truncated by a power failure
                versions[path.name] = json.loads(path.read_bytes())
    return [versions[name] for name in sorted(versions)]


class ChunkStore:
    """The chunks under the cache key `key` in the results directory `root`. They may overlap."""

    def __init__(self, root: Path, key: str) -> None:
        self.key = key
        self.directory = root / "store" / key
        names = (re.fullmatch(r"(\d+)-(\d+)", path.stem) for path in self.directory.glob("*.npz"))
        ranges = [range(int(name[1]), int(name[2])) for name in names if name]
        # The replicate indices of each chunk whose checksums are valid.
        self._chunks = [indices for indices in ranges if _is_valid_zip(self._get_path(indices))]
        self.corrupt_count = len(ranges) - len(self._chunks)
        self._written_versions: list[Mapping[str, str]] = []

    def _get_path(self, indices: range) -> Path:
        return self.directory / f"{indices.start}-{indices.stop}.npz"

    def _get_sorted_chunks(self) -> list[range]:
        return sorted(self._chunks, key=lambda indices: indices.start)

    def add(self, indices: range, chunk: bytes, cell: Cell, versions: Mapping[str, str]) -> None:
        """Write `chunk`, the replicates `indices` of `cell` as computed by package `versions`."""
        if not self._chunks:
            write_file(self.directory / "cell.json", serialize_cache_key(cell))
        if versions not in self._written_versions:
            write_store_versions(self.directory, versions)
            self._written_versions.append(versions)
        write_file(self._get_path(indices), chunk)
        self._chunks.append(indices)

    def find_missing_ranges(self, count: int) -> list[range]:
        """Return the ranges of replicate indices below `count` that no chunk contains."""
        gaps = []
        next_index = 0
        for indices in [*self._get_sorted_chunks(), range(count, count)]:
            gaps.append(range(next_index, min(indices.start, count)))
            next_index = max(next_index, indices.stop)
        return [gap for gap in gaps if gap]

    def count_available(self, count: int) -> int:
        """Return how many of the first `count` replicates are stored before the first gap.

        Those after a gap could bias the means: they may be the ones that finish quickly.
        """
        return next((gap.start for gap in self.find_missing_ranges(count)), count)

    def load_rows(self, count: int) -> Rows:
        """Return the first `count` replicates, which must be available."""
        pieces = []
        next_index = 0
        for indices in self._get_sorted_chunks():
            stop = min(indices.stop, count)
            if stop > next_index:
                part = slice(next_index - indices.start, stop - indices.start)
                pieces.append((self._get_path(indices), part))
                next_index = stop
        return Rows(pieces)


def create_store_getter(root: Path) -> Callable[[str], ChunkStore]:
    """Return a function from cache key to store, which scans and verifies each store once."""
    return functools.cache(functools.partial(ChunkStore, root))


def _is_valid_zip(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except PermissionError:
        raise
    except Exception:  # zipfile raises many types on arbitrary bytes
        return False
