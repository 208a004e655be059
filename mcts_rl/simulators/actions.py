"""An environment's actions as the indices that search uses."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from mcts_rl.errors import EnvError

_MAX_ACTIONS = 1_000_000


class Actions:
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        space = getattr(env, "action_space", None)
        if not isinstance(space, gym.spaces.Discrete):
            raise EnvError(
                f"cannot search the action space {space}; wrap the environment to make it "
                "Discrete, for instance in gymnasium.wrappers.DiscretizeAction"
            )
        self.count, self._start = int(space.n), int(space.start)
        if self.count > _MAX_ACTIONS:
            raise EnvError(f"cannot search {self.count:,} actions; the limit is {_MAX_ACTIONS:,}")
        self._every = list(range(self.count))
        self._has_method = env.has_wrapper_attr("action_masks")

    def value(self, index: int) -> Any:
        return self._start + index

    def legal(self, env: gym.Env[Any, Any], observation: Any, info: Any) -> Sequence[int]:
        """The indices that the mask allows, wherever the environment keeps one."""
        if info and "action_mask" in info:
            mask = info["action_mask"]
        elif isinstance(observation, dict) and "action_mask" in observation:
            mask = observation["action_mask"]
        elif self._has_method:
            mask = env.get_wrapper_attr("action_masks")()
        else:
            return self._every
        mask = np.asarray(mask)
        if mask.shape != (self.count,):
            raise EnvError(
                f"the action mask has shape {mask.shape}; it needs one entry for each of the "
                f"{self.count} actions"
            )
        if not (legal := mask.nonzero()[0].tolist()):
            raise EnvError(
                "the action mask allows nothing; an episode that is not over needs a legal action"
            )
        return legal
