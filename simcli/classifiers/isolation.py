"""The context in which a library runs: limited to one thread, with its warnings captured."""

import contextlib
import functools
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

# Python ignores these by default, since they are meant for a library's authors.
IGNORED_WARNINGS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


@functools.lru_cache(maxsize=1)
def _find_openmp_runtimes(module_count: int) -> list[Any]:
    """Cached by `module_count`: the search takes milliseconds, and only an import adds one."""
    return list(ThreadpoolController().select(user_api="openmp").lib_controllers)


class _WarningRecorder:
    """Records warnings by thread. Filters are process-wide, so overlapping threads share them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._exit_stack = contextlib.ExitStack()
        self._messages: dict[int, list[str]] = {}  # by thread id

    def _show_warning(self, fallback: Any, message: Any, category: type, *location: Any) -> None:
        messages = self._messages.get(threading.get_ident())
        if messages is None:
            fallback(message, category, *location)
        elif not issubclass(category, IGNORED_WARNINGS):
            text = f"{category.__name__}: {summarize_message(message)}"
            if text not in messages:
                messages.append(text)

    @contextlib.contextmanager
    def record_warnings(self) -> Iterator[list[str]]:
        thread_id = threading.get_ident()
        if thread_id in self._messages:
            yield self._messages[thread_id]
            return
        with self._lock:
            if not self._messages:
                self._exit_stack.enter_context(warnings.catch_warnings(action="always"))
                warnings.showwarning = functools.partial(self._show_warning, warnings.showwarning)
            self._messages[thread_id] = []
        try:
            yield self._messages[thread_id]
        finally:
            with self._lock:
                del self._messages[thread_id]
                if not self._messages:
                    self._exit_stack.close()


_RECORDER = _WarningRecorder()


def summarize_message(message: object) -> str:
    """Return a library's `message` without its advice, timestamp or native stack trace."""
    text = re.sub(r"\[\d\d:\d\d:\d\d\] (WARNING: )?\S+:\d+:\s*", "", str(message)).strip()
    return " ".join(re.split(r"\n\s*\n|Stack trace", text)[0].split())[:300]


@contextlib.contextmanager
def capture_warnings() -> Iterator[list[str]]:
    """Limit the loaded OpenMP runtimes to one thread, and yield the list that collects warnings."""
    with contextlib.ExitStack() as stack:
        for runtime in _find_openmp_runtimes(len(sys.modules)):
            stack.callback(runtime.set_num_threads, runtime.get_num_threads())
            runtime.set_num_threads(1)  # affects the calling thread only
        yield stack.enter_context(_RECORDER.record_warnings())
