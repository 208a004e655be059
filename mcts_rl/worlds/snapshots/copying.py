"""Deep copies of an environment's state.

Unlike `copy.deepcopy`, a copy never holds its original's random generator, window or log, does not
go through Gymnasium's `EzPickle`, which would reset it, and shares what it is told to share.
"""

import collections
import copy
import enum
import functools
import io
import logging
import types
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from mcts_rl.worlds.snapshots.chance import Chance, is_generator, parts_of

ATOMS = {type(None), bool, int, float, complex, str, bytes, range, type, frozenset}
ATOMS |= set(np.sctypeDict.values()) - {np.void, np.object_}
"""Types whose values never change."""

_CONSTANT = (enum.Enum, type, types.ModuleType, np.dtype, PurePath, logging.Logger, EnvSpec)
_DISPLAYS = ("pygame", "pyglet", "matplotlib", "tkinter", "gymnasium.envs.mujoco.mujoco_rendering")
_SCENERY = {f"minigrid.core.world_object.{name}" for name in ("Wall", "Floor", "Lava", "Goal")}
_HEAP_TYPE = 1 << 9  # the flag of a class written in Python


class Copier:
    """Makes one copy, in which objects refer to each other as their originals do.

    `stand_ins` maps the id of an original to what the copy holds instead. With `owned`, the
    original is itself a copy, so its spaces and functions need no copying again.
    """

    def __init__(self, stand_ins: dict[int, Any], chance: Chance, owned: bool = False) -> None:
        self.stand_ins, self._chance, self._owned = stand_ins, chance, owned
        self.copies: dict[int, Any] = {}  # by the id of their originals
        self._alive: list[Any] = []  # originals whose ids must not be used again

    def copy(self, value: Any) -> Any:
        kind: Any = type(value)
        if kind in ATOMS:
            return value
        key = id(value)
        if key in self.stand_ins:
            return self.stand_ins[key]
        if key not in self.copies:
            self.copies[key] = _method_for(kind)(self, value)
            self._alive.append(value)
        return self.copies[key]

    def fields(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        """A copy of an object's attributes."""
        return self._fill(fields.copy())

    def _fill(self, fields: dict[Any, Any]) -> dict[Any, Any]:
        for name, value in fields.items():
            if type(value) not in ATOMS:
                fields[name] = self.copy(value)
        return fields

    def _dict(self, value: dict[Any, Any]) -> Any:
        made = self.copies[id(value)] = value.copy()
        if not ATOMS.issuperset(map(type, value)):
            made.clear()
            made.update({self.copy(key): item for key, item in value.items()})
        return self._fill(made)

    def _list(self, value: list[Any]) -> Any:
        made = self.copies[id(value)] = value.copy()
        if not ATOMS.issuperset(map(type, value)):
            made.clear()
            made.extend(map(self.copy, value))
        return made

    def _tuple(self, value: tuple[Any, ...]) -> Any:
        if ATOMS.issuperset(map(type, value)):
            return value
        return tuple.__new__(type(value), map(self.copy, value))

    def _set(self, value: set[Any]) -> Any:
        return set(map(self.copy, value))

    def _array(self, value: np.ndarray[Any, Any]) -> Any:
        if not value.dtype.hasobject:
            whole = value.base
            if type(whole) is not np.ndarray or not whole.flags.forc or not value.size:
                return value.copy("K")
            offset = value.ctypes.data - whole.ctypes.data  # a view stays a view
            memory = self.copy(whole).ravel("K")
            return np.ndarray(value.shape, value.dtype, memory, offset, value.strides)
        made = self.copies[id(value)] = value.copy()
        for index, item in np.ndenumerate(value):
            made[index] = self.copy(item)
        return made

    def _instance(self, value: Any) -> Any:
        made = self.copies[id(value)] = object.__new__(type(value))
        vars(made).update(self.fields(vars(value)))
        return made

    def _space(self, value: gym.Space[Any]) -> Any:
        if self._owned:
            return value
        made = self._instance(value)
        made._np_random = self._chance.generator
        if type(made) is gym.spaces.Discrete:
            span = range(int(made.start), int(made.start) + int(made.n))
            made.__class__, vars(made)["span"] = _QuickDiscrete, span
        return made

    def _generator(self, value: Any) -> Any:
        return self._chance.stand_in(value)

    def _method(self, value: Any) -> Any:
        """A bound method, such as `self.np_random.normal`, follows its object."""
        owner = getattr(value, "__self__", None)
        if owner is None or (made := self.copy(owner)) is owner:
            return value
        function = getattr(value, "__func__", None)
        return types.MethodType(function, made) if function else getattr(made, value.__name__)

    def _function(self, value: types.FunctionType) -> Any:
        """A closure over a layer of the environment, or over a generator, follows it."""
        if self._owned or not value.__closure__:
            return value
        cells = tuple(map(self._cell, value.__closure__))
        made = types.FunctionType(
            value.__code__, value.__globals__, None, value.__defaults__, cells
        )
        made.__kwdefaults__ = value.__kwdefaults__
        vars(made).update(vars(value))
        return made

    def _cell(self, cell: types.CellType) -> types.CellType:
        try:
            held = cell.cell_contents
        except ValueError:  # not assigned yet
            return cell
        follows = id(held) in self.stand_ins or is_generator(type(held))
        return types.CellType(self.copy(held)) if follows else cell

    def _other(self, value: Any) -> Any:
        """`copy.deepcopy`, told of the stand-ins and earlier copies of whatever `value` holds."""

        def is_known(part: Any) -> bool:
            key = id(part)
            return key in self.stand_ins or key in self.copies or is_generator(type(part))

        parts = list(parts_of(value, is_known))
        memo = {id(part): self.copy(part) for part in parts if is_known(part)}
        made = copy.deepcopy(value, memo)
        self.copies.update({id(x): memo[id(x)] for x in parts if id(x) in memo and not is_known(x)})
        copied = [memo[id(x)] for x in memo.get(id(memo), ()) if is_generator(type(x))]
        real = [x for x in parts if is_generator(type(x)) and x is not self._chance.stand_in(x)]
        if copied or any(is_generator(type(part)) for part in parts):  # its class may copy it too
            self._chance.reseed_within([made, copied], real=set(map(id, real)))
        return made


class _QuickDiscrete(gym.spaces.Discrete[Any]):
    """Many environments assert that each action is in their space: half of CartPole's step."""

    span: range

    def contains(self, x: Any) -> bool:
        return x in self.span if type(x) is int else super().contains(x)


@functools.cache
def _method_for(kind: Any) -> Callable[[Copier, Any], Any]:
    if kind in (dict, collections.OrderedDict, collections.defaultdict):
        return Copier._dict
    if kind in (list, collections.deque):
        return Copier._list
    if kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return Copier._tuple
    exact: dict[type, Any] = {
        set: Copier._set,
        np.ndarray: Copier._array,
        types.FunctionType: Copier._function,
    }
    if kind in exact:
        return exact[kind]
    if issubclass(kind, types.MethodType | types.BuiltinFunctionType):
        return Copier._method
    if is_generator(kind):
        return Copier._generator
    if issubclass(kind, gym.Space):
        return Copier._space
    if is_constant(kind):
        return lambda _, value: value
    if issubclass(kind, io.IOBase):
        return _copy_stream
    if _module(kind).startswith(_DISPLAYS):
        return lambda *_: None
    if hasattr(kind, "__del__") and is_plain(kind):
        return _refuse
    return Copier._instance if is_plain(kind) else Copier._other


def _module(kind: type) -> str:
    return getattr(kind, "__module__", "")  # SWIG's types have none


def _refuse(_: Copier, value: Any) -> Any:
    raise TypeError(f"a {type(value).__name__} owns a resource that its copy would release")


@functools.cache
def is_constant(kind: Any) -> bool:
    """Whether a step never changes an object of this type."""
    return issubclass(kind, _CONSTANT) or f"{_module(kind)}.{kind.__name__}" in _SCENERY


def never_changes(value: Any) -> bool:
    """Whether snapshots of one private copy can all hold this same object."""
    kind: Any = type(value)
    if kind is tuple:
        return ATOMS.issuperset(map(type, value))
    return isinstance(value, gym.Space | types.FunctionType) or is_constant(kind)


def _copy_stream(copier: Copier, stream: Any) -> Any:
    """A log that an environment writes to becomes one that nobody reads."""
    if isinstance(stream, io.StringIO | io.BytesIO) or stream.closed or stream.readable():
        return stream if stream.closed else copier._other(stream)
    return io.StringIO() if isinstance(stream, io.TextIOBase) else io.BytesIO()


@functools.cache
def is_plain(kind: Any) -> bool:
    """Whether all of an instance's state is in its `__dict__`."""
    classes = [cls for cls in kind.__mro__[:-1] if _module(cls) not in ("typing", "abc")]
    special = {"__deepcopy__", "__slots__", "__reduce__", "__reduce_ex__", "__getstate__"}
    return (
        kind.__new__ is object.__new__
        and bool(classes)
        and all(cls.__flags__ & _HEAP_TYPE for cls in classes)
        and not any(special & set(vars(cls)) for cls in classes if cls is not gym.utils.EzPickle)
    )
