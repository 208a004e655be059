"""The `Simulator` over a private copy of a Gymnasium environment."""

import collections
import math
import pickle
import struct
import time
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record
from mcts_rl.search.protocols import ENDED, PythonSimulator
from mcts_rl.search.tree import SEEN
from mcts_rl.worlds.actions import Actions, actions_of
from mcts_rl.worlds.episode import PLAIN_NUMBERS, TURN_KEYS, Turns, finite_reward, unknown_mover
from mcts_rl.worlds.masks import find_mask, has_mask_method
from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.hidden import hidden_state
from mcts_rl.worlds.snapshots.keys import StateKeys
from mcts_rl.worlds.snapshots.layers import active_layers, all_layers, check_running
from mcts_rl.worlds.snapshots.replica import Replica, Snapshot
from mcts_rl.worlds.world import Restart

# `struct` fills a SEEN record several times as fast as NumPy does.
_POINT = SEEN["point"].shape[0]
_pack_keys = struct.Struct("=qq").pack_into
_pack_one = struct.Struct(f"=qqf{4 * (_POINT - 1)}xi").pack_into


class View(NamedTuple):
    """What the player to move is shown."""

    observation: Any
    legal: Sequence[int]
    mover: int | None  # as the environment numbers them, if it does
    round: Any = None  # where moves are simultaneous, how far the choosing has got


class Stored(NamedTuple):
    snapshot: Snapshot
    view: View


class EnvSimulator(PythonSimulator):
    replica: Replica
    keys: StateKeys
    deterministic: bool  # as far as is known
    known_turns = 1, True  # the players, and whether at zero sum, before any step
    is_simultaneous = False
    particles: Any = ()  # if there are any, each simulation starts from one
    _mover: int | None
    _round: Any = None

    def __init__(self, env: Any, bits: type[np.random.BitGenerator] = np.random.PCG64) -> None:
        super().__init__()
        self.real = env
        self.actions = self._actions_of(env)
        self.chance = Chance(map(type, active_layers(env)), bits)
        self.hidden = hidden_state(env)
        self.turns = self.new_turns()
        self.propose = self.actions.candidates
        self._has_mask_method = has_mask_method(env)
        self._legal: Sequence[int] | None = None  # at the cursor; None until asked for
        self._seen: Record = None  # where keys are written
        self.step_times = collections.deque[float](maxlen=100)  # in seconds, of the last trials
        self._fixed = np.random.default_rng(0)
        self._fixed_state = self._fixed.bit_generator.state

    # What differs between Gymnasium and PettingZoo.

    def _actions_of(self, env: Any) -> Actions:
        return actions_of(getattr(env, "action_space", None), env)

    def new_turns(self) -> Turns:
        return Turns(*self.known_turns)

    def view_of(self, env: Any, observation: Any, info: Any) -> View:
        """`env` is the real environment or its copy."""
        check_running(env)
        return View(observation, self._legal_in(env, observation, info), Turns.mover(info))

    def advance(self, action: Any) -> list[float]:
        if not (actions := self.actions).are_indices:
            action = actions.value(action, self.legal_actions() if actions.sampled else ())
        return self._take_in(*self.replica.env.step(action))

    def _take_in(
        self, observation: Any, reward: Any, terminated: bool, truncated: bool, info: Any
    ) -> list[float]:
        actions = self.actions
        turns = self.turns
        mover = self._mover
        self._observation = observation
        may_mask = (
            (info and "action_mask" in info)
            or self._has_mask_method
            or isinstance(observation, dict)
        )
        self._legal = None if may_mask else actions.every
        self._info = info
        ended = terminated or truncated
        if turns.players == 1 and mover is None and (not info or TURN_KEYS.isdisjoint(info)):
            self.player = ENDED if ended else 0
            is_plain = type(reward) in PLAIN_NUMBERS and -math.inf < reward < math.inf
            return [float(reward) if is_plain else finite_reward(reward)]
        before = turns.players, turns.zero_sum
        self._mover, listed = turns.learn(mover, info, ended)
        if before != (turns.players, turns.zero_sum):
            raise Restart
        self.player = ENDED if ended else (turns.players > 1 and self._mover) or 0
        return turns.rewards(mover, reward, listed)

    def roll_out_quickly(
        self, steps_left: int, gamma: float, moves: Array
    ) -> tuple[int, Sequence[float], float] | None:
        """For one player. It inlines `advance`, as a Python call costs as much as a short step."""
        if self._mover is not None or steps_left <= 0:
            return None
        env = self.replica.env
        actions = self.actions
        draw = self.random.random
        written = moves.data
        step = env.step
        value = None if actions.are_indices else actions.value
        every = actions.every
        legal = self.legal_actions()
        total = 0.0
        discount = 1.0
        has_method = self._has_mask_method
        clock, deadline = time.perf_counter, self.deadline
        is_timed = deadline < math.inf
        if is_timed and self.is_late():
            return 0, (0.0,), 1.0
        for count in range(steps_left):
            index = legal[int(draw() * len(legal))]
            written[count] = 2 * index
            result = step(value(index, legal) if value else index)
            observation, reward, terminated, truncated, info = result
            if type(reward) not in PLAIN_NUMBERS or (info and not TURN_KEYS.isdisjoint(info)):
                (reward,) = self._take_in(*result)
            total, discount = total + discount * float(reward), discount * gamma
            if terminated or truncated:
                break
            if is_timed and clock() > deadline and count + 1 < steps_left and self.is_late():
                break
            if has_method or (info and "action_mask" in info) or isinstance(observation, dict):
                legal = actions.legal(find_mask(observation, info, env if has_method else None))
            else:
                legal = every
        self._take_in(*result)
        return count + 1, (finite_reward(total),), discount

    def _legal_in(self, env: Any, observation: Any, info: Any) -> Sequence[int]:
        masker = env if self._has_mask_method else None
        return self.actions.legal(find_mask(observation, info, masker))

    # The cursor.

    def read_real(self, view: View) -> Stored:
        snapshot = self.replica.read_original()
        if self.hidden and (notes := self.hidden.note(all_layers(self.real)[-1])):
            snapshot.fields[self.hidden.depth].update(notes)
        return Stored(snapshot, view)

    def stored(self) -> Stored:
        observation = self.kept_observation() if self.keeps_observations else None
        view = View(observation, self.legal_actions(), self._mover, self._round)
        return Stored(self.replica.capture(), view)

    def load(self, stored: Stored) -> None:
        self.replica.restore(stored.snapshot)
        self.show(stored.view)

    def show(self, view: View) -> None:
        self._observation, self._legal, self._mover, self._round = view
        if self.turns.players > 1:
            if view.mover is None:
                raise unknown_mover()
            if view.mover >= self.turns.players:
                self.turns = Turns(view.mover + 1)
                raise Restart
        self.player = (self.turns.players > 1 and view.mover) or 0

    def sample_root(self) -> None:
        if len(self.particles):
            shown = self.slots[0].view.observation
            self.load(self.particles[int(self.random.random() * len(self.particles))])
            self._observation = shown
        else:
            self.resume(self.slots[0])

    def restart(self) -> None:
        env = self.replica.env
        self.show(self.view_of(env, *env.reset() or (None, None)))

    def redraw(self) -> None:
        if self.hidden:
            self.hidden.redraw(self.replica.layers[self.hidden.depth], self.chance.generator)

    def legal_actions(self) -> Sequence[int]:
        if self._legal is None:
            self._legal = self._legal_in(self.replica.env, self._observation, self._info)
        return self._legal

    def candidates(self) -> Sequence[int]:
        return self.propose(self.legal_actions(), self.random)

    def observation(self) -> Any:
        return self._observation

    def kept_observation(self) -> Any:
        """A copy, as an environment may write the next observation into the same array."""
        return Copier({}, self.chance).copy(self._observation)

    # Telling states apart.

    def shown(self) -> tuple[int, Array]:
        """A hash of the observation, and the numbers in it."""
        if type(given := self._observation) is np.ndarray and given.dtype.kind in "biuf":
            return hash(given.tobytes()), given.ravel()
        if type(given) is int:
            return hash(str(given)), np.array([float(given)])
        return shown_in(given)[:2]

    def observed_point(self) -> Array | None:
        numbers = self.shown()[1]
        return numbers.astype(np.float32) if 0 < len(numbers) <= _POINT else None

    def information(self) -> Hashable:
        return self.shown()[0], self.choices()

    def choices(self) -> int:
        legal = self.legal_actions()
        return hash(
            (self.player, *(() if self.actions.sampled or legal is self.actions.every else legal))
        )

    def key(self, seen: Record) -> None:
        if seen is not self._seen:
            self._seen = seen
            self._seen_bytes = seen.base.view(np.uint8).data
            self._point = seen["point"]
        if type(given := self._observation) is int and 0 <= given < 2**60:
            _pack_one(self._seen_bytes, 0, given, self.choices(), given, 1)
        else:
            key, numbers = self.shown()
            _pack_keys(self._seen_bytes, 0, key, self.choices())
            seen["size"] = len(numbers)
            self._point[: len(numbers)] = folded(numbers, _POINT)

    def state_key(self) -> Hashable:
        if self.hidden:  # always the same draw, so that states which look alike are alike
            self._fixed.bit_generator.state = self._fixed_state
            self.hidden.redraw(self.replica.layers[self.hidden.depth], self._fixed)
        self.keys.strip()
        self._key = self.keys.key()
        return self._key

    def variables(self) -> Any:
        """The parts of the last `state_key`."""
        return self._key


def shown_in(observation: Any) -> tuple[int, Array, int]:
    """Its hash, its numbers, and a hash of the rest."""
    numbers, others = list[Array](), list[Any]()
    _flatten(observation, numbers, others)
    key = hash((rest := hash(tuple(others)), *map(np.ndarray.tobytes, numbers)))
    return key, np.concatenate(numbers) if numbers else np.zeros(0), rest


def folded(numbers: Array, most: int) -> Array:
    """If there are more than `most`, the sums of that many stretches of them."""
    if len(numbers) <= most:
        return numbers
    return np.add.reduceat(numbers, np.arange(most) * len(numbers) // most, dtype=np.float64)


def _flatten(given: Any, numbers: list[Array], others: list[Any]) -> None:
    if isinstance(given, Mapping):
        given = [part for name in sorted(given, key=str) for part in (str(name), given[name])]
    if isinstance(given, tuple | list):
        others.append(len(given))
        for part in given:
            _flatten(part, numbers, others)
    elif isinstance(given, str):
        others.append(given)
    elif (array := np.asarray(given)).dtype.kind in "biuf":
        numbers.append(array.ravel())
    else:
        others.append(pickle.dumps(given))
