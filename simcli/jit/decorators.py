"""The decorators that compile kernels.

Python calls an entry point, which is a `kernel` or a `no_alloc_kernel`, and is cached on disk.
The other decorators mark internal functions, which are compiled into the entry points that call
them. With NUMBA_DISABLE_JIT=1, all run as plain Python.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending
import numpy as np

from simcli.jit.cache import enable_disk_cache, get_cache_directory
from simcli.jit.compiler import DeferredCodegenCompiler

# Without numba's runtime a kernel cannot allocate, and in return counts no references: passing
# a tuple of arrays becomes free, and compilation much shorter.
NO_ALLOC_OPTIONS = {"_nrt": False}
_INLINE_OPTIONS = {
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": DeferredCodegenCompiler,
    **NO_ALLOC_OPTIONS,
}
FIRST_COMPILATION_SECONDS = 12
_CACHE_DIRECTORIES: set[Path] = set()  # of the kernels imported so far


def estimate_compilation_seconds() -> float:
    """Estimate the time to compile the imported kernels: 0 if any of them has a cache directory."""
    is_cached = any(directory.exists() for directory in _CACHE_DIRECTORIES)
    return 0 if is_cached else FIRST_COMPILATION_SECONDS


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile an entry point on its first call, with numba's `options`, and cache it on disk."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
    if dispatcher is function:  # NUMBA_DISABLE_JIT
        return function
    directory = get_cache_directory(function.__module__.split(".")[1])
    _CACHE_DIRECTORIES.add(directory)
    enable_disk_cache(dispatcher, directory)
    return cast(Function, dispatcher)


def no_alloc_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point that writes to its arguments, and allocates no array."""
    return kernel(function, **NO_ALLOC_OPTIONS)


def inline_kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Inline a function into the kernels that call it. It cannot allocate, nor Python call it."""
    dispatcher = numba.njit(function, no_cpython_wrapper=True, **(_INLINE_OPTIONS | options))
    return cast(Function, dispatcher)


def noinline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline_kernel`, but emit a call, so that its loop has all the CPU's registers."""
    return inline_kernel(function, forceinline=False)


def fastmath_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline_kernel`, but assume no NaN, so that minima and maxima are vectorized."""
    return inline_kernel(function, fastmath={"nsz", "nnan"})


def jit_singledispatch[Result](
    function: Callable[..., Result],
) -> functools._SingleDispatchCallable[Result]:
    """Dispatch on the class of the first argument, a NamedTuple, at compile time."""
    dispatcher = functools.singledispatch(function)

    @numba.extending.overload(dispatcher, jit_options=_INLINE_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
    def select_implementation(state_type: Any, *_: Any) -> Callable[..., Result]:
        return dispatcher.dispatch(state_type.instance_class)

    return dispatcher


def jit_method[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a method of a NamedTuple. An override is selected at compile time."""
    name = function.__name__
    overload = numba.extending.overload_method(
        numba.types.BaseNamedTuple, name, jit_options=_INLINE_OPTIONS, strict=False
    )
    overload(functools.wraps(function)(lambda owner, *_: getattr(owner.instance_class, name)))
    return function


def allocate_records(count: int, /, **fields: type) -> Any:
    """Return `count` zeroed records, whose `fields` a kernel accesses as in `nodes[k].gain`."""
    return np.zeros(count, (np.record, list(fields.items())))
