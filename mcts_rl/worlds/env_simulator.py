"""The `Simulator` and `Explorer` over a private copy of a Gymnasium environment."""

import hashlib
import math
import pickle
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.tree import ROOT
from mcts_rl.worlds.actions import actions_of, find_mask
from mcts_rl.worlds.python import Interpreted
from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.hidden import hidden_state
from mcts_rl.worlds.snapshots.keys import StateKeys
from mcts_rl.worlds.snapshots.layers import active_layers, check_running
from mcts_rl.worlds.snapshots.replica import Replica, Snapshot


class View(NamedTuple):
    """What the player to move is shown."""

    observation: Any
    legal: Sequence[int]
    player: int


class Stored(NamedTuple):
    snapshot: Snapshot
    view: View


class EnvCursor(Interpreted):
    players = 1
    replica: Replica
    keys: StateKeys
    deterministic: bool  # as far as is known

    def __init__(self, env: Any) -> None:
        self.real, self.actions = env, actions_of(self._action_space(env))
        super().__init__(self.actions.count)
        self.chance, self.hidden = Chance(map(type, active_layers(env))), hidden_state(env)
        self.slots: dict[int, Stored] = {}
        self._has_mask_method = self.players == 1 and env.has_wrapper_attr("action_masks")
        self._legal: Sequence[int] | None = None  # at the cursor; None until asked for
        self._canon = np.random.default_rng(0)
        self._canon_state = self._canon.bit_generator.state

    # What differs between Gymnasium and PettingZoo.

    def _action_space(self, env: Any) -> Any:
        return getattr(env, "action_space", None)

    def view_real(self, observation: Any, info: Any) -> View:
        check_running(self.real)
        return View(observation, self._legal_in(self.real, observation, info), 0)

    def _step(self, action: Any) -> Any:
        """Step the private copy, bring the cursor up to date, and return the mover's reward."""
        self._observation, reward, terminated, truncated, self._info = self.replica.env.step(action)
        self.player = ENDED if terminated or truncated else 0
        return reward

    def _legal_in(self, env: Any, observation: Any, info: Any) -> Sequence[int]:
        return self.actions.legal(
            find_mask(observation, info, env if self._has_mask_method else None)
        )

    # Both protocols.

    def advance(self, action: int) -> tuple[float, int]:
        legal = self.legal_actions() if self.actions.sampled else ()
        given = self._step(self.actions.value(action, legal))
        self._legal = None
        reward = given if type(given) is float else _as_number(given)
        if not math.isfinite(reward):
            raise EnvError(
                f"the environment paid a reward of {given!r}; it must be a finite number"
            )
        return reward, self.player

    def legal_actions(self) -> Sequence[int]:
        if self._legal is None:
            self._legal = self._legal_in(self.replica.env, self._observation, self._info)
        return self._legal

    def candidates(self) -> Sequence[int]:
        return self.actions.candidates(self.legal_actions(), self.random)

    def observation(self) -> Any:
        return self._observation

    def kept_observation(self) -> Any:
        """A copy, as an environment may write the next observation into the same array."""
        return Copier({}, self.chance).copy(self.observation())

    def stored(self) -> Stored:
        observes = self.guidance.prior is not None or self.guidance.value is not None
        view = View(
            self.kept_observation() if observes else None, self.legal_actions(), self.player
        )
        return Stored(self.replica.capture(), view)

    def load(self, stored: Stored) -> None:
        self.replica.restore(stored.snapshot)
        self.show(stored.view)

    def show(self, view: View) -> None:
        self._observation, self._legal, self.player = view

    def resume(self, stored: Stored) -> None:
        """Load a state, and redraw what its player cannot see."""
        self.load(stored)
        if self.hidden:
            self.hidden.redraw(self.replica.layers[self.hidden.depth], self.chance.generator)

    # The tree's simulator.

    def save(self, slot: int) -> None:
        self.slots[slot] = self.stored()

    def restore(self, slot: int) -> None:
        """States below the root come from an earlier redraw, so they need no other."""
        (self.resume if slot == ROOT else self.load)(self.slots[slot])

    def step(self, action: int) -> tuple[float, int, int]:
        reward, player = self.advance(action)
        return reward, player, 0 if self.deterministic or player == ENDED else self._outcome_key()

    def _outcome_key(self) -> int:
        """Outcomes are told apart by what the player would see of them.

        Going back to an outcome would cost a whole replay, so there they all count as one.
        """
        seen = None if self.replica.engine.name == "replay" else self.observation()
        data = seen.tobytes() if type(seen) is np.ndarray else pickle.dumps(seen)
        choices = () if self.actions.sampled else tuple(self.legal_actions())
        digest = hashlib.blake2b(data, digest_size=7).digest()
        return int.from_bytes(digest) ^ hash((self.player, choices)) >> 8

    # The graph's explorer.

    def move(self, action: int) -> tuple[float, int, Hashable]:
        reward, player = self.advance(action)
        return reward, player, None if player == ENDED else self.state_key()

    def state_key(self) -> Hashable:
        if self.hidden:  # always the same draw, so that states which look alike are alike
            self._canon.bit_generator.state = self._canon_state
            self.hidden.redraw(self.replica.layers[self.hidden.depth], self._canon)
        self.keys.strip()
        return self.keys.key()

    def describe(self, steps_left: int) -> tuple[Stored, Sequence[int], Array, float]:
        stored, actions = self.stored(), self.legal_actions()
        priors, estimate = self.probabilities(actions), 0.0
        if self.guidance.rollout != "none":
            self.resume(stored)
        if self.guidance.rollout != "none" or self.guidance.value is not None:
            estimate = self.evaluate(steps_left, np.empty(max(steps_left, 0), np.int32))[0]
        return stored, actions, priors, estimate


def _as_number(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        return math.nan
