"""Compiles all kernels as one program.

Numba optimises each function and generates its machine code together with everything that it
calls, and does so again for each caller. With kernels a dozen calls deep that takes many minutes.
Here a kernel stays unoptimised LLVM code, and the work is done once, for the entry point.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage, create_pass_builder, create_pipeline_tuning_options
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Fragment(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        # Without machine code there is no place for the Python environment, and no use for it.
        return SimpleNamespace(set_env=lambda name, environment: None)


class _Program(JITCodeLibrary):  # type: ignore[misc]
    """An entry point with all its kernels."""

    def _optimize_final_module(self) -> None:
        # LLVM may drop a private function's unused arguments: five of the seven in each array.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        tuning = create_pipeline_tuning_options(speed_level=3)
        # Rows are short, so an unrolled loop would spend its time on entering and leaving.
        tuning.loop_unrolling = tuning.loop_interleaving = False
        tuning.loop_vectorization = True
        passes = create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)


class _Pipeline(Compiler):  # type: ignore[misc]
    library_class: type

    def compile_extra(self, function: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = self.library_class(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class FragmentCompiler(_Pipeline):
    library_class = _Fragment


class ProgramCompiler(_Pipeline):
    library_class = _Program
