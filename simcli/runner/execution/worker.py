"""Computes a chunk of replicates, with one BLAS thread."""

import contextlib
import functools
import importlib
import os
import pickle
import statistics
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from simcli.errors import InputError
from simcli.plugins import format_plugin_error
from simcli.runner.cell import Cell
from simcli.runner.provenance import get_versions
from simcli.runner.storage.rows import Row, pack_rows
from simcli.runner.storage.store import compute_cache_key


class TaskResult(NamedTuple):
    key: str  # the cell's cache key
    indices: range  # the replicates that were completed
    chunk: bytes
    seconds_per_replicate: float
    error_message: str  # why replicate `indices.stop` failed, or ""
    versions: dict[str, str]  # of the worker's packages


def compute_chunk(cell: Cell, key: str, indices: range) -> TaskResult:
    """Compute the replicates `indices` in order, up to the first that fails."""
    rows: list[Row] = []
    durations = []
    error_message = ""
    for index in indices:
        start_time = time.perf_counter()
        try:
            rows.append(cell.compute_replicate(index))
        except (Exception, SystemExit) as error:
            error_message = format_plugin_error(error)
            break
        durations.append(time.perf_counter() - start_time)
    # The first duration may include loading kernels.
    mean_seconds = statistics.fmean(durations[1:] or durations or [0])
    chunk = pack_rows(rows) if rows else b""
    return TaskResult(key, indices[: len(rows)], chunk, mean_seconds, error_message, get_versions())


def compute_pickled_chunk(pickled_cell: bytes, key: str, start: int, stop: int) -> TaskResult:
    """Call `compute_chunk` in a worker process.

    The cell is pickled because bytes are sent with each task. Dask would keep a large object on
    one worker, and lose it if that worker died.
    """
    _limit_blas_permanently()
    try:
        cell = pickle.loads(pickled_cell)
        if compute_cache_key(cell) != key:
            raise InputError("a worker has another release of simcli or of a library")
    except InputError as error:  # also if a plug-in imports a module that this worker lacks
        return TaskResult(key, range(start, start), b"", 0, str(error), get_versions())
    return compute_chunk(cell, key, range(start, stop))


class _BlasLimit:
    """A reference count. BLAS has one setting per process, so the last run to end restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holder_count = 0
        self._limits: list[contextlib.AbstractContextManager[object]] = []

    @contextlib.contextmanager
    def limit_threads(self) -> Iterator[None]:
        """Limit BLAS to one thread, because the last bits of its sums depend on the count."""
        with self._lock:
            self._limits.append(_limit_blas())
            # Until a thread has exited a limit's block, threadpoolctl lets no other one change it.
            with threadpool_limits(1):
                self._holder_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._holder_count -= 1
                while self._limits and not self._holder_count:
                    with self._limits.pop():  # exiting restores the previous count
                        pass


def _limit_blas() -> contextlib.AbstractContextManager[object]:
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":
        # SciPy has its own BLAS, and only a loaded library can be limited.
        importlib.import_module("scipy.linalg")
    limits: contextlib.AbstractContextManager[object] = threadpool_limits(1)
    return limits


limit_threads = _BlasLimit().limit_threads
_limit_blas_permanently = functools.cache(_limit_blas)
