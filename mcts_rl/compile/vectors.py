"""Short rows of numbers that compiled code keeps in vector registers.

They support +, -, * and for integers & and |, entry by entry. The right side may be a number.
No bounds are checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, overload, register_model

_INDEX = ir.IntType(32)


class _VectorType(numba.types.Type):
    def __init__(self, entry: Any, count: int) -> None:
        self.entry, self.count = entry, count
        super().__init__(f"Vector({entry}, {count})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        entry = manager.lookup(kind.entry).get_value_type()
        super().__init__(manager, kind, ir.VectorType(entry, kind.count))


def _place(context: Any, builder: Any, kind: Any, array: Any, start: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _shuffled(builder: Any, vector: Any, order: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(order)), list(order))
    return builder.shuffle_vector(vector, vector, mask)


def vector_loader(count: int) -> Callable[[Any, int], Any]:
    """Make `load(array, start)`, which reads `count` entries, a power of two, of a flat array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        place = _place(context, builder, signature.args[0], values[0], values[1], vector)
        return builder.load(place, align=1)

    return intrinsic(
        lambda _, array, start: (_VectorType(array.dtype, count)(array, numba.intp), generate)
    )


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = _place(context, builder, array, values[0], values[1], values[2].type)
        builder.store(values[2], place, align=1)

    return numba.void(array, numba.intp, _VectorType(array.dtype, vector.count)), generate


def _converter(entry: Any, instruction: str) -> Callable[[Any], Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return getattr(builder, instruction)(values[0], kind)

    return intrinsic(lambda _, vector: (_VectorType(entry, vector.count)(vector), generate))


as_int16 = _converter(numba.int16, "sext")
as_float32 = _converter(numba.float32, "sitofp")
as_int32 = _converter(numba.int32, "fptosi")  # which rounds towards 0


@intrinsic
def clipped(_: Any, vector: Any, limits: Any) -> Any:
    """The floats of `vector`, each kept between 0 and its limit."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        zeros = ir.Constant(values[0].type, None)
        raised = builder.select(builder.fcmp_ordered(">", values[0], zeros), values[0], zeros)
        return builder.select(builder.fcmp_ordered("<", raised, values[1]), raised, values[1])

    return vector(vector, vector), generate


@intrinsic
def where_positive(_: Any, condition: Any, vector: Any) -> Any:
    """The floats of `vector` where those of `condition` are above 0, and 0 elsewhere."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        zeros = ir.Constant(values[0].type, None)
        return builder.select(builder.fcmp_ordered(">", values[0], zeros), values[1], zeros)

    return vector(vector, vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of its floats, whose number must be a power of two."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        sums = values[0]
        count = vector.count
        while (count := count // 2) > 0:
            halves = (_shuffled(builder, sums, range(x, x + count)) for x in (0, count))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, ir.Constant(_INDEX, 0))

    return vector.entry(vector), generate


@intrinsic
def is_zero(_: Any, vector: Any) -> Any:
    """Whether all its integers are zero."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(vector.count * vector.entry.bitwidth))
        return builder.icmp_unsigned("==", bits, ir.Constant(bits.type, 0))

    return numba.boolean(vector), generate


@intrinsic
def differing(_: Any, a: Any, b: Any) -> Any:
    """A bit for each place where the integers of two vectors differ, the first place lowest."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.icmp_unsigned("!=", *values), ir.IntType(a.count))
        return builder.zext(bits, ir.IntType(64))

    return numba.uint64(a, a), generate


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            left, right = values
            if b != a:
                right = builder.insert_element(left, right, ir.Constant(_INDEX, 0))
                right = _shuffled(builder, right, [0] * a.count)
            is_float = isinstance(a.entry, numba.types.Float)
            return getattr(builder, "f" * is_float + instruction)(left, right)

        return a(a, a if b == a else a.entry), generate

    @overload(symbol, jit_options={"forceinline": True}, strict=False)
    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if isinstance(a, _VectorType) else None


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
