"""The class on which a user writes their own world."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym

ARGUMENTS = {
    "start": ("state", "params", "rng"),
    "step": ("state", "params", "action", "rng", "rewards"),
    "observe": ("state", "params", "player", "out"),
    "legal": ("state", "params", "mask"),
    "resample_hidden": ("state", "params", "player", "rng"),
    "rewind": ("state", "params", "actions"),
    "likelihood": ("state", "params", "observation"),
    "heuristic": ("state", "params", "values"),
    "features": ("observation", "out"),
    "afterstate": ("observation", "action", "out"),
}
"""The functions that are compiled."""


class Rules:
    """A world as plain functions over one record, which `CompiledEnv` compiles.

    The functions take no `self`. docs/compiled-rules.md has examples, and says what they may use.

    Attributes:
        state: the fields that a step changes, as a NumPy dtype or a list for one.
        params: a dictionary of numbers and arrays that no step changes. `start` may.
        action_space, observation_space: as in Gymnasium.
        players, zero_sum: how many play, and whether the rewards of two cancel.
        max_return: no player's return lies further from 0. It lets search prove wins early.
        start(state, params, rng): fill a zeroed state. It may return who moves first.
        step(state, params, action, rng, rewards): act, and write `rewards[player]` for each player
            who is paid. Return who moves next, or `mcts_rl.ENDED`.
        observe(state, params, player, out): write what `player` sees into the zeroed `out`.
        legal(state, params, mask): optional. Set `mask[action]` for each legal action.
        resample_hidden(state, params, player, rng): optional. Redraw what `player` has not seen.
        rewind(state, params, actions): optional. Go back to the start of the same deal, and write
            the actions since. Return how many, and who moved first. A prior then weighs the deals.
        likelihood(state, params, observation): optional, for `belief=true`. Return its density.
        heuristic(state, params, values): optional. Write a guess at each player's return to come.
        features(observation, out), feature_names: optional. Write `out[action, column]`, a column
            for each name, for a pattern prior to learn from.
        afterstate(observation, action, out): optional. `out` is a copy of the observation. Do to it
            what `action` does before chance has a say, and return the reward for that.
        action_name(self, state, action), text(self, state), picture(self, state): optional methods,
            which are not compiled. They name a move, and render as "ansi" and as "rgb_array".
    """

    state: Any
    params: Any = None
    action_space: gym.Space[Any]
    observation_space: gym.Space[Any]
    players: int = 1
    zero_sum: bool = True
    max_return: float = math.inf

    start: Callable[..., Any] | None = None
    step: Callable[..., Any] | None = None
    observe: Callable[..., Any] | None = None
    legal: Callable[..., Any] | None = None
    resample_hidden: Callable[..., Any] | None = None
    rewind: Callable[..., Any] | None = None
    likelihood: Callable[..., Any] | None = None
    heuristic: Callable[..., Any] | None = None
    features: Callable[..., Any] | None = None
    feature_names: Sequence[str] = ()
    afterstate: Callable[..., Any] | None = None

    action_name: Callable[..., str] | None = None
    text: Callable[..., str] | None = None
    picture: Callable[..., Any] | None = None

    # For the rules that ship: the settings of `auto`, and the stem of their prior's file.
    _preset: Mapping[str, Any] = {}
    _prior: str | None = None

    # For twins, whose `step` may name `rng` and yet never draw from it.
    _draws_random: bool | None = None  # by default, whether `step` names its `rng`

    def _bind(self) -> Callable[[Any], None] | None:
        """For one simulator, a function that writes the addresses of its own memory to `params`."""
        return None

    # For shipped rules with hidden state: what one seat may see, and what all see of an action.
    def _text_for(self, state: Any, seat: int) -> str | None:
        return None

    def _public_name(self, state: Any, action: Any) -> str | None:
        return None
