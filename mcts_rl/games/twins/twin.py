"""A twin: compiled rules that search steps in place of an environment written in Python."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mcts_rl.games.rules.base import Rules


class Unmodelled(Exception):
    """Compiled code cannot stand for this environment. The message says why."""


class Twin(NamedTuple):
    rules: Rules
    read: Callable[[Any, Any, Any], int | None]  # as `Twinned` takes it
    # Only our own have one. Before each plan, it raises `Unmodelled` if the twin is out of date.
    guard: Callable[[], None] | None = None


def copy_attributes(env: Any, params: Any, names: Any) -> None:
    for name in names:
        params[name] = getattr(env, name)
