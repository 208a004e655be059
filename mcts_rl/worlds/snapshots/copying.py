"""Deep copies of an environment's state.

Unlike `copy.deepcopy`, a copy never holds its original's random generator, window or log, does not
go through Gymnasium's `EzPickle`, which would reset it, and shares what it is told to share.
"""

import ast
import collections
import copy
import enum
import functools
import io
import itertools
import logging
import types
import weakref
from collections.abc import Callable, Container
from pathlib import PurePath
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from mcts_rl.games.rules.runner import Runner
from mcts_rl.worlds.snapshots.chance import Chance, is_generator, parts_of
from mcts_rl.worlds.snapshots.functions import (
    assigned_by,
    is_users,
    may_change_data,
    own_state,
    variables_of,
)

ATOMS = {type(None), bool, int, float, complex, str, bytes, range, type, frozenset, object}
ATOMS |= set(np.sctypeDict.values()) - {np.void, np.object_}
"""Types whose values never change."""

_CONSTANT = (enum.Enum, type, types.ModuleType, np.dtype, PurePath, logging.Logger, EnvSpec)
_DISPLAYS = ("pyglet", "tkinter", "gymnasium.envs.mujoco.mujoco_rendering", "matplotlib.backend")
_DEVICES = {("pygame", name) for name in ("Clock", "Sound", "Channel", "Window", "Joystick")}
_DEVICES |= {("matplotlib", "Animation")}
_DATA = (dict, list, set, tuple, collections.deque, np.ndarray, bytearray, itertools.count)
_SCENERY = {f"minigrid.core.world_object.{name}" for name in ("Wall", "Floor", "Lava", "Goal")}
_HEAP_TYPE = 1 << 9  # the flag of a class written in Python


class Copier:
    """Makes one copy, in which objects refer to each other as their originals do.

    `stand_ins` maps the id of an original to what the copy holds instead. With `owned`, the
    original is itself a copy, so its spaces and functions need no copying again.
    """

    named_by_methods: Container[int] = ()  # data that stays shared, as classes are not copied
    relocate: Callable[[Any], Any] = staticmethod(lambda _: None)  # see `Engine.relocate`

    def __init__(self, stand_ins: dict[int, Any], chance: Chance, owned: bool = False) -> None:
        self.stand_ins, self._chance, self._owned = stand_ins, chance, owned
        self.copies: dict[int, Any] = {}  # by the id of their originals
        self._scopes: dict[int, Any] = {}  # functions' cells and globals, likewise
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
            for key, item in value.items():
                made[self.copy(key)] = item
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
            if whole is not None and (moved := self._foreign(value)) is not None:
                return moved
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
        """A function that refers to copies of the environment's parts, and of data it changes."""
        followed = own_state(value)
        if not self._owned:
            changes = may_change_data(value)
            followed = {
                name: held
                for name, held in variables_of(value).items()
                if name in assigned_by(value) or self._follows(held, changes)
            }
        if not followed:
            return value
        # Functions that share a variable go on sharing it.
        free = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        cells = {
            name: self._scopes.setdefault(id(cell), types.CellType()) if name in followed else cell
            for name, cell in free
        }
        scope = self._scopes.setdefault(id(value.__globals__), dict(value.__globals__))
        made = types.FunctionType(value.__code__, scope, None, None, tuple(cells.values()))
        self.copies[id(value)] = made
        made.__kwdefaults__ = value.__kwdefaults__
        copies = {name: self.copy(held) for name, held in followed.items()}
        defaults = {f"default {index}": x for index, x in enumerate(value.__defaults__ or ())}
        made.__defaults__ = tuple(copies.get(name, held) for name, held in defaults.items())
        for name in copies.keys() - defaults.keys():
            if name in cells:
                cells[name].cell_contents = copies[name]
            else:
                scope[name] = copies[name]
        own = (x for x in copies if x in assigned_by(value) or not self._is_fixed(copies[x]))
        vars(made).update(vars(value), _own_names=tuple(followed if self._owned else own))
        return made

    def _is_fixed(self, made: Any) -> bool:
        is_layer = any(made is other for other in self.stand_ins.values())
        return is_layer or is_generator(type(made)) or never_changes(made)

    def _follows(self, held: Any, changes: bool) -> bool:
        kind: Any = type(held)
        if kind in ATOMS or is_constant(kind) or isinstance(held, gym.Space):
            return False
        if id(held) in self.stand_ins or id(held) in self.copies or is_generator(kind):
            return True
        if isinstance(held, types.FunctionType | types.MethodType):
            return True
        parts = (held, *parts_of(held, lambda x: id(x) in self.stand_ins or not _is_data(x)))
        is_data = all(
            _is_data(x) or id(x) in self.stand_ins or is_generator(type(x)) for x in parts
        )
        return (changes or is_plain(kind)) and is_data and id(held) not in self.named_by_methods

    def _count(self, value: Any) -> Any:
        """From Python 3.14 it cannot be copied, but it still shows its state."""
        return itertools.count(*ast.literal_eval(f"[{repr(value)[6:-1]}]"))

    def _weak(self, value: Any) -> Any:
        """A weak reference becomes a strong one, to the copy."""
        if type(value) in weakref.ProxyTypes:
            return self.copy(value.__init__.__self__)
        return functools.partial(_itself, self.copy(value()))

    def _foreign(self, value: Any) -> Any:
        """An object whose memory may belong to another."""
        if (moved := self.relocate(value)) is not None:
            self.stand_ins[id(value)] = moved  # so that snapshots share it
        return moved

    def _mujoco(self, value: Any) -> Any:
        return moved if (moved := self._foreign(value)) is not None else self._other(value)

    def _box2d(self, value: Any) -> Any:
        if type(value).__name__ == "b2Vec2":
            return value.copy()
        if (moved := value if self._owned else self._foreign(value)) is None:
            raise TypeError(f"a {type(value).__name__} belongs to Box2D")
        return moved

    def _cached(self, value: Any) -> Any:
        """A function under `functools.lru_cache`. A copy starts with an empty cache."""
        if self._owned or (inner := self.copy(value.__wrapped__)) is value.__wrapped__:
            return value
        return functools.lru_cache(**value.cache_parameters())(inner)

    def _surface(self, value: Any) -> Any:
        if (parent := getattr(value, "get_parent", lambda: None)()) is None:
            return copy.copy(value)
        return self.copy(parent).subsurface(value.get_offset(), value.get_size())

    def _picklable(self, value: Any) -> Any:
        """Its `__getstate__` may leave out what a step needs, so that is the last resort."""
        try:
            return self._instance(value)
        except Exception:
            return self._other(value)

    def _artist(self, value: Any) -> Any:
        return None if getattr(value, "figure", None) is not None else self._other(value)

    def _other(self, value: Any) -> Any:
        """`copy.deepcopy`, told of the stand-ins and earlier copies of whatever `value` holds."""

        def is_known(part: Any) -> bool:
            key = id(part)
            return key in self.stand_ins or key in self.copies or _needs_care(cast(Any, type(part)))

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
    if kind in (dict, collections.OrderedDict, collections.defaultdict, collections.Counter):
        return Copier._dict
    if kind in (list, collections.deque):
        return Copier._list
    if kind is tuple or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return Copier._tuple
    exact: dict[type, Any] = {
        set: Copier._set,
        np.ndarray: Copier._array,
        types.FunctionType: Copier._function,
        itertools.count: Copier._count,
        type(_method_for): Copier._cached,
    }
    if kind in exact:
        return exact[kind]
    if issubclass(kind, types.MethodType | types.BuiltinFunctionType):
        return Copier._method
    if issubclass(kind, (weakref.ref, *weakref.ProxyTypes)):
        return Copier._weak
    if is_generator(kind):
        return Copier._generator
    if issubclass(kind, gym.Space):
        return Copier._space
    if is_constant(kind):
        return lambda _, value: value
    if issubclass(kind, io.IOBase):
        return _copy_stream
    names = {(_module(base).partition(".")[0], base.__name__) for base in kind.__mro__}
    if names & _DEVICES or _module(kind).startswith(_DISPLAYS):
        return lambda *_: None
    if ("matplotlib", "Artist") in names:
        return Copier._artist
    if _module(kind).startswith("pygame") and hasattr(kind, "__copy__"):
        return Copier._surface
    if any(package == "Box2D" for package, _ in names):
        return Copier._box2d
    if _module(kind).startswith("mujoco"):
        return Copier._mujoco
    if hasattr(kind, "__del__") and is_plain(kind):
        return _refuse
    if is_users(kind) and not is_plain(kind) and is_plain(kind, but="__getstate__"):
        return Copier._other if hasattr(kind, "__del__") else Copier._picklable
    return Copier._instance if is_plain(kind) else Copier._other


def _module(kind: type) -> str:
    return getattr(kind, "__module__", "")  # SWIG's types have none


def _itself(value: Any) -> Any:
    return value


def _is_data(value: Any) -> bool:
    kind: Any = type(value)
    is_plain_data = is_plain(kind) and not hasattr(kind, "__del__")
    return kind in ATOMS or issubclass(kind, _DATA) or is_constant(kind) or is_plain_data


@functools.cache
def _needs_care(kind: Any) -> bool:
    """Whether `copy.deepcopy` would fail on it, or leave it with the original."""
    special = (Copier._generator, Copier._count, Copier._weak, Copier._function, Copier._cached)
    return _method_for(kind) in special


def _refuse(_: Copier, value: Any) -> Any:
    raise TypeError(f"a {type(value).__name__} owns a resource that its copy would release")


@functools.cache
def is_constant(kind: Any) -> bool:
    """Whether a step never changes an object of this type."""
    is_font = _module(kind).startswith(("pygame", "_freetype")) and kind.__name__ == "Font"
    return (
        is_font
        or issubclass(kind, (*_CONSTANT, Runner))
        or f"{_module(kind)}.{kind.__name__}" in _SCENERY
    )


def are_flat(values: list[Any]) -> bool:
    """Whether they are separate arrays, lists and sets of plain values. These need no `Copier`."""
    for value in values:
        if (kind := type(value)) is np.ndarray:
            if value.base is not None or value.dtype.hasobject or not value.flags.c_contiguous:
                return False
        elif not (kind in (list, set) and ATOMS.issuperset(map(type, value))):
            return False
    return len(values) < 2 or len(set(map(id, values))) == len(values)


def never_changes(value: Any) -> bool:
    """Whether snapshots of one private copy can all hold this same object."""
    kind: Any = type(value)
    if kind is tuple:
        return ATOMS.issuperset(map(type, value))
    if kind is types.FunctionType:
        return not vars(value).get("_own_names")
    return isinstance(value, gym.Space) or is_constant(kind)


def _copy_stream(copier: Copier, stream: Any) -> Any:
    """A log that an environment writes to becomes one that nobody reads."""
    if isinstance(stream, io.StringIO | io.BytesIO) or stream.closed or stream.readable():
        return stream if stream.closed else copier._other(stream)
    return io.StringIO() if isinstance(stream, io.TextIOBase) else io.BytesIO()


@functools.cache
def is_plain(kind: Any, but: str = "") -> bool:
    """Whether all of an instance's state is in its `__dict__`."""
    classes = [cls for cls in kind.__mro__[:-1] if _module(cls) not in ("typing", "abc")]
    special = {"__deepcopy__", "__slots__", "__reduce__", "__reduce_ex__", "__getstate__"} - {but}
    return (
        kind.__new__ is object.__new__
        and bool(classes)
        and all(cls.__flags__ & _HEAP_TYPE for cls in classes)
        and not any(special & set(vars(cls)) for cls in classes if cls is not gym.utils.EzPickle)
    )
