"""The interface of a worker pool, and the pool that runs tasks on this machine."""

from collections.abc import Generator, Iterable
from typing import Protocol

lazy import joblib

from simcli.config import CellEntry
from simcli.errors import InputError
from simcli.runner.cell import Cell
from simcli.runner.execution.memory import get_free_memory
from simcli.runner.execution.processes import ProcessPool
from simcli.runner.execution.scheduler import Task
from simcli.runner.execution.worker import TaskResult, compute_chunk

IDLE_WORKER_BYTES = 250e6  # with its libraries loaded
MIN_PARALLEL_SECONDS = 1  # for less work, starting workers costs more than it saves


class Pool(Protocol):
    def choose_worker_count(self, cpu_seconds: float, replicate_count: int) -> int:
        """Return how many workers to use now, for this much remaining work."""

    def run_tasks(self, tasks: Iterable[Task], worker_count: int) -> Generator[TaskResult]:
        """Yield the results of `tasks` in order of completion."""

    def close(self) -> None:
        """Cancel any tasks that are still running."""


class LocalPool:
    """Uses `jobs` workers, by default one per CPU, but no more than fit in memory for `entries`."""

    def __init__(self, jobs: int | None, entries: Iterable[CellEntry[Cell]]) -> None:
        self._jobs = jobs
        self._processes = ProcessPool()
        estimates = [(entry.cell.estimate_memory(), entry.cell_index) for entry in entries]
        max_bytes, cell_index = max(estimates, default=(0.0, 0))
        free_bytes = get_free_memory()
        if max_bytes > free_bytes:
            raise InputError(
                f"a replicate of cell {cell_index} needs about {max_bytes / 1e9:,.1f} GB, "
                f"and the limit is the {free_bytes / 1e9:,.1f} GB of free memory"
            )
        self.bytes_per_worker = max_bytes + IDLE_WORKER_BYTES
        self._max_workers = int(free_bytes // self.bytes_per_worker)

    def choose_worker_count(self, cpu_seconds: float, replicate_count: int) -> int:
        if self._jobs is None and cpu_seconds > MIN_PARALLEL_SECONDS:
            self._jobs = joblib.cpu_count()
        return max(1, min(self._jobs or 1, self._max_workers, replicate_count))

    def run_tasks(self, tasks: Iterable[Task], worker_count: int) -> Generator[TaskResult]:
        if worker_count == 1:
            for progress, indices in tasks:
                yield compute_chunk(progress.entry.cell, progress.store.key, indices)
        else:
            yield from self._processes.run_tasks(tasks, worker_count)

    def close(self) -> None:
        self._processes.close()
