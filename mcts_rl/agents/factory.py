"""From a spec to whatever plays it."""

from typing import Any, TypeAlias

from mcts_rl.agents.engine import Engine
from mcts_rl.agents.planner import Planner
from mcts_rl.agents.specs import GTP, parse
from mcts_rl.drivers.config import SearchConfig

Agent: TypeAlias = Planner | Engine


def make_agent(
    env: Any, agent: str | SearchConfig, seed: int | None = None, **arguments: Any
) -> Agent:
    if (spec := parse(agent)).name == GTP:
        return Engine(env, spec.settings["command"], **arguments)
    return Planner(env, agent, seed=seed, **arguments)
