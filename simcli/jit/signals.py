"""Ctrl-C inside a kernel. Python otherwise handles signals only after the kernel has returned."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from simcli.jit import NO_ALLOC_OPTIONS


def check_signals() -> None:
    """Run Python's handlers for any pending signals, and propagate their exceptions."""


@intrinsic  # type: ignore[untyped-decorator]
def _check_signals(_: Any) -> Any:
    def generate_code(context: Any, builder: Any, *_: Any) -> None:
        python_api = context.get_python_api(builder)
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(cgutils.int32_t, []), "PyErr_CheckSignals"
        )
        gil_state = python_api.gil_ensure()
        status = builder.call(function, [])
        python_api.gil_release(gil_state)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)

    return numba.void(), generate_code


overload(check_signals, jit_options=NO_ALLOC_OPTIONS)(lambda: lambda: _check_signals())
