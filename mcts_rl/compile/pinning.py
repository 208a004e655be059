"""NamedTuples that are cheap to pass to compiled code.

Numba converts every field of an argument on every call, which for a tree takes about 7 µs. A pinned
tuple is converted once, and a kernel then loads it from memory.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from mcts_rl.compile.jit import Array, address_of, kernel

_T = TypeVar("_T")

_ROOM = 512  # words, of which an array takes about eight


class _PinnedType(types.NamedTuple):
    def __init__(self, fields: Any, kind: type) -> None:
        super().__init__(fields, kind)
        self.name: str = f"pinned {self.name}"


register_model(_PinnedType)(models.TupleModel)


@unbox(_PinnedType)
def _load(kind: Any, thing: Any, call: Any) -> Any:
    number = call.pyapi.object_getattr_string(thing, "_address")
    start = call.pyapi.long_as_voidptr(number)
    call.pyapi.decref(number)
    place = call.builder.bitcast(start, call.context.get_value_type(kind).as_pointer())
    return NativeValue(call.builder.load(place), is_error=cgutils.false_bit)


@intrinsic
def _write(_: Any, value: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, __: Any, values: Any) -> None:
        assert context.get_abi_sizeof(values[0].type) <= 8 * _ROOM
        builder.store(values[0], builder.inttoptr(values[1], values[0].type.as_pointer()))

    return numba.void(value, numba.intp), generate


@kernel
def _store(value: Any, words: Array) -> None:
    _write(value, address_of(words))


class _Pinned:
    def __init__(self, value: Any, keeps: Any = None) -> None:
        vars(self).update(value._asdict())
        self._value = value
        self._keeps = keeps
        self._words = np.zeros(_ROOM, np.uint64)
        _store(value, self._words)
        self._address = self._words.ctypes.data
        self._numba_type_ = _PinnedType(numba.typeof(value).types, type(value))

    def _replace(self, **fields: Any) -> "_Pinned":
        return _Pinned(self._value._replace(**fields), self._keeps)

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return _Pinned, (self._value,)


def pin(value: _T, keeps: Any = None) -> _T:
    """A pinned copy, with the same fields and `_replace`, and in compiled code the same methods.

    `keeps` is an object to keep alive, because `value` holds addresses within it.
    """
    return cast(_T, _Pinned(value, keeps))


def unpinned(pinned: _T) -> _T:
    """The plain tuple, to be a field of another."""
    return cast(Any, pinned)._value


def kept_by(pinned: Any) -> Any:
    return pinned._keeps


def address_of_pinned(pinned: Any) -> int:
    """The address that a `loader` takes. It is valid only as long as `pinned` lives."""
    return pinned._address


def loader(example: Any) -> Callable[[int], Any]:
    """Make a compiled function from `address_of_pinned` to a tuple that is typed as `example`."""
    kind = numba.typeof(example)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(kind).as_pointer()))

    return intrinsic(lambda _, start: (kind(numba.intp), generate))
