"""Ways to save and restore the innermost environment, where copying its attributes will not do."""

import array
import copy
import sys
from typing import Any

import numpy as np

from mcts_rl.worlds.snapshots.chance import Chance, parts_of
from mcts_rl.worlds.snapshots.comparing import same
from mcts_rl.worlds.snapshots.copying import ATOMS, Copier
from mcts_rl.worlds.snapshots.layers import all_layers, descends_from, has_method


class Unsuitable(Exception):
    """This way of taking snapshots does not work here. The message says why."""


class Engine:
    """The general way, in which all state is in attributes. Subclasses hold what is not."""

    name = "copy"
    owns_attributes = False  # whether snapshots leave the environment's attributes to it
    has_keys = True  # whether equal states can be recognised
    shares = False  # whether the private copy works on something of the original's
    reads_original = False  # whether restoring does
    is_exact = True  # whether a restored state goes on just as the stored one would have
    kept: dict[int, Any] = {}  # by id, objects of the copy that it restores in place
    holds_action = False  # whether the state includes the last action, which cannot be read

    def __init__(self, env: Any, chance: Chance) -> None:
        self._layers, self._chance = all_layers(env), chance
        self._original = self._layers[-1]

    def stand_ins(self) -> dict[int, Any]:
        """Private objects that take the place of the original's, by the original's id."""
        return {}

    def relocate(self, view: Any) -> Any:
        """The private copy's own `view` of memory that the engine holds, or None if it is none."""
        if isinstance(view, np.ndarray) and is_foreign(view):
            for owner in parts_of(list(map(vars, self._layers)), lambda x: bool(buffers_of(x))):
                if any(np.may_share_memory(view, own) for own in buffers_of(owner).values()):
                    name = type(owner).__name__
                    raise TypeError(
                        f"it is a view into a {name}; take that view afresh at each step"
                    )
        return None

    def read_original(self, copier: Copier) -> Any:
        """The original's state."""

    def held(self) -> bool:
        """Whether its snapshots held all that changed. If not, later ones hold the rest too."""
        return True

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
        self._is_borrowed = False  # whether the original has yet to get its state back
        self._missed: list[str] = []  # attributes that steps change and set_state does not restore
        self._root: Any = None
        self._rewinds: bool | None = None  # whether set_state brings old random numbers back

    def read_original(self, copier: Copier) -> Any:
        self._base, self._hooked = copier.copy(self._original), copier.copy(self._owner)
        self._shared = {id(layer): layer for layer in copier.stand_ins.values()}
        try:
            state = self._owner.get_state()
        except Exception as error:
            raise Unsuitable(f"get_state failed ({error!r})") from error
        checker = Copier(copier.stand_ins, self._chance)
        spare = {}
        for name, value in vars(self._original).items():
            try:
                spare[name] = checker.copy(value)
            except Exception:
                copier.stand_ins[id(value)] = self._shared[id(value)] = value
                self._real_state = _copied(state, copy.deepcopy)
                self.shares = True
        self._base.__dict__ = made_private(copier.fields(vars(self._original)), self._chance)
        fields = vars(self._base)
        self._at_root = {name: x for name, x in spare.items() if same(x, fields[name])}
        self._root = _copied(state, copier.copy), self._copy_missed(fields)
        return self._root

    def _copy_missed(self, fields: dict[str, Any]) -> dict[str, Any]:
        if not self._missed:
            return {}
        return self._copier().fields(
            {name: fields[name] for name in self._missed if name in fields}
        )

    def held(self) -> bool:
        """Look for attributes that `set_state` does not restore, and copy them from now on."""
        if self._root is None:
            return True
        self.restore(self._root)
        fields, at_root = vars(self._base), self._at_root.items()
        missed = [x for x, was in at_root if x not in self._missed and not same(was, fields.get(x))]
        self._missed += missed
        return not missed

    def _copier(self) -> Copier:
        return Copier(self._shared, self._chance, owned=True)

    def capture(self) -> Any:
        return self._own_copy(self._hooked.get_state()), self._copy_missed(vars(self._base))

    def _own_copy(self, state: Any) -> Any:
        kind = type(state)
        if kind in ATOMS or (kind is tuple and ATOMS.issuperset(map(type, state))):
            return state
        return _copied(state, self._copier().copy)

    def restore(self, state: Any) -> None:
        self._is_borrowed = self.shares
        try:
            self._set_state(state[0])
        except (TypeError, ValueError, LookupError) as error:
            raise Unsuitable(f"set_state does not take what get_state gave ({error!r})") from error
        if state[1]:
            vars(self._base).update(self._copy_missed(state[1]))

    def _set_state(self, state: Any) -> None:
        state, chance = self._own_copy(state), self._chance
        if self._rewinds is None:
            before = chance.mark()
            self._hooked.set_state(self._own_copy(state))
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
        if self._is_borrowed:
            self._is_borrowed = False
            self._owner.set_state(_copied(self._real_state, copy.deepcopy))

    def state_bytes(self) -> int:
        copier = self._copier()
        state = _copied(self._hooked.get_state(), copier.copy)
        return sum(map(sys.getsizeof, (state, *copier.copies.values())))


def hook_owner(env: Any) -> Any:
    """The outermost layer that has both `get_state` and `set_state`, or None."""
    hooked = (layer for layer in all_layers(env) if has_method(layer, "get_state", 0))
    return next((layer for layer in hooked if has_method(layer, "set_state", 1)), None)


def is_foreign(view: Any) -> bool:
    """Whether its memory belongs to something other than an array."""
    while isinstance(view, np.ndarray):
        view = view.base
    return view is not None


def buffers_of(owner: Any) -> dict[str, Any]:
    """By name, the arrays over an object's own memory."""
    kind = type(owner)
    if kind.__name__ in ("MjData", "MjModel", "MjOption"):
        found = {x: getattr(owner, x) for x in dir(owner) if not x.startswith("_")}
        return {name: x for name, x in found.items() if isinstance(x, np.ndarray) and x.size}
    if descends_from(owner, "torch", "Tensor") and owner.device.type == "cpu":
        return {"": owner.detach().numpy()}
    return {"": np.frombuffer(owner, np.uint8)} if kind in (bytearray, array.array) else {}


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
