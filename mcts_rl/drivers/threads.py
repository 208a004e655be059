"""Planning with one tree on several cores."""

import functools
import time
from concurrent.futures import wait
from typing import Any

import numpy as np

from mcts_rl.compile.jit import prepare
from mcts_rl.drivers.driver import Request, can_share, check_parallel
from mcts_rl.drivers.serial import TreeSearch
from mcts_rl.parallel.processes import core_count
from mcts_rl.parallel.threads import Threads
from mcts_rl.priors.registry import evaluator_for
from mcts_rl.rng import draw_seed
from mcts_rl.search.budget import divide, spend
from mcts_rl.search.protocols import Traits
from mcts_rl.search.sharing import LONGEST_BURST, new_contexts, simulate_shared
from mcts_rl.search.tree import NEVER, NO_EDGE
from mcts_rl.worlds.world import World

_BURST_SECONDS = 60e-6


class ThreadedSearch(TreeSearch):
    """No more threads run than there are cores: one that waits for a core may hold the lock."""

    def __init__(self, world: World, request: Request) -> None:
        config = request.config
        count = min(request.config.threads, core_count())
        super().__init__(world, request, spare_slots=count)
        self.tree.settings["expand_after"] = NEVER
        self._helpers = Threads(count - 1)
        self._burst = 1
        self._cursors: list[Any] = [world.blueprint()() for _ in range(count)]
        threads = new_contexts(self.tree, count, config.expand_after)
        self._contexts = [
            (
                thread,
                own.compiled._replace(slots=world.simulator.slots),
                evaluator_for(self._traits, request.evaluator),
            )
            for thread, own in zip(threads, self._cursors, strict=True)
        ]
        prepare(simulate_shared, *self._contexts[0], 0, 0, 0)

    @staticmethod
    def supports(traits: Traits, request: Request) -> bool:
        if request.config.threads == 1 or not can_share(traits, request):
            return False
        check_parallel(request)
        return core_count() > 1

    def begin(self, generator: np.random.Generator) -> None:
        super().begin(generator)
        for (thread, _, _), own in zip(self._contexts, self._cursors, strict=True):
            thread.claims[:] = NO_EDGE
            thread.tree.used["nodes"] = thread.tree.used["edges"] = 0
            thread.tree.rng["state"] = draw_seed(generator)
            own.reset(generator)
            own.move_to(self._world.root_state())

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
        all_left = min(budget_left * len(self._contexts), NEVER)
        started = time.perf_counter()
        ran, settled = simulate_shared(*self._contexts[thread], self._burst, count, all_left)
        if ran > LONGEST_BURST:
            rate = ran / (time.perf_counter() - started)
            self._burst = min(int(_BURST_SECONDS * rate), LONGEST_BURST)
        return ran, settled

    def _nodes(self) -> int:
        return sum(int(simulator.nodes[0]) for _, simulator, _ in self._contexts)
