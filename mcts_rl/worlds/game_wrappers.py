"""Recognising a compiled game inside its wrappers, and checking that they leave it the same game.

A compiled game's environment has a `position`, and a `two_sided()` that makes another like it in
which the caller plays both sides.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import wrappers

from mcts_rl.errors import EnvError
from mcts_rl.games.position import Position
from mcts_rl.priors.config import Function
from mcts_rl.worlds.snapshots.chance import Chance
from mcts_rl.worlds.snapshots.copying import Copier
from mcts_rl.worlds.snapshots.layers import active_layers, descends_from

_HARMLESS = (wrappers.TimeLimit, wrappers.Autoreset, wrappers.FrameStackObservation)
_REMEDY = "search plays the game itself, so give it the environment without that wrapper"


def is_game(env: object) -> bool:
    return isinstance(env, gym.Env) and descends_from(env.unwrapped, "mcts_rl", "GameEnv")


def position_of(env: gym.Env[Any, Any]) -> Position:
    return env.unwrapped.position  # type: ignore[attr-defined]


def check_wrappers(env: gym.Env[Any, Any]) -> None:
    """Refuse a wrapper that changes the game's actions or rewards."""
    for wrapper in active_layers(env)[:-1]:
        name = type(wrapper).__name__
        if _passes_on(wrapper) or type(wrapper) in _HARMLESS:
            continue
        declared = isinstance(wrapper, gym.ActionWrapper | gym.RewardWrapper)
        try:
            changes = declared or _changes_games(wrapper)
        except Exception as error:
            raise EnvError(
                f"cannot check that the wrapper {name} keeps the game's actions and rewards "
                f"({error}); {_REMEDY}"
            ) from error
        if changes:
            raise EnvError(f"the wrapper {name} changes the game's actions or rewards; {_REMEDY}")


def observer(env: gym.Env[Any, Any]) -> Function:
    """A function that does to one observation what the wrappers would."""
    steps = []
    for wrapper in reversed(active_layers(env)[:-1]):
        if isinstance(wrapper, gym.ObservationWrapper) and _passes_on(wrapper):
            steps.append(_copy_over(wrapper, wrapper.env).observation)
        elif wrapper.observation_space != wrapper.env.observation_space:
            raise EnvError(
                f"the wrapper {type(wrapper).__name__} needs more than a position to make an "
                "observation, so a prior or value function cannot be used with it; remove it"
            )

    def wrap(observation: Any) -> Any:
        for step in steps:
            observation = step(observation)
        return observation

    return wrap


def _passes_on(wrapper: Any) -> bool:
    return type(wrapper).step in (gym.Wrapper.step, gym.ObservationWrapper.step)


def _copy_over(wrapper: Any, inner: gym.Env[Any, Any]) -> Any:
    """A private copy of one wrapper, around `inner`."""
    return Copier({id(wrapper.env): inner}, Chance()).copy(wrapper)


def _changes_games(wrapper: Any) -> bool:
    """Whether games through a copy of the wrapper differ from the same games without it."""
    inner, bare = wrapper.unwrapped.two_sided(), wrapper.unwrapped.two_sided()
    wrapped = _copy_over(wrapper, inner)
    generator = np.random.default_rng(0)
    for _ in range(4):
        wrapped.reset()
        bare.reset()
        while not bare.position.over:
            action = int(generator.choice(bare.position.legal_actions()))
            expected = bare.step(action)[1]
            _, reward, ended, cut, _ = wrapped.step(action)
            if reward != expected or (inner.position.memory != bare.position.memory).any():
                return True
            if ended or cut:
                break
    return False
