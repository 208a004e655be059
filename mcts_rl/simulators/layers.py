"""The layers of a Gymnasium environment: its wrappers, then the environment itself."""

from typing import Any

import gymnasium as gym
from gymnasium import wrappers

from mcts_rl.errors import EnvError

# These only watch, so a simulation goes round them and leaves no trace in them.
_WATCHERS = (
    wrappers.PassiveEnvChecker,
    wrappers.OrderEnforcing,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
    wrappers.RenderCollection,
)


def all_layers(env: gym.Env[Any, Any]) -> list[Any]:
    """From the outermost wrapper inwards."""
    layers: list[Any] = [env]
    while isinstance(layers[-1], gym.Wrapper):
        layers.append(layers[-1].env)
    return layers


def active_layers(env: gym.Env[Any, Any]) -> list[Any]:
    """The layers that can change what a step returns."""
    return [layer for layer in all_layers(env) if type(layer) not in _WATCHERS]


def time_limit(env: gym.Env[Any, Any]) -> int | None:
    limits = [x._max_episode_steps for x in all_layers(env) if isinstance(x, wrappers.TimeLimit)]
    return min(limits, default=None)


def check_running(env: gym.Env[Any, Any]) -> None:
    """Refuse an environment whose episode is known not to have begun, or to be over."""
    for layer in all_layers(env):
        fields = vars(layer)
        if isinstance(layer, wrappers.OrderEnforcing) and not layer.has_reset:
            raise EnvError("the environment has not been reset; call env.reset() before planning")
        limited = isinstance(layer, wrappers.TimeLimit)
        out_of_time = limited and (layer._elapsed_steps or 0) >= layer._max_episode_steps
        if out_of_time or fields.get("steps_beyond_terminated") is not None:
            raise EnvError(
                "the episode is over, so there is nothing to plan; reset the environment"
            )
