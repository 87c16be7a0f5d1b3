"""The memory that is free, on the machine and under the limit of a container or a batch job."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

PROCESS_CGROUP_FILE = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


class _CgroupLayout(NamedTuple):
    subdirectory: str
    limit_file: str
    usage_file: str
    # The fields of memory.stat for the page cache, which counts as usage but is reclaimed on
    # demand. They cover descendant cgroups, and exclude tmpfs, which cannot be reclaimed.
    cache_fields: tuple[str, str]


_VERSION_1 = _CgroupLayout(
    "memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)
_VERSION_2 = _CgroupLayout("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def get_free_memory() -> float:
    """Return the minimum of the free bytes of the machine, our cgroup and its ancestors."""
    free_bytes: list[int] = [psutil.virtual_memory().available]
    for directory, layout in _find_cgroups():
        with contextlib.suppress(OSError, ValueError):  # absent, or "max"
            limit = int((directory / layout.limit_file).read_bytes())
            free_bytes.append(max(limit - _read_used_bytes(directory, layout), 0))
    return min(free_bytes)


def _read_used_bytes(directory: Path, layout: _CgroupLayout) -> int:
    """Read a cgroup's usage without its page cache. A file that is absent counts as 0."""
    used_bytes = 0
    with contextlib.suppress(OSError):
        used_bytes = int((directory / layout.usage_file).read_bytes())
        for line in (directory / "memory.stat").read_text("ascii").splitlines():
            field, _, value = line.partition(" ")
            if field in layout.cache_fields:
                used_bytes -= int(value)
    return max(used_bytes, 0)


def _find_cgroups() -> Iterator[tuple[Path, _CgroupLayout]]:
    with contextlib.suppress(OSError):
        for line in os.fsdecode(PROCESS_CGROUP_FILE.read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                layout = _VERSION_1 if controllers else _VERSION_2
                cgroup = Path(name.lstrip("/"))
                for ancestor in (cgroup, *cgroup.parents):
                    yield CGROUP_ROOT / layout.subdirectory / ancestor, layout
