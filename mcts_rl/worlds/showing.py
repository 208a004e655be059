"""How any world looks to a person: its rendering, a seat's own view, and its actions' names."""

import contextlib
import io
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.worlds.snapshots.layers import descends_from

Look: TypeAlias = str | Array
"""Text, or a picture: uint8 [height, width, 3]."""

_MOST_CHARACTERS = 4000


def _is_openspiel(subject: Any) -> bool:
    return descends_from(subject, "pyspiel", "State")


def _rules_of(subject: Any) -> Any:
    base: Any = getattr(subject, "unwrapped", None)
    return base.rules if descends_from(base, "mcts_rl", "CompiledEnv") else None


def numbers_as_text(given: Any) -> str:
    if isinstance(given, Mapping):
        lines = (
            f"{key}: {numbers_as_text(part)}" for key, part in given.items() if key != "action_mask"
        )
        return "\n".join(lines)[:_MOST_CHARACTERS]
    if isinstance(given, tuple):
        return f"({', '.join(map(numbers_as_text, given))})"
    if isinstance(given, np.ndarray | np.generic):
        return np.array2string(np.squeeze(given), precision=3, suppress_small=True)
    return str(given)[:_MOST_CHARACTERS]


def observation_look(observation: Any, as_text: bool) -> Look:
    is_bytes = isinstance(observation, np.ndarray) and observation.dtype == np.uint8
    is_picture = is_bytes and observation.shape[2:] == (3,) and min(observation.shape[:2]) > 15
    return observation.copy() if is_picture and not as_text else numbers_as_text(observation)


class Renderer:
    """It tries an environment's modes in turn, and warns once of each that fails."""

    def __init__(self, as_text: bool = False) -> None:
        self._modes = ["ansi"] if as_text else ["rgb_array", "ansi"]

    def __call__(self, subject: Any) -> Look | None:
        if _is_openspiel(subject):
            return str(subject)
        base = subject.unwrapped
        own = getattr(base, "render_mode", None)
        offered = getattr(base, "metadata", {}).get("render_modes", ())
        for mode in sorted((x for x in self._modes if x in offered), key=lambda x: x != own):
            base.render_mode = mode
            try:
                with contextlib.redirect_stdout(printed := io.StringIO()):
                    drawn = base.render()
                if mode == "rgb_array":
                    return np.array(drawn, np.uint8)[:, :, :3]
                return drawn if isinstance(drawn, str) else (drawn or printed).getvalue()
            except Exception as error:
                self._modes.remove(mode)
                warnings.warn(
                    f"{type(base).__name__} cannot render as {mode}: {error}", stacklevel=1
                )
            finally:
                base.render_mode = own
        return None


def own_text(subject: Any, seat: int) -> str | None:
    """All that a seat may see, where the world can tell that in words."""
    if _is_openspiel(subject):
        kind = subject.get_game().get_type()
        if kind.provides_information_state_string:
            return subject.information_state_string(seat)
        return subject.observation_string(seat) if kind.provides_observation_string else None
    rules = _rules_of(subject)
    return rules._text_for(subject.unwrapped.state, seat) if rules else None


def public_name(subject: Any, action: Any) -> str | None:
    """What the other seats learn of an action, where a world with secrets can tell."""
    rules = _rules_of(subject)
    return rules._public_name(subject.unwrapped.state, action) if rules else None


def action_name(subject: Any, player: int, action: Any) -> str:
    if _is_openspiel(subject):
        return subject.action_to_string(player, action)
    if (rules := _rules_of(subject)) and rules.action_name:
        return str(rules.action_name(subject.unwrapped.state, action))
    if meanings := getattr(subject.unwrapped, "get_action_meanings", None):
        with contextlib.suppress(LookupError, TypeError):
            return str(meanings()[action])
    return np.array2string(np.ravel(action).squeeze(), max_line_width=10**6, precision=3)


def line_names(subject: Any, player: int, plan: Any) -> list[str]:
    """The names of a `Plan`'s line. The plan supplies those that depend on later states."""
    names = plan._line_names()
    is_fixed = hasattr(getattr(subject, "unwrapped", None), "get_action_meanings")
    count = len(names) if is_fixed else 1
    return [action_name(subject, player, action) for action in plan.line[:count]] + names[count:]


def subject_at(simulator: Any) -> Any:
    """The environment or state that a `PythonSimulator` of a user's world steps."""
    return simulator.replica.env if hasattr(simulator, "replica") else simulator.state
