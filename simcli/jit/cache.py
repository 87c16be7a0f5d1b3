"""The disk cache of compiled kernels. It cannot go stale, and any I/O error is a cache miss.

Numba's own cache checks only a kernel's own file, so it misses a change to a callee. Two processes
can also corrupt its index, it trusts a damaged file, and only a global setting can relocate it.
Here the directory is named after all the source that a kernel can reach, and each signature has one
file, which is written atomically and starts with its checksum. Numba has no public interface for
this, so this module uses private names, which tests/jit/test_cache.py guards.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import compiler, serialize

PACKAGE_DIRECTORY = Path(__file__).parents[1]
_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Eager imports at module level. A kernel cannot use a lazily imported name.
_IMPORT = re.compile(rb"\n(?:from|import) simcli(?:\.(\w+)| import (\([^)]*|.*))")


@functools.cache
def _read_component(name: str) -> tuple[bytes, set[str]]:
    """Return the source digest of the module or package `simcli.<name>`, and those it imports."""
    paths = [*PACKAGE_DIRECTORY.glob(f"{name}.py"), *(PACKAGE_DIRECTORY / name).rglob("*.py")]
    source = b"".join(b"\n" + path.read_bytes() for path in sorted(paths))
    imported = b" ".join(module or names for module, names in _IMPORT.findall(source))
    return hashlib.sha256(source).digest(), set(re.findall(r"\w+", imported.decode()))


def list_dependencies(component: str) -> list[str]:
    """Return `component` and all the top-level modules and packages that it imports transitively.

    The unit is a whole package, since a kernel also reaches the implementations that other modules
    of its package register with `jit_singledispatch` or `jit_method`.
    """
    found = set()
    pending = {component}
    while pending:
        name = pending.pop()
        found.add(name)
        pending |= _read_component(name)[1] - found
    return sorted(found)


@functools.cache
def get_cache_directory(component: str) -> Path:
    """Return the cache directory for the kernels of `simcli.<component>`.

    It is outside the installation, which may be read-only.
    """
    digests = [_read_component(name)[0] for name in list_dependencies(component)]
    digest = hashlib.sha256(b"".join(digests)).hexdigest()
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(root), "simcli", f"{component}-{digest[:16]}")  # noqa: PTH111


def enable_disk_cache(dispatcher: Any, directory: Path) -> None:
    """Make a numba `dispatcher` load and save its machine code in `directory`."""
    dispatcher._cache = _DiskCache(dispatcher.py_func, directory)


class _DiskCache:
    """Implements the cache interface of a numba dispatcher."""

    def __init__(self, function: Any, directory: Path) -> None:
        self.function = function
        self.cache_path = directory

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with contextlib.suppress(Exception):
            content = self._get_path(signature, context.codegen()).read_bytes()
            payload = content[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == content[:_CHECKSUM_BYTES]:
                stored_signature, state = pickle.loads(payload)
                if stored_signature == signature:  # two types may have the same `str`
                    return compiler.CompileResult._rebuild(context, *state)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that are valid in this process only
            return
        temporary_path = self.cache_path / f".{uuid.uuid4().hex}"
        with contextlib.suppress(Exception):
            payload = serialize.dumps((signature, compiled._reduce()))
            self.cache_path.mkdir(parents=True, exist_ok=True)
            try:
                temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
                temporary_path.replace(self._get_path(signature, compiled.codegen))
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        function = self.function
        location = (function.__module__, function.__qualname__, function.__code__.co_firstlineno)
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        identity = repr((location, closure, str(signature), codegen.magic_tuple(), _VERSIONS))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:24]
        return self.cache_path / f"{function.__name__.strip('<>')}-{digest}"
