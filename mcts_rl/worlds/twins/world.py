"""A Python environment that is searched through its twin."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.rules.fields import numbers_in
from mcts_rl.games.rules.runner import CompiledRunner
from mcts_rl.games.twins.twin import Twin, Unmodelled
from mcts_rl.search.protocols import ENDED
from mcts_rl.search.tree import NO_NODE, ROOT, Tree, children_of
from mcts_rl.worlds.episode import GymEpisode
from mcts_rl.worlds.mismatches import are_close
from mcts_rl.worlds.peeking import Verdict
from mcts_rl.worlds.rules import Present, RulesWorld, layout_of
from mcts_rl.worlds.snapshots.layers import changes_observations, episode_is_over
from mcts_rl.worlds.twins.comparison import Reader, compare
from mcts_rl.worlds.world import Restart, World


class TwinWorld(RulesWorld):
    """The twin stands for `modelled`: the environment, or some of its layers from the inside."""

    path = "twin"

    def __init__(self, env: Any, modelled: Any, twin: Twin) -> None:
        if isinstance(twin.rules, Rules):  # `layout_of` refuses anything else
            if not hasattr(twin.rules, "action_space"):
                twin.rules.action_space = modelled.action_space
            has_observe = getattr(twin.rules, "observe", None)
            if has_observe and not hasattr(twin.rules, "observation_space"):
                twin.rules.observation_space = modelled.observation_space
        runner = CompiledRunner(layout_of(twin.rules, ["step"]))
        if twin.rules.action_space != modelled.action_space:
            raise Unmodelled(f"its twin's action_space is not {modelled.action_space}")
        super().__init__(env, runner)
        self._modelled = modelled
        self._twin = twin
        self._reader = Reader(twin, runner)
        self._start, steps = compare(modelled, self._reader, RulesWorld(None, runner))
        self.reason = f"its compiled twin matched {steps:,} random steps"
        self._chosen: int | None = None

    def _read(self) -> tuple[Array, Array]:
        try:
            if self._twin.guard:
                self._twin.guard()
            return self._reader(self.env.unwrapped)
        except Unmodelled:
            raise Restart(renews_time=True, replaces_world=True) from None

    def _own_observation(self) -> Any:
        if self._twin.guard and hasattr(self._modelled, "_get_obs"):
            return None if changes_observations(self.env) else self._modelled._get_obs()
        return super()._own_observation()

    def in_python(self) -> World:
        if not self._twin.guard and self.layout.observation_space is None:
            warnings.warn(
                f"search steps {type(self.env.unwrapped).__name__} in Python, as a prior or value "
                "needs observations; give its twin `observe`",
                stacklevel=1,
            )
        return super().in_python()

    def _opening(self, seed: int) -> Present:
        state, params = self._start
        return self.with_clock(state.copy(), self._limit), params.tobytes()

    def _opening_verdict(self) -> Verdict:
        return self._verdict(self.env, 0)

    def reset(self, generator: np.random.Generator) -> None:
        super().reset(generator)
        self._chosen = None

    def note_choice(self, index: int) -> None:
        self._chosen = index
        self._earlier = self._root

    def find_present(self, tree: Tree) -> int:
        """The real step may differ from the twin's by rounding."""
        found = super().find_present(tree)
        if found != NO_NODE or self._is_stale or self.traits.stochastic or not self.traits.compiled:
            return found
        slots = self.compiled.slots
        for node in children_of(tree, ROOT):
            if self._is_present(slots[node].tobytes(), 1e-6):
                slots[node] = self.compiled.memory
                return node
        return NO_NODE

    def _is_present(self, state: bytes, tolerance: float) -> bool:
        one, other = (np.frombuffer(x, self.layout.state)[0] for x in (state, self._root))
        if (one["player"], one["steps_left"]) != (other["player"], other["steps_left"]):
            return False
        numbers = numbers_in(one["own"])
        return bool(
            (abs(numbers - numbers_in(other["own"])) <= tolerance * (abs(numbers) + 0.01)).all()
        )

    def check_not_over(self) -> None:
        """As in `GymWorld`: refuse a state in which a step from the last root ends the episode."""
        if self._chosen is None or self._earlier == self._root:
            return
        stepper, actions = self.stepper, self.action_set
        tries = range(actions.count) if actions.count <= 16 else [self._chosen]
        for action in [*tries] * (8 if self.traits.stochastic else 1):
            stepper.load(self._earlier)
            if actions.sampled or action in stepper.legal_actions():
                stepper.advance(action)
                if stepper.player == ENDED and self._is_present(stepper.stored(), 1e-6):
                    start = self.with_clock(
                        self._start[0].copy(), int(stepper.record["steps_left"])
                    )
                    if self._limit or not (self.traits.stochastic or self._is_present(start, 0)):
                        raise episode_is_over()
        stepper.load(self._root)

    def foresee(self) -> "_Prediction | None":
        if self._twin.guard or self.traits.stochastic or self._chosen is None:
            return None
        self.stepper.load(self._root)
        rewards = self.stepper.advance(self._chosen)
        return _Prediction(type(self.env.unwrapped).__name__, rewards, self.stepper.player == ENDED)


class _Prediction(NamedTuple):
    """Of one real step, by a user's twin."""

    name: str
    rewards: list[float]
    ended: bool

    def check(self, episode: GymEpisode) -> None:
        real = episode.last_rewards(len(self.rewards)), episode.player == ENDED
        if not are_close((self.rewards, self.ended), real):
            warnings.warn(
                f"the twin of {self.name} did not predict the reward or the ending of a real step, "
                "so plans may be wrong. Correct the twin, or give the agent twin=false",
                stacklevel=1,
            )
