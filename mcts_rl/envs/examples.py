"""The worked example that is registered as an environment."""

import runpy
from typing import Any

from mcts_rl.envs.compiled_env import CompiledEnv
from mcts_rl.files import shipped_folder

_EXAMPLE: Any = runpy.run_path(str(shipped_folder("envs") / "game_2048.py"))["Game2048"]


class Game2048(_EXAMPLE):
    """The same rules, under a name by which another process finds them."""


def make_2048(*, render_mode: str | None = None) -> CompiledEnv:
    return CompiledEnv(Game2048(), render_mode=render_mode)
