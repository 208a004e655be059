"""A spin lock for compiled code. It is an int64 [1] array, which holds 0 while it is free."""

from typing import Any

import numba
from numba.extending import intrinsic

from mcts_rl.compile.jit import Array, inlined


def _word(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


@intrinsic
def _exchange(_: Any, lock: Any) -> Any:
    def generate(context: Any, *rest: Any) -> Any:
        one = context.get_constant(numba.int64, 1)
        return rest[0].atomic_rmw("xchg", _word(context, *rest), one, "acquire")

    return numba.int64(lock), generate


@intrinsic
def _read(_: Any, lock: Any) -> Any:
    def generate(context: Any, *rest: Any) -> Any:
        return rest[0].load_atomic(_word(context, *rest), "monotonic", 8)

    return numba.int64(lock), generate


@intrinsic
def release(_: Any, lock: Any) -> Any:
    def generate(context: Any, *rest: Any) -> None:
        zero = context.get_constant(numba.int64, 0)
        rest[0].store_atomic(zero, _word(context, *rest), "release", 8)

    return numba.void(lock), generate


@inlined
def acquire(lock: Array) -> None:
    while _exchange(lock):
        while _read(lock):
            pass


@intrinsic
def publish(_: Any) -> Any:
    """A release fence: whoever sees a later write of this thread also sees its earlier ones."""

    def generate(context: Any, builder: Any, *_: Any) -> None:
        builder.fence("release")

    return numba.void(), generate
