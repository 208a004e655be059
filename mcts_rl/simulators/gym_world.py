"""Any Gymnasium environment as a `World`, stepped through its own Python code."""

import contextlib
import hashlib
import math
import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from mcts_rl.errors import EnvError
from mcts_rl.jit import Array
from mcts_rl.rng import draw_seed
from mcts_rl.search.phases import expand, prepare_interpreted, simulate
from mcts_rl.search.simulator import ENDED
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.simulators.actions import Actions
from mcts_rl.simulators.chance import Chance, borrowed
from mcts_rl.simulators.copying import Copier, same
from mcts_rl.simulators.interpreted import Interpreted
from mcts_rl.simulators.layers import check_running, time_limit
from mcts_rl.simulators.replica import Replica, Snapshot
from mcts_rl.simulators.world import Guidance, Restart

_DEFAULT_HORIZON = 1000
_TRIAL_STEPS = 20


class _Stored(NamedTuple):
    snapshot: Snapshot
    observation: Any
    legal: Sequence[int]


class GymWorld(Interpreted):
    """The world counts as deterministic until it draws a random number."""

    max_return, player = math.inf, 0
    _legal: Sequence[int] | None  # at the cursor; None until asked for

    def __init__(self, env: gym.Env[Any, Any], guidance: Guidance) -> None:
        self._env, self._actions = env, Actions(env)
        super().__init__(guidance, self._actions.count)
        self.branching, self.horizon = self.action_count, time_limit(env) or _DEFAULT_HORIZON
        self._chance = Chance()
        self._observes = guidance.prior is not None or guidance.value is not None

    def compile(self, tree: Tree) -> None:
        prepare_interpreted(tree)

    def reset(self, generator: np.random.Generator) -> None:
        self._generator, self._replica = generator, Replica(self._env, self._chance)
        self.random.seed(draw_seed(generator))
        self.deterministic, self._verified = True, False
        self._slots: dict[int, _Stored] = {}

    def choices(self, observation: Any, info: Any) -> tuple[Array, Array]:
        check_running(self._env)
        self._observation = observation
        legal = self._actions.legal(self._env, observation, info)
        return np.array(legal), self.probabilities(legal)

    @contextlib.contextmanager
    def visit(self, observation: Any, info: Any) -> Iterator[None]:
        check_running(self._env)
        legal = self._actions.legal(self._env, observation, info)
        self._present = _Stored(self._replica.read_original(), observation, legal)
        with borrowed():
            try:
                if not self._verified:
                    self._verify()
                self._chance.seed(draw_seed(self._generator))
                self._mark = self._chance.mark()
                self._load(self._present)
                yield
            except Exception:
                if self._replica.tables_held():
                    raise
                raise Restart from None
        if not self._replica.tables_held():
            raise Restart

    def _verify(self) -> None:
        """Refuse an environment in which the same snapshot, chance and actions end differently."""
        seed = draw_seed(self._generator)
        if not same(self._trial(seed), self._trial(seed)):
            raise EnvError(
                f"a copy of {type(self._env.unwrapped).__name__} does not repeat its steps; keep "
                "its state in its own attributes, and draw random numbers from self.np_random"
            )
        self._verified = True

    def _trial(self, seed: int) -> list[Any]:
        self._chance.seed(seed)
        mark, picker, steps = self._chance.mark(), np.random.default_rng([seed, 1]), []
        self._load(self._present)
        for _ in range(_TRIAL_STEPS):
            reward, player = self.advance(int(picker.choice(self.legal_actions())))
            steps.append((self._copied_observation(), reward, player))
            if player == ENDED:
                break
        self.deterministic &= self._chance.mark() == mark
        return steps

    def state_bytes(self) -> int:
        return self._replica.snapshot_bytes() + len(pickle.dumps(self._stored().observation))

    def allocate(self, node_limit: int) -> None:
        self._slots = {}

    def plant(self, tree: Tree) -> None:
        self._slots = {}
        expand(tree, self, 0, self.player, 0)

    def find_present(self, tree: Tree) -> int:
        for node in (*children_of(tree, ROOT), ROOT):
            stored = self._slots[node]
            if stored.legal == self._present.legal and same(stored[0], self._present[0]):
                self._slots[node] = self._present
                return node
        return NO_NODE

    def move_states(self, kept: Array) -> None:
        self._slots = {slot: self._slots[node] for slot, node in enumerate(kept.tolist())}

    def simulate(self, tree: Tree, count: int, budget_left: int) -> tuple[int, bool]:
        result = simulate(tree, self, count, budget_left)
        if self.deterministic and self._chance.mark() != self._mark:
            self.deterministic = False
            raise Restart
        return result

    def action(self, index: int) -> Any:
        return self._actions.value(index)

    # The simulator.

    def save(self, slot: int) -> None:
        self._slots[slot] = self._stored()

    def restore(self, slot: int) -> None:
        self._load(self._slots[slot])

    def step(self, action: int) -> tuple[float, int, int]:
        reward, player = self.advance(action)
        return reward, player, 0 if self.deterministic or player == ENDED else self._outcome_key()

    def advance(self, action: int) -> tuple[float, int]:
        result = self._replica.env.step(self._actions.value(action))
        self._observation, given, terminated, truncated, self._info = result
        self._legal = None
        reward = given if type(given) is float else _as_number(given)
        if not math.isfinite(reward):
            raise EnvError(
                f"the environment paid a reward of {given!r}; it must be a finite number"
            )
        return reward, ENDED if terminated or truncated else 0

    def legal_actions(self) -> Sequence[int]:
        if self._legal is None:
            self._legal = self._actions.legal(self._replica.env, self._observation, self._info)
        return self._legal

    def observation(self) -> Any:
        return self._observation

    def _stored(self) -> _Stored:
        observation = self._copied_observation() if self._observes else None
        return _Stored(self._replica.capture(), observation, self.legal_actions())

    def _load(self, stored: _Stored) -> None:
        self._replica.restore(stored.snapshot)
        self._observation = stored.observation
        self._legal = stored.legal

    def _copied_observation(self) -> Any:
        return Copier({}, self._chance).copy(self._observation)

    def _outcome_key(self) -> int:
        """Outcomes are told apart by what the player would see of them."""
        seen = self._observation
        data = seen.tobytes() if type(seen) is np.ndarray else pickle.dumps(seen)
        digest = hashlib.blake2b(data, digest_size=7).digest()
        return int.from_bytes(digest) ^ hash(tuple(self.legal_actions())) >> 8


def _as_number(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        return math.nan
