"""Agents with their budgets, and the time that they spend."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcts_rl.agents.engine import DEFAULT_TIMEOUT
from mcts_rl.agents.factory import AgentLike, AnyPlanner, as_agent, make_agent
from mcts_rl.agents.specs import GTP, budget_for, describe, parse, written
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.plan import Plan
from mcts_rl.parallel.cluster import Cluster, ClusterLike
from mcts_rl.parallel.jobs import HERE, Jobs, jobs_from
from mcts_rl.priors.loading import WORDS, read_prior


class Player(NamedTuple):
    """What a process needs to make a planner."""

    agent: str | SearchConfig
    arguments: dict[str, Any]
    label: str = ""  # the spec as the user gave it, if `agent` is not

    @property
    def name(self) -> str:
        return self.label or describe(self.agent)

    @property
    def budget(self) -> list[float | None]:
        return [self.arguments.get(key) for key in ("simulations", "seconds")]

    def planner(self, env: Any, seed: int | None = None) -> AnyPlanner:
        return make_agent(env, self.agent, seed, **self.arguments)


def player_for(
    agent: AgentLike,
    simulations: int | None,
    seconds: float | None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Player:
    """An agent under a command's budget."""
    own = as_agent(agent)
    budget = budget_for(own.spec, simulations, seconds)
    arguments = {"timeout": timeout} if parse(own.spec).name == GTP else budget | own._arguments
    return Player(own.spec, arguments, own._label if own._arguments else "")


@contextlib.contextmanager
def seated(
    players: Sequence[Player], jobs: int, cluster: ClusterLike | None
) -> Iterator[tuple[list[Player], Jobs]]:
    """The players, and where their games run.

    A cluster serves the searches of any players that have `workers`, or else whole games.
    """
    spreads = ["workers" in parse(player.agent).settings for player in players]
    load = functools.cache(read_prior)
    players = [_with_prior_loaded(player, load) for player in players]
    with jobs_from(jobs, cluster) as place:
        if not isinstance(place, Cluster) or not any(spreads):
            yield list(players), place
            return
        joined = [
            player._replace(arguments=player.arguments | {"cluster": place}) if spread else player
            for player, spread in zip(players, spreads, strict=True)
        ]
        yield joined, HERE


def _with_prior_loaded(player: Player, load: Callable[[Any], Any]) -> Player:
    """Read the spec's prior now, so that workers need no file and later edits have no effect."""
    name, settings = parse(player.agent)
    path = settings.pop("prior", WORDS[0])
    if path in WORDS or name == GTP or "prior" in player.arguments:
        return player
    agent = written(name, settings)
    return Player(agent, player.arguments | {"prior": load(path)}, player.name)


@dataclass
class Clock:
    """What one side has spent."""

    moves: int = 0
    seconds: float = 0.0
    simulations: int = 0
    nodes: int = 0

    def ask(self, planner: AnyPlanner, *view: Any, **told: Any) -> Plan:
        started = time.perf_counter()
        plan = planner.plan(*view, **told)
        self.seconds += time.perf_counter() - started
        self.moves += 1
        self.simulations += plan.simulations
        self.nodes += plan.nodes or 0
        return plan
