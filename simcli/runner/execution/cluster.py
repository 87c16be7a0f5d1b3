"""Workers on a Dask cluster. They receive cells and return chunks, so they share no files."""

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import joblib

from simcli.errors import InputError, RunError
from simcli.runner.execution.scheduler import Task
from simcli.runner.execution.worker import TaskResult, compute_pickled_chunk
from simcli.runner.progress import logger

try:
    import distributed
except ImportError:
    raise InputError("--scheduler requires Dask: pip install distributed") from None

CONNECT_TIMEOUT_SECONDS = 10
POLL_SECONDS = 2
# An adaptive cluster grows while over 5 s of work wait for each worker, and a chunk takes 0.5 s.
TASKS_PER_WORKER = 16


class _FutureBackend(joblib.ParallelBackendBase):  # type: ignore[misc]
    """A joblib backend over `submit_call`, which starts a call and returns its future."""

    supports_retrieve_callback = True

    def __init__(self, submit_call: Callable[[Any], Any], worker_count: int) -> None:
        super().__init__(nesting_level=0)
        self._submit_call = submit_call
        self.worker_count = worker_count

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self.worker_count

    def submit(self, func: Any, callback: Any = None) -> Any:
        future = self._submit_call(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        return future.result()


def _run_with_joblib(tasks: Iterable[Task], backend: _FutureBackend) -> Iterator[TaskResult]:
    """Yield results in order of completion, with `TASKS_PER_WORKER` tasks in flight per worker."""
    calls = (joblib.delayed(compute_pickled_chunk)(*task.serialize()) for task in tasks)
    parallel = joblib.Parallel(
        backend.worker_count,
        backend,
        return_as="generator_unordered",
        batch_size=1,
        pre_dispatch=TASKS_PER_WORKER * backend.worker_count,
    )
    with warnings.catch_warnings():
        # joblib warns about the tasks that an interruption cancels.
        warnings.filterwarnings("ignore", category=UserWarning, module="joblib")
        yield from parallel(calls)


class ClusterPool:
    """Uses all threads of the cluster at `address`. It polls their count, which batch jobs change.

    Tasks are submitted even if there is no worker, because they make an adaptive cluster grow.
    """

    def __init__(self, address: str) -> None:
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot connect to a Dask scheduler at {address}: {error}") from None
        self._thread_count = self._count_threads()
        if not self._thread_count:
            logger.info("Waiting for the cluster's first worker.")
        self._closed = threading.Event()
        threading.Thread(target=self._poll_thread_count, daemon=True).start()

    def _count_threads(self) -> int:
        return sum(self._client.nthreads().values())

    def _poll_thread_count(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with contextlib.suppress(Exception):  # the tasks report a lost scheduler
                previous_count = self._thread_count
                self._thread_count = self._count_threads()
                if previous_count and not self._thread_count:
                    logger.warning("The cluster has no worker left. Waiting for a new one.")

    def choose_worker_count(self, cpu_seconds: float, replicate_count: int) -> int:
        return max(1, min(self._thread_count, replicate_count))

    def run_tasks(self, tasks: Iterable[Task], worker_count: int) -> Generator[TaskResult]:
        submit_call = functools.partial(self._client.submit, pure=False)
        try:
            # With one job, joblib would compute in this process and not on the cluster.
            yield from _run_with_joblib(tasks, _FutureBackend(submit_call, max(worker_count, 2)))
        except Exception as error:
            raise RunError(
                f"the cluster failed: {type(error).__name__}: {error}\n"
                "Completed replicates are kept; run again to resume."
            ) from error

    def close(self) -> None:
        self._closed.set()
        self._client.close()
