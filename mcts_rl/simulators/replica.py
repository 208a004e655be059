"""A private copy of a user's environment, which search steps instead of the real one."""

import sys
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym

from mcts_rl.errors import EnvError
from mcts_rl.simulators.chance import Chance
from mcts_rl.simulators.copying import Copier, same
from mcts_rl.simulators.layers import active_layers, all_layers

Snapshot: TypeAlias = list[dict[str, Any]]
"""The attributes of each layer."""

_TABLE_OBJECTS, _TABLE_BYTES = 32, 4096  # an attribute past either size is worth sharing


class _Table(NamedTuple):
    original: Any
    copy: Any
    parts: dict[int, Any]  # the copy of each object within, by the id of its original


class Replica:
    """Snapshots copy every attribute of every layer, except for tables.

    A table is a large attribute that stepping has never been seen to change, such as a map. All
    snapshots share one private copy of it, and `tables_held` checks that this was right.
    """

    def __init__(self, env: gym.Env[Any, Any], chance: Chance) -> None:
        self._chance, self._originals = chance, active_layers(env)
        self._layers = [object.__new__(type(layer)) for layer in self._originals]
        self.env: gym.Env[Any, Any] = self._layers[0]
        self._layer_for: dict[int, Any] = {}  # a wrapper that is left out stands for the next
        copies = dict(zip(map(id, self._originals), self._layers, strict=True))
        for layer in reversed(all_layers(env)):
            own = id(layer) in copies
            self._layer_for[id(layer)] = (
                copies[id(layer)] if own else self._layer_for[id(layer.env)]
            )
        self._tables: dict[tuple[int, str], _Table] = {}
        self._not_tables: set[tuple[int, str]] = set()
        self._shared: dict[int, Any] = {}

    def read_original(self) -> Snapshot:
        """A snapshot of the real environment."""
        stand_ins = dict(self._layer_for)
        for (depth, name), table in list(self._tables.items()):
            present = vars(self._originals[depth]).get(name)
            if present is table.original and _equal(present, table.copy):
                stand_ins |= table.parts
            else:
                del self._tables[depth, name]
        copier = Copier(stand_ins, self._chance)
        snapshot = [
            {name: self._copy_field(copier, depth, name) for name in list(vars(layer))}
            for depth, layer in enumerate(self._originals)
        ]
        snapshot[-1]["_np_random"] = self._chance.generator
        if snapshot[-1].get("render_mode") == "human":
            snapshot[-1]["render_mode"] = None
        parts = (part for table in self._tables.values() for part in table.parts.values())
        self._shared = {id(part): part for part in (*self._layers, *parts)}
        return snapshot

    def _copy_field(self, copier: Copier, depth: int, name: str) -> Any:
        layer, before = self._originals[depth], len(copier.copies)
        value = vars(layer)[name]
        if name in ("_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs"):
            return None  # Gymnasium's notes on how the layer was made
        try:
            made = copier.copy(value)
        except Exception as error:
            raise EnvError(
                f"cannot copy {type(layer).__name__}.{name}, a {type(value).__name__} ({error}); "
                "keep the state that a step changes in plain Python or NumPy values"
            ) from error
        added = len(copier.copies) - before
        large = added > _TABLE_OBJECTS or (added and sys.getsizeof(made) > _TABLE_BYTES)
        if large and (depth, name) not in self._not_tables and _equal(value, made):
            parts = dict(list(copier.copies.items())[before:])
            self._tables[depth, name] = _Table(value, made, parts)
        return made

    def tables_held(self) -> bool:
        """Whether no table has changed. One that has is copied from now on."""
        changed = [key for key, table in self._tables.items() if not _equal(*table[:2])]
        for key in changed:
            self._not_tables.add(key)
            del self._tables[key]
        return not changed

    def capture(self) -> Snapshot:
        copier = Copier(self._shared, self._chance, owned=True)
        return [copier.fields(vars(layer)) for layer in self._layers]

    def restore(self, snapshot: Snapshot) -> None:
        copier = Copier(self._shared, self._chance, owned=True)
        for layer, fields in zip(self._layers, snapshot, strict=True):
            layer.__dict__ = copier.fields(fields)

    def snapshot_bytes(self) -> int:
        copier = Copier(self._shared, self._chance, owned=True)
        snapshot = [copier.fields(vars(layer)) for layer in self._layers]
        return sum(map(sys.getsizeof, (*snapshot, *copier.copies.values()))) + 256


def _equal(original: Any, copy: Any) -> bool:
    if type(original) in (dict, list):
        try:
            if original == copy:  # far quicker than `same`, where it works
                return True
        except (ValueError, RecursionError):
            pass
    return same(original, copy)
