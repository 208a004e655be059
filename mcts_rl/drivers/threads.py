"""Planning with one tree on several cores."""

import functools
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from mcts_rl.compile.jit import prepare
from mcts_rl.drivers.config import SearchConfig
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.parallel.processes import core_count
from mcts_rl.rng import draw_seed
from mcts_rl.search.budget import divide, spend
from mcts_rl.search.sharing import LONGEST_BURST, new_contexts, simulate_shared
from mcts_rl.search.tree import NEVER, NO_EDGE
from mcts_rl.worlds.game import GameWorld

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
        contexts = new_contexts(self.tree, count, config.expand_after)
        self._contexts = [(thread, world.fork()) for thread in contexts]
        prepare(simulate_shared, *self._contexts[0], 0, 0, 0)

    def begin(self, generator: np.random.Generator) -> None:
        super().begin(generator)
        for thread, simulator in self._contexts:
            thread.claims[:] = NO_EDGE
            thread.tree.used["nodes"] = thread.tree.used["edges"] = 0
            for rng in (thread.tree.rng, simulator.rng):
                rng["state"] = draw_seed(generator)

    def grow(self, simulations: int | None, deadline: float | None) -> int:
        self.halt.clear()
        first, *others = (
            functools.partial(
                spend, functools.partial(self._run, thread), share, deadline, self.halt
            )
            for thread, share in enumerate(divide(simulations, len(self._contexts)))
        )
        helpers = [self._helpers.submit(other) for other in others]
        try:
            return first() + sum(helper.result() for helper in helpers)
        finally:
            self.halt.set()
            wait(helpers)

    def _run(self, thread: int, count: int, budget_left: int) -> tuple[int, bool]:
        """The time that a batch takes sets the length of the next one's bursts."""
        all_left, started = min(budget_left * len(self._contexts), NEVER), time.perf_counter()
        ran, settled = simulate_shared(*self._contexts[thread], self._burst, count, all_left)
        if ran > LONGEST_BURST:
            rate = ran / (time.perf_counter() - started)
            self._burst = min(int(_BURST_SECONDS * rate), LONGEST_BURST)
        return ran, settled

    def _nodes(self) -> int:
        return sum(int(simulator.nodes[0]) for _, simulator in self._contexts)
