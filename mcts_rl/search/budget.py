"""Spending a budget of simulations or time."""

import math
import time
from collections.abc import Callable, Sequence
from threading import Event
from typing import NamedTuple

from mcts_rl.search.protocols import OutOfTime
from mcts_rl.search.tree import NEVER

_BATCH_SECONDS = 0.05  # compiled code ignores Ctrl-C, so it returns this often


class Budget(NamedTuple):
    simulations: int | None
    deadline: float | None

    def share(self, fraction: float) -> "Budget":
        now = time.perf_counter()
        count = self.simulations
        deadline = self.deadline and now + fraction * (self.deadline - now)
        return Budget(count and math.ceil(fraction * count), deadline)

    def less(self, done: int) -> "Budget":
        return self._replace(simulations=self.simulations and self.simulations - done)

    @property
    def is_spent(self) -> bool:
        return self.simulations == 0 or time.perf_counter() >= (self.deadline or math.inf)


def divide(simulations: int | None, count: int) -> Sequence[int | None]:
    """Up to `count` nearly equal shares of a budget, none of them empty."""
    if simulations is None:
        return [None] * count
    return [(simulations + index) // count for index in range(count)][-simulations:]


def spend(
    run: Callable[[int, int], tuple[int, bool]],
    simulations: int | None,
    deadline: float | None,
    halt: Event | None = None,
    first_batch: int = 1,
) -> int:
    """Run batches until either budget is spent or the choice settles. Return the simulations run.

    `run(count, budget_left)` is `phases.simulate` on some tree. At least one simulation runs.
    `deadline` is a reading of `time.perf_counter`. Another thread may set `halt`.
    """
    done = 0
    batch = min(first_batch, simulations or first_batch)
    limit = left = NEVER if simulations is None else simulations
    before = time.perf_counter()
    while True:
        try:
            ran, settled = run(batch, left)
        except OutOfTime:
            return done
        done += ran
        now = time.perf_counter()
        if settled or done == limit or (deadline is not None and now >= deadline):
            return done
        if halt and halt.is_set():
            return done
        rate = ran / max(now - before, 1e-7)
        before = now
        left = limit - done
        seconds = _BATCH_SECONDS
        if deadline is not None:
            seconds = min(seconds, (deadline - now) / 2)
            if batch > 64:  # enough to trust the rate, which then says how many more will fit
                left = min(left, math.ceil(2 * rate * (deadline - now)))
        batch = max(1, min(left, 16 * batch, int(rate * seconds)))
