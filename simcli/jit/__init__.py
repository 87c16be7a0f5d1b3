"""Compilation with numba: decorators, a disk cache, and primitives that kernels share."""

from simcli.jit.decorators import (
    NO_ALLOC_OPTIONS,
    allocate_records,
    estimate_compilation_seconds,
    fastmath_kernel,
    inline_kernel,
    jit_method,
    jit_singledispatch,
    kernel,
    no_alloc_kernel,
    noinline_kernel,
)

__all__ = [
    "NO_ALLOC_OPTIONS",
    "allocate_records",
    "estimate_compilation_seconds",
    "fastmath_kernel",
    "inline_kernel",
    "jit_method",
    "jit_singledispatch",
    "kernel",
    "no_alloc_kernel",
    "noinline_kernel",
]
