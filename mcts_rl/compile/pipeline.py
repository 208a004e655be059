"""Numba's compiler with one more pass, which makes array indices unsigned.

Otherwise every access tests for a negative index, to count it from the end.
"""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

from numba.core import compiler, compiler_machinery, config, ir, typed_passes, types


@contextlib.contextmanager
def jit_enabled() -> Iterator[None]:
    """Our kernels cannot run as Python, so NUMBA_DISABLE_JIT applies only to other code."""
    users_choice, config.DISABLE_JIT = config.DISABLE_JIT, 0
    try:
        yield
    finally:
        config.DISABLE_JIT = users_choice


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple) and all(isinstance(i, types.Integer) for i in index):
        return types.UniTuple(types.uintp, len(index))
    return types.uintp if isinstance(index, types.Integer) else index


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):
    _name = "mcts_rl_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for use, signature in list(state.calltypes.items()):
            reads = isinstance(use, ir.Expr) and use.op == "getitem"
            is_access = reads or isinstance(use, ir.SetItem)
            if is_access and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[use]
                state.calltypes[use] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class Compiler(compiler.CompilerBase):
    def compile_extra(self, function: Any) -> Any:
        """Compiling makes many objects and little garbage, so collection waits until it ends."""
        was_on = gc.isenabled()
        gc.disable()
        try:
            with jit_enabled():
                return super().compile_extra(function)
        finally:
            if was_on:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, typed_passes.NopythonRewrites)
        passes.finalize()
        return [passes]
