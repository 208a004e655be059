"""Playing whole episodes of a one-player environment."""

import functools
import hashlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym

from mcts_rl.agents.factory import Agent
from mcts_rl.arena.players import Clock, Player
from mcts_rl.arena.turns import MAX_STEPS, play_game
from mcts_rl.errors import EnvError, whole_number
from mcts_rl.progress import track
from mcts_rl.rng import seed_or_any
from mcts_rl.worlds.game_wrappers import is_game
from mcts_rl.worlds.snapshots.layers import time_limit


class Episode(NamedTuple):
    total: float  # the undiscounted return
    clock: Clock
    fingerprint: bytes  # of its observations and actions


def steps(env: gym.Env[Any, Any], planner: Agent, seed: int, clock: Clock) -> Iterator[Any]:
    """Play one episode. Yield the observation, the action and the reward of each step."""
    observation, info = env.reset(seed=seed)
    planner.reset(seed=seed)
    both_sides = is_game(env) and env.get_wrapper_attr("opponent") is None  # count the first's gain
    for _ in range(time_limit(env) or MAX_STEPS):
        before, action = observation, clock.ask(planner, observation, info).action
        sign = -1 if both_sides and info["to_play"] == 1 else 1
        observation, reward, terminated, truncated, info = env.step(action)
        yield before, action, sign * float(reward)
        if terminated or truncated:
            return
    raise EnvError(
        f"an episode has not ended after {clock.moves:,} steps; give the environment a time "
        "limit with the option max_episode_steps"
    )


def play_episodes(env: Any, player: Player, count: int, seed: int | None) -> list[float]:
    """The returns of the episodes with the seeds `seed`, `seed` + 1 and so on."""
    first, count = seed_or_any(seed), whole_number("episodes", count, 1)
    if not isinstance(env, gym.Env):  # in a game for two, the other player moves at random
        games = (play_game(env, [player, Player("random", {})], first + i) for i in range(count))
        return [game.first_return for game in track(games, "Episode", count)]
    planner, returns = player.planner(env), []
    for index in range(count):
        episode = steps(env, planner, first + index, Clock())
        label = f"Episode {index + 1} of {count}, step"
        returns.append(sum(reward for *_, reward in track(episode, label, time_limit(env))))
    return returns


class Course:
    """At each call, every player plays the episode of one seed."""

    def __init__(
        self, make_env: Callable[[], gym.Env[Any, Any]], players: Sequence[Player]
    ) -> None:
        self._make_env, self._players = make_env, players

    @functools.cached_property
    def _env(self) -> gym.Env[Any, Any]:
        return self._make_env()

    @functools.cached_property
    def _planners(self) -> list[Agent]:
        return [player.planner(self._env) for player in self._players]

    def close(self) -> None:
        vars(self).pop("_planners", None)

    def __call__(self, seed: int) -> list[Episode]:
        return [self._play(planner, seed) for planner in self._planners]

    def _play(self, planner: Agent, seed: int) -> Episode:
        clock, total, digest = Clock(), 0.0, hashlib.blake2b()
        for observation, action, reward in steps(self._env, planner, seed, clock):
            digest.update(pickle.dumps((observation, action)))
            total += reward
        return Episode(total, clock, digest.digest())
