"""Calls a function in a child process, so that the caller can report a crash and enforce a stop.

A plug-in can exit, crash or hold the GIL, and no guard in its own process survives all three.
"""

import io
import multiprocessing
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, cast, override
lazy import logging

from simcli.child_process import ChildExitError, ChildProcess
from simcli.errors import InputError, RunError

# How long a child may unwind after SIGTERM. Killing it then is safe: files are replaced atomically.
GRACE_SECONDS = 1.2

_is_supervised = False


class _Interrupt(KeyboardInterrupt):
    """Once a plain KeyboardInterrupt has left an `exec`, Python ends by signal, with no status."""


def interrupt_on_signals(*signal_numbers: int) -> threading.Event:
    """Raise KeyboardInterrupt at the first of these signals, and set the returned event."""
    interrupted = threading.Event()

    def handle_signal(*_: object) -> None:
        if not interrupted.is_set():
            interrupted.set()
            raise _Interrupt

    for signal_number in signal_numbers:
        signal.signal(signal_number, handle_signal)
    return interrupted


def is_supervised() -> bool:
    """Whether this is a supervised child, or another pool's worker, which may have no children."""
    return _is_supervised or multiprocessing.current_process().daemon


def call_supervised[Result](
    function: Callable[[], Result], logger: logging.Logger | None = None
) -> Result:
    """Return `function()` from a child process. Both must be picklable.

    An `InputError` or a `RunError` is raised again here, and any other failure becomes a
    `RunError`. If the caller is interrupted, the child ends within `GRACE_SECONDS`. The child's
    records for `logger` are handled here, so that the caller's logging configuration applies.
    """
    redirected_streams = [
        name
        for name in ("stdout", "stderr")
        if getattr(sys, name) is not getattr(sys, f"__{name}__")
    ]
    is_info_enabled = logger is not None and logger.isEnabledFor(logging.INFO)
    child = ChildProcess(_call_and_reply, function, redirected_streams, logger, is_info_enabled)
    try:
        while True:
            match child.receive():
                case "return", result:
                    return cast(Result, result)
                case "raise", error:
                    break
                case "log", record:
                    if logger and logger.isEnabledFor(record.levelno):
                        logger.handle(record)
                case stream_name, text:
                    print(text, end="", file=getattr(sys, stream_name), flush=True)
    except ChildExitError as exit_error:
        error = RunError(
            f"the study's process died ({exit_error}): a plug-in or a library crashed or exited, "
            "or memory ran out. Completed replicates are kept."
        )
    except BaseException:
        child.terminate()
        raise
    finally:
        child.close(GRACE_SECONDS)
    raise error


class _ForwardedStream(io.TextIOBase):
    """Sends text to a stream that the parent has redirected, as a notebook does."""

    encoding = "utf-8"

    def __init__(self, name: str, send_message: Callable[[str, Any], None]) -> None:
        self._name = name
        self._send = send_message

    @override
    def write(self, text: str) -> int:
        self._send(self._name, text)
        return len(text)


def _call_and_reply(
    connection: Connection,
    function: Callable[[], Any],
    redirected_streams: list[str],
    logger: logging.Logger | None,
    is_info_enabled: bool,
) -> None:
    global _is_supervised
    _is_supervised = True
    lock = threading.RLock()

    def send_message(tag: str, value: Any) -> None:
        with lock:
            connection.send((tag, value))

    def forward_record(record: logging.LogRecord) -> bool:
        send_message("log", record)
        return False  # no handler of this process receives it

    if logger:
        logger.filters = [forward_record]
        logger.setLevel(logging.INFO if is_info_enabled else logging.WARNING)
    for name in redirected_streams:
        setattr(sys, name, _ForwardedStream(name, send_message))
    # multiprocessing closes sys.stdin, which a plug-in's `breakpoint()` reads.
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    interrupted = interrupt_on_signals(signal.SIGTERM)
    reply: tuple[str, Any]
    try:
        reply = "return", function()
    except InputError as error:
        reply = "raise", InputError(str(error))
    except RunError as error:
        reply = "raise", error
    except BaseException:
        reply = "raise", RunError(f"unexpected exception:\n{traceback.format_exc().strip()}")
    if interrupted.is_set():  # libraries turn an interruption into errors of their own
        reply = "raise", KeyboardInterrupt()
    interrupted.set()  # nothing is left to unwind, so a later signal is ignored
    send_message(*reply)
