"""The `rng` that users' rules draw from: in compiled code, a NumPy Generator over SFC64.

From the same state it gives the same numbers as NumPy's, so rules give the same episode compiled
or not. Numba supplies the distributions, and this file the bits and what Numba's methods lack.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, overload_method, register_model
from numba.np.random import generator_core as core
from numba.np.random import random_methods

from mcts_rl.compile.checked import record_type
from mcts_rl.compile.jit import Array, Record, as_int64, inlined

SFC64 = np.dtype([(name, np.uint64) for name in ("a", "b", "c", "counter", "has_half", "half")])
_STATE = record_type(SFC64)
_INLINE = {"strict": False, "jit_options": {"forceinline": True}}
_WARM_UP = 12
_HALF = 2**32 - 1


class _GeneratorType(types.NumPyRandomGeneratorType):
    def __init__(self) -> None:
        super().__init__("rng")
        self.name = "rng"


@register_model(_GeneratorType)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("bit_generator", _STATE)])


@intrinsic
def generator_over(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        made = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        made.bit_generator = values[0]
        return made._getvalue()

    return _GeneratorType()(bits), generate


def numpy_generator(bits: Record) -> np.random.Generator:
    """A NumPy generator that draws the same numbers as `generator_over(bits)`."""
    source = np.random.SFC64(0)
    words = np.array(bits.item()[:4], np.uint64)
    half = {"has_uint32": int(bits["has_half"]), "uinteger": int(bits["half"])}
    source.state = {"bit_generator": "SFC64", "state": {"state": words}, **half}  # type: ignore[typeddict-item]
    return np.random.Generator(source)


@inlined
def _next_word(bits: Record) -> np.uint64:
    """Chris Doty-Humphrey's Small Fast Chaotic generator."""
    word = bits.a + bits.b + bits.counter
    bits.counter += np.uint64(1)
    bits.a, bits.b = bits.b ^ (bits.b >> 11), bits.c + (bits.c << 3)
    bits.c = ((bits.c << 24) | (bits.c >> 40)) + word
    return word


@inlined
def seed_bits(bits: Record, seed: int) -> None:
    bits.a = bits.b = bits.c = np.uint64(seed)
    bits.counter, bits.has_half = 1, 0
    for _ in range(_WARM_UP):
        _next_word(bits)


@overload(core.next_uint64, **_INLINE)
def _word(bitgen: Any) -> Any:
    return (lambda bitgen: _next_word(bitgen)) if bitgen == _STATE else None


@overload(core.next_double, **_INLINE)
def _fraction(bitgen: Any) -> Any:
    if bitgen == _STATE:
        return lambda bitgen: np.int64(_next_word(bitgen) >> 11) * 2.0**-53
    return None


@inlined
def _next_half(bits: Record) -> np.uint32:
    bits.has_half ^= np.uint64(1)
    if not bits.has_half:
        return np.uint32(bits.half)
    word = _next_word(bits)
    bits.half = word >> 32
    return np.uint32(word)


@overload(core.next_uint32, **_INLINE)
def _half(bitgen: Any) -> Any:
    return (lambda bitgen: _next_half(bitgen)) if bitgen == _STATE else None


@inlined
def _below(bits: Record, count: Any) -> int:
    """Lemire's method (2019), as NumPy has it."""
    if count <= 1:
        if count < 1:
            raise ValueError("rng cannot draw from an empty range: low must be below high")
        return 0
    if count > _HALF + 1:
        return int(np.int64(random_methods.bounded_lemire_uint64(bits, np.uint64(count - 1))))
    while True:
        product = np.uint64(_next_half(bits)) * np.uint64(count)
        rest = np.int64(product & np.uint64(_HALF))
        if rest >= count or rest >= (_HALF + 1) % count:
            return int(np.int64(product >> 32))


def _is_absent(given: Any) -> bool:
    return given is None or isinstance(given, types.NoneType | types.Omitted)


def _method(name: str) -> Any:
    return overload_method(_GeneratorType, name, **_INLINE)


@_method("integers")
def _integers(
    rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: bool = False
) -> Any:
    def from_zero(
        rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: bool = False
    ) -> Any:
        return rng.integers(0, low, size, endpoint)

    def one(rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: bool = False) -> int:
        first = np.int64(low)
        return as_int64(first + _below(rng.bit_generator, np.int64(high) - first + endpoint))

    def many(
        rng: Any, low: Any, high: Any = None, size: Any = None, endpoint: bool = False
    ) -> Array:
        drawn = np.empty(size, np.int64)
        for index in range(drawn.size):
            drawn.flat[index] = rng.integers(low, high, None, endpoint)
        return drawn

    return from_zero if _is_absent(high) else one if _is_absent(size) else many


@_method("choice")
def _choice(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
    def entry(rng: Any, a: Any, size: Any = None, p: Any = None) -> Any:
        return a[rng.choice(len(a), None, p)]

    def even(rng: Any, a: Any, size: Any = None, p: Any = None) -> int:
        return rng.integers(a)

    def weighted(rng: Any, a: Any, size: Any = None, p: Any = None) -> int:
        mark, total, index, least = rng.random(), 0.0, 0, 0.0
        for share in p:
            total, least = total + share, min(least, share)
            index += total <= mark
        if len(p) != a or least < 0 or not abs(total - 1) < 1e-4:
            raise ValueError("rng.choice needs a probability for each choice, and a sum of 1")
        return min(index, len(p) - 1)

    if not _is_absent(size):
        return None
    return entry if not isinstance(a, types.Integer) else even if _is_absent(p) else weighted


@_method("shuffle")
def _shuffle(rng: Any, x: Any) -> Any:
    def numbers(rng: Any, x: Any) -> None:
        for last in range(len(x) - 1, 0, -1):
            other = np.int64(random_methods.random_interval(rng.bit_generator, last))
            x[last], x[other] = x[other], x[last]

    def rows(rng: Any, x: Any) -> None:
        x[:] = x[rng.permutation(len(x))]

    return numbers if isinstance(getattr(x, "dtype", None), types.Number) and x.ndim == 1 else rows


@_method("permutation")
def _permutation(rng: Any, x: Any) -> Any:
    def of_range(rng: Any, x: Any) -> Array:
        order = np.arange(x)
        rng.shuffle(order)
        return order

    def of_array(rng: Any, x: Any) -> Array:
        return x[rng.permutation(len(x))]

    return of_range if isinstance(x, types.Integer) else of_array
