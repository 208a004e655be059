"""Compiling a user's plain functions, with every helper and constant that they name.

Numba's own cache looks at one file's date. Here machine code is stored under a fingerprint of all
that went into it, so it serves a notebook too, and an edit to any helper makes it compile again.
"""

import contextlib
import dis
import enum
import hashlib
import inspect
import itertools
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.core import errors

from mcts_rl.compile.cache import enable_caching
from mcts_rl.compile.checked import CheckedCompiler
from mcts_rl.compile.diagnosis import explaining, fault_at
from mcts_rl.compile.jit import address
from mcts_rl.compile.pipeline import jit_enabled

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names} - {"__main__"}
_NUMBERS = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype, enum.Enum)
_OPTIONS = {
    "nogil": True,
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_OTHER_GENERATOR = "Search cannot see or reseed other generators. Draw from the argument `rng`"


def _is_library(thing: Any) -> bool:
    name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None)
    return (name or "").partition(".")[0] in _LIBRARIES


def _is_other_generator(thing: Any) -> bool:
    name = thing.__name__ if inspect.ismodule(thing) else type(getattr(thing, "__self__", thing))
    name = name if isinstance(name, str) else name.__module__
    return name in ("random", "_random") or name.startswith("numpy.random")


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _outside_names(function: types.FunctionType) -> Iterator[tuple[list[str], int]]:
    """Each global or captured name with the attributes that follow it, and its line."""
    for code in _codes(function.__code__):
        chain = list[str]()
        line = 0
        for step in dis.get_instructions(code):
            if chain and step.opname in ("LOAD_ATTR", "LOAD_METHOD", "EXTENDED_ARG"):
                chain += [step.argval] if step.opname != "EXTENDED_ARG" else []
                continue
            if chain:
                yield chain, line
            is_captured = (
                step.opname == "LOAD_DEREF" and step.argval in function.__code__.co_freevars
            )
            chain = [step.argval] if step.opname == "LOAD_GLOBAL" or is_captured else []
            line = (step.positions and step.positions.lineno) or code.co_firstlineno


def plain(function: Any) -> Any:
    """The Python function under `staticmethod` or `numba.njit`."""
    function = function.__func__ if isinstance(function, staticmethod) else function
    return getattr(function, "py_func", function)


def uses_argument(function: types.FunctionType, position: int) -> bool:
    name = function.__code__.co_varnames[position]
    steps = (x for x in dis.get_instructions(function) if "FAST" in x.opname)
    is_read = any(name in (x.argval if type(x.argval) is tuple else [x.argval]) for x in steps)
    return is_read or name in function.__code__.co_cellvars


def rebinding_line(function: types.FunctionType, name: str) -> int | None:
    """Where it assigns to `name` itself. `name += ...` changes an array in place, and is fine."""
    for before, step in itertools.pairwise(dis.get_instructions(function)):
        names = step.argval if type(step.argval) is tuple else (step.argval,)
        names = names[:1] if "LOAD" in step.opname else names
        is_in_place = before.opname == "BINARY_OP" and before.argrepr.endswith("=")
        if (
            step.opname.startswith(("STORE_FAST", "STORE_DEREF"))
            and name in names
            and not is_in_place
        ):
            return (step.positions and step.positions.lineno) or function.__code__.co_firstlineno
    return None


class Program:
    """Copies of `functions` that compiled code can call, with their globals as they are now.

    `context` is whatever else the machine code depends on. Its `repr` joins the fingerprint.
    """

    def __init__(self, functions: dict[str, Any], context: Any) -> None:
        self._digest = hashlib.sha256(repr((list(functions), context)).encode())
        self._copies: dict[Any, Any] = {}
        self._callers: list[Any] = []
        self.functions = {name: self._function(own) for name, own in functions.items()}
        self.fingerprint = self._digest.hexdigest()[:24]
        for made in self._copies.values():  # or cached code of other rules might share its symbols
            made.py_func.__qualname__ += f"_{self.fingerprint}"

    def inlined(self, function: Any) -> Any:
        """Compile a function of ours that calls the user's. It checks no bounds."""
        function.__qualname__ = f"{function.__name__}_{self.fingerprint}"
        with jit_enabled():
            return numba.njit(function, error_model="numpy", boundscheck=False, **_OPTIONS)

    def address(self, function: Any, signature: Any) -> int:
        """`jit.address` for an `inlined` function, through the cache."""
        enable_caching(function)
        with explaining(), jit_enabled(), warnings.catch_warnings():
            warnings.simplefilter("ignore", errors.NumbaWarning)
            return address(function, signature)

    def _note(self, *parts: Any) -> None:
        self._digest.update(repr(parts).encode())

    def _function(self, function: types.FunctionType) -> Any:
        if function not in self._copies:
            self._callers.append(function)
            for code in _codes(function.__code__):
                self._note(code.co_code, code.co_names, code.co_varnames, list(code.co_lines()))
                self._note(
                    code.co_name, code.co_exceptiontable, *map(_fingerprint_part, code.co_consts)
                )
            free = function.__code__.co_freevars
            scope = self._scope(function)
            cells = tuple(types.CellType(scope.get(name)) for name in free)
            defaults = tuple(map(self._value, function.__defaults__ or ())) or None
            copy = types.FunctionType(function.__code__, scope, None, defaults, cells)
            with jit_enabled():
                self._copies[function] = numba.njit(
                    copy,
                    boundscheck=True,
                    error_model="python",
                    pipeline_class=CheckedCompiler,
                    **_OPTIONS,
                )
            self._callers.pop()
        self._note(list(self._copies).index(function))
        return self._copies[function]

    def _scope(self, function: types.FunctionType) -> dict[str, Any]:
        """The globals of its copy. A module, class or object keeps only the attributes named."""
        code = function.__code__
        seen = dict(function.__globals__)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                seen[name] = cell.cell_contents
        scope: dict[str, Any] = {"__name__": __name__}
        for (name, *attributes), line in _outside_names(function):
            if name not in seen:
                continue  # a built-in, or a mistake that compiling will name
            names = scope
            thing = seen[name]
            while attributes and _is_namespace(thing) and hasattr(thing, attributes[0]):
                if not inspect.ismodule(names.get(name)) or names[name] is thing:
                    names[name] = types.ModuleType(name)
                names = vars(names[name])
                name = attributes.pop(0)
                thing = getattr(thing, name)
            is_random = thing is np and attributes[:1] == ["random"]
            if is_random or _is_other_generator(thing):
                raise fault_at(function, line, _OTHER_GENERATOR)
            if isinstance(plain(thing), types.FunctionType) and plain(thing) in self._callers:
                raise fault_at(function, line, f"`{name}` calls itself. Use a loop and a stack")
            if not (isinstance(names.get(name), types.ModuleType) and _is_namespace(thing)):
                names[name] = self._value(thing)
        return scope

    def _value(self, thing: Any) -> Any:
        if isinstance(function := plain(thing), types.FunctionType) and not _is_library(function):
            return self._function(function)
        if isinstance(thing, np.ndarray):
            self._note(thing.dtype, thing.shape, hashlib.sha256(thing.tobytes()).digest())
            return thing.copy()
        if isinstance(thing, tuple | list):
            self._note(len(thing), getattr(thing, "_fields", None))
            make: Callable[[Any], Any] = getattr(thing, "_make", tuple)
            return make(map(self._value, thing))
        self._note(_fingerprint_part(thing))
        return thing


def _is_namespace(thing: Any) -> bool:
    if isinstance(thing, (*_NUMBERS, np.ndarray, tuple, list, dict, set, enum.EnumMeta)):
        return False
    is_library = (callable(thing) or inspect.ismodule(thing)) and _is_library(thing)
    return not (is_library or _is_other_generator(thing))


def _fingerprint_part(thing: Any) -> Any:
    """What a constant adds to the fingerprint. It is the same in every process."""
    if isinstance(thing, _NUMBERS):
        return type(thing).__name__, thing.tobytes() if isinstance(thing, np.generic) else thing
    if isinstance(thing, enum.EnumMeta):
        return list(thing)
    if isinstance(thing, frozenset):
        return sorted(map(repr, thing))
    if isinstance(thing, tuple):
        return tuple(map(_fingerprint_part, thing))
    name = getattr(thing, "__name__", type(thing).__name__)
    return getattr(thing, "__module__", None), name, getattr(thing, "_fields", None)
