"""Recognising a state that has been met before.

The observation will not do: it may hide a counter or an inventory. The whole state will not do
either, as it holds attributes that no step reads, such as the last action. So a key is the state
without those. They are deleted from the private copy after every step, and a step that turns out to
read one raises `Needed`. A wrong merge is therefore never silent.
"""

from collections.abc import Hashable
from typing import Any

from mcts_rl.worlds.snapshots.comparing import frozen
from mcts_rl.worlds.snapshots.copying import ATOMS
from mcts_rl.worlds.snapshots.layers import simple_clocks
from mcts_rl.worlds.snapshots.replica import Replica


class Needed(BaseException):
    """A step read a deleted attribute. An environment's own `except` must not swallow this."""


class _Guard:
    """Stands in a class for an attribute, and is reached only while the instance lacks it."""

    def __init__(self, unread: set[tuple[int, str]], depth: int, name: str) -> None:
        self._unread, self._place = unread, (depth, name)

    def __get__(self, instance: Any, owner: Any) -> Any:
        self._unread.discard(self._place)
        delattr(owner, self._place[1])
        raise Needed


class StateKeys:
    """`varying` lists the attributes, by depth and name, that were seen to change."""

    def __init__(self, replica: Replica, varying: set[tuple[int, str]]) -> None:
        self._replica = replica
        self._clocks = simple_clocks(replica.originals)
        self._unread = {place for place in varying if place[0] not in self._clocks}
        self._layers = replica.layers[:-1] if replica.engine.owns_attributes else replica.layers
        self._classes = [type(layer) for layer in self._layers]
        self._guarded = list(self._classes)
        for depth in {depth for depth, _ in self._unread}:
            names = [name for place, name in self._unread if place == depth]
            guards = {name: _Guard(self._unread, depth, name) for name in names}
            kind = self._classes[depth]
            self._guarded[depth] = type(kind.__name__, (kind,), guards)

    def guard(self, on: bool) -> None:
        for layer, kind in zip(self._layers, self._guarded if on else self._classes, strict=True):
            layer.__class__ = kind

    def steps_left(self) -> int | None:
        """The steps before the real time limit. Keys leave out the time, and search counts it."""
        clocks = (self._replica.real_fields[depth] for depth in self._clocks)
        left = (x["_max_episode_steps"] - (x["_elapsed_steps"] or 0) for x in clocks)
        return min(left, default=None)

    def strip(self) -> None:
        """Take from the private copy what is no part of its key."""
        for depth, name in self._unread:
            vars(self._layers[depth]).pop(name, None)
        for depth in self._clocks:
            self._layers[depth]._elapsed_steps = 0

    def key(self) -> Hashable:
        shared = self._replica.shared
        seen = dict[int, int]()
        parts: list[Any] = [frozen(self._replica.engine.capture(), shared, seen)]
        for layer in self._layers:
            fields = vars(layer)
            parts += fields
            parts += [v if type(v) in ATOMS else frozen(v, shared, seen) for v in fields.values()]
        return tuple(parts)
