"""Playing an episode of any environment but a board game, and keeping what search found."""

import copy
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.arena.episodes import play_episode
from mcts_rl.arena.players import Player
from mcts_rl.compile.jit import Array
from mcts_rl.drivers.plan import Plan
from mcts_rl.priors.batched import stacked
from mcts_rl.records.record import EpisodeRecord
from mcts_rl.search.protocols import ENDED
from mcts_rl.worlds.actions import Actions
from mcts_rl.worlds.episode import Episode
from mcts_rl.worlds.facts import facts_of
from mcts_rl.worlds.registry import start_episode

_Override = Callable[[Plan, Any, Any, int], Any]
"""Takes a plan, the observation, the mask and the mover, and returns the action to play."""


class Recorder:
    """One player takes all of the `seats`. It plays the episode of one seed at each call."""

    def __init__(self, make_env: Callable[[], Any], player: Player, seats: int) -> None:
        self._make_env = make_env
        self._player = player
        self._seats = seats
        self._subject: Any = None

    @functools.cached_property
    def _parts(self) -> tuple[Any, Any]:
        return (env := self._make_env()), facts_of(env).actions

    def __call__(
        self, seed: int, most_steps: int = 0, stray: _Override | None = None
    ) -> EpisodeRecord:
        env, actions = self._parts
        steps: list[Any] = []
        episode = start_episode(env, seed)
        if episode.subject is not self._subject:
            self._subject = episode.subject
            self._planner = self._player.planner(episode.subject)
        self._planner.reset(seed=seed)

        def choose(mover: int) -> Any:
            if len(steps) == most_steps > 0:
                return None
            seen, mask = episode.shown()
            plan = self._planner.plan(*episode.view, **episode.told())
            action = stray(plan, seen, mask, mover) if stray else plan.action
            steps.append(step_of(actions, seen, mask, mover, action, plan))
            return action

        play_episode(episode, choose)
        return record_of(episode, actions, steps, self._seats, seed)


class Step(NamedTuple):
    observation: Any
    action: Any
    allowed: Array
    mover: int
    policy: Array
    value: float


def step_of(
    actions: Actions, seen: Any, mask: Any, mover: int, action: Any, plan: Plan | None = None
) -> Step:
    allowed = np.zeros(actions.head_sizes.sum(), bool)
    allowed[actions.outputs(actions.legal(mask))] = True
    shares = actions.shares(actions.rows_of(plan.actions if plan else action))
    policy, value = (plan.policy @ shares, plan.value) if plan else (shares[0], math.nan)
    return Step(copy.deepcopy(seen), action, allowed, mover, policy, value)


def record_of(
    episode: Episode, actions: Actions, steps: Sequence[Step], seats: int, seed: int
) -> EpisodeRecord:
    seen, taken, masks, movers, policy, values = zip(*steps, strict=True)
    return EpisodeRecord(
        observations=stacked(seen),
        actions=np.array(taken),
        action_masks=np.array(masks) if actions.parts.sizes.any() else None,
        players=np.array(movers) * (seats > 1),
        rewards=np.array(episode.rewards_of(seats)),
        policy=np.array(policy, np.float32),
        values=np.array(values),
        terminated=bool(episode.terminated and episode.player == ENDED),
        seed=seed,
    )
