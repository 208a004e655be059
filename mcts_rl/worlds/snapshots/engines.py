"""Ways to save and restore the innermost environment, where copying its attributes will not do."""

import copy
import sys
from typing import Any

from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.layers import all_layers


class Unsuitable(Exception):
    """This way of taking snapshots does not work here. The message says why."""


class Engine:
    """The general way, in which all state is in attributes. Subclasses hold what is not."""

    name = "copy"
    owns_attributes = False  # whether snapshots leave the environment's attributes to it
    has_keys = True  # whether equal states can be recognised
    shares = False  # whether the private copy works on something of the original's

    def __init__(self, env: Any, chance: Chance) -> None:
        self._original, self._chance = all_layers(env)[-1], chance

    def stand_ins(self) -> dict[int, Any]:
        """Private objects that take the place of the original's, by the original's id."""
        return {}

    def read_original(self, copier: Copier, action: Any) -> Any:
        """The original's state. `action` is the one it most likely took last, if that is known."""

    def capture(self) -> Any:
        """The private copy's state."""

    def restore(self, state: Any) -> None:
        pass

    def finish(self) -> None:
        """Called when a search ends."""

    def state_bytes(self) -> int:
        return 0


class Hook(Engine):
    """The user's own `get_state` and `set_state`, on a copy of the environment.

    The copy shares any attribute that cannot be copied, such as a handle to a simulator. The
    original then gets its state back when the search ends.
    """

    name, owns_attributes = "hook", True

    def __init__(self, env: Any, chance: Chance) -> None:
        super().__init__(env, chance)
        self._owner = hook_owner(env)
        self._borrowed: list[Any] = []
        self._rewinds: bool | None = None  # whether set_state brings old random numbers back

    def read_original(self, copier: Copier, action: Any) -> Any:
        self._base, self._hooked = copier.copy(self._original), copier.copy(self._owner)
        self._shared = {id(layer): layer for layer in copier.stand_ins.values()}
        state = self._owner.get_state()
        for value in vars(self._original).values():
            try:
                Copier(copier.stand_ins, self._chance).copy(value)
            except Exception:
                copier.stand_ins[id(value)] = self._shared[id(value)] = value
                self._borrowed, self.shares = [_copied(state, copy.deepcopy)], True
        self._base.__dict__ = made_private(copier.fields(vars(self._original)), self._chance)
        return _copied(state, copier.copy)

    def _copier(self) -> Copier:
        return Copier(self._shared, self._chance, owned=True)

    def capture(self) -> Any:
        return _copied(self._hooked.get_state(), self._copier().copy)

    def restore(self, state: Any) -> None:
        state, chance = _copied(state, self._copier().copy), self._chance
        if self._rewinds is None:
            before = chance.mark()
            self._hooked.set_state(_copied(state, self._copier().copy))
            self._rewinds = self._lend() or chance.mark() != before
            self.has_keys = not self._rewinds
            chance.reseed()
        fresh = int(chance.generator.integers(2**63)) if self._rewinds else None
        self._hooked.set_state(state)
        if fresh is not None:
            chance.seed(fresh)
            self._lend()

    def _lend(self) -> bool:
        """Whether `set_state` had put in generators of its own."""
        replaced = self._chance.lend_to(self._base)
        return (not self.shares and self._chance.reseed_within(self._base)) or bool(replaced)

    def finish(self) -> None:
        while self._borrowed:
            self._owner.set_state(self._borrowed.pop())

    def state_bytes(self) -> int:
        copier = self._copier()
        state = _copied(self._hooked.get_state(), copier.copy)
        return sum(map(sys.getsizeof, (state, *copier.copies.values())))


def hook_owner(env: Any) -> Any:
    """The outermost layer that has both `get_state` and `set_state`, or None."""
    hooked = (x for x in all_layers(env) if hasattr(type(x), "get_state"))
    return next((layer for layer in hooked if hasattr(type(layer), "set_state")), None)


def _copied(state: Any, duplicate: Any) -> Any:
    """A state that cannot be copied, such as a simulator's token, is trusted not to change."""
    try:
        return duplicate(state)
    except Exception:
        return state


def made_private(fields: dict[str, Any], chance: Chance) -> dict[str, Any]:
    """The attributes of an innermost environment, with fresh chance and no window."""
    fields["_np_random"] = chance.generator
    if fields.get("render_mode") == "human":
        fields["render_mode"] = None
    return fields
