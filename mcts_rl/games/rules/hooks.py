"""The functions of `Rules` that take an observation, as plain Python functions of one."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcts_rl.compile.user_code import plain
from mcts_rl.games.rules.base import Rules
from mcts_rl.games.rules.fields import Fields


class RulesHook:
    """`features` or `afterstate`, uncompiled. Search calls the compiled form where it can."""

    def __init__(self, rules: Rules, name: str) -> None:
        self.rules = rules
        self._function = plain(inspect.getattr_static(rules, name))

    def __call__(self, observation: Any, action: Any = None) -> Any:
        """`features`, or with an action `afterstate`."""
        if action is None:
            names = self.rules.feature_names
            space = self.rules.action_space
            rows = np.zeros((space.n, len(names)))  # type: ignore[attr-defined]
            self._function(_as_record(observation)[0], rows)
            return dict(zip(names, rows.T, strict=True))
        after, record = _as_record(observation)
        reward = self._function(_as_record(observation)[0], int(action), after)
        is_dict = isinstance(observation, Mapping)
        return {name: record[name] for name in observation} if is_dict else record["out"], reward


def _as_record(observation: Any) -> tuple[Any, Any]:
    """A copy as compiled code would see it, and the record that holds it."""
    is_dict = isinstance(observation, Mapping)
    given = observation if is_dict else {"out": np.atleast_1d(observation)}
    kind = [(name, np.asarray(part).dtype, np.shape(part)) for name, part in given.items()]
    record = np.array([tuple(given.values())], kind)[0]
    return Fields(record) if is_dict else Fields(record)["out"], record
