"""Planning with a graph of merged states, kept from move to move."""

import math
import time

import numpy as np

from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.plan import Plan
from mcts_rl.search.budget import spend
from mcts_rl.search.graph import EDGE_BYTES, Graph
from mcts_rl.worlds.gymnasium import EnvWorld
from mcts_rl.worlds.world import DEFAULT_HORIZON


class GraphSearch:
    """Make it, and call it, inside `world.visit`."""

    def __init__(self, world: EnvWorld, config: SearchConfig) -> None:
        self._world, self._config = world, config
        state_bytes = 2 * world.state_bytes() + world.branching * EDGE_BYTES  # with its key
        self._state_limit = max(1, int(config.memory * 2**20 / state_bytes))
        self._closing_seconds = 0.0  # what the last plan took after its simulations
        self.graph: Graph | None = None

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        world, config = self._world, self._config
        if self.graph is None:
            self.graph = Graph(world.cursor, config.gamma, self._state_limit, generator)
        graph, (key, steps_left) = self.graph, world.start_merging()
        if not graph.knows(key):
            world.check_not_over()
            world.start_merging()
        horizon = config.horizon or steps_left or DEFAULT_HORIZON
        cut_short = steps_left is None or horizon < steps_left  # by us, not by the time limit
        bootstraps = cut_short and config.rollout == "none"  # estimates are a value function's
        graph.start(key, min(horizon, steps_left or horizon), bootstraps, config.reuse)

        def run(count: int, _: int) -> tuple[int, bool]:
            result = graph.simulate(count, config.settle)
            world.check_chance()
            return result

        done = spend(run, config.simulations, deadline and deadline - self._closing_seconds)
        closing = time.perf_counter()
        graph.update()
        self._closing_seconds = time.perf_counter() - closing
        return self._read(graph, done, cut_short and not graph.solution.settled)

    def _read(self, graph: Graph, simulations: int, unfinished: bool) -> Plan:
        world, line = self._world, graph.best_line()
        values = dict(zip(graph.root.edges, graph.solution.values.tolist(), strict=False))
        edges = sorted(values, key=lambda edge: edge.action)
        exact = self._config.solver and world.deterministic and graph.complete and not unfinished
        world.note_choice(line[0].action)
        return Plan(
            action=world.action(line[0].action),
            value=values[line[0]],
            proven=values[line[0]] if exact else None,
            simulations=simulations,
            line=tuple(world.action(edge.action) for edge in line),
            actions=np.array([world.action(edge.action) for edge in edges]),
            visits=np.array([edge.visits for edge in edges]),
            values=np.array([values[edge] if edge.visits else math.nan for edge in edges]),
            priors=np.array([edge.prior for edge in edges]),
            policy=np.array([float(edge is line[0]) for edge in edges]),
        )
