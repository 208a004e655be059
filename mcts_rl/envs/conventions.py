"""What the environments have in common."""

import operator
from typing import Any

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
