"""A numba pipeline for internal kernels, which defers code generation to their entry point.

Numba optimizes each function, with all its callees, and generates machine code for it. For calls
nested seven deep, that is seven times the work. Numba has no public option to defer it, so this
module uses private names, which tests/jit/test_compiler.py guards.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler


class _DeferredLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        """Mark as `noinline` every function that is not `alwaysinline`."""
        for function in module.functions:
            if (
                function.blocks
                and not function.linkage
                and "alwaysinline" not in function.attributes
            ):
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        """Keep the LLVM IR for linking, and leave no function to generate machine code for."""
        self._shared_module = self._final_module.clone()
        for function in self._final_module.functions:
            if not function.is_declaration:
                if function.linkage == Linkage.external:
                    self._shared_module.get_function(function.name).linkage = Linkage.linkonce_odr
                function.linkage = Linkage.available_externally


class DeferredCodegenCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _DeferredLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
