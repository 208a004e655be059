"""Agents on the clock."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcts_rl.agents.config import SearchConfig
from mcts_rl.agents.engine import DEFAULT_TIMEOUT
from mcts_rl.agents.making import Agent, make_agent
from mcts_rl.agents.plan import Plan
from mcts_rl.agents.specs import GTP, budget_for, describe, parse


class Player(NamedTuple):
    """What a process needs to make a planner."""

    agent: str | SearchConfig
    arguments: dict[str, Any]

    @property
    def name(self) -> str:
        return describe(self.agent)

    @property
    def budget(self) -> list[float | None]:
        return [self.arguments.get(key) for key in ("simulations", "seconds")]

    def planner(self, env: Any, seed: int | None = None) -> Agent:
        return make_agent(env, self.agent, seed, **self.arguments)


def player_for(
    agent: str | SearchConfig,
    simulations: int | None,
    seconds: float | None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Player:
    """An agent under a command's budget."""
    budget = budget_for(agent, simulations, seconds)
    return Player(agent, {"timeout": timeout} if parse(agent).name == GTP else budget)


@dataclass
class Clock:
    """What one side has spent."""

    moves: int = 0
    seconds: float = 0.0
    simulations: int = 0
    nodes: int = 0

    def ask(self, planner: Agent, observation: Any = None, info: Any = None) -> Plan:
        started = time.perf_counter()
        plan = planner.plan(observation, info)
        self.seconds += time.perf_counter() - started
        self.moves += 1
        self.simulations += plan.simulations
        self.nodes += plan.nodes or 0
        return plan
