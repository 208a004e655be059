"""What the environments have in common."""

import operator
from typing import Any

import numpy as np

from mcts_rl.errors import SettingError, unknown

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


def check_render_mode(mode: str | None) -> str | None:
    if mode not in (None, *METADATA["render_modes"]):
        raise unknown("render mode", mode, METADATA["render_modes"])
    return mode


def action_number(action: Any) -> int:
    try:
        return operator.index(action)
    except TypeError:
        raise SettingError(f"an action is a whole number, not {action!r}") from None


def check_seat(seat: int | str, players: int) -> int | str:
    if seat not in (*range(players), "random"):
        seats = ", ".join(map(str, range(players)))
        raise SettingError(f"seat must be {seats} or 'random', not {seat!r}")
    return seat


def drawn_seat(seat: int | str, players: int, generator: np.random.Generator) -> int:
    return int(generator.integers(players) if seat == "random" else seat)
