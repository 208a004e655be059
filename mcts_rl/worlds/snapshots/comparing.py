"""Whether two copies hold the same state, and a key that is equal exactly when they do."""

import collections
import functools
import itertools
import pickle
import types
from collections.abc import Container, Hashable
from typing import Any, cast

import gymnasium as gym
import numpy as np

from mcts_rl.worlds.snapshots.chance import is_generator
from mcts_rl.worlds.snapshots.copying import ATOMS, is_constant, is_plain
from mcts_rl.worlds.snapshots.functions import own_state, variables_of


@functools.cache
def _is_not_state(kind: Any) -> bool:
    return is_generator(kind) or issubclass(kind, gym.Space)


def same(first: Any, second: Any, seen: set[tuple[int, int]] | None = None) -> bool:
    """Whether two copies hold the same state. When in doubt, they do not."""
    kind: Any = type(first)
    if first is second:
        return True
    if kind is not type(second):
        return False
    if kind in ATOMS:
        return bool(first == second or (first != first and second != second))
    if kind is np.ndarray and not first.dtype.hasobject:
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    seen = set() if seen is None else seen
    if (id(first), id(second)) in seen:
        return True
    seen.add((id(first), id(second)))

    if kind is types.FunctionType:
        names = own_state(first).keys() | own_state(second).keys()
        states = ({name: variables_of(x).get(name) for name in names} for x in (first, second))
        return first.__code__ is second.__code__ and same(next(states), next(states), seen)
    if kind is itertools.count:
        return repr(first) == repr(second)
    if hasattr(kind, "get_buffer") and kind.__name__ == "Surface":
        return first.get_buffer().raw == second.get_buffer().raw
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(
            same(item, second[key], seen) for key, item in first.items()
        )
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and same(first.tolist(), second.tolist())
    if isinstance(first, list | tuple | collections.deque):
        pairs = zip(first, second, strict=False)
        return len(first) == len(second) and all(same(a, b, seen) for a, b in pairs)
    if is_plain(cast(Any, kind)):
        return same(vars(first), vars(second), seen)
    try:
        if hasattr(kind, "__array__"):  # a data frame or a tensor
            return same(np.asarray(first), np.asarray(second))
        return bool(first == second)
    except Exception:
        return False


def frozen(value: Any, shared: Container[int], seen: dict[int, int]) -> Hashable:
    """`value` as nested tuples. Objects in `shared` count by identity; `seen` starts empty."""
    kind: Any = type(value)
    if kind in ATOMS:
        return value
    if _is_not_state(kind):
        return None
    if id(value) in shared or is_constant(kind):
        return id(value)
    if kind is types.FunctionType and id(value) not in seen:
        seen[id(value)] = len(seen)
        return value.__code__, frozen(tuple(own_state(value).values()), shared, seen)
    if kind is itertools.count:
        return repr(value)
    if isinstance(value, types.FunctionType | types.MethodType | types.BuiltinFunctionType):
        return getattr(value, "__code__", value.__name__)
    if isinstance(value, tuple):
        return tuple([frozen(item, shared, seen) for item in value])
    if id(value) in seen:
        return "again", seen[id(value)]
    seen[id(value)] = len(seen)
    if isinstance(value, np.ndarray):
        parts = tuple(value.flat) if value.dtype.hasobject else value.tobytes()
        return value.shape, frozen(parts, shared, seen)
    if isinstance(value, dict):
        return frozen(tuple(value.items()), shared, seen)
    if isinstance(value, list | collections.deque):
        return frozen(tuple(value), shared, seen)
    if isinstance(value, set):
        return frozenset(frozen(item, shared, seen) for item in value)
    if is_plain(kind):
        return kind, frozen(vars(value), shared, seen)
    try:
        return pickle.dumps(value)
    except Exception:
        return object()  # equal to nothing
