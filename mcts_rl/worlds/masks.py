"""Action masks: where an environment gives them, and the forms that they take."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from mcts_rl.compile.jit import Array
from mcts_rl.errors import EnvError, unknown
from mcts_rl.worlds.snapshots.layers import all_layers, has_method

_PARTS, _COMBINATIONS = _READINGS = "parts", "combinations"


def has_mask_method(env: Any) -> bool:
    return hasattr(type(env), "get_wrapper_attr") and any(
        has_method(layer, "action_masks", 0) or callable(vars(layer).get("action_masks"))
        for layer in all_layers(env)
    )


def find_mask(observation: Any, info: Any, env: Any) -> Any:
    """The mask in `info`, in the observation or from `env`'s method, or None. `env` may be None."""
    if info and "action_mask" in info:
        return info["action_mask"]
    if isinstance(observation, dict) and "action_mask" in observation:
        return observation["action_mask"]
    return None if env is None else env.get_wrapper_attr("action_masks")()


class Masks:
    """Reads the masks of a MultiDiscrete or MultiBinary space, whose parts have these `sizes`."""

    def __init__(self, space: Any, sizes: list[int], env: Any) -> None:
        self._sizes = sizes
        self._is_binary = isinstance(space, spaces.MultiBinary)
        stated = (getattr(layer, "metadata", {}).get("action_mask") for layer in all_layers(env))
        self._reading = next(filter(None, stated), None)
        if self._reading not in (None, *_READINGS):
            raise unknown('metadata["action_mask"]', self._reading, _READINGS)

    def by_part(self, mask: Any) -> list[Array] | None:
        """For each part of an action, which of its values are allowed. None if it is not by part.

        Gymnasium nests a tuple of masks as a MultiDiscrete is shaped, and sb3-contrib joins them
        into one array. For a MultiBinary, Gymnasium's 0 and 1 force a value and 2 leaves it free.
        """
        sizes = self._sizes
        rows = list(_rows(mask))
        flat = flattened(np.concatenate(rows))
        lengths = list(map(len, rows))
        if self._reading == _COMBINATIONS:
            return None
        if self._is_binary and len(flat) == len(sizes):
            return [np.array([entry != 1, entry != 0]) for entry in flat]
        if is_joined := len(flat) == sum(sizes):
            parts = np.split(flat != 0, np.cumsum(sizes)[:-1])
        elif lengths == [max(sizes)] * len(sizes):  # padded rows
            parts = [row[:size] != 0 for row, size in zip(rows, sizes, strict=True)]
        else:
            return None
        is_clear = isinstance(mask, tuple) and lengths == sizes  # as Gymnasium's are
        is_clear |= not is_joined and [len(rows), lengths[0]] != sizes  # no table of combinations
        if len(flat) == math.prod(sizes) and len(sizes) > 1 and not (self._reading or is_clear):
            taken = _PARTS if is_joined else _COMBINATIONS
            warnings.warn(
                f"an action mask of {len(flat)} entries may be for the parts of an action or for "
                f"their combinations, and is taken to be for the {taken}; say which with "
                'metadata = {"action_mask": "parts"} or "combinations" in the environment',
                stacklevel=1,
            )
            if not is_joined:
                return None
        if flat.any():  # as in Gymnasium, a part that allows nothing takes its first value
            return [part if part.any() else np.arange(len(part)) == 0 for part in parts]
        return parts


def flattened(mask: Any) -> Array:
    flat = mask.ravel() if type(mask) is np.ndarray else np.concatenate(list(_rows(mask)))
    if flat.dtype.kind == "f" and not flat.min(initial=0) >= 0:
        raise EnvError("the action mask has a negative entry or NaN; give 1 if legal, and else 0")
    return flat


def _rows(mask: Any) -> Iterator[Array]:
    """The innermost sequences."""
    is_array = isinstance(mask, np.ndarray)
    is_deep = is_array and (mask.ndim > 1 or (mask.ndim == 1 and mask.dtype.hasobject))
    if (is_deep or isinstance(mask, tuple | list)) and len(mask) and hasattr(mask[0], "__len__"):
        for part in mask:
            yield from _rows(part)
    else:
        yield np.ravel(mask)


def wrong_shape(mask: Any, wanted: int, each: str) -> EnvError:
    size = sum(map(len, _rows(mask)))
    return EnvError(f"the action mask has {size} entries; it needs {wanted}, one for each {each}")


def allows_nothing() -> EnvError:
    return EnvError(
        "the action mask allows nothing; an episode that is not over needs a legal action"
    )
