"""A private copy of a user's environment, which search steps instead of the real one."""

import contextlib
import functools
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.constants import Constants
from mcts_rl.worlds.snapshots.copying import ATOMS, Copier, are_flat, never_changes
from mcts_rl.worlds.snapshots.engines import Engine, Unsuitable, made_private
from mcts_rl.worlds.snapshots.layers import active_layers, all_layers
from mcts_rl.worlds.snapshots.tables import Tables, size_of
from mcts_rl.worlds.world import Restart

_CONSTRUCTION_NOTES = ("_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs")


class Snapshot(NamedTuple):
    fields: list[dict[str, Any]]  # the attributes of each layer
    changeable: list[tuple[int, str]]  # those, by depth and name, that a restore must copy
    core: Any  # what the engine holds
    is_flat: bool = False  # whether each of `changeable` needs only its own `copy()`

    def equals(self, other: "Snapshot") -> bool:
        return same((self.fields, self.core), (other.fields, other.core))


class Replica:
    """Snapshots copy every attribute of every layer, but for tables and what the engine holds.

    A step may reach the real environment by a way that no copy follows, such as a global in a
    method. Then the replica is `mirrored`: until `finish`, the real layers show its attributes.
    """

    def __init__(self, env: Any, engine: type[Engine], chance: Chance) -> None:
        self.engine = engine(env, chance)
        self._chance = chance
        self._real, self.originals = env, active_layers(env)
        own_base = engine.owns_attributes and self.engine.stand_ins().get(id(self.originals[-1]))
        self.layers = [*map(_blank, self.originals[:-1]), own_base or _blank(self.originals[-1])]
        self._copied = self.layers[:-1] if engine.owns_attributes else self.layers
        self.shared: dict[int, Any] = {}  # by id, what snapshots do not copy
        self.tables = Tables(self.originals)
        self._constants = Constants(all_layers(env))
        self.mirrored = any(id(layer) in self._constants.named for layer in all_layers(env))
        self.real_fields: list[dict[str, Any]] = []
        self._is_lent = False  # whether the real layers show the copy's attributes now

    def read_original(self) -> Snapshot:
        """A snapshot of the real environment."""
        self._unmirror()
        self.real_fields = list(map(vars, self.originals))
        stand_ins = dict(zip(map(id, self.originals), self.layers, strict=True))
        stand_ins |= self.engine.stand_ins()
        for layer in reversed(all_layers(self._real)[:-1]):  # one left out stands for the next
            stand_ins.setdefault(id(layer), stand_ins[id(layer.env)])
        self.env = stand_ins[id(self._real)]
        self.layers[-1] = stand_ins[id(self.originals[-1])]
        self.shared = {id(own): own for own in stand_ins.values()}

        copier = Copier(
            self._constants.stand_ins() | stand_ins | self.tables.still_valid(), self._chance
        )
        copier.named_by_methods = self._constants.named
        if not self.engine.owns_attributes:
            copier.relocate = self.engine.relocate
        fields = [  # from the inside, so that a wrapper's function finds the parts that it names
            {name: self._copy_field(copier, depth, name) for name in list(self.real_fields[depth])}
            for depth in reversed(range(len(self._copied)))
        ][::-1]
        if not self.engine.owns_attributes:
            made_private(fields[-1], self._chance)
        settled = [x for x in copier.copies.values() if never_changes(x)]
        self.shared |= {
            id(x): x for x in (*copier.stand_ins.values(), *settled, self._chance.generator)
        }
        self.shared |= {id(x): x for x in self.tables.parts()}
        core = self.engine.read_original(copier)
        self.shared |= self.engine.kept
        places = self._changeable(fields)
        return Snapshot(
            fields, places, core, are_flat([fields[depth][name] for depth, name in places])
        )

    def _copy_field(self, copier: Copier, depth: int, name: str) -> Any:
        layer = self.originals[depth]
        before = len(copier.copies)
        value = vars(layer)[name]
        if name in _CONSTRUCTION_NOTES:
            return None
        try:
            made = copier.copy(value)
        except Exception as error:
            raise _cannot_copy(layer, name, error) from error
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
            try:
                fields[depth][name] = copier.copy(fields[depth][name])
            except Exception as error:
                raise _cannot_copy(self.layers[depth], name, error) from error
        return copier

    def capture(self) -> Snapshot:
        fields = [layer.__dict__.copy() for layer in self._copied]
        changeable = self._changeable(fields)
        if is_flat := are_flat([fields[depth][name] for depth, name in changeable]):
            for depth, name in changeable:
                fields[depth][name] = fields[depth][name].copy()
        else:
            self._copy_into(fields, changeable)
        return Snapshot(fields, changeable, self.engine.capture(), is_flat)

    def restore(self, snapshot: Snapshot) -> None:
        fields = list(map(dict.copy, snapshot.fields))
        if snapshot.is_flat:
            for depth, name in snapshot.changeable:
                fields[depth][name] = fields[depth][name].copy()
        else:
            self._copy_into(fields, snapshot.changeable)
        for depth, layer in enumerate(self._copied):
            layer.__dict__ = fields[depth]
        self.engine.restore(snapshot.core)
        if self.mirrored:
            self._is_lent = True
            for original, layer in zip(self.originals, self.layers, strict=True):
                original.__dict__ = vars(layer)

    def _unmirror(self) -> None:
        if self._is_lent:
            for original, fields in zip(self.originals, self.real_fields, strict=True):
                original.__dict__ = fields
            self._is_lent = False

    def finish(self) -> None:
        """Leave the real environment as it was."""
        self._unmirror()
        self.engine.finish()
        self._constants.held()

    def held(self) -> bool:
        """Whether all that snapshots leave out has stayed as it was. If not, they now hold it."""
        return self.tables.held() & self.engine.held() & self._constants.held()

    @contextlib.contextmanager
    def watching_original(self) -> Iterator[None]:
        """If anything uses the real layers meanwhile, stop it, and be `mirrored` from then on."""
        watched = [] if self.mirrored or self.engine.reads_original else self.originals
        kinds = list(map(type, watched))
        token = _is_watching.set(True)
        try:
            for layer, kind in zip(watched, kinds, strict=True):
                with contextlib.suppress(TypeError):
                    object.__setattr__(layer, "__class__", _watched(kind))
            yield
        except _Reached:
            self.mirrored = True
            raise Restart from None
        finally:
            _is_watching.reset(token)
            for layer, kind in zip(watched, kinds, strict=True):
                object.__setattr__(layer, "__class__", getattr(kind, "_unwatched", kind))

    def snapshot_bytes(self) -> int:
        fields = [layer.__dict__.copy() for layer in self._copied]
        copies = self._copy_into(fields, self._changeable(fields)).copies.values()
        texts = [x for own in fields for x in own.values() if type(x) in (str, bytes)]
        return sum(map(size_of, (*fields, *copies, *texts))) + self.engine.state_bytes() + 512


class _Reached(BaseException):
    """An environment's own `except` must not swallow this."""


_is_watching = ContextVar("is_watching", default=False)  # other threads may use the real layers


@functools.cache
def _watched(kind: type) -> type:
    def get(layer: Any, name: str) -> Any:
        if _is_watching.get() and name != "__class__":
            raise _Reached
        return kind.__getattribute__(layer, name)  # type: ignore[call-arg]

    members = {"__getattribute__": get, "__slots__": (), "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members | {"_unwatched": getattr(kind, "_unwatched", kind)})


def _cannot_copy(layer: Any, name: str, error: Exception) -> Unsuitable:
    return Unsuitable(f"{type(layer).__name__}.{name} cannot be copied ({error})")


def _blank(layer: Any) -> Any:
    """An empty instance of the layer's class, with no `__del__` to close the original's things."""
    kind = type(layer)
    if any(vars(base).get("__slots__") for base in kind.__mro__):
        raise Unsuitable(f"{kind.__name__} keeps state outside its __dict__")
    if hasattr(kind, "__del__"):
        kind = type(kind.__name__, (kind,), {"__del__": lambda _: None})
    return object.__new__(kind)
