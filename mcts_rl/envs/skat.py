"""Skat as a Gymnasium environment."""

from typing import Any

from mcts_rl.envs.compiled_env import CompiledEnv
from mcts_rl.errors import SettingError
from mcts_rl.games.skat import Skat


def make_skat(
    *,
    simplified: bool = False,
    opponent: Any = None,
    seat: int | str = 0,
    render_mode: str | None = None,
) -> CompiledEnv:
    if not isinstance(simplified, bool):
        raise SettingError(f"simplified must be true or false, not {simplified!r}")
    return CompiledEnv(Skat(simplified), opponent=opponent, seat=seat, render_mode=render_mode)
