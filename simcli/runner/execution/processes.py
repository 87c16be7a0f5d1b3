"""Local worker processes, driven from the calling thread.

The executors of loky and of the standard library each start threads, and loky forks from one of
them to replace a worker. This pool has no thread, so it stays safe to fork when it grows.
"""

from collections.abc import Iterable, Iterator
from multiprocessing.connection import Connection

from simcli.child_process import ChildExitError, ChildProcess, wait_for_children
from simcli.errors import RunError
from simcli.runner.execution.scheduler import Task
from simcli.runner.execution.worker import TaskResult, compute_pickled_chunk


class ProcessPool:
    """Workers that each compute one task at a time, and last until `close`."""

    def __init__(self) -> None:
        self._workers: list[ChildProcess] = []

    def run_tasks(self, tasks: Iterable[Task], worker_count: int) -> Iterator[TaskResult]:
        """Yield the results of `tasks` in order of completion, from `worker_count` workers."""
        while len(self._workers) < worker_count:
            self._workers.append(ChildProcess(_serve_tasks))
        unsent_tasks = iter(tasks)
        running_tasks: dict[ChildProcess, Task] = {}

        def send_next_task(worker: ChildProcess) -> None:
            if task := next(unsent_tasks, None):
                running_tasks[worker] = task
                worker.send(task.serialize())

        for worker in self._workers:
            send_next_task(worker)
        while running_tasks:
            for worker in wait_for_children(list(running_tasks)):
                result = _receive_result(worker, running_tasks.pop(worker))
                send_next_task(worker)  # first, so that it works while the result is stored
                yield result

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()


def _receive_result(worker: ChildProcess, task: Task) -> TaskResult:
    try:
        result: TaskResult = worker.receive()
    except ChildExitError as error:
        raise RunError(
            f"a worker died ({error}) in cell {task.progress.entry.cell_index}, replicates "
            f"{task.indices[0]} to {task.indices[-1]}: a plug-in or a library crashed or exited, "
            "or memory ran out. Completed replicates are kept; run again to resume, with fewer "
            "--jobs if memory is short."
        ) from None
    return result


def _serve_tasks(connection: Connection) -> None:
    while True:
        try:
            arguments = connection.recv()
        except EOFError:  # the parent has ended
            return
        connection.send(compute_pickled_chunk(*arguments))
