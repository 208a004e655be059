"""Planning with a graph of merged states, kept from move to move."""

import math
import time
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mcts_rl.compile.jit import Array
from mcts_rl.drivers.driver import Driver, MemoryMeter, Request
from mcts_rl.drivers.plan import Plan, action_entry
from mcts_rl.errors import SettingError
from mcts_rl.priors.config import EvaluatorConfig
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.search.budget import spend
from mcts_rl.search.graph import EDGE_BYTES, Graph, HiddenOutcome
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.worlds.world import DEFAULT_HORIZON, Restart, World


class _SimulatorExplorer:
    """A simulator and an evaluator, as the graph calls them."""

    meter: MemoryMeter

    def __init__(self, simulator: Any, traits: Traits, config: EvaluatorConfig) -> None:
        self._simulator = simulator
        self._config = config
        self._evaluator = evaluator_for(traits, config)
        self.deterministic = not traits.stochastic
        self._watches = traits.stochastic and not traits.hidden_outcomes

    def resume(self, stored: Any) -> None:
        self._simulator.resume(stored[0])

    def has_room(self) -> bool:
        return self._has_room

    def forget(self) -> None:
        self.meter.keep(0)

    def move(self, action: int) -> tuple[float, Hashable, Hashable]:
        simulator = self._simulator
        (reward,) = simulator.advance(action)
        if simulator.player == ENDED:
            return reward, None, None
        return reward, simulator.state_key(), simulator.shown()[0] if self._watches else None

    def describe(self, steps_left: int) -> tuple[Any, Sequence[int], Array, float]:
        simulator = self._simulator
        config = self._config
        stored = simulator.stored()
        actions = simulator.legal_actions()
        seen = None if self.deterministic else simulator.observed_point()
        priors = np.empty(len(actions))
        returns = np.zeros(1)
        self._has_room = self.meter.add()
        self._evaluator.priors(simulator, np.array(actions), len(actions), priors)
        if config.rollout != "none":
            simulator.resume(stored)
        if config.rollout != "none" or config.value is not None:
            moves = np.empty(max(steps_left, 0), np.int32)
            self._evaluator.evaluate(simulator, 0, steps_left, moves, returns)
        return (stored, seen), actions, priors, float(returns[0])


class GraphSearch(Driver):
    _world: Any  # it is `mergeable`

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        if self._traits.hidden_outcomes:
            warnings.warn(
                "merge=true tells apart states that the observation does not, so search sees what "
                "is hidden; leave it out",
                stacklevel=1,
            )
        state_bytes = 2 * world.state_bytes() + self._traits.branching * EDGE_BYTES  # with its key
        self._state_limit = max(1, int(request.config.memory * 2**20 / state_bytes))
        self._explorer = _SimulatorExplorer(world.simulator, self._traits, request.evaluator)
        self._explorer.meter = MemoryMeter(world, request.config.memory * 2**19)  # half is for keys
        self._closing_seconds = 0.0  # what the last plan took after its simulations
        self.graph: Graph | None = None

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        if request.config.merge and not traits.mergeable:
            raise SettingError(
                "merge=true is for one player in a Gymnasium environment, with actions that can be "
                "listed, state that can be compared and no resample_hidden; leave it out"
            )
        return request.config.merge

    def forget(self) -> None:
        self.graph = None

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        world = self._world
        config = self._config
        if self.graph is None:
            self.graph = Graph(self._explorer, config.gamma, self._state_limit, generator)
        graph = self.graph
        key, steps_left = world.start_merging()
        if not graph.knows(key):
            world.check_not_over()
            world.start_merging()
        horizon = config.horizon or steps_left or DEFAULT_HORIZON
        cut_short = steps_left is None or horizon < steps_left  # by us, not by the time limit
        bootstraps = cut_short and config.rollout == "none"  # estimates are a value function's
        graph.start(key, min(horizon, steps_left or horizon), bootstraps, config.reuse)

        def run(count: int, _: int) -> tuple[int, bool]:
            result = graph.simulate(count, config.settle)
            world.check_traits()
            return result

        try:
            done = spend(run, config.simulations, deadline and deadline - self._closing_seconds)
        except HiddenOutcome:
            world.hidden_outcomes = True
            raise Restart from None
        closing = time.perf_counter()
        graph.update()
        self._closing_seconds = time.perf_counter() - closing
        is_finished = graph.complete and (graph.solution.settled or not cut_short)
        self._is_exact = config.solver and not self._traits.stochastic and is_finished
        return self._plan_of(graph, done)

    def _plan_of(self, graph: Graph, simulations: int) -> Plan:
        line = graph.best_line()
        edges = sorted(graph.root.edges, key=lambda edge: edge.action)
        values = dict(zip(graph.root.edges, graph.solution.values.tolist(), strict=False))
        self._values: dict[Any, float] = {}
        return Plan(
            action=line[0].action,
            value=values[line[0]],
            proven=values[line[0]] if self._is_exact else None,
            simulations=simulations,
            line=tuple(edge.action for edge in line),
            actions=np.array([edge.action for edge in edges]),
            visits=np.array([edge.visits for edge in edges]),
            values=np.array([values[edge] if edge.visits else math.nan for edge in edges]),
            priors=np.array([edge.prior for edge in edges]),
            policy=np.array([float(edge is line[0]) for edge in edges]),
        )

    def read(self, node: Any = None) -> dict[str, Any]:
        """Every value is for as many steps as are left at the root."""
        graph = self.graph
        assert graph is not None
        self._values = self._values or dict(zip(graph.edges, graph.solution.values, strict=True))
        state = node or graph.root
        actions = []
        for edge in state.edges:
            value = self._values[edge] if edge.visits else None
            children = sorted(edge.outcomes, key=edge.outcomes.__getitem__, reverse=True)
            actions.append(
                action_entry(edge.action, edge.visits, value, edge.prior, None, children)
            )
        best = max((self._values[edge] for edge in state.edges if edge.visits), default=None)
        proven = best if self._is_exact and state is graph.root else None
        entry = {"player": 0, "visits": sum(edge.visits for edge in state.edges), "proven": proven}
        if state is not graph.root and state.stored[1] is not None:
            entry["observation"] = state.stored[1]
        return entry | {"value": best, "state": graph.index[state], "actions": actions}
