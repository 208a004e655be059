"""A private copy of a user's environment, which search steps instead of the real one."""

import sys
from typing import Any, NamedTuple

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.copying import ATOMS, Copier, never_changes
from mcts_rl.worlds.snapshots.engines import Engine, Unsuitable, made_private
from mcts_rl.worlds.snapshots.layers import active_layers, all_layers
from mcts_rl.worlds.snapshots.tables import Tables

_CONSTRUCTION_NOTES = ("_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs")


class Snapshot(NamedTuple):
    fields: list[dict[str, Any]]  # the attributes of each layer
    changeable: list[tuple[int, str]]  # those, by depth and name, that a restore must copy
    core: Any  # what the engine holds

    def equals(self, other: "Snapshot") -> bool:
        return same((self.fields, self.core), (other.fields, other.core))


class Replica:
    """Snapshots copy every attribute of every layer, but for tables and what the engine holds."""

    def __init__(self, env: Any, engine: type[Engine], chance: Chance) -> None:
        self.engine, self._chance = engine(env, chance), chance
        self._real, self.originals = env, active_layers(env)
        own_base = engine.owns_attributes and self.engine.stand_ins().get(id(self.originals[-1]))
        self.layers = [*map(_blank, self.originals[:-1]), own_base or _blank(self.originals[-1])]
        self._copied = self.layers[:-1] if engine.owns_attributes else self.layers
        self.shared: dict[int, Any] = {}  # by id, what snapshots do not copy
        self.tables = Tables(self.originals)

    def read_original(self, last_action: Any = None) -> Snapshot:
        """A snapshot of the real environment."""
        stand_ins = dict(zip(map(id, self.originals), self.layers, strict=True))
        stand_ins |= self.engine.stand_ins()
        for layer in reversed(all_layers(self._real)[:-1]):  # one left out stands for the next
            stand_ins.setdefault(id(layer), stand_ins[id(layer.env)])
        self.env = stand_ins[id(self._real)]
        self.layers[-1] = stand_ins[id(self.originals[-1])]
        self.shared = {id(own): own for own in stand_ins.values()}

        copier = Copier(stand_ins | self.tables.still_valid(), self._chance)
        fields = [
            {name: self._copy_field(copier, depth, name) for name in list(vars(layer))}
            for depth, layer in enumerate(self.originals[: len(self._copied)])
        ]
        if not self.engine.owns_attributes:
            made_private(fields[-1], self._chance)
        settled = [x for x in copier.copies.values() if never_changes(x)]
        self.shared |= {id(x): x for x in (*self.tables.parts(), *settled, self._chance.generator)}
        core = self.engine.read_original(copier, last_action)
        return Snapshot(fields, self._changeable(fields), core)

    def _copy_field(self, copier: Copier, depth: int, name: str) -> Any:
        layer, before = self.originals[depth], len(copier.copies)
        value = vars(layer)[name]
        if name in _CONSTRUCTION_NOTES:
            return None
        try:
            made = copier.copy(value)
        except Exception as error:
            raise Unsuitable(f"{type(layer).__name__}.{name} cannot be copied ({error})") from error
        if len(copier.copies) > before:
            self.tables.offer(depth, name, made, dict(list(copier.copies.items())[before:]))
        return made

    def _changeable(self, fields: list[dict[str, Any]]) -> list[tuple[int, str]]:
        shared = self.shared
        return [
            (depth, name)
            for depth, attributes in enumerate(fields)
            for name, value in attributes.items()
            if type(value) not in ATOMS and id(value) not in shared
        ]

    def _copy_into(self, fields: list[dict[str, Any]], places: list[tuple[int, str]]) -> Copier:
        copier = Copier(self.shared, self._chance, owned=True)
        for depth, name in places:
            fields[depth][name] = copier.copy(fields[depth][name])
        return copier

    def capture(self) -> Snapshot:
        fields = [layer.__dict__.copy() for layer in self._copied]
        if changeable := self._changeable(fields):
            self._copy_into(fields, changeable)
        return Snapshot(fields, changeable, self.engine.capture())

    def restore(self, snapshot: Snapshot) -> None:
        fields = list(map(dict.copy, snapshot.fields))
        if snapshot.changeable:
            self._copy_into(fields, snapshot.changeable)
        for layer, attributes in zip(self._copied, fields, strict=True):
            layer.__dict__ = attributes
        self.engine.restore(snapshot.core)

    def snapshot_bytes(self) -> int:
        fields = [layer.__dict__.copy() for layer in self._copied]
        copies = self._copy_into(fields, self._changeable(fields)).copies.values()
        return sum(map(sys.getsizeof, (*fields, *copies))) + self.engine.state_bytes() + 512


def _blank(layer: Any) -> Any:
    """An empty instance of the layer's class, whose end closes nothing of the original's."""
    kind = type(layer)
    if any(vars(base).get("__slots__") for base in kind.__mro__):
        raise Unsuitable(f"{kind.__name__} keeps state outside its __dict__")
    if hasattr(kind, "__del__"):
        kind = type(kind.__name__, (kind,), {"__del__": lambda _: None})
    return object.__new__(kind)
