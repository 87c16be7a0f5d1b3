"""Child processes: forked where that is safe, and otherwise started in a fresh interpreter.

A fresh interpreter takes over a second to import numba and load the kernels. A fork has them
already, but it deadlocks on any lock or thread pool whose thread it did not inherit. So each start
checks `can_fork`, and no other module forks. Neither kind of child imports `__main__`, so a script
needs no guard.
"""

import contextlib
import ctypes
import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

lazy import psutil
lazy from joblib.externals.loky.backend import get_context
lazy from threadpoolctl import ThreadpoolController

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
PLUGIN_MODULE_PREFIX = "simcli_plugin_"
FORK_UNSAFE_MODULE_PREFIXES = (PLUGIN_MODULE_PREFIX, "sklearn", "lightgbm", "xgboost")
POLL_SECONDS = 0.1

_PR_SET_PDEATHSIG = 1  # from <linux/prctl.h>


class ChildExitError(Exception):
    """A child process ended before it replied. The message says how, as in "exit status 0"."""


class ChildProcess:
    """Runs `target(connection, *arguments)`, ignores SIGINT, and ends when its parent does."""

    def __init__(self, target: Callable[..., None], *arguments: Any) -> None:
        self.connection, child_connection = multiprocessing.Pipe()
        self._process = _create_process((os.getpid(), target, child_connection, *arguments))
        with child_connection, _block_stop_signals():
            self._process.start()

    def is_alive(self) -> bool:
        return bool(self._process.is_alive())

    def send(self, message: Any) -> None:
        """Send `message`. If the child has ended, the next `receive` reports that."""
        with contextlib.suppress(ConnectionError):
            self.connection.send(message)

    def receive(self) -> Any:
        """Wait for the child's next message, or raise `ChildExitError`."""
        wait_for_children([self])
        with contextlib.suppress(EOFError, OSError):
            if self.connection.poll():
                return self.connection.recv()
        self.close(timeout=1)
        code = self._process.exitcode
        if code >= 0:
            raise ChildExitError(f"exit status {code}")
        raise ChildExitError(f"signal {-code}: {signal.strsignal(-code)}")

    def terminate(self) -> None:
        self._process.terminate()

    def close(self, timeout: float = 0) -> None:
        """Give the child `timeout` seconds to exit, then kill it and its descendants."""
        try:
            self._process.join(timeout)
        finally:
            if self.is_alive():
                _kill_process_tree(self._process.pid)
                self._process.join()
            self.connection.close()


def wait_for_children(children: Sequence[ChildProcess]) -> list[ChildProcess]:
    """Wait until some of `children` have sent a message or ended, and return those."""
    while True:
        # A descendant can hold a dead child's pipe open, so end of file is not enough.
        readable = wait([child.connection for child in children], POLL_SECONDS)
        if ready := [c for c in children if c.connection in readable or not c.is_alive()]:
            return ready


def can_fork() -> bool:
    """Whether no plug-in or classifier library is loaded, and a fork would find one thread."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    if any(name.startswith(FORK_UNSAFE_MODULE_PREFIXES) for name in list(sys.modules)):
        return False
    # Counting restarts the pools that an earlier fork stopped, so it precedes the second total.
    return _count_threads() == 1 or _count_openblas_threads() + 1 == _count_threads()


def _count_threads() -> int:
    return len(list(Path("/proc/self/task").iterdir()))


def _count_openblas_threads() -> int:
    """Count the threads that importing NumPy and SciPy starts. OpenBLAS stops them for a fork."""
    thread_count = 0
    for library in ThreadpoolController().select(internal_api="openblas").lib_controllers:
        if library.threading_layer == "pthreads":
            limit = library.get_num_threads()
            library.set_num_threads(0)  # selects the whole pool, which includes the caller
            thread_count += library.get_num_threads() - 1
            library.set_num_threads(limit)
    return thread_count


def _create_process(arguments: tuple[Any, ...]) -> Any:
    if can_fork():
        return multiprocessing.get_context("fork").Process(target=_run_child, args=arguments)
    return get_context("loky").Process(
        target=_run_child, args=arguments, env=SINGLE_THREAD_ENVIRONMENT
    )


@contextlib.contextmanager
def _block_stop_signals() -> Iterator[None]:
    """A child inherits the mask, so that no signal reaches it before its handlers are set."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _run_child(
    parent_pid: int, target: Callable[..., None], connection: Connection, *arguments: Any
) -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        _exit_with_parent(parent_pid)
    faulthandler.enable(2, all_threads=False, c_stack=False)  # names the line that crashed
    target(connection, *arguments)


def _exit_with_parent(parent_pid: int) -> None:
    """End this process when its parent ends, even by SIGKILL."""

    def poll_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    if sys.platform == "linux":
        # The kernel sends the signal, so this needs neither a thread nor the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent_pid:
            os._exit(1)
    else:
        threading.Thread(target=poll_parent, daemon=True).start()


def _kill_process_tree(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
