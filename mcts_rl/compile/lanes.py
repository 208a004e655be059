"""Four bitboards side by side in one vector register, one for each direction on a board.

In compiled code, lanes support &, |, << and >>, each applied lane by lane.
"""

import operator
from typing import Any, TypeAlias

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, overload, register_model

Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.IntType(64), 4)
_ZEROS = ir.Constant(_VECTOR, [0] * 4)
_PLACES = [ir.Constant(ir.IntType(32), place) for place in range(4)]


class _LanesType(numba.types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


@intrinsic
def lanes(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Put four bitboards side by side."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector = _ZEROS
        for place, value in zip(_PLACES, values, strict=True):
            vector = builder.insert_element(vector, value, place)
        return vector

    return _LANES(*[numba.uint64] * 4), generate


@intrinsic
def union(_: Any, vector: Any) -> Any:
    """The bits set in any lane."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        merged = values[0]
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            mask = ir.Constant(ir.VectorType(ir.IntType(32), 4), order)
            merged = builder.or_(merged, builder.shuffle_vector(merged, _ZEROS, mask))
        return builder.extract_element(merged, _PLACES[0])

    return numba.uint64(_LANES), generate


@intrinsic
def where(_: Any, condition: Any, vector: Any) -> Any:
    """`vector` in the lanes where `condition` has a bit set, and zero in the others."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.icmp_unsigned("!=", values[0], _ZEROS), values[1], _ZEROS)

    return _LANES(_LANES, _LANES), generate


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values)

        return _LANES(_LANES, _LANES), generate

    @overload(symbol, jit_options={"forceinline": True}, strict=False)
    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if a == b == _LANES else None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
