"""Decides how many replicates each cell needs, and in which order and chunks to compute them.

A run is a sequence of batches. `plan_batch` sets each cell's target count and finds the replicates
that its store lacks. `iter_tasks` splits those into chunks, and `record_result` stores each chunk
and updates the measured runtime. The next batch raises the targets of cells that are not yet
precise enough. The run ends when a batch has no pending cell.
"""

import heapq
import math
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from simcli.config import CellEntry, Precision
from simcli.jit import estimate_compilation_seconds
from simcli.runner.cell import Cell
from simcli.runner.execution.worker import TaskResult
from simcli.runner.storage.store import ChunkStore, compute_cache_key

TARGET_GROWTH_FACTOR = 1.25
MAX_FIRST_CHUNK_SIZE = 16  # replicates, until their runtime and bytes have been measured
MAX_CHUNK_BYTES = 2**22
STARTUP_SECONDS = 1
REPORT_SECONDS = 2
FIGURE_SECONDS_PER_CELL = 0.25
MAX_DRAWN_CELLS = 160


def get_target_replicate_count(cell: Cell, store: ChunkStore, min_count: int = 0) -> int:
    """Return how many replicates `cell` needs, judging by those in `store`.

    A precision target is tested only at a fixed geometric sequence of counts, each time on the
    first `count` replicates. So the result depends neither on the workers nor on what else is
    stored. `min_count` is an earlier result, from which the sequence resumes.
    """
    target = cell.replicates
    if not isinstance(target, Precision):
        return target
    count = max(target.min, min_count)
    while count < target.max and not store.find_missing_ranges(count):
        if cell.is_precise(store.load_rows(count), target.relative_se):
            break
        count = min(math.ceil(count * TARGET_GROWTH_FACTOR), target.max)
    return count


def estimate_serial_seconds(entries: Sequence[CellEntry[Cell]], has_figures: bool) -> float:
    """Estimate the time that workers do not share: start-up, compilation, tables and figures."""
    seconds = STARTUP_SECONDS + estimate_compilation_seconds()
    seconds += sum(entry.cell.estimate_overhead_seconds() for entry in entries)
    if has_figures:
        seconds += REPORT_SECONDS + FIGURE_SECONDS_PER_CELL * min(len(entries), MAX_DRAWN_CELLS)
    return seconds


@dataclass
class CellProgress:
    """The state of one cache key. Cells with equal keys share it, and `entry` is their first."""

    entry: CellEntry[Cell]
    store: ChunkStore
    seconds_per_replicate: float = 0.0  # estimated once a replicate is missing, and later measured
    max_chunk_size: int = MAX_FIRST_CHUNK_SIZE  # in replicates
    target_count: int = 0  # the largest target of these cells
    remaining_count: int = 0  # replicates below `target_count` that are not stored
    unassigned: list[range] = field(default_factory=list)  # those that are in no task yet

    @property
    def priority(self) -> tuple[float, int]:
        """The fraction of the target that is stored or assigned. The cell index breaks ties."""
        return 1 - sum(map(len, self.unassigned)) / self.target_count, self.entry.cell_index


class Task(NamedTuple):
    """The replicates `indices` of one cell, which one worker computes as one chunk."""

    progress: CellProgress
    indices: range

    def serialize(self) -> tuple[bytes, str, int, int]:
        """Return the arguments of `compute_pickled_chunk`."""
        pickled_cell = pickle.dumps(self.progress.entry.cell)
        return pickled_cell, self.progress.store.key, self.indices.start, self.indices.stop


class Scheduler:
    """Plans the tasks for the cells in `entries`. `get_store` maps a cache key to its store."""

    def __init__(
        self, entries: Sequence[CellEntry[Cell]], get_store: Callable[[str], ChunkStore]
    ) -> None:
        self._cells = [(entry, get_store(compute_cache_key(entry.cell))) for entry in entries]
        self._start_time = time.monotonic()
        # By cache key. The order is reversed so that the first cell with a key represents it.
        self.progress = {s.key: CellProgress(entry, s) for entry, s in reversed(self._cells)}
        self.target_counts = [0] * len(entries)  # by cell index
        self.completed_count = 0  # replicates computed in this run
        self.plan_batch()

    def plan_batch(self) -> None:
        """Update the targets, the `pending` cells and their totals. No task may be running."""
        for entry, store in self._cells:
            previous_count = self.target_counts[entry.cell_index]
            count = get_target_replicate_count(entry.cell, store, previous_count)
            self.target_counts[entry.cell_index] = count
            progress = self.progress[store.key]
            progress.target_count = max(progress.target_count, count)
        for progress in self.progress.values():
            progress.unassigned = progress.store.find_missing_ranges(progress.target_count)
            progress.remaining_count = sum(map(len, progress.unassigned))
            if progress.remaining_count and not progress.seconds_per_replicate:
                progress.seconds_per_replicate = progress.entry.cell.estimate_runtime()
        self.pending = [progress for progress in self.progress.values() if progress.remaining_count]
        self.remaining_count = sum(progress.remaining_count for progress in self.pending)
        # CPU seconds, summed over the workers.
        self.remaining_seconds = sum(
            progress.remaining_count * progress.seconds_per_replicate for progress in self.pending
        )

    def record_result(self, result: TaskResult) -> None:
        """Store a non-empty chunk, and use its runtime and bytes to size the cell's next chunks."""
        progress = self.progress[result.key]
        progress.store.add(result.indices, result.chunk, progress.entry.cell, result.versions)
        count = len(result.indices)
        old_seconds = progress.remaining_count * progress.seconds_per_replicate
        new_seconds = (progress.remaining_count - count) * result.seconds_per_replicate
        self.remaining_seconds += new_seconds - old_seconds
        progress.seconds_per_replicate = result.seconds_per_replicate
        progress.max_chunk_size = MAX_CHUNK_BYTES * count // len(result.chunk)
        progress.remaining_count -= count
        self.remaining_count -= count
        self.completed_count += count

    def iter_tasks(self, worker_count: int, should_stop: Callable[[], bool]) -> Iterator[Task]:
        """Yield the batch's tasks, until `should_stop()`. Each is sized when it is requested.

        The cell with the lowest `priority` goes next, so an interrupted run covers every cell.
        """
        queue = [(progress.priority, progress) for progress in self.pending]
        heapq.heapify(queue)
        while queue:
            _, progress = heapq.heappop(queue)
            seconds = self._choose_chunk_seconds(worker_count)
            size = int(seconds / max(progress.seconds_per_replicate, 1e-9))
            size = max(1, min(size, progress.max_chunk_size))
            indices = progress.unassigned.pop(0)
            if indices[size:]:
                progress.unassigned.insert(0, indices[size:])
            if progress.unassigned:
                heapq.heappush(queue, (progress.priority, progress))
            yield Task(progress, indices[:size])
            if should_stop():
                return

    def _choose_chunk_seconds(self, worker_count: int) -> float:
        # Long chunks keep the files few, and the parent to 100 results a second. An interruption
        # loses the running chunks, so they otherwise grow only to 2% of the elapsed time.
        elapsed = time.monotonic() - self._start_time
        seconds = min(max(0.5, 0.02 * elapsed, 0.01 * worker_count), 60)
        if worker_count == 1:
            return seconds
        # Chunks shrink near the end, so that the workers finish together.
        return min(seconds, max(0.05, self.remaining_seconds / (2 * worker_count)))
