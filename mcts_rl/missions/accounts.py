"""What a flight spends at each encounter, at any dates, whether or not they are slots."""

import numpy as np

from mcts_rl.compile.jit import Array, Record, kernel
from mcts_rl.missions.arcs import Arcs
from mcts_rl.missions.grid import Grid
from mcts_rl.missions.orbits.burns import burn
from mcts_rl.missions.orbits.vectors import length
from mcts_rl.missions.rules import fly_to, leaving_parts, stopping_cost

# The columns of an account, in m/s: the two parts of the `burn` for leaving, that burn, the burn
# for stopping, and the excess speeds.
SIGNED, EXCESS, LEAVING_BURN, STOPPING_BURN, ARRIVING_SPEED, LEAVING_SPEED = range(6)


def new_account(flight: Record) -> Array:
    return np.zeros((flight["last"] + 1, 6))


@kernel
def itemise(grid: Grid, arcs: Arcs, flight: Record, account: Array) -> float:
    """Fill in a row for each encounter. Return the total, or infinity if an arc is impossible."""
    total, before = 0.0, (0.0, 0.0, 0.0)
    for index in range(flight.last):
        exists, leaving, arriving = fly_to(arcs, flight, index + 1)
        if not exists:
            return np.inf
        here, there = account[index], account[index + 1]
        here[SIGNED], here[EXCESS] = leaving_parts(grid, flight, index, before, leaving)
        here[LEAVING_BURN] = burn(here[SIGNED], here[EXCESS])
        there[STOPPING_BURN] = stopping_cost(grid, flight, index + 1, arriving)
        here[LEAVING_SPEED], there[ARRIVING_SPEED] = length(leaving), length(arriving)
        total, before = total + here[LEAVING_BURN] + there[STOPPING_BURN], arriving
    return total
