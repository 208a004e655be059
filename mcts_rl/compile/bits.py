"""Bit instructions for compiled code. Every bitboard is a uint64."""

from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from mcts_rl.compile.jit import inlined

Bits: TypeAlias = Any
_NONE, ONE = np.uint64(0), np.uint64(1)

_HAS_BMI2 = "+bmi2" in cpu_target.target_context.codegen().magic_tuple()[2]


def _also_in_python(made: Any, function: Any) -> Any:
    """Let Python call the intrinsic `made` too, as `function`. `Rules` also run uncompiled."""
    call = {"__call__": staticmethod(function)}
    made.__class__ = type(type(made).__name__, (type(made),), call)
    return made


def _instruction(name: str, result: Any, operands: int) -> Any:
    """A compiled function of `operands` bitboards that is the LLVM intrinsic `name`."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        word = ir.IntType(64)
        kind = ir.FunctionType(word, [word] * operands)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    signature = result(*[numba.uint64] * operands)
    if operands == 1:
        return intrinsic(lambda _, bits: (signature, generate))
    return intrinsic(lambda _, bits, mask: (signature, generate))


count_bits = _also_in_python(
    _instruction("llvm.ctpop.i64", numba.int64, 1), lambda bits: int(bits).bit_count()
)


@inlined
def lowest_index(bits: Bits) -> int:
    return count_bits(~np.uint64(bits) & (np.uint64(bits) - ONE))


@inlined
def _deposit(bits: Bits, mask: Bits) -> Bits:
    spread = _NONE
    while bits and mask:
        spread |= (bits & ONE) << np.uint64(lowest_index(mask))
        bits, mask = bits >> 1, mask & (mask - ONE)
    return spread


@inlined
def _extract(bits: Bits, mask: Bits) -> int:
    packed, place = _NONE, 0
    while mask:
        packed |= ((bits >> lowest_index(mask)) & ONE) << place
        mask, place = mask & (mask - ONE), place + 1
    return int(np.int64(packed))


deposit = (
    _also_in_python(_instruction("llvm.x86.bmi.pdep.64", numba.uint64, 2), _deposit)
    if _HAS_BMI2
    else _deposit
)
"""Spread the low bits of `bits` over the places set in `mask`."""

extract = _instruction("llvm.x86.bmi.pext.64", numba.int64, 2) if _HAS_BMI2 else _extract
"""Pack the bits at the places set in `mask` into a small number."""
