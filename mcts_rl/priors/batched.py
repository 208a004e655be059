"""A user's prior or value function that takes many observations at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mcts_rl.errors import PriorError, SettingError


class Batched:
    """Marks a prior or value function as one that takes a batch, as a neural network does.

    Search then gathers up to `batch` leaves (a spec key, 16 by default) for each call.

    Args:
        function: from observations, stacked along a new first axis, to a row of results for each.
            A Dict or Tuple of observations arrives as a dict or tuple of such arrays.

    Raises:
        Error: if `function` cannot be called.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        if not callable(function):
            raise SettingError(f"Batched needs a function of observations, not {function!r}")
        self.function = function

    def __call__(self, observation: Any) -> Any:
        return results_of(self, [observation])[0]


def results_of(function: Callable[[Any], Any], observations: Sequence[Any]) -> Sequence[Any]:
    """One for each observation, whether or not the function is `Batched`."""
    if not isinstance(function, Batched):
        return list(map(function, observations))
    rows = function.function(stacked(observations))
    rows = rows.detach().cpu().numpy() if hasattr(rows, "detach") else rows
    if (
        not hasattr(rows, "__len__")
        or getattr(rows, "ndim", 1) == 0
        or len(rows) != len(observations)
    ):
        raise PriorError(
            f"a Batched function was given {len(observations)} observations and returned {rows!r}; "
            "it must return a row for each"
        )
    return rows


def stacked(observations: Sequence[Any]) -> Any:
    if isinstance(first := observations[0], Mapping):
        return {name: stacked([each[name] for each in observations]) for name in first}
    if isinstance(first, tuple):
        return tuple(map(stacked, zip(*observations, strict=True)))
    return np.array(observations)
