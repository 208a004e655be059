"""Solving the last moves of a board game by alpha-beta, beside the tree search."""

import dataclasses
import math
import time

import numpy as np

from mcts_rl.compile.jit import Array, prepare
from mcts_rl.drivers.plan import Plan
from mcts_rl.games.game import Game
from mcts_rl.priors import lookahead
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.search.budget import spend

_TABLE_BITS = 19
# After each part of its budget, a search goes on only if it has solved a node this near the root.
_STAGES = ((1 / 16, 9), (1 / 4, 6), (1.0, 0))


class Endgame:
    def __init__(self, game: Game, config: EvaluatorConfig) -> None:
        self._search = search = lookahead.new_lookahead(game, config.value_network, _TABLE_BITS)
        prepare(lookahead.start, search, 0, 0.0, 0.0)
        prepare(lookahead.advance, search, 0)
        self.nodes = 0
        self._result: tuple[int, float] | None = None  # a best action, and its value

    @property
    def is_solved(self) -> bool:
        return self._result is not None

    def forget(self) -> None:
        lookahead.forget(self._search)

    def solve(self, state: Array, favourite: int, nodes: int | None, seconds: float | None) -> None:
        """Try to solve `state` within both limits. Of equal moves, it takes the `favourite`."""
        search = self._search
        started = time.perf_counter()
        before = int(search.game.nodes[0])
        search.game.memory[:] = state
        self._result = None
        lookahead.start(search, lookahead.TO_THE_END, -1.0, 1.0)
        search.frames[0]["action"] = favourite
        self.nodes = 0

        def run(count: int, _: int) -> tuple[int, bool]:
            earlier = self.nodes
            if lookahead.advance(search, count):
                self._result = int(search.frames[0]["action"]), np.sign(search.frames[0]["best"])
            self.nodes = int(search.game.nodes[0]) - before
            return count, self._result is not None or self.nodes == earlier

        for share, ply in _STAGES:
            left = nodes and max(1, math.ceil(share * nodes) - self.nodes)
            spend(run, left, seconds and started + share * seconds, first_batch=8)
            if self._result or search.state["highest"] > ply:
                return

    def improved(self, plan: Plan) -> Plan:
        """`plan` with the result of the last `solve`. In a lost game it keeps the tree's move."""
        plan = dataclasses.replace(plan, nodes=(plan.nodes or 0) + self.nodes)
        if self._result is None or plan.proven is not None:
            return plan
        action = self._result[0]
        value = float(self._result[1]) + 0.0
        values = np.minimum(plan.values, value)
        if value >= 0:
            values[plan.actions == action] = value
            line = plan.line if action == plan.action else (action,)
            policy = plan.policy if action == plan.action else 1.0 * (plan.actions == action)
            plan = dataclasses.replace(plan, action=action, line=line, policy=policy)
        return dataclasses.replace(plan, value=value, proven=value, values=values)
