"""Free memory under a cgroup's limit, read from a mock of the cgroup file system."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from simcli.runner.execution import memory

MB = 10**6
VERSION_2_STAT = (
    f"file {900 * MB}\nshmem {200 * MB}\nactive_file {300 * MB}\ninactive_file {400 * MB}"
)
VERSION_1_STAT = f"inactive_file 5\ntotal_active_file {300 * MB}\ntotal_inactive_file {400 * MB}"


@pytest.mark.parametrize(
    ("cgroup", "files", "expected_megabytes"),
    [
        ("0::/outside/the/container", {"memory.max": 4000 * MB}, 4000),
        ("0::/", {"memory.max": 4000 * MB, "memory.current": 3900 * MB}, 100),
        ("0::/", {"memory.max": 4000 * MB, "memory.current": 4001 * MB}, 0),
        ("0::/", {"memory.max": "max", "memory.current": 3900 * MB}, 8000),
        (
            "0::/job/step",
            {
                "job/memory.max": 4000 * MB,
                "job/memory.current": 3900 * MB,
                "job/memory.stat": VERSION_2_STAT,
                "job/step/memory.max": 2000 * MB,
                "job/step/memory.current": 100 * MB,
            },
            800,
        ),
        (
            "4:cpu,memory:/job/step",
            {
                "memory/job/memory.limit_in_bytes": 4000 * MB,
                "memory/job/memory.usage_in_bytes": 3900 * MB,
                "memory/job/memory.stat": VERSION_1_STAT,
            },
            800,
        ),
    ],
)
def test_free_memory_is_the_limit_minus_usage_that_cannot_be_reclaimed(
    monkeypatch, cgroup, files, expected_megabytes
):
    for name, content in (files | {"cgroup": cgroup}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "PROCESS_CGROUP_FILE", Path("cgroup"))
    monkeypatch.setattr(memory, "CGROUP_ROOT", Path())
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=8000 * MB))
    assert memory.get_free_memory() == expected_megabytes * MB
