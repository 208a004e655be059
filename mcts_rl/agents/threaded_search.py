"""Planning with one tree on several cores."""

import functools
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from mcts_rl.agents.config import SearchConfig
from mcts_rl.agents.tree_search import TreeSearch
from mcts_rl.jit import prepare
from mcts_rl.parallel.processes import core_count
from mcts_rl.rng import draw_seed
from mcts_rl.search.driver import divide, spend
from mcts_rl.search.sharing import LONGEST_BURST, new_lanes, simulate_shared
from mcts_rl.search.tree import NEVER, NO_EDGE
from mcts_rl.simulators.game_world import GameWorld

_BURST_SECONDS = 60e-6


def tree_search_for(world: GameWorld, config: SearchConfig) -> TreeSearch:
    """No more threads run than there are cores, as one that waits for a core may hold the lock."""
    count = min(config.threads, core_count()) if config.threads > 1 else 1
    return ThreadedSearch(world, config, count) if count > 1 else TreeSearch(world, config)


class ThreadedSearch(TreeSearch):
    def __init__(self, world: GameWorld, config: SearchConfig, count: int) -> None:
        super().__init__(world, config, spare_slots=count)
        self.tree.settings["expand_after"] = NEVER
        self._helpers, self._burst = ThreadPoolExecutor(count - 1), 1
        lanes = new_lanes(self.tree, count, config.expand_after)
        self._lanes = [(lane, world.fork()) for lane in lanes]
        prepare(simulate_shared, *self._lanes[0], 0, 0, 0)

    def begin(self, generator: np.random.Generator) -> None:
        super().begin(generator)
        for lane, simulator in self._lanes:
            lane.claims[:] = NO_EDGE
            lane.tree.used["nodes"] = lane.tree.used["edges"] = 0
            for rng in (lane.tree.rng, simulator.rng):
                rng["state"] = draw_seed(generator)

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        self.halt.clear()
        first, *others = (
            functools.partial(spend, functools.partial(self._run, lane), share, deadline, self.halt)
            for lane, share in enumerate(divide(simulations, len(self._lanes)))
        )
        helpers = [self._helpers.submit(other) for other in others]
        try:
            return first() + sum(helper.result() for helper in helpers)
        finally:
            self.halt.set()
            wait(helpers)

    def _run(self, lane: int, count: int, budget_left: int) -> tuple[int, bool]:
        """The time that a batch takes sets the length of the next one's bursts."""
        all_left, started = min(budget_left * len(self._lanes), NEVER), time.perf_counter()
        ran, settled = simulate_shared(*self._lanes[lane], self._burst, count, all_left)
        if ran > LONGEST_BURST:
            rate = ran / (time.perf_counter() - started)
            self._burst = min(int(_BURST_SECONDS * rate), LONGEST_BURST)
        return ran, settled

    def _nodes(self) -> int:
        return sum(int(simulator.nodes[0]) for _, simulator in self._lanes)
