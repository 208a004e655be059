"""Finding and reading an environment's action mask."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.errors import EnvError
from mcts_rl.jit import Array


def find_mask(observation: Any, info: Any, env: Any) -> Any:
    """The mask in `info`, in the observation or from `env`'s method, or None. `env` may be None."""
    if info and "action_mask" in info:
        return info["action_mask"]
    if isinstance(observation, dict) and "action_mask" in observation:
        return observation["action_mask"]
    return None if env is None else env.get_wrapper_attr("action_masks")()


def by_part(mask: Any, sizes: Sequence[int], binary: bool) -> list[Array] | None:
    """For each part of an action, which of its values are allowed. None if `mask` is not by part.

    Gymnasium gives a MultiDiscrete a tuple of masks, and sb3-contrib joins them into one array. For
    a MultiBinary, Gymnasium's 0 and 1 force a value and 2 leaves it free.
    """
    nested = isinstance(mask, tuple | list)
    flat = np.concatenate([np.ravel(part) for part in mask]) if nested else np.ravel(mask)
    if binary and len(flat) == len(sizes):
        return [np.array([entry != 1, entry != 0]) for entry in flat]
    return np.split(flat != 0, np.cumsum(sizes)[:-1]) if len(flat) == sum(sizes) else None


def wrong_shape(mask: Any, wanted: int) -> EnvError:
    return EnvError(f"the action mask has {np.size(mask)} entries; it needs {wanted}")


def allows_nothing() -> EnvError:
    return EnvError(
        "the action mask allows nothing; an episode that is not over needs a legal action"
    )
