"""Timing a simulator, for `check`."""

import statistics
import time

import numpy as np

from mcts_rl.compile.jit import Array, kernel
from mcts_rl.search.simulator import Simulator
from mcts_rl.search.tree import ROOT


def time_costs(simulator: Simulator, action: int) -> tuple[float, float]:
    """The median seconds to restore and save the root's state, and to take `action` there."""
    snapshots: list[float] = []
    steps: list[float] = []
    while len(steps) < 5 or (len(steps) < 300 and sum(snapshots) + sum(steps) < 0.3):
        started = time.perf_counter()
        simulator.restore(ROOT)
        simulator.save(ROOT + 1)
        saved = time.perf_counter()
        simulator.step(action)
        steps.append(time.perf_counter() - saved)
        snapshots.append(saved - started)
    return statistics.median(snapshots), statistics.median(steps)


def time_compiled(simulator: Simulator, horizon: int) -> tuple[float, float]:
    """The same two as means, timed in compiled code over random episodes from the root."""
    moves, seconds = np.empty(horizon, np.int32), []
    for plays in (False, False, True):  # the first call compiles
        started = time.perf_counter()
        count = _exercise(simulator, plays, moves)
        seconds.append((time.perf_counter() - started) / count)
    return seconds[1], seconds[2]


@kernel
def _exercise(simulator: Simulator, plays: bool, moves: Array) -> int:
    count = 0
    while count < 100_000:
        simulator.restore(ROOT)
        simulator.save(ROOT + 1)
        count += simulator.evaluate(len(moves), moves)[1] if plays else 1
    return count
