"""Snapshots of environments that hold a Box2D world."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any, cast

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import ATOMS, Copier, is_plain
from mcts_rl.worlds.snapshots.engines import Engine, Unsuitable

_HOOKS = "contactListener", "contactFilter", "destructionListener"


def worlds_in(env: Any) -> list[Any]:
    """The Box2D worlds that `env` holds, itself or through one plain object."""
    if (box2d := sys.modules.get("Box2D")) is None:
        return []
    holders = [x for x in vars(env).values() if is_plain(cast(Any, type(x)))]
    held = [x for holder in (env, *holders) for x in getattr(holder, "__dict__", {}).values()]
    return list({id(x): x for x in held if issubclass(type(x), box2d.b2World)}.values())


class Box2DEngine(Engine):
    """It builds a private world from the real one for each plan.

    The attributes that Python code has hung on bodies, joints and callbacks are saved too.
    """

    name, has_keys, is_exact = "box2d", False, False
    shares = True  # definitions of fixtures, which a reset may change

    def __init__(self, env: Any, chance: Chance) -> None:
        super().__init__(env, chance)
        self._module = importlib.import_module("mcts_rl.worlds.snapshots.box2d_world")
        self._box2d = sys.modules["Box2D"]

    def stand_ins(self) -> dict[int, Any]:
        self._reals = worlds_in(self._original)
        self._waiting = list[tuple[Any, Any]]()
        self._worlds = [self._module.PrivateWorld(world) for world in self._reals]
        self._copies = {key: x for world in self._worlds for key, x in world.copies.items()}
        self._copies |= dict(zip(map(self._module.address, self._reals), self._worlds, strict=True))
        return {}

    def relocate(self, view: Any) -> Any:
        box2d = self._box2d
        if not hasattr(type(view), "thisown"):
            return super().relocate(view)
        if type(view).__name__.endswith(("Def", "Shape")):
            return view
        made = self._copies.get(self._module.address(view))
        if made is None and type(view).__module__ != box2d.b2World.__module__:  # a callback
            kind: Any = type(view)
            made = self._copies[self._module.address(view)] = kind.__new__(kind)
            base = next(x for x in kind.__mro__ if x.__module__ == box2d.b2World.__module__)
            base.__init__(made)
        if made is not None:
            self._waiting.append((view, made))
        return made

    def read_original(self, copier: Copier) -> Any:
        for real, world in zip(self._reals, self._worlds, strict=True):
            for name in _HOOKS:
                with contextlib.suppress(AttributeError):
                    if hook := getattr(real, name):
                        setattr(world, name, copier.copy(hook))
            for thing in _things_in(real):
                if (data := thing.userData) is not None:
                    self._copies[self._module.address(thing)].userData = copier.copy(data)
                    if type(data) not in ATOMS and not hasattr(type(data), "thisown"):
                        if not is_plain(data.__class__):
                            raise Unsuitable(f"a {type(data).__name__} in userData may change")
                        self._waiting.append((None, copier.copy(data)))
        holders = {}
        for original, made in self._waiting:  # it grows meanwhile
            if original is not None and (fields := _fields_of(original)):
                vars(made).update(copier.fields(fields))
            if not any(made is world for world in self._worlds):
                holders[id(made)] = made
        self._holders = list(holders.values())
        self._shared = {id(own): own for own in copier.stand_ins.values()} | holders
        self.kept = holders
        return [(x, x.start) for x in self._worlds], self._capture_fields()

    def _capture_fields(self) -> list[tuple[Any, dict[str, Any]]]:
        holders = self._holders + [body for world in self._worlds for body in world.made]
        return self._copied([(holder, _fields_of(holder)) for holder in holders])

    def _copied(self, held: list[tuple[Any, dict[str, Any]]]) -> list[tuple[Any, dict[str, Any]]]:
        copier = Copier(self._shared, self._chance, owned=True)
        return [(holder, copier.fields(fields)) for holder, fields in held]

    def capture(self) -> Any:
        return [(world, world.save()) for world in self._worlds], self._capture_fields()

    def restore(self, state: Any) -> None:
        for world, saved in state[0]:
            world.restore(saved)
        for holder, fields in self._copied(state[1]):
            own = vars(holder)
            for name in own.keys() - fields.keys() - {"this"}:
                del own[name]
            own.update(fields)

    def held(self) -> bool:
        for world in self._worlds:
            world.check()
        return True

    def state_bytes(self) -> int:
        return 1024 * (1 + len(self._holders))


def _fields_of(holder: Any) -> dict[str, Any]:
    return {x: value for x, value in vars(holder).items() if x != "this" and "__" not in x}


def _things_in(world: Any) -> Iterator[Any]:
    yield from world.joints
    for body in world.bodies:
        yield from (body, *body.fixtures)
