"""Self-play beyond the board games: episodes that do better than the present prior."""

import functools
import random
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.agents.planner import Planner
from mcts_rl.arena.episodes import play_episode
from mcts_rl.priors.observations import as_numbers, policy_for
from mcts_rl.priors.patterns import PatternPrior
from mcts_rl.train.choices import Choices, index_table, listed_actions, movers_rewards
from mcts_rl.worlds.actions import Actions
from mcts_rl.worlds.episode import GymEpisode
from mcts_rl.worlds.masks import find_mask, has_mask_method
from mcts_rl.worlds.registry import known_players
from mcts_rl.worlds.world import DEFAULT_HORIZON

Chooser = Callable[[Any, Any, list[int]], int]
"""From an observation, its info and the legal indices to the index to take."""


class SoloSelfPlay:
    """Plays the game of one seed at each call.

    Where several play, or states repeat and search is exact, a game is the planner's own.
    Elsewhere one step's worth drowns in the noise of long rollouts, so whole episodes compete
    instead: `simulations` of them are drawn from the prior, from one start, and the best is kept.
    """

    def __init__(
        self,
        make_env: Callable[[], gym.Env[Any, Any]],
        prior: PatternPrior | None,
        simulations: int,
        plans: bool,
    ) -> None:
        self._make_env, self._prior = make_env, prior
        self._simulations, self._plans = simulations, plans

    @functools.cached_property
    def _env(self) -> gym.Env[Any, Any]:
        return self._make_env()

    @functools.cached_property
    def _actions(self) -> Actions:
        return listed_actions(self._env)

    def __call__(self, seed: int) -> Choices:
        if self._plans:
            return self._episode(seed, self._planned(seed))[1]
        choose = self._drawn(random.Random(seed))
        tries = (self._episode(seed, choose) for _ in range(self._simulations))
        return max(tries, key=lambda episode: episode[0])[1]

    def _planned(self, seed: int) -> Chooser:
        is_alone = known_players(self._env)[0] == 1
        agent, prior = ("auto:merge=true", None) if is_alone else ("auto", self._prior)
        planner = Planner(self._env, agent, simulations=self._simulations, seed=seed, prior=prior)
        indices = index_table(self._actions)

        def choose(observation: Any, info: Any, legal: list[int]) -> int:
            return indices[tuple(np.ravel(planner.plan(observation, info).action).tolist())]

        return choose

    def _drawn(self, chooser: random.Random) -> Chooser:
        if self._prior is None:
            return lambda _, __, legal: chooser.choice(legal)
        policy = policy_for(self._prior, self._env, self._actions.count)

        def choose(observation: Any, info: Any, legal: list[int]) -> int:
            return chooser.choices(legal, policy.weights_among(observation, legal, 1))[0]

        return choose

    def _episode(self, seed: int, choose: Chooser) -> tuple[float, Choices]:
        env, actions, steps = self._env, self._actions, list[Any]()
        episode, masker = (
            GymEpisode(env, seed),
            env if has_mask_method(env) else None,
        )

        def record(_: int) -> Any:
            if len(steps) == (episode.limit or DEFAULT_HORIZON):
                return None
            observation, info = episode.view
            legal = list(actions.legal(find_mask(observation, info, masker)))
            index, mask = choose(observation, info, legal), np.zeros(actions.count, bool)
            mask[legal] = True
            steps.append((as_numbers(observation), index, mask))
            return actions.value(index, legal)

        play_episode(episode, record)
        columns = map(np.array, zip(*steps, strict=True))
        return sum(movers_rewards(episode)[1]), Choices(np.array([len(steps)]), *columns)
