"""How the project uses Numba: four decorators, a disk cache, and calls through addresses.

Compiled code runs without Numba's reference counting, so it cannot allocate: Python allocates and
validates, and kernels loop. An index never counts from the end. Nothing is compiled before its
first call.
"""

import functools
import inspect
import logging
import multiprocessing
import types
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import intrinsic, overload, register_jitable
from numpy.typing import NDArray

from mcts_rl.compile import linking
from mcts_rl.compile.cache import enable_caching
from mcts_rl.compile.pipeline import Compiler, jit_enabled

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array. Kernels receive it as a pointer and may write to it."""

F = TypeVar("F", bound=Callable[..., Any])

_CACHE_LINES = 128  # bytes that a processor fetches together

_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}


def kernel(function: F) -> F:
    """Compile `function` for calls from Python and from other kernels, with a disk cache."""
    with jit_enabled():
        dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    enable_caching(dispatcher)
    return dispatcher


compiled: Callable[[Any], Any] = functools.cache(kernel)
"""The kernel of a function that also runs as Python."""


class _Notice(event.Listener):
    """Says once why the program is slow to start."""

    is_said = False

    def on_start(self, compiling: Any) -> None:
        is_ours = str(compiling.data["dispatcher"].py_func.__module__).startswith("mcts_rl.")
        if is_ours and not self.is_said and multiprocessing.parent_process() is None:
            self.is_said = True
            logging.getLogger("mcts_rl").warning(
                "Compiling to machine code for this first use. Later runs start from a cache."
            )

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def inlined(function: F) -> F:
    """Compile `function` into the kernels that call it. From Python it stays plain Python."""
    return register_jitable(**_OPTIONS)(function)


def outlined(function: F) -> F:
    """`inlined` for a long function with several callers, which share one copy of its code."""
    return register_jitable(**_OPTIONS | {"forceinline": False})(function)


def separate(function: F) -> F:
    """`outlined` for a module's long function. It is compiled once, and has its own disk cache."""
    twin = types.FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ += "_linked"  # or it would share the cache of `compiled(function)`
    with jit_enabled():
        dispatcher = numba.njit(twin, **_OPTIONS | {"no_cpython_wrapper": True})
    enable_caching(dispatcher)
    linking.register(function, dispatcher)
    return function


def expose_methods(kind: type) -> None:
    """Let compiled code call the public methods of a NamedTuple."""
    for name, member in vars(kind).items():
        if inspect.isfunction(member) and not name.startswith("_"):
            bare = types.FunctionType(member.__code__, member.__globals__)  # without annotations
            _methods_named(name, tuple(inspect.signature(bare).parameters))[kind] = bare


@functools.cache
def _methods_named(name: str, parameters: tuple[str, ...]) -> dict[type, Callable[..., Any]]:
    """Each class's method. Numba heeds only the first overload of a name, so they share one."""
    methods: dict[type, Callable[..., Any]] = {}

    def choose(self: Any, *_: Any) -> Any:
        return methods.get(self.instance_class)

    plain = [inspect.Parameter(x, inspect.Parameter.POSITIONAL_OR_KEYWORD) for x in parameters]
    choose.__signature__ = inspect.Signature(plain)  # type: ignore[attr-defined]
    template = make_overload_method_template(
        numba.types.BaseNamedTuple, name, choose, "never", jit_options=_OPTIONS
    )

    @infer_getattr
    class Method(template):  # type: ignore[misc,valid-type]
        def _resolve(self, owner: Any, attribute: str) -> Any:
            """`overload_method` would hide a field of this name in every other NamedTuple."""
            return super()._resolve(owner, attribute) if owner.instance_class in methods else None

    overload(choose, jit_options=_OPTIONS)(choose)
    return methods


@inlined
def as_int64(number: Any) -> Any:
    """An integer as int64, so that what it is passed to is compiled for only one type."""
    return np.int64(number)


def padded_zeros(count: int, dtype: Any) -> Array:
    """Zeros that share no cache line with other data, which another thread might be writing."""
    margin = -(-_CACHE_LINES // np.dtype(dtype).itemsize)
    return np.zeros(count + 2 * margin, dtype)[margin:-margin]


def aligned_zeros(count: int, dtype: Any) -> Array:
    """Zeros that start on a cache line."""
    memory = padded_zeros(count * np.dtype(dtype).itemsize + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: len(memory) - 64].view(dtype)


def new_record(dtype: np.dtype[Any], **fields: Any) -> Record:
    """A zeroed record with the given fields set."""
    record = padded_zeros(1, dtype)[0]
    for name, value in fields.items():
        record[name] = value
    return record


def prepare(function: Any, *arguments: Any) -> None:
    """Compile a kernel, or load it from the cache, for arguments like these. It does not run."""
    function.compile(tuple(map(numba.typeof, arguments)))


def address(function: Any, signature: Any) -> int:
    """Compile a Numba `function` for `signature` and return where its machine code starts."""
    function.compile(signature)
    compiled = function.overloads[signature.args]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def caller(signature: Any) -> Callable[..., Any]:
    """Make `call(address, arguments)`, with which compiled code calls what `address` found.

    The caller's machine code does not depend on the callee, so it is compiled once for all games.
    """

    @intrinsic
    def call(_: Any, target: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, __: Any, values: Any) -> Any:
            convention = context.call_conv
            result = signature.return_type
            function_type = convention.get_function_type(result, signature.args)
            function = builder.inttoptr(values[0], function_type.as_pointer())
            unpacked = cgutils.unpack_tuple(builder, values[1])
            status, value = convention.call_function(
                builder, function, result, signature.args, unpacked
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return value

        return signature.return_type(numba.intp, numba.types.Tuple(signature.args)), generate

    return call


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    """Copy `size` bytes. Each end is a record or a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def start(kind: Any, value: Any) -> Any:
            if isinstance(kind, numba.types.Array):
                value = context.make_array(kind)(context, builder, value).data
            return builder.bitcast(value, cgutils.voidptr_t)

        cgutils.raw_memcpy(
            builder, start(target, values[0]), start(source, values[1]), values[2], 1
        )

    return numba.void(target, source, numba.intp), generate


def _on_stack(context: Any, builder: Any, signature: Any, _: Any) -> Any:
    with builder.goto_entry_block():
        place = builder.alloca(context.get_data_type(signature.return_type))
    place.align = 32
    return place


def local(dtype: Any) -> Callable[[], Record]:
    """Make a compiled function that gives its caller a record on the stack, with any contents."""
    kind = dtype if isinstance(dtype, numba.types.Record) else numba.from_dtype(dtype)
    return intrinsic(lambda _: (kind(), _on_stack))


local_like = intrinsic(lambda _, record: (record(record), _on_stack))
"""`local` for a record of the same type as another."""


@intrinsic
def address_of(_: Any, thing: Any) -> Any:
    """Where a record, or a contiguous array, starts."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = values[0]
        if isinstance(thing, numba.types.Array):
            start = context.make_array(thing)(context, builder, start).data
        return builder.ptrtoint(start, cgutils.intp_t)

    return numba.intp(thing), generate


def pointer_to(kind: Any) -> Callable[[int], Any]:
    """Make a compiled function from an address to the record, or C array, of this Numba type."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return intrinsic(lambda _, start: (kind(numba.intp), generate))


@intrinsic
def call_c(_: Any, target: Any, arguments: Any) -> Any:
    """Call the C function at an address. It takes addresses and integers, and returns nothing."""

    def generate(context: Any, builder: Any, __: Any, values: Any) -> None:
        words = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.VoidType(), [word.type for word in words])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), words)

    return numba.void(numba.intp, numba.types.UniTuple(numba.intp, len(arguments))), generate


@intrinsic
def choose(_: Any, condition: Any, first: Any, second: Any) -> Any:
    """`first if condition else second` for integers, with no branch for a processor to guess."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return numba.int64(numba.boolean, numba.int64, numba.int64), generate
