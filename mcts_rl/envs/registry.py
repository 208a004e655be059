"""The environments' ids and short names, and making an environment from either."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import gymnasium as gym

from mcts_rl.errors import EnvError, Error, SettingError

EnvLike: TypeAlias = str | gym.Env[Any, Any]

SHORT_NAMES = {"tictactoe": "TicTacToe", "connect4": "ConnectFour", "othello": "Othello"}


def register() -> None:
    for name in SHORT_NAMES.values():
        if f"mcts_rl/{name}-v0" not in gym.registry:
            gym.register(f"mcts_rl/{name}-v0", f"mcts_rl.envs.boards:{name}Env")


def make(env: EnvLike, options: Mapping[str, Any] | None = None) -> gym.Env[Any, Any]:
    """The environment that a short name or an id stands for, or `env` itself."""
    if isinstance(env, gym.Env):
        if options:
            raise SettingError("options go with an environment's name, not with one already made")
        return env
    if not isinstance(env, str):
        raise SettingError(f"env must be a name, an id or a Gymnasium environment, not {env!r}")
    short = SHORT_NAMES.get(env.lower())
    try:
        return gym.make(f"mcts_rl/{short}-v0" if short else env, **(options or {}))
    except Error:
        raise
    except gym.error.UnregisteredEnv as error:
        raise EnvError(
            f"unknown environment {env!r}: {error} The short names are {', '.join(SHORT_NAMES)}."
        ) from error
    except Exception as error:
        if not options and not isinstance(error, gym.error.Error | ImportError):
            raise
        cause = str(error).partition(" was raised from the environment creator")[0]
        raise EnvError(
            f"cannot make {env} with the options {dict(options or {})}: {cause}"
        ) from error
