"""How a user attaches a twin."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym


class Twinned(gym.Wrapper[Any, Any, Any, Any]):
    """Gives a Python environment a compiled twin, which search steps in its place.

    Real steps go to `env` as before. A `Planner` first checks the twin against random steps of a
    copy of `env`. If they differ it warns, says where, and steps `env` instead.

    Args:
        env: your environment. The twin stands for it and for all of its wrappers.
        rules: an instance of a subclass of `Rules`. It needs no `start`, and only priors and
            hidden state need its `observe`.
        read: `read(env.unwrapped, state, params)` copies the present state into the twin's two
            records. With several players it returns who is to move.
    """

    def __init__(self, env: gym.Env[Any, Any], rules: Any, read: Callable[..., Any]) -> None:
        super().__init__(env)
        self.rules, self.read = rules, read
