"""The `simcli` logger, and progress reporting on standard error."""

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, override

lazy from numba.core import event
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn

from simcli.report.formatting import format_count

LOG_INTERVAL_SECONDS = 30

# Takes the counts of completed and of remaining replicates, and the remaining seconds.
type ProgressCallback = Callable[[int, int, float], None]


class _DefaultHandler(logging.Handler):
    """Writes to the current `sys.stderr`, unless one of the caller's handlers already does."""

    @override
    def emit(self, record: logging.LogRecord) -> None:
        handlers = logger.handlers + (logging.root.handlers if logger.propagate else [])
        if not any(getattr(handler, "stream", None) is sys.stderr for handler in handlers):
            print(self.format(record), file=sys.stderr, flush=True)


logger = logging.getLogger("simcli")
logger.addHandler(_DefaultHandler())
# This module is imported lazily, so the caller may have set a level already.
logger.setLevel(logger.level or logging.INFO)


def format_duration(seconds: float) -> str:
    for unit, unit_seconds in [("days", 86400), ("h", 3600), ("min", 60)]:
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


@contextlib.contextmanager
def log_compilation() -> Iterator[None]:
    """Log one message if numba compiles a kernel that is missing from its cache."""

    class CompilationListener(event.Listener):  # type: ignore[misc]
        has_logged = False

        def on_start(self, compile_event: Any) -> None:
            module = compile_event.data["dispatcher"].py_func.__module__ or ""
            if module.startswith("simcli.") and not self.has_logged:
                self.has_logged = True
                logger.info("Compiling kernels for this machine. Later runs reuse them.")

        def on_end(self, compile_event: Any) -> None:
            pass

    with event.install_listener("numba:compile", CompilationListener()):
        yield


@contextlib.contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar on a terminal, and otherwise logs a line periodically."""
    start_time = time.monotonic()
    last_log_time = start_time

    def format_status(completed: int, remaining: int, remaining_seconds: float) -> str:
        counts = f"{completed:,} of {format_count(completed + remaining, 'replicate')}"
        if remaining:
            return f"{counts}, {format_duration(remaining_seconds)} left"
        return f"{counts}, {format_duration(time.monotonic() - start_time)}"

    def log_status(completed: int, remaining: int, remaining_seconds: float) -> None:
        nonlocal last_log_time
        if time.monotonic() > last_log_time + LOG_INTERVAL_SECONDS:
            last_log_time = time.monotonic()
            logger.info(format_status(completed, remaining, remaining_seconds))

    if not (sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)):
        yield log_status
        return
    columns = SpinnerColumn(), BarColumn(), "{task.description}"
    bar = Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
    task_id = bar.add_task("")

    def update_bar(completed: int, remaining: int, remaining_seconds: float) -> None:
        elapsed = time.monotonic() - start_time
        total = elapsed + (remaining_seconds if remaining else 0)
        status = format_status(completed, remaining, remaining_seconds)
        bar.update(task_id, completed=elapsed, total=total, description=status)
        bar.start()  # only after the workers have started, because its thread prevents forking

    try:
        yield update_bar
    finally:
        bar.stop()
