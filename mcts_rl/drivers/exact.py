"""Dijkstra's shortest-path search, where every reward is a cost: the exact baseline.

A label is one way to reach a state. It holds only its last action, and the way is replayed when it
is needed.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, Record, inlined, kernel, new_record, prepare
from mcts_rl.drivers.config import AMOUNTS
from mcts_rl.drivers.driver import Driver, Request, needs_only_costs
from mcts_rl.drivers.plan import Plan, without_search
from mcts_rl.errors import SettingError
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.search.hash_table import Table, enter, new_table
from mcts_rl.search.protocols import ENDED, Traits
from mcts_rl.worlds.world import World

EXACT = "exact"

_LABEL = np.dtype([("cost", "f8"), ("state", "i4"), ("parent", "i4"), ("action", "i4")], align=True)
_USED = np.dtype([(name, np.int64) for name in ("labels", "queued", "tried")])
_LABEL_BYTES = 64  # with its share of the queue and the table
_START, _END = 0, -1  # the first label; in place of a state, the end of the episode
_UNFINISHED, _NO_ROOM = -1, -2
_BATCH = 500  # labels, between returns to Python
_PRESENT, _PARENT = 0, 1  # the simulator's slots


class _Frontier(NamedTuple):
    labels: Array  # _LABEL
    queue: Array  # int32, a binary heap of labels with the cheapest first
    states: Table
    cheapest: Array  # float64, for each state
    used: Record
    # Working space.
    line: Array  # int32 [H]
    actions: Array  # int32 [A]
    rewards: Array  # float64 [1]


def _new_frontier(size: int, traits: Traits) -> _Frontier:
    labels = np.zeros(size, _LABEL)
    queue = np.zeros(size, np.int32)
    used = new_record(_USED, labels=1, queued=1)
    line = np.zeros(traits.horizon, np.int32)
    space = line, np.zeros(traits.action_count, np.int32), np.zeros(1)
    return _Frontier(labels, queue, new_table(size), np.zeros(size + 1), used, *space)


class ExactSearch(Driver):
    """It always runs to the end. A simulation is one action tried."""

    def __init__(self, world: World, request: Request) -> None:
        super().__init__(world, request)
        self._evaluator = evaluator_for(world.traits, request.evaluator)
        self._size = 2**16
        world.allocate(2)
        sample = _new_frontier(1, world.traits)
        prepare(_keep_present, world.simulator)
        prepare(_settle, sample, world.simulator)
        prepare(_trace, sample, 0)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        if request.agent == EXACT:
            needs_only_costs(traits, f"the agent {EXACT}")
        return request.agent == EXACT

    def plan(self, generator: np.random.Generator, deadline: float | None) -> Plan:
        actions, priors = self._list_actions(self._evaluator)
        frontier, goal = self._search()
        line = tuple(frontier.line[: _trace(frontier, goal)][::-1].tolist())
        value = 0.0 - float(frontier.labels[goal]["cost"])
        plan = without_search(line[0], actions, priors)
        chosen = actions == line[0]
        plan.values[chosen] = value
        tried = int(frontier.used["tried"])
        return dataclasses.replace(
            plan, value=value, proven=value, line=line, simulations=tried, policy=1.0 * chosen
        )

    def _search(self) -> tuple[_Frontier, int]:
        """The frontier and the best label. If the arrays fill, it restarts with larger ones."""
        simulator = self._world.simulator
        memory = self._config.memory
        most = int(memory * 2**20 / _LABEL_BYTES)
        _keep_present(simulator)
        while True:
            frontier = _new_frontier(min(self._size, most), self._traits)
            goal = _UNFINISHED
            while goal == _UNFINISHED:
                goal = _settle(frontier, simulator)
            if goal != _NO_ROOM:
                return frontier, goal
            if self._size >= most:
                larger = min(max(8 * memory, 4000), AMOUNTS["memory"][1])
                raise SettingError(
                    f"exact search needs more than {memory:g} MB for this mission; give a "
                    f"larger resolution, or more memory, as in exact:memory={larger:g}"
                )
            self._size *= 8


@kernel
def _keep_present(simulator: Any) -> None:
    simulator.save(_PRESENT)


@kernel
def _settle(frontier: _Frontier, simulator: Any) -> int:
    """Extend the cheapest labels. Return the first that ends the episode, or why there is none."""
    for _ in range(_BATCH):
        index = _pop(frontier)
        label = frontier.labels[index]
        if label.state == _END:
            return index
        if index != _START and label.cost > frontier.cheapest[label.state]:
            continue
        if frontier.used.labels + len(frontier.actions) > len(frontier.labels):
            return _NO_ROOM
        simulator.restore(_PRESENT)
        for step in range(_trace(frontier, index) - 1, -1, -1):
            simulator.step(frontier.line[step], frontier.rewards)
        simulator.save(_PARENT)
        _extend(frontier, simulator, index)
    return _UNFINISHED


@inlined
def _extend(frontier: _Frontier, simulator: Any, parent: int) -> None:
    ending = len(frontier.cheapest) - 1  # where the cheapest whole episode's cost is kept
    if parent == _START:
        frontier.cheapest[ending] = np.inf
    for rank in range(simulator.legal(frontier.actions)):
        simulator.restore(_PARENT)
        player = simulator.step(frontier.actions[rank], frontier.rewards)
        cost, state, is_new = frontier.labels[parent].cost - frontier.rewards[0], ending, False
        frontier.used.tried += 1
        if cost >= frontier.cheapest[ending]:
            continue
        if player != ENDED:
            state, is_new = enter(frontier.states, simulator.state_key())
        if is_new or cost < frontier.cheapest[state]:
            label = frontier.labels[frontier.used.labels]
            label.cost = frontier.cheapest[state] = cost
            label.state = _END if player == ENDED else state
            label.parent, label.action = parent, frontier.actions[rank]
            _push(frontier, frontier.used.labels)
            frontier.used.labels += 1


@kernel
def _trace(frontier: _Frontier, index: int) -> int:
    """Write a label's actions to `frontier.line`, last first, and return how many."""
    length = 0
    while index != _START:
        frontier.line[length], length = frontier.labels[index].action, length + 1
        index = frontier.labels[index].parent
    return length


@inlined
def _push(frontier: _Frontier, index: int) -> None:
    queue, labels, place = frontier.queue, frontier.labels, frontier.used.queued
    frontier.used.queued += 1
    while place > 0 and labels[queue[(place - 1) // 2]].cost > labels[index].cost:
        queue[place], place = queue[(place - 1) // 2], (place - 1) // 2
    queue[place] = index


@inlined
def _pop(frontier: _Frontier) -> int:
    frontier.used.queued -= 1
    queue, labels, size = frontier.queue, frontier.labels, frontier.used.queued
    first, moved, place = queue[0], queue[size], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and labels[queue[child + 1]].cost < labels[queue[child]].cost
        if labels[queue[child]].cost >= labels[moved].cost:
            break
        queue[place], place = queue[child], child
    queue[place] = moved
    return int(np.int64(first))
