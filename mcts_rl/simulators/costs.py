"""Timing a simulator, for `check`."""

import statistics
import time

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
