"""The inner loop of a convolution over bytes, in the processor's own instructions.

Activations run from 0 to 127 and weights from -127 to 127. No instruction then saturates, so every
processor gets the same sums.
"""

import itertools
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

POINTS, OUTPUTS = 48, 8  # of a tile. Its sums fill 24 of the 32 registers of AVX-512

_BYTE, _SHORT, _WORD = map(ir.IntType, (8, 16, 32))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _add_products(builder: Any, features: set[str], sums: Any, inputs: Any, weights: Any) -> Any:
    """To each word of `sums`, add the products of the four bytes of the two other words."""
    count = sums.type.count
    if "+avx512vnni" in features or (count == 8 and "+avxvnni" in features):
        name = f"llvm.x86.avx512.vpdpbusd.{32 * count}"
        return _call(builder, name, sums.type, sums, inputs, weights)
    inputs, weights = (
        builder.bitcast(words, ir.VectorType(_BYTE, 4 * count)) for words in (inputs, weights)
    )
    if "+avx2" in features:
        shorts = ir.VectorType(_SHORT, 2 * count)
        names = ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")
        first, second = names if count == 16 else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
        pairs = _call(builder, f"llvm.x86.{first}", shorts, inputs, weights)
        ones = ir.Constant(shorts, [1] * shorts.count)
        return builder.add(sums, _call(builder, f"llvm.x86.{second}", sums.type, pairs, ones))
    shorts = ir.VectorType(_SHORT, 4 * count)
    products = builder.mul(builder.sext(inputs, shorts), builder.sext(weights, shorts))
    for byte in range(4):
        order = ir.Constant(sums.type, list(range(byte, 4 * count, 4)))
        own = builder.shuffle_vector(products, products, order)
        sums = builder.add(sums, builder.sext(own, sums.type))
    return sums


@intrinsic
def sum_tile(
    _: Any, inputs: Any, start: Any, offsets: Any, count: Any, weights: Any, first: Any, sums: Any
) -> Any:
    """All four arrays are int32, and a word of `inputs` or `weights` holds four bytes.

    For o below OUTPUTS and p below POINTS, it sets sums[POINTS * o + p] to the sum over i below
    `count` of inputs[start + offsets[i] + p] · weights[first + OUTPUTS * i + o].
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        features = set(context.codegen().magic_tuple()[2].split(","))
        width = 16 if "+avx512bw" in features else 8 if "+avx2" in features else 4
        vector = ir.VectorType(_WORD, width)
        zeros = ir.Constant(vector, None)
        spread = ir.Constant(vector, [0] * width)

        def data(place: int) -> Any:
            return context.make_array(signature.args[place])(context, builder, values[place]).data

        def vector_at(words: Any, index: int) -> Any:
            return builder.bitcast(builder.gep(words, [_WORD(index)]), vector.as_pointer())

        def sum_part(outputs: range, points: range) -> None:
            keys = itertools.product(outputs, points)
            totals = {key: cgutils.alloca_once_value(builder, zeros) for key in keys}
            with cgutils.for_range(builder, values[3]) as loop:
                own = builder.gep(origin, [builder.load(builder.gep(data(2), [loop.index]))])
                row = builder.gep(first_row, [builder.mul(loop.index, loop.index.type(OUTPUTS))])
                loaded = {point: builder.load(vector_at(own, point), align=4) for point in points}
                for output in outputs:
                    word = builder.load(builder.gep(row, [_WORD(output)]))
                    word = builder.insert_element(zeros, word, _WORD(0))
                    word = builder.shuffle_vector(word, word, spread)
                    for point in points:
                        total = totals[output, point]
                        before = builder.load(total)
                        added = _add_products(builder, features, before, loaded[point], word)
                        builder.store(added, total)
            for (output, point), total in totals.items():
                place = vector_at(data(6), POINTS * output + point)
                builder.store(builder.load(total), place, align=4)

        origin = builder.gep(data(0), [values[1]])
        first_row = builder.gep(data(4), [values[5]])
        # With only 16 registers, the tile goes in parts.
        tall, wide = (OUTPUTS, POINTS) if width == 16 else (OUTPUTS // 2, 2 * width)
        for output, point in itertools.product(range(0, OUTPUTS, tall), range(0, POINTS, wide)):
            sum_part(range(output, output + tall), range(point, point + wide, width))

    return numba.void(inputs, numba.intp, offsets, numba.intp, weights, numba.intp, sums), generate
