"""What the drivers over a `FactoredSimulator` share."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array, compiled, prepare
from mcts_rl.drivers.driver import Driver, Request
from mcts_rl.drivers.plan import Plan
from mcts_rl.search import advantages, guided_rollouts, policy_rollouts, sequences
from mcts_rl.search.factored import Parts
from mcts_rl.search.protocols import Traits
from mcts_rl.search.sequence_state import new_sequences
from mcts_rl.worlds.world import World


class FactoredSearch(Driver):
    search: str  # the value of `SearchConfig.search` that selects this driver
    _world: Any  # it is `factored`

    def __init__(self, world: World, request: Request, slots: int, observes: bool = False) -> None:
        super().__init__(world, request)
        world.allocate(slots)
        self._advisor = request.evaluator.new_advisor(self._traits)
        self._simulator = self._world.factored(observes, self._advisor)
        self._parts = self._simulator.parts
        self._listed = 1 if self._traits.sampled_actions else self._traits.action_count
        self._horizon = self._config.horizon or self._traits.horizon
        if self._traits.has_time_limit:
            self._horizon = min(self._horizon, self._traits.horizon)
        self._done = self._steps = 0  # of the present plan

    @classmethod
    def supports(cls, traits: Traits, request: Request) -> bool:
        return request.config.search == cls.search

    def _compile(self, function: Any, *arguments: Any) -> None:
        if self._traits.compiled:
            prepare(compiled(function), *arguments)

    def _store_root(self) -> None:
        self._world.check_not_over()
        self._legal, self._steps_left = self._world.store_root()

    def _plan_of(self, line: Array, value: float, visits: Array, values: Array) -> Plan:
        """`line` has a row for each step. `visits` and `values` have an entry for each index."""
        choices: Sequence[Any] = line.tolist()
        if self._traits.sampled_actions:  # only the chosen action can be named
            actions = line[:1].copy()
            chosen = np.ones(1, bool)
            kept = np.zeros(1, int)
        else:
            choices = (line @ self._parts.strides).astype(int).tolist()
            actions = kept = np.array(self._legal)
            chosen = actions == choices[0]
        return Plan(
            action=choices[0],
            value=float(value),
            proven=None,
            simulations=self._done,
            line=tuple(choices),
            actions=actions,
            visits=visits[kept],
            values=np.where(chosen, value, np.where(visits[kept] > 0, values[kept], math.nan)),
            priors=np.full(len(actions), 1 / len(actions)),
            policy=chosen.astype(float),
            nodes=self._steps if self._traits.compiled else None,
        )


@functools.cache
def compile_for_python() -> None:
    """Compile both sequence and policy search, as `auto` may choose either in a timed plan."""
    one = np.ones(1, np.int64)
    parts = Parts(one, one, one, np.zeros(1), np.zeros(1))
    sequences.prepare_for_python(new_sequences(parts, 1, 1, 1))
    rollouts = policy_rollouts.new_rollouts(parts, 1, 1, 1, 1)
    policy_rollouts.prepare_for_python(rollouts)
    advantages.prepare_fit(rollouts)
    prepare(guided_rollouts.step_key, 0, 0)
