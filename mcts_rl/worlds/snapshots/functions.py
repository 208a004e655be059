"""What a Python function reaches without being given it: its closure, and the globals it names."""

import contextlib
import dis
import functools
import sys
import types
from collections.abc import Iterator
from typing import Any

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "torch", "gymnasium", "mcts_rl"}
_LIBRARIES -= {"__main__", "test"}
_STORES = {"STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL"}
_CHANGING = {"add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert", "next"}
_CHANGING |= {"pop", "popleft", "remove", "setdefault", "subtract", "update", "__setitem__"}


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _instructions(inner)


@functools.cache
def _read(code: types.CodeType) -> tuple[set[str], set[str], bool]:
    """The globals that it names, the variables that it assigns, and whether it may change data."""
    steps = list(_instructions(code))
    named = {x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "STORE_GLOBAL")}
    assigned = {x.argval for x in steps if x.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    calls = {x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD")}
    return named, assigned, bool(calls & _CHANGING or {x.opname for x in steps} & _STORES)


def is_users(kind: type) -> bool:
    return str(getattr(kind, "__module__", "builtins")).partition(".")[0] not in _LIBRARIES


def _named_globals(function: types.FunctionType) -> dict[str, Any]:
    """The globals that a user's function names. A library's function has none that count."""
    names = function.__globals__
    if str(names.get("__name__")).partition(".")[0] in _LIBRARIES:
        return {}
    return {name: names[name] for name in sorted(_read(function.__code__)[0]) if name in names}


def closure_of(function: types.FunctionType) -> dict[str, Any]:
    held = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not assigned yet
            held[name] = cell.cell_contents
    return held


def reached(function: types.FunctionType) -> list[Any]:
    """All that it names or has as a default, and all that the functions among those do."""
    found: dict[int, Any] = {id(function): function}
    waiting = [function]
    while waiting:
        own = waiting.pop()
        for value in variables_of(own).values():
            if id(value) not in found:
                found[id(value)] = value
                waiting += [value] if isinstance(value, types.FunctionType) else []
    return list(found.values())


def assigned_by(function: types.FunctionType) -> set[str]:
    return _read(function.__code__)[1]


def may_change_data(function: types.FunctionType) -> bool:
    return any(_read(x.__code__)[2] for x in reached(function) if isinstance(x, types.FunctionType))


def methods_of(kind: type) -> list[types.FunctionType]:
    """The Python methods of a class and its bases, including the getters of properties."""
    members = (member for base in kind.__mro__ for member in vars(base).values())
    bare = (getattr(x, "fget", None) if isinstance(x, property) else x for x in members)
    return [member for member in bare if isinstance(member, types.FunctionType)]


def variables_of(function: types.FunctionType) -> dict[str, Any]:
    defaults = {f"default {index}": x for index, x in enumerate(function.__defaults__ or ())}
    return _named_globals(function) | closure_of(function) | defaults


def own_state(function: types.FunctionType) -> dict[str, Any]:
    """Of a private copy of a function: the variables that each snapshot has to copy."""
    names = vars(function).get("_own_names", ())
    return {name: x for name, x in variables_of(function).items() if name in names} if names else {}
