"""Rollouts of a given policy or prior, after each of several first actions."""

from typing import NamedTuple

import numpy as np

from mcts_rl.compile.jit import Array, kernel
from mcts_rl.search.factored import FactoredSimulator


class Comparison(NamedTuple):
    horizon: int
    gamma: float
    scenario: int  # the key of the first; the others count up from it


@kernel
def step_key(scenario: int, step: int) -> int:
    """For `FactoredSimulator.seed`."""
    bits = np.uint64(scenario) * np.uint64(0x2545F4914F6CDD1D) + np.uint64(step)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64((bits ^ (bits >> 27)) >> 2))


def suggest_at_root(simulator: FactoredSimulator, row: Array) -> float:
    simulator.restore(0)
    return simulator.suggest(row, 0.0, 0)


def roll_out(
    simulator: FactoredSimulator,
    how: Comparison,
    arms: Array,
    row: Array,
    first: int,
    returns: Array,
) -> int:
    """Fill `returns` with the rollouts numbered from `first`. Return their steps.

    They take the `arms` (float64 [K, D]) in turn, and each K of them meet the same chance.
    """
    steps = 0
    for index in range(len(returns)):
        scenario, arm = divmod(first + index, len(arms))
        simulator.restore(0)
        for part in range(len(row)):
            row[part] = arms[arm, part]
        total, discount, value = 0.0, 1.0, 0.0
        for step in range(how.horizon):
            simulator.seed(step_key(how.scenario + scenario, step))
            reward, ended = simulator.act(row)
            total, discount, steps = total + discount * reward, discount * how.gamma, steps + 1
            value = 0.0 if ended else simulator.suggest(row, 0.0, 0)
            if ended:
                break
        returns[index] = total + discount * value
    return steps
