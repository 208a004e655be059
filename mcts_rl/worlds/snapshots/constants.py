"""Objects that an environment holds and its methods also name, such as `GOLD = Tile()`.

A test such as `tile is GOLD` would fail on a copy, so the private copy holds the object itself.
If a step changes it after all, it is put back, and copied from then on.
"""

from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.worlds.snapshots.chance import parts_of
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.copying import ATOMS, is_plain, never_changes
from mcts_rl.worlds.snapshots.functions import is_users, methods_of, reached

_CONTAINERS = dict, list, set, tuple, np.ndarray


def _named_by(kinds: set[type]) -> dict[int, Any]:
    """By id, what the user's classes hold or name, and what the classes that they name do."""
    named: dict[int, Any] = {}
    waiting = list(kinds)
    while waiting:
        for base in filter(is_users, waiting.pop().__mro__):
            reach = (x for method in methods_of(base) for x in reached(method))
            for value in (*vars(base).values(), *reach):
                if id(value) not in named:
                    named[id(value)] = value
                    waiting += [value] if isinstance(value, type) else []
    return named


class Constants:
    def __init__(self, layers: list[Any]) -> None:
        own = set(map(id, layers))

        def is_leaf(part: Any) -> bool:
            is_open = isinstance(part, dict | list | set | tuple) or is_users(type(part))
            return id(part) in own or not is_open

        users = [vars(layer) for layer in layers if is_users(type(layer))]
        held = {id(x): x for x in parts_of(users, is_leaf) if id(x) not in own}
        kinds = {type(x) for x in (*layers, *held.values())}
        self.named = _named_by(kinds)
        roots = [x for x in self.named.values() if not is_leaf(x)]
        self._objects = {
            id(x): (x, dict[str, Any]())
            for x in parts_of(roots, is_leaf)
            if id(x) in held and is_users(type(x)) and _can_be_watched(x)
        }

    def stand_ins(self) -> dict[int, Any]:
        """Called for each plan, as real steps may change them."""
        self._objects = {key: (x, _saved(_fields(x))) for key, (x, _) in self._objects.items()}
        return {key: x for key, (x, _) in self._objects.items()}

    def held(self) -> bool:
        changed = [key for key, (x, was) in self._objects.items() if not same(_fields(x), was)]
        for thing, saved in map(self._objects.pop, changed):
            thing.__dict__ = saved
        return not changed


def _can_be_watched(thing: Any) -> bool:
    """Whether any change to it would show in `_saved`."""

    def is_simple(part: Any) -> bool:
        kind: Any = type(part)
        is_frozen = getattr(getattr(kind, "__dataclass_params__", None), "frozen", False)
        is_instance = is_users(kind) and (is_plain(kind) or is_frozen)
        return is_instance or kind in _CONTAINERS or kind in ATOMS or never_changes(part)

    parts = (thing, *parts_of(thing, lambda x: never_changes(x) or not is_simple(x)))
    return all(is_simple(part) and not isinstance(part, gym.Env) for part in parts)


def _fields(thing: Any) -> dict[str, Any]:
    return getattr(thing, "__dict__", {})


def _saved(value: Any) -> Any:
    """A copy of the containers, down to other objects."""
    if type(value) is dict:
        return {key: _saved(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_saved, value))
    return value.copy() if type(value) in (set, np.ndarray) else value
