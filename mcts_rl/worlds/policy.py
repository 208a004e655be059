"""A user's policy, as search asks it."""

import inspect
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.errors import PriorError
from mcts_rl.printing import counted
from mcts_rl.worlds.actions import Actions


def _takes_mask(function: Callable[..., Any]) -> bool:
    try:
        return "action_mask" in inspect.signature(function).parameters
    except ValueError:  # compiled code may not tell
        return False


class Policy:
    """The counterpart of an `Advisor`. It is asked at the cursor of a `PythonSimulator`."""

    def __init__(self, function: Callable[..., Any], actions: Actions) -> None:
        self._function = function
        self._actions = actions
        self._takes_mask = _takes_mask(function)

    def _action(self, simulator: Any) -> Any:
        if (observation := simulator.observation()) is None:
            raise PriorError("a policy reads the observation; call plan(observation, info)")
        if not self._takes_mask:
            return self._function(observation)
        mask = np.empty(self._actions.parts.sizes.sum(), bool)
        self._actions.write_mask(simulator.legal_actions(), mask)
        return self._function(observation, action_mask=mask if len(mask) else None)

    def index(self, simulator: Any) -> int:
        """The index of the policy's action, in a space whose actions are listed."""
        action = self._action(simulator)
        legal = simulator.legal_actions()
        if type(action) in (int, np.int64) and self._actions.are_indices and action in legal:
            return int(action)
        return int(self._checked(action, legal) @ self._actions.parts.strides)

    def _checked(self, action: Any, legal: Sequence[int]) -> Array:
        """The action's row of parts. Refuse an action that is malformed or illegal."""
        actions = self._actions
        row = actions.row_of(action.detach().cpu() if hasattr(action, "detach") else action)
        if row is None:
            size = counted(len(actions.parts.sizes), "number")
            hint = "; of a model's predict, take only [0]" if isinstance(action, tuple) else ""
            raise PriorError(
                f"the policy returned {action!r}, which is not one action of {size} within the "
                f"action space{hint}"
            )
        if actions.sampled:
            allowed = getattr(legal, "allowed", ())
            is_legal = all(part in values for part, values in zip(row, allowed, strict=False))
        else:
            is_legal = legal is actions.every or int(row @ actions.parts.strides) in legal
        if not is_legal:
            raise PriorError(
                f"the policy returned {action!r}, which the mask forbids; it must go by its "
                "arguments alone, and is given the mask if it has one named action_mask"
            )
        return row

    def suggest(self, simulator: Any, row: Array, temperature: float, key: int) -> float:
        """Write the policy's action into `row`, varied with probability `temperature**2 / 4`."""
        if self._actions.are_indices:
            row[0] = self.index(simulator)
        else:
            row[:] = self._checked(self._action(simulator), simulator.legal_actions())
        if temperature and (chooser := random.Random(int(key))).random() < temperature**2 / 4:
            row[:] = self._actions.varied(row, simulator.legal_actions(), chooser)
        return 0.0

    def alternatives(
        self, favourite: Array, legal: Sequence[int], count: int, chooser: random.Random
    ) -> list[Array]:
        """Rows to compare with the policy's `favourite`. Some may repeat."""
        near = [self._actions.varied(favourite, legal, chooser) for _ in range(count)]
        if self._actions.sampled:
            return near
        return [*near, *self._actions.rows_at(chooser.sample(legal, min(len(legal), count + 1)))]
