"""A one-player world whose action is a row of D numbers, one for each part.

A part with a size holds the index of its value. A continuous part holds a number from -1 to 1.
"""

from typing import NamedTuple, Protocol

import numpy as np

from mcts_rl.compile.jit import Array, inlined

LEVELS = 11  # evenly spaced values that stand for a part of a Box, where a policy must list them


class Parts(NamedTuple):
    sizes: Array  # int64 [D], or zeros for a Box
    offsets: Array  # int64 [D], of each part's values in a mask
    strides: Array  # int64 [D], from a row to its index among listed actions; or zeros
    centres: Array  # float64 [D]. The environment takes centre + scale * number
    scales: Array  # float64 [D]


class FactoredSimulator(Protocol):
    """Like a `Simulator`, it is compiled or Python. Slot 0 holds the root."""

    def save(self, slot: int) -> None: ...

    def restore(self, slot: int) -> None: ...

    def seed(self, key: int) -> None:
        """Fix the chance of the next step. Equal keys give common random numbers."""

    def allowed(self, mask: Array) -> None:
        """Write which values of each part are legal (uint8 [the sum of the sizes])."""

    def numbers(self, out: Array) -> None:
        """Write the first numbers of the observation."""

    def suggest(self, row: Array, temperature: float, key: int) -> float:
        """Write the action of the policy or prior that guides search, and return its value here.

        At a temperature of 0 it is the favourite. Otherwise `key` decides a draw.
        """

    def act(self, row: Array) -> tuple[float, bool]:
        """Return the reward, and whether the episode ended. It may make `row` a legal one."""


@inlined
def index_of(parts: Parts, row: Array) -> int:
    """0 where actions are not listed."""
    index = 0
    for part in range(len(row)):
        index += parts.strides[part] * np.int64(row[part])
    return index


@inlined
def number_of(value: float, size: int) -> float:
    """What a row holds for a part's value, or for a level of a Box, whose `size` is 0."""
    return value if size else 2 * value / (LEVELS - 1) - 1
